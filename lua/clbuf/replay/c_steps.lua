-- Generates the C code for each step of a replay.
local core = require "clbuf.core"
local entries = require "clbuf.replay.entries"
local literals = require "clbuf.replay.literals"

local MIXED_CASE_ORDERS =
  { rx = "Rx", rgx = "RGx", rgbx = "RGBx", srgb = "sRGB", srgbx = "sRGBx", srgba = "sRGBA", sbgra = "sBGRA" }

---@param numbers integer[]?
---@return string
local function format_size_array(numbers)
  return numbers and ("(size_t[]){%s}"):format(literals.format_list(numbers)) or "NULL"
end

---@param host_range {base: table, offset: integer}
---@return string
local function format_pointer(host_range)
  return host_range.offset > 0 and ("%s + %d"):format(host_range.base.name, host_range.offset)
    or host_range.base.name
end

---@param objects table[]
---@param type string
---@return string count and list
local function format_counted_array(objects, type)
  local names = {}
  for i, object in ipairs(objects) do
    names[i] = (object.memory or object).name
  end
  return names[1] and ("%d, (%s[]){%s}"):format(#names, type, table.concat(names, ", ")) or "0, NULL"
end

---@param name string
---@param ... string|integer
---@return string
local function format_call(name, ...) return ("%s(%s)"):format(name, table.concat({ ... }, ", ")) end

---@return string
local function format_checked_call(...) return ("CHECK(%s);"):format(format_call(...)) end

---@param type string
---@param object table
---@param name string a function whose last parameter is for its status
---@return string
local function format_creation(type, object, name, ...)
  local arguments = table.concat({ ... }, ", ")
  return ("%s%s = %s(%s, &status);\nCHECK(status);"):format(type, object.name, name, arguments)
end

---The last three arguments of every command.
---@param step table
---@return string
local function format_event_arguments(step)
  return ("%s, %s"):format(
    format_counted_array(step.wait_list, "cl_event"),
    step.event.name and "&" .. step.event.name or "NULL"
  )
end

---@param step table
---@param name string
---@return string
local function format_enqueue(step, name, ...)
  local arguments = { step.queue.name, ... }
  return format_checked_call("clEnqueue" .. name, table.concat(arguments, ", "), format_event_arguments(step))
end

---@param step table
---@return string
local function format_blocking(step) return step.blocking and "CL_TRUE" or "CL_FALSE" end

---@param memory table
---@return string
local function format_flags(memory)
  if memory.flags:find "_NV" or memory.flags:find "_AMD" or memory.flags:find "_EXT" then
    entries.raise_unrecordable(
      memory.site,
      "its flags need an extension, and the C file uses none",
      "record to a .lua file instead"
    )
  end
  -- CL/cl.h does not define these vendors' flags, and a driver needs only their values.
  local function format_flag(name)
    local is_vendor_flag = name:find "_INTEL$" or name:find "_IMG$" or name:find "_ARM$"
    return is_vendor_flag and ("0x%x /* %s */"):format((select(2, core.check_flags(name))), name)
  end
  return (memory.flags:gsub("[%w_]+", format_flag))
end

---The row pitch and the slice pitch, as the calls on an image take them.
---@param image table
---@param pitches integer[]
---@return integer
---@return integer
local function get_image_pitches(image, pitches)
  return pitches[1], image.shape == "1d_array" and pitches[1] or literals.has_slices(image) and pitches[2] or 0
end

---@class clbuf.CState
---@field data clbuf.ReplayData
---@field arguments table<table, string[]> the last clSetKernelArg statements of each kernel

---emit_KIND returns the statements for a step of that kind.
---@type table<string, fun(step: table, state: clbuf.CState): string?>
local steps = {}

function steps.emit_buffer(step)
  local buffer = step.object
  if buffer.parent then
    local region = ("CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){%d, %d}"):format(buffer.offset, buffer.size)
    return format_creation("cl_mem ", buffer, "clCreateSubBuffer", buffer.parent.name, format_flags(buffer), region)
  end
  local host = buffer.host and format_pointer(buffer.host) or "NULL"
  return format_creation("cl_mem ", buffer, "clCreateBuffer", "context", format_flags(buffer), buffer.size, host)
end

function steps.emit_image(step)
  local image = step.object
  local fields =
    { (".image_type = CL_MEM_OBJECT_IMAGE%s, .image_width = %d"):format(image.shape:upper(), image.sizes[1]) }
  for i, dimension in ipairs(literals.DIMENSIONS[image.shape] or {}) do
    table.insert(
      fields,
      (".image_%s = %d"):format(dimension == "layers" and "array_size" or dimension, image.sizes[i + 1])
    )
  end
  if literals.DIMENSIONS[image.shape] and (image.host or (image.parent and image.parent.kind == "buffer")) then
    table.insert(
      fields,
      (".image_row_pitch = %d, .image_slice_pitch = %d"):format(get_image_pitches(image, image.pitches))
    )
  end
  fields[#fields + 1] = image.parent and ".buffer = " .. image.parent.name
  local order = MIXED_CASE_ORDERS[image.order] or image.order:upper()
  local format = ("&(cl_image_format){CL_%s, CL_%s}"):format(order, image.type:upper())
  local description = ("\n    &(cl_image_desc){%s}"):format(table.concat(fields, ", "))
  local host = image.host and format_pointer(image.host) or "NULL"
  return (
    format_creation("cl_mem ", image, "clCreateImage", "context", format_flags(image), format, description, host):gsub(
      " \n",
      "\n"
    )
  )
end

function steps.emit_svm(step)
  local svm = step.object
  local template =
    "unsigned char *%s = clSVMAlloc(context, %s, %d, 0);\nCHECK(%s ? CL_SUCCESS : CL_OUT_OF_RESOURCES);"
  return template:format(svm.name, svm.flags, svm.size, svm.name)
end

function steps.emit_sampler(step)
  local sampler = step.object
  local modes = ("CL_ADDRESS_%s, CL_FILTER_%s"):format(sampler.addressing:upper(), sampler.filter:upper())
  local normalized = sampler.normalized ~= 0 and "CL_TRUE" or "CL_FALSE"
  return sampler.name and format_creation("cl_sampler ", sampler, "clCreateSampler", "context", normalized, modes)
end

function steps.emit_release(step)
  local object = step.object
  return object.kind == "svm" and format_call("clSVMFree", "context", object.name) .. ";"
    or format_checked_call("clReleaseMemObject", object.name)
end

function steps.emit_user_event(step)
  return format_creation("cl_event ", step.object, "clCreateUserEvent", "context")
end
function steps.emit_set(step)
  return format_checked_call("clSetUserEventStatus", step.wait_list[1].name, "CL_COMPLETE")
end
function steps.emit_flush(step) return format_checked_call("clFlush", step.queue.name) end
function steps.emit_finish(step) return format_checked_call("clFinish", step.queue.name) end
function steps.emit_wait(step)
  return format_checked_call("clWaitForEvents", format_counted_array(step.wait_list, "cl_event"))
end
function steps.emit_marker(step) return format_enqueue(step, "MarkerWithWaitList") end
function steps.emit_barrier(step) return format_enqueue(step, "BarrierWithWaitList") end
function steps.emit_migrate(step)
  return format_enqueue(step, "MigrateMemObjects", format_counted_array(step.arguments, "cl_mem"), step.flags)
end

---The variables that hold the distances between a mapped image's rows, and between its slices.
---@param mapping table
---@return string[]
local function format_pitch_variables(mapping)
  local row, slice = mapping.name .. "_pitches[0]", mapping.name .. "_pitches[1]"
  return { mapping.memory.shape == "1d_array" and slice or row, slice }
end

---@param step table a store or a check
---@return string
local function format_rows(step)
  local rows = step.rows
  return ("(Rows){%d, %d, %s}"):format(
    rows.width,
    rows.count,
    literals.format_list(rows.pitches or format_pitch_variables(step.host_range.base))
  )
end

function steps.emit_store(step, state)
  local value, to = not step.rows and state.data.get_uniform_byte(step.data), format_pointer(step.host_range)
  if step.rows then
    return format_call("set_rows", to, state.data:format_expression(step.data), step.data.size, format_rows(step))
      .. ";"
  end
  return format_call(
    value and "memset" or "memcpy",
    to,
    value or state.data:format_expression(step.data),
    step.data.size
  ) .. ";"
end

function steps.emit_check(step, state)
  local site = literals.quote_c_string(literals.escape_comment(step.site))
  local arguments =
    { format_pointer(step.host_range), state.data:format_expression(step.data), step.data.size, site }
  arguments[#arguments + 1] = step.rows and format_rows(step)
  return format_call(step.rows and "expect_rows" or "expect", table.unpack(arguments)) .. ";"
end

function steps.emit_write(step)
  local device_side, host_side, verb = step.on_device, step.on_host, step.kind == "read" and "Read" or "Write"
  local first_arguments, host =
    device_side.memory.name .. ", " .. format_blocking(step), format_pointer(host_side.host_range)
  if device_side.memory.kind == "image" then
    local pitches = literals.format_list { get_image_pitches(device_side.memory, host_side.pitches) }
    return format_enqueue(
      step,
      verb .. "Image",
      first_arguments,
      format_size_array(device_side.origin),
      format_size_array(step.region),
      pitches,
      host
    )
  elseif step.region then
    local pitches = literals.format_list(device_side.pitches) .. ", " .. literals.format_list(host_side.pitches)
    return format_enqueue(
      step,
      verb .. "BufferRect",
      first_arguments,
      format_size_array(device_side.origin),
      format_size_array(host_side.origin),
      format_size_array(step.region),
      pitches,
      host
    )
  end
  return format_enqueue(step, verb .. "Buffer", first_arguments, device_side.origin[1], step.size, host)
end
steps.emit_read = steps.emit_write

function steps.emit_svm_copy(step)
  return format_enqueue(
    step,
    "SVMMemcpy",
    format_blocking(step),
    format_pointer(step.to.host_range),
    format_pointer(step.from.host_range),
    step.size
  )
end

function steps.emit_copy(step)
  local from, to, region = step.from, step.to, format_size_array(step.region)
  local memory_arguments = from.memory.name .. ", " .. to.memory.name
  if from.memory.kind == "image" and to.memory.kind == "image" then
    return format_enqueue(
      step,
      "CopyImage",
      memory_arguments,
      format_size_array(from.origin),
      format_size_array(to.origin),
      region
    )
  elseif from.memory.kind == "image" then
    return format_enqueue(
      step,
      "CopyImageToBuffer",
      memory_arguments,
      format_size_array(from.origin),
      region,
      to.origin[1]
    )
  elseif to.memory.kind == "image" then
    return format_enqueue(
      step,
      "CopyBufferToImage",
      memory_arguments,
      from.origin[1],
      format_size_array(to.origin),
      region
    )
  elseif step.region then
    local pitches = literals.format_list(from.pitches) .. ", " .. literals.format_list(to.pitches)
    return format_enqueue(
      step,
      "CopyBufferRect",
      memory_arguments,
      format_size_array(from.origin),
      format_size_array(to.origin),
      region,
      pitches
    )
  end
  return format_enqueue(step, "CopyBuffer", memory_arguments, from.origin[1], to.origin[1], step.size)
end

---A pointer to a value, as numbers where C has literals for them, and else as its bytes.
---@param bytes string
---@param type string?
---@param count integer?
---@return string size
---@return string pointer
local function format_value_pointer(bytes, type, count)
  local numbers = type and type ~= "half" and literals.format_numbers(bytes, type, count or 1) or {}
  local is_finite = table.concat(numbers):find "^[%d.e+-]+$"
  if not is_finite then
    return tostring(#bytes), literals.format_hex(bytes)
  end
  local suffix, name = type == "float" and "f" or "", "cl_" .. type .. (count > 1 and count or "")
  local values = table.concat(numbers, suffix .. ", ") .. suffix
  return ("sizeof(%s)"):format(name), (count > 1 and "&(%s){.s = {%s}}" or "&(%s){%s}"):format(name, values)
end

function steps.emit_fill(step)
  local to, pattern = step.to, literals.format_hex(step.pattern)
  if step.region then
    local type, numbers = literals.format_color(step)
    local _, color = format_value_pointer(step.pattern, type, #numbers)
    return format_enqueue(
      step,
      "FillImage",
      to.memory.name,
      color,
      format_size_array(to.origin),
      format_size_array(step.region)
    )
  elseif to.host_range then
    return format_enqueue(step, "SVMMemFill", format_pointer(to.host_range), pattern, #step.pattern, step.size)
  end
  return format_enqueue(step, "FillBuffer", to.memory.name, pattern, #step.pattern, to.origin[1], step.size)
end

function steps.emit_map(step)
  local to, mapping = step.to, step.mapping
  if to.host_range then
    local map =
      format_enqueue(step, "SVMMap", format_blocking(step), step.flags, format_pointer(to.host_range), step.size)
    return ("%s\nunsigned char *%s = %s;"):format(map, mapping.name, format_pointer(to.host_range))
  end
  local first_arguments = table.concat({ step.queue.name, to.memory.name, format_blocking(step), step.flags }, ", ")
  if not step.region then
    return format_creation(
      "unsigned char *",
      mapping,
      "clEnqueueMapBuffer",
      first_arguments,
      to.origin[1],
      step.size,
      format_event_arguments(step)
    )
  end
  local pitches = mapping.name .. "_pitches"
  local region_arguments = ("%s, %s, &%s[0], &%s[1]"):format(
    format_size_array(to.origin),
    format_size_array(step.region),
    pitches,
    pitches
  )
  local lines = {
    ("size_t %s[2] = {0};"):format(pitches),
    format_creation(
      "unsigned char *",
      mapping,
      "clEnqueueMapImage",
      first_arguments,
      region_arguments,
      format_event_arguments(step)
    ),
  }
  for i = 1, mapping.requires_pitches and math.min(step.region[3], 2) or 0 do
    table.insert(lines, format_call("require_pitch", format_pitch_variables(mapping)[i], mapping.pitches[i]) .. ";")
  end
  return table.concat(lines, "\n")
end

function steps.emit_unmap(step)
  local mapping = step.mapping
  return mapping.memory.kind == "svm" and format_enqueue(step, "SVMUnmap", mapping.name)
    or format_enqueue(step, "UnmapMemObject", mapping.memory.name, mapping.name)
end

---@param kernel table
---@param index integer from 0
---@param argument table
---@return string
local function format_set_argument(kernel, index, argument)
  local object = argument.memory or argument.sampler
  if object and object.kind == "svm" then
    return format_checked_call(
      "clSetKernelArgSVMPointer",
      kernel.name,
      index,
      format_pointer { base = object, offset = argument.offset }
    )
  elseif object then
    return format_checked_call("clSetKernelArg", kernel.name, index, "sizeof " .. object.name, "&" .. object.name)
  elseif argument.value then
    return format_checked_call(
      "clSetKernelArg",
      kernel.name,
      index,
      format_value_pointer(argument.value, argument.type, argument.components)
    )
  end
  return format_checked_call("clSetKernelArg", kernel.name, index, argument.local_size or "sizeof(cl_mem)", "NULL")
end

function steps.emit_launch(step, state)
  local lines, previous, current = {}, state.arguments[step.kernel] or {}, {}
  for i, argument in ipairs(step.arguments) do
    current[i] = format_set_argument(step.kernel, i - 1, argument)
    lines[#lines + 1] = current[i] ~= previous[i] and current[i] or nil
  end
  state.arguments[step.kernel] = current
  local range = table.concat(
    { #step.global, format_size_array(step.offset), format_size_array(step.global), format_size_array(step.group) },
    ", "
  )
  table.insert(lines, format_enqueue(step, "NDRangeKernel", step.kernel.name, range))
  return table.concat(lines, "\n")
end

return steps
