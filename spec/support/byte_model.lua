-- A byte-by-byte reference for rectangle and image transfers. It shares no code with the module.
local byte_model = {}

-- Returns a list of `size` random bytes.
function byte_model.generate_bytes(size)
  local bytes = {}
  for i = 1, size do
    bytes[i] = math.random(0, 255)
  end
  return bytes
end

-- Returns the indices, from 1 and in row-major order, of a rectangle's bytes in a list. `base` is the offset of the
-- memory object in that list. `origin` and `region` are {bytes, rows, slices}, and `pitch` is {row, slice}.
function byte_model.list_indices(base, origin, region, pitch)
  local indices = {}
  for z = origin[3], origin[3] + region[3] - 1 do
    for y = origin[2], origin[2] + region[2] - 1 do
      for x = origin[1], origin[1] + region[1] - 1 do
        indices[#indices + 1] = base + z * pitch[2] + y * pitch[1] + x + 1
      end
    end
  end
  return indices
end

function byte_model.gather_bytes(bytes, indices)
  local gathered = {}
  for i, index in ipairs(indices) do
    gathered[i] = assert(bytes[index])
  end
  return gathered
end

function byte_model.scatter_bytes(bytes, indices, values)
  assert(#indices == #values)
  for i, index in ipairs(indices) do
    assert(bytes[index])
    bytes[index] = values[i]
  end
end

function byte_model.has_common_index(first_indices, second_indices)
  local is_in_first = {}
  for _, index in ipairs(first_indices) do
    is_in_first[index] = true
  end
  for _, index in ipairs(second_indices) do
    if is_in_first[index] then
      return true
    end
  end
  return false
end

-- Raises unless `view` holds exactly the bytes of the list `expected`.
function byte_model.assert_bytes(expected, view, label)
  local actual = view:as("uchar"):totable()
  for i = 1, math.max(#expected, #actual) do
    if actual[i] ~= expected[i] then
      error(("byte %d of the %s is %s; expected %s"):format(i - 1, label, actual[i], expected[i]), 2)
    end
  end
end

return byte_model
