-- Makes sure that the program gets an OpenCL loader that has layers. The one that comes with CUDA has none.
local core = require "clbuf.core"
local launcher = require "clbuf.launcher"
local process = require "clbuf.process"

local loader = {}

local NAMES = { "libOpenCL.so.1", "libOpenCL.so" }
local ELF_HEADER_SIZE = 64

---The loaders in the order in which a program would find them.
---@return string[]
local function list_loaders()
  local paths = {}
  for directory in (os.getenv "LD_LIBRARY_PATH" or ""):gmatch "[^:]+" do
    table.insert(paths, directory .. "/" .. NAMES[1])
  end
  local cache <close> = assert(io.popen 'LC_ALL=C PATH="$PATH:/sbin:/usr/sbin" exec ldconfig -p 2>/dev/null')
  local listing = cache:read "a"
  for path in listing:gmatch("\tlibOpenCL%.so%.1 %b() => ([^\n]+)", (listing:find("\tlibOpenCL", 1, true))) do
    table.insert(paths, path)
  end
  return paths
end

---@param path string
---@param max_size integer? bytes to read
---@return string?
local function read_file(path, max_size)
  local file <close> = io.open(path, "rb")
  return file and file:read(max_size or "a")
end

---The class, byte order and machine of an ELF file. A loader for another of these would be skipped.
---@param contents string
---@return string
local function get_elf_machine(contents) return contents:sub(5, 6) .. contents:sub(19, 20) end

---@param layer string
---@return string? path of a loader that has to be put ahead of the first
local function find_replacement_loader(layer)
  local machine, first = get_elf_machine(read_file(layer, ELF_HEADER_SIZE) or ""), nil
  for _, path in ipairs(list_loaders()) do
    local contents = read_file(path)
    if contents and get_elf_machine(contents) == machine then
      if contents:find("OPENCL_LAYERS", 1, true) then
        return first and path
      end
      first = first or path
    end
  end
  if first then
    local cause = 'the OpenCL loader "%s" has no layers, and no other is installed'
    local hint = "install one that has (on Debian and Ubuntu: apt install ocl-icd-libopencl1)"
    core.raise("missing_program", cause:format(first), hint)
  end
end

---Prepends `value` to the colon-separated list in the environment variable `name`.
---@param name string
---@param value string
local function prepend_path(name, value)
  local rest = os.getenv(name)
  assert(process.set_environment(name, rest and rest ~= "" and value .. ":" .. rest or value))
end

---The last layer is nearest the program, and so receives its original calls and stacks.
---@param layer string the path of the layer
---@return string previous_layers the value of $OPENCL_LAYERS before this call
function loader.append_layer(layer)
  local previous_layers, layers = os.getenv "OPENCL_LAYERS" or "", {}
  for path in previous_layers:gmatch "[^:]+" do
    -- The layer is already listed if this run is nested in another.
    layers[#layers + 1] = path ~= layer and path or nil
  end
  table.insert(layers, layer)
  assert(process.set_environment("OPENCL_LAYERS", table.concat(layers, ":")))
  return previous_layers
end

---@param layer string the path of the layer
---@param directory string where links may be made
function loader.configure(layer, directory)
  local path = find_replacement_loader(layer)
  if not path then
    return
  end
  for _, name in ipairs(NAMES) do
    assert(launcher.make_link(select(2, process.identify(path)) or path, directory .. "/" .. name))
  end
  -- The path serves a program that opens the loader by name, and the preload one that has a search path of its own.
  prepend_path("LD_LIBRARY_PATH", directory)
  assert(
    process.set_environment("LD_PRELOAD", ("%s %s/%s"):format(os.getenv "LD_PRELOAD" or "", directory, NAMES[1]))
  )
end

return loader
