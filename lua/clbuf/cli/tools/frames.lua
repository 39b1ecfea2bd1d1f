-- Decides which frame of a stack is the user's own.
local frames = {}

local SYSTEM_SOURCES = {
  "^/usr/include/",
  "^/usr/local/include/",
  "^/usr/lib/",
  "^/usr/local/lib/",
  "/include/c%+%+/",
  "/CL/cl2?%.hpp$",
  "opencl%.hpp$",
  "/boost/compute/",
  "/viennacl/",
  "/site%-packages/",
  "/dist%-packages/",
  "/lib/python3[%d.]*/",
}
local SYSTEM_LIBRARIES = { "^/lib", "^/usr/lib", "/lib/python3[%d.]*/", "/site%-packages/", "/dist%-packages/" }
local RUNTIME_LIBRARIES =
  { "/lib[cm]%.so", "/libstdc%+%+", "/libc%+%+", "/lib[atl]san", "/libffi", "/ld%-linux", "/libOpenCL[.-]" }
local WRAPPER_NAMESPACES = { "^cl::", "^boost::", "^viennacl::", "^std::", "^__gnu_cxx::" }
local WRAPPER_PACKAGES = { "%-packages/pyopencl/", "%-packages/pytools/", "%-packages/numpy/" }

---@param subject string?
---@param patterns string[]
---@return boolean
local function matches_any(subject, patterns)
  for _, pattern in ipairs(patterns) do
    if subject and subject:find(pattern) then
      return true
    end
  end
  return false
end

---Returns a demangled name without its return type, template arguments and parameters.
---@param name string
---@return string
function frames.get_qualified_name(name)
  local stripped = name:gsub("%(anonymous namespace%)::", ""):gsub("%b<>", ""):gsub("%(.*", "")
  return stripped:match "%S*operator.*" or stripped:match "%S*$"
end

---Whether the frame only forwards a call: it is in a runtime, another layer, or a binding for OpenCL.
---@param frame clbuf.Frame
---@return boolean
local function is_wrapper(frame)
  local is_generated = frame.file and frame.file:find "^<" and frame.file ~= "<stdin>" and frame.file ~= "<string>"
  return frame.is_in_layer
    or is_generated
    or matches_any(frame.library, RUNTIME_LIBRARIES)
    or matches_any(frame.file or frame.library, WRAPPER_PACKAGES)
    or matches_any(frame["function"] and frames.get_qualified_name(frame["function"]), WRAPPER_NAMESPACES)
end

---@param frame clbuf.Frame
---@return integer rank higher for a frame that is more likely to be in code that the user can edit
local function get_frame_rank(frame)
  if is_wrapper(frame) then
    return 1
  elseif matches_any(frame.library, SYSTEM_LIBRARIES) or matches_any(frame.file, SYSTEM_SOURCES) then
    return frame.library and 2 or 3
  end
  return frame.file and 5 or 4
end

---Returns the innermost frame of the highest rank.
---@param stack clbuf.Frame[]
---@return clbuf.Frame?
function frames.find_user_frame(stack)
  local best_frame, best_rank = nil, 0
  for _, frame in ipairs(stack) do
    local rank = get_frame_rank(frame)
    if rank > best_rank then
      best_frame, best_rank = frame, rank
    end
  end
  return best_frame
end

return frames
