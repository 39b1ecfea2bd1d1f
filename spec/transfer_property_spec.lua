-- Random rectangle and image transfers, compared with spec/support/byte_model.lua.
-- CLBUF_TRANSFER_SEED selects other cases, and CLBUF_TRANSFER_CASES sets the number of cases in each test.
local byte_model = require "spec.support.byte_model"
local cl = require "clbuf"
local helpers = require "spec.support.helpers"
local pixels = require "spec.support.pixels"

local SEED = math.tointeger(os.getenv "CLBUF_TRANSFER_SEED" or 1)
local CASE_COUNT = math.tointeger(os.getenv "CLBUF_TRANSFER_CASES" or 40)
local ZERO_ORIGIN = { 0, 0, 0 }

local ctx, alignment, random = helpers.ctx, helpers.device.alignment, math.random
local q = ctx:queue()
local generate_bytes, list_indices, assert_bytes =
  byte_model.generate_bytes, byte_model.list_indices, byte_model.assert_bytes

local call_log, case_objects

local function choose_item(list) return list[random(#list)] end

local function format_value(value)
  if type(value) ~= "table" then
    return (tostring(value):gsub("[:;\n].*", ""))
  end
  local fields = {}
  for key, item in pairs(value) do
    fields[#fields + 1] = (math.type(key) and "" or key .. " = ") .. format_value(item)
  end
  return "{" .. table.concat(fields, ", ") .. "}"
end

-- Calls a method, and logs the call for the failure message.
local function call_method(object, name, ...)
  call_log[#call_log + 1] = name .. " " .. format_value { ... }
  return object[name](object, ...)
end

local function release_after_case(object)
  case_objects[#case_objects + 1] = object
  return object
end

local function run_cases(run_case)
  for case = 1, CASE_COUNT do
    math.randomseed(SEED, case)
    call_log, case_objects = {}, {}
    local succeeded, message = pcall(run_case)
    if not succeeded then
      error(("seed %d, case %d: %s\n%s"):format(SEED, case, message, table.concat(call_log, "\n")), 0)
    end
    for i = #case_objects, 1, -1 do
      case_objects[i]:release()
    end
  end
end

-- An operand is {object=, bytes=, base=, root=}: `bytes` has the expected contents of `root`, and `object` starts at
-- offset `base` in it.

local function create_host(size)
  local bytes = generate_bytes(size + random(0, 1) * 7)
  return { object = cl.host("uchar", bytes), bytes = bytes, base = 0, is_host = true }
end

local function create_root_buffer(size)
  local bytes = generate_bytes(size)
  local flags = choose_item { "copy_host_ptr", "copy_host_ptr|alloc_host_ptr" }
  local buffer = release_after_case(call_method(ctx, "buffer", cl.host("uchar", bytes), flags))
  return { object = buffer, root = buffer, bytes = bytes, base = 0 }
end

local function create_sub_buffer(parent, base, size)
  local buffer = release_after_case(call_method(parent.root, "sub", base, size))
  return { object = buffer, root = parent.root, bytes = parent.bytes, base = base }
end

-- Returns a buffer or a sub-buffer. Half of them end with their last used byte.
local function create_buffer(size)
  size = size + random(0, 1) * 7
  if random(2) == 1 then
    return create_root_buffer(size)
  end
  local base = random(0, 1) * alignment
  return create_sub_buffer(create_root_buffer(base + size + 5), base, size)
end

local function verify_operand(operand)
  if operand.is_host then
    return assert_bytes(operand.bytes, operand.object, "host memory")
  end
  if operand.root then
    assert_bytes(operand.bytes, q:read(operand.root), "buffer")
  end
  if operand.sizes then
    assert_bytes(byte_model.gather_bytes(operand.bytes, operand.all_indices), q:read(operand.object), "image")
  end
end

-- Runs `command` on both the device and the reference. `from` and `to` are operands.
local function verify_transfer(command, options, from, from_indices, to, to_indices)
  byte_model.scatter_bytes(to.bytes, to_indices, byte_model.gather_bytes(from.bytes, from_indices))
  if (command:find "^read" or command:find "^write") and random(2) == 1 then
    options.blocking = false
  end
  local first, second = from, to
  if from.is_host then
    first, second = to, from
  end
  call_method(q, command, first.object, second.object, options)
  q:finish()
  verify_operand(to)
  verify_operand(from)
end

-- Returns the `pitch` option and the {row, slice} that it stands for. `region` is in bytes. The row pitch is a
-- multiple of `row_unit`; with `has_whole_rows`, the slice pitch is a multiple of the row pitch.
local function generate_pitch(region, row_unit, has_slice_pitch, has_whole_rows)
  local has_row, has_slice = random(3) > 1, has_slice_pitch and random(3) > 1
  local row = region[1] + (has_row and random(0, 5) * row_unit or 0)
  local slice = row * region[2] + (has_slice and random(0, 2) * (has_whole_rows and row or random(row)) or 0)
  return has_slice and { has_row and row or 0, slice } or has_row and row or nil, { row, slice }
end

describe("a random rectangle", function()
  local function generate_region() return { random(9), random(4), random(3) } end

  -- A coordinate of the origin may be beyond its pitch, which OpenCL allows.
  local function generate_side(region, other_side)
    local side = { origin = { random(0, 12), random(0, 5), random(0, 1) } }
    if other_side then
      side.option, side.pitch = other_side.option, other_side.pitch
    else
      side.option, side.pitch = generate_pitch(region, 1, true, true)
    end
    local indices = list_indices(0, side.origin, region, side.pitch)
    side.size = indices[#indices]
    return side
  end

  local function verify_rectangle(command, region, from, source, to, destination)
    local options = {
      region = region,
      src_origin = source.origin,
      dst_origin = destination.origin,
      src_pitch = source.option,
      dst_pitch = destination.option,
    }
    local from_indices = list_indices(from.base, source.origin, region, source.pitch)
    local to_indices = list_indices(to.base, destination.origin, region, destination.pitch)
    if from.bytes ~= to.bytes or not byte_model.has_common_index(from_indices, to_indices) then
      return verify_transfer(command, options, from, from_indices, to, to_indices)
    end
    local is_parent_and_child = (from.object == from.root) ~= (to.object == to.root)
    local expected = is_parent_and_child and "unordered_access" or "CL_MEM_COPY_OVERLAP"
    helpers.assert_raises(expected, function() call_method(q, command, from.object, to.object, options) end)
  end

  for _, test in ipairs {
    { "write_rect", create_host, create_buffer },
    { "upload_rect", create_host, create_buffer },
    { "read_rect", create_buffer, create_host },
    { "download_rect", create_buffer, create_host },
    { "copy_rect", create_buffer, create_buffer },
  } do
    local command, create_source, create_destination = table.unpack(test)
    it("matches the reference in " .. command, function()
      run_cases(function()
        local region = generate_region()
        local source, destination = generate_side(region), generate_side(region)
        local from, to = create_source(source.size), create_destination(destination.size)
        verify_rectangle(command, region, from, source, to, destination)
      end)
    end)
  end

  it("is copied within one buffer, unless it overlaps", function()
    run_cases(function()
      for _ = 1, 3 do
        local region = generate_region()
        local source = generate_side(region)
        local destination = generate_side(region, source)
        local buffer = create_buffer(math.max(source.size, destination.size))
        verify_rectangle("copy_rect", region, buffer, source, buffer, destination)
      end
    end)
  end)

  it("is copied between a buffer and its sub-buffers, unless it overlaps", function()
    run_cases(function()
      local region = generate_region()
      local source, destination = generate_side(region), generate_side(region)
      local parent = create_root_buffer(alignment + math.max(source.size, destination.size))
      local from = create_sub_buffer(parent, random(0, 1) * alignment, source.size)
      local to = create_sub_buffer(parent, random(0, 1) * alignment, destination.size)
      from, to = table.unpack(choose_item { { from, to }, { parent, to }, { from, parent } })
      verify_rectangle("copy_rect", region, from, source, to, destination)
    end)
  end)
end)

describe("a random image", function()
  local function scale_width(coordinates, image)
    return { coordinates[1] * image.format.pixel_size, coordinates[2], coordinates[3] }
  end

  local function list_image_indices(image, origin, region)
    return list_indices(image.base, scale_width(origin, image), scale_width(region, image), image.pitch)
  end

  -- As generate_pitch. The layers of a 1D array are slices of one row.
  local function generate_image_pitch(image, region, row_unit, has_whole_rows)
    local byte_region = scale_width(region, image)
    if image.kind ~= "1d_array" then
      return generate_pitch(byte_region, row_unit, #pixels.DIMENSIONS[image.kind] == 3, has_whole_rows)
    end
    local option, pitch = generate_pitch({ byte_region[1], 1, 1 }, row_unit, true, has_whole_rows)
    return option, { pitch[2], pitch[2] * region[2] }
  end

  local function generate_shape(kind, format)
    local sizes = { 1, 1, 1 }
    for i in ipairs(pixels.DIMENSIONS[kind]) do
      sizes[i] = random(i == 1 and 9 or 4)
    end
    return { kind = kind, format = format, sizes = sizes, base = 0 }
  end

  local function create_object(image, options)
    call_log[#call_log + 1] = "image " .. format_value { image.kind, image.format, image.sizes, options }
    image.object = release_after_case((pixels.create_image(ctx, image.kind, image.format, image.sizes, options)))
    image.all_indices = list_image_indices(image, ZERO_ORIGIN, image.sizes)
    verify_operand(image)
    return image
  end

  local function create_image(kind, format)
    local image = generate_shape(kind, format)
    local option
    option, image.pitch = generate_image_pitch(image, image.sizes, format.pixel_size, true)
    image.bytes = generate_bytes(image.pitch[2] * image.sizes[3])
    -- image_spec.lua checks that clbuf rejects use_host_ptr where these drivers would return the wrong bytes.
    local has_faulty_host_pointer = helpers.is_remote
      or helpers.is_oclgrind
      or helpers.is_nvidia and image.sizes[3] > 1
    local flags = random(3) == 1 and not has_faulty_host_pointer and "use_host_ptr" or "copy_host_ptr"
    return create_object(image, { flags = flags, host = cl.host("uchar", image.bytes), pitch = option })
  end

  local function create_image_from_buffer(kind, format)
    local image = generate_shape(kind, format)
    local unit = kind == "2d" and helpers.device:info "image_pitch_alignment" or 1
    local row = ((image.sizes[1] + unit - 1) // unit + (kind == "2d" and random(0, 1) or 0))
      * unit
      * format.pixel_size
    image.pitch = { row, row * image.sizes[2] }
    -- PoCL creates no image from a sub-buffer.
    local buffer = (helpers.device.platform:find "Portable" and create_root_buffer or create_buffer)(
      image.pitch[2] + 64
    )
    image.parent, image.root, image.bytes, image.base = buffer, buffer.root, buffer.bytes, buffer.base
    return create_object(image, { buffer = buffer.object, pitch = kind == "2d" and row or nil })
  end

  local function verify_host_transfer(image, command)
    local origin, region = pixels.choose_part(image.sizes)
    local option, pitch = generate_image_pitch(image, region, 1, false)
    local host_indices = list_indices(0, ZERO_ORIGIN, scale_width(region, image), pitch)
    local host, image_indices = create_host(host_indices[#host_indices]), list_image_indices(image, origin, region)
    local options = { origin = origin, region = region, pitch = option }
    if command == "write" or command == "upload" then
      return verify_transfer(command, options, host, host_indices, image, image_indices)
    end
    verify_transfer(command, options, image, image_indices, host, host_indices)
  end

  local function verify_fill(image)
    local origin, region = pixels.choose_part(image.sizes)
    local channel_size = tonumber(image.format.type:match "%d+$") // 8
    local color, pixel = {}, ""
    for i = 1, image.format.pixel_size // channel_size do
      color[i] = random(0, (1 << 8 * channel_size) - 1)
      pixel = pixel .. string.pack("=I" .. channel_size, color[i])
    end
    local values = { pixel:rep(region[1] * region[2] * region[3]):byte(1, -1) }
    byte_model.scatter_bytes(image.bytes, list_image_indices(image, origin, region), values)
    call_method(q, "fill", image.object, color, { origin = origin, region = region })
    verify_operand(image)
  end

  local function verify_map(image)
    local origin, region = pixels.choose_part(image.sizes)
    local mapping = call_method(q, "map", image.object, "read|write", { origin = origin, region = region })
    for z = 0, region[3] - 1 do
      for y = 0, region[2] - 1 do
        local indices = list_image_indices(image, { origin[1], origin[2] + y, origin[3] + z }, { region[1], 1, 1 })
        local row, values = mapping:row(y, z), generate_bytes(#indices)
        assert_bytes(byte_model.gather_bytes(image.bytes, indices), row, "mapped row")
        row:as("uchar"):set(values)
        byte_model.scatter_bytes(image.bytes, indices, values)
      end
    end
    mapping:unmap()
    verify_operand(image)
  end

  -- The buffer may share its root with the image.
  local function verify_buffer_copy(image)
    local origin, region = pixels.choose_part(image.sizes)
    local pixel_size, image_indices = image.format.pixel_size, list_image_indices(image, origin, region)
    local size, buffer, offset = #image_indices
    if image.root and size <= 64 and random(2) == 1 then
      local parent = image.parent
      local alias = create_sub_buffer(parent, parent.base, parent.object.size)
      local root = { object = parent.root, root = parent.root, bytes = parent.bytes, base = 0 }
      buffer = choose_item { alias, parent, root }
      -- OpenCL forbids a copy between a 1D image and the buffer that it was created from.
      buffer = image.kind == "1d" and buffer.object == parent.object and alias or buffer
      offset = parent.base - buffer.base + image.pitch[2]
    else
      offset = random(0, 5) * pixel_size
      buffer = create_buffer(offset + size)
    end
    local buffer_indices = list_indices(buffer.base + offset, ZERO_ORIGIN, { size, 1, 1 }, { size, size })
    if random(2) == 1 then
      local options = { src_origin = origin, region = region, dst_offset = offset }
      return verify_transfer("copy", options, image, image_indices, buffer, buffer_indices)
    end
    local options = { dst_origin = origin, region = region, src_offset = offset }
    verify_transfer("copy", options, buffer, buffer_indices, image, image_indices)
  end

  local function verify_image_copy(from, to)
    local region, source, destination = {}, {}, {}
    for i = 1, 3 do
      region[i] = random(math.min(from.sizes[i], to.sizes[i]))
      source[i], destination[i] = random(0, from.sizes[i] - region[i]), random(0, to.sizes[i] - region[i])
    end
    local options = { region = region, src_origin = source, dst_origin = destination }
    local from_indices, to_indices =
      list_image_indices(from, source, region), list_image_indices(to, destination, region)
    if from == to and byte_model.has_common_index(from_indices, to_indices) then
      return helpers.assert_raises(
        "CL_MEM_COPY_OVERLAP",
        function() call_method(q, "copy", from.object, to.object, options) end
      )
    end
    verify_transfer("copy", options, from, from_indices, to, to_indices)
  end

  local function verify_commands(kind, listed_kind, create)
    local formats = {}
    for _, format in ipairs(ctx:image_formats { kind = listed_kind }) do
      local is_plain_order = format.order == "r" or format.order == "rg" or format.order == "rgba"
      formats[#formats + 1] = is_plain_order and format.type:find "^unsigned_int%d+$" and format or nil
    end
    if #formats == 0 then
      return pending("the device has no " .. listed_kind .. " images")
    end
    run_cases(function()
      local image = create(kind, choose_item(formats))
      verify_host_transfer(image, choose_item { "write", "upload" })
      verify_host_transfer(image, choose_item { "read", "download" })
      choose_item { verify_fill, verify_map }(image)
      verify_buffer_copy(image)
      verify_image_copy(image, image)
      local other = create_image(choose_item(pixels.KINDS), image.format)
      verify_image_copy(table.unpack(choose_item { { image, other }, { other, image } }))
    end)
  end

  for _, kind in ipairs(pixels.KINDS) do
    it(("of kind %s matches the reference"):format(kind), function() verify_commands(kind, kind, create_image) end)
  end

  -- PoCL 3.1 leaks the context of an image from a buffer, so the tag excludes these from the leak checker.
  it(
    "of kind 1d_buffer matches the reference #memory",
    function() verify_commands("1d", "1d_buffer", create_image_from_buffer) end
  )

  it("of kind 2d from a buffer matches the reference #memory", function()
    if not helpers.device.extensions:find "cl_khr_image2d_from_buffer" then
      return pending "the device creates no 2d image from a buffer"
    end
    verify_commands("2d", "2d", create_image_from_buffer)
  end)
end)
