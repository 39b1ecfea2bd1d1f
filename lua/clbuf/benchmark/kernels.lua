-- Builds the kernels that come with clbuf, once for each context.
local arguments = require "clbuf.support.arguments"
local files = require "clbuf.support.files"
local check_no_extra_arguments = require "clbuf.support.extra_arguments"

local kernels = {}

-- PoCL compiles a kernel anew for each size of work-group, so every launch here uses the same size.
local GROUP_SIZE, BYTES_PER_ITEM = 128, 16

local check_name = arguments.make_enum_checker { "memory", "layouts" }
local cache = setmetatable({}, { __mode = "k" })

---@param ctx clbuf.Context
---@param name string a file of kernels/, without its .cl
---@return table<string, clbuf.Kernel>
function kernels.load(ctx, name, ...)
  check_no_extra_arguments("cl.kernels(ctx, file)", ...)
  arguments.make_class_checker "context"(ctx, "the context")
  name = check_name(name, "the file of kernels")
  cache[ctx] = cache[ctx] or {}
  if not cache[ctx][name] then
    local source, kernels_by_name = files.read_data_file("kernels/" .. name .. ".cl"), {}
    local program <close> = ctx:program(source)
    for kernel in source:gmatch "kernel void ([%w_]+)" do
      kernels_by_name[kernel] = program:kernel(kernel)
    end
    cache[ctx][name] = kernels_by_name
  end
  return cache[ctx][name]
end

---The range at which the kernels of memory.cl cover this many bytes.
---@param bytes integer
---@return table
function kernels.get_range(bytes)
  local group_bytes = GROUP_SIZE * BYTES_PER_ITEM
  return { (bytes + group_bytes - 1) // group_bytes * GROUP_SIZE, group = GROUP_SIZE }
end

---@param ctx clbuf.Context
---@param q clbuf.Queue
---@param from clbuf.Buffer|clbuf.View
---@param to clbuf.Buffer|clbuf.View
---@param bytes integer
---@return clbuf.Event
function kernels.copy(ctx, q, from, to, bytes)
  return q:run(kernels.load(ctx, "memory").copy, kernels.get_range(bytes), from, to, bytes)
end

return kernels
