-- Launches a generated kernel on new memory, and returns its findings and what the memory then holds.
local cl = require "clbuf"

local SVM_OFFSET = 3 -- In elements.
local MARGIN_BYTE = "\xaa"
local launch = { SVM_OFFSET = SVM_OFFSET }

-- Selects the `initial` bytes and the `backing` of each object that is a buffer or SVM.
function launch.choose_memory(kernel, features)
  for _, object in ipairs(kernel.objects) do
    if object.space ~= "local" and not object.is_variable then
      local scalar = object.type.scalar or "float"
      local view <close> = cl.host(scalar, object.count * object.type.size):random(math.random(1 << 30))
      object.initial = view:bytes():sub(1, object.count * object.type.size)
      -- Next to another object, a stored pointer could reach that one unnoticed. A sub-buffer has margins.
      local kind = kernel.stores_pointer and 1 or math.random(4)
      object.backing = kind == 1 and "sub_buffer" or kind == 2 and features.has_svm and "svm" or "buffer"
    end
  end
end

-- Writes `bytes` at `origin`, except for `holes`, which are ascending { offset, size }.
local function write_around_holes(queue, memory, origin, bytes, holes)
  local start = 0
  for i = 1, #holes + 1 do
    local hole = holes[i] or { #bytes, 0 }
    if hole[1] > start then
      queue:write(memory, bytes:sub(start + 1, hole[1]), { offset = origin + start })
    end
    start = hole[1] + hole[2]
  end
end

-- Returns the argument, its allocation, and the bytes of that before and after the object.
local function allocate_object(target, object, changes)
  local context, bytes = target.context, object.initial:sub(1, changes.size)
  local before = object.backing == "svm" and SVM_OFFSET * object.type.size
    or object.backing == "sub_buffer" and math.max(context.device.alignment, 128)
    or 0
  local after = object.backing == "sub_buffer" and 256 or 0
  local size = before + #bytes + after
  local argument, allocation
  if object.backing == "svm" then
    allocation = context:svm("uchar", size)
    argument = allocation:slice(before + 1)
  elseif object.backing == "sub_buffer" then
    allocation = context:buffer(size)
    argument = allocation:sub(before, #bytes, changes.flags)
  else
    allocation = context:buffer(size, changes.flags)
    argument = allocation
  end
  write_around_holes(target.queue, allocation, 0, MARGIN_BYTE:rep(before), {})
  write_around_holes(target.queue, allocation, before, bytes, changes.holes or {})
  write_around_holes(target.queue, allocation, before + #bytes, MARGIN_BYTE:rep(after), {})
  return { argument = argument, allocation = allocation, before = before, after = after }
end

-- `target` is { context=, queue=, program= }. `scenario` has `fault`, and for an object { size=, flags=, holes= }.
-- Returns { findings=, is_instrumented=, hashes= }, with the bytes of each object that has a backing.
function launch.run_kernel(target, kernel, scenario)
  local context, queue, memories, result = target.context, target.queue, {}, {}
  local hashes <close> = context:buffer(cl.host("uint", kernel.item_count), "copy_host_ptr")
  local arguments = { hashes, scenario.fault or { 0, 0, 0, 0 }, 1, 1.7 }
  for _, object in ipairs(kernel.objects) do
    if object.backing then
      memories[object] = allocate_object(target, object, scenario[object] or {})
      table.insert(arguments, memories[object].argument)
    elseif not object.is_variable then
      table.insert(arguments, cl.local_memory(object.count * object.type.size))
    end
  end
  local handle <close> = target.program:kernel(kernel.name)
  result.findings = context:tolerate(
    function() result.is_instrumented = queue:run(handle, kernel.range, table.unpack(arguments)):wait().instrumented end
  )
  result.hashes = queue:read(hashes):bytes()
  for object, memory in pairs(memories) do
    -- Reading a hole is a finding too.
    if not (scenario[object] or {}).holes then
      local bytes = queue:read(memory.allocation):bytes()
      local margins = bytes:sub(1, memory.before) .. bytes:sub(#bytes - memory.after + 1)
      assert(margins == MARGIN_BYTE:rep(#margins), "the bytes around " .. object.name .. " changed")
      result[object] = bytes:sub(memory.before + 1, #bytes - memory.after)
    end
    memory.argument:release()
    memory.allocation:release()
  end
  return result
end

return launch
