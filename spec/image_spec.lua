local cl = require "clbuf"
local helpers = require "spec.support.helpers"
local pixels = require "spec.support.pixels"

local ctx, raises, RGBA8 = helpers.ctx, helpers.assert_raises, pixels.RGBA8

if #ctx:image_formats() == 0 then
  it("a device without images says so", function()
    raises("CL_INVALID_OPERATION", function() pixels.create_image(ctx, "2d", RGBA8, { 4, 4 }) end, "has no images")
  end)
  return
end

local function create_rgba_image(options, sizes)
  return (pixels.create_image(ctx, "2d", RGBA8, sizes or { 8, 4 }, options))
end

local function assert_contents(q, image, expected, description)
  assert.is_nil(q:read(image, { type = "uchar" }):mismatch(expected), description)
end

local function get_first_row(mapping)
  return function(y, z) return mapping:row(y, z) end
end

-- Sends random parts of an image through each command, and keeps what it should hold in host memory.
local function check_commands(q, kind, format)
  local description, size = ("%s %s %s"):format(kind, format.order, format.type), format.pixel_size
  local image <close>, sizes = pixels.create_image(ctx, kind, format, { math.random(2, 9), math.random(2, 5), 3 })
  local expected = pixels.generate_bytes(image.size)
  local function get_part_rows(view, origin, region)
    return pixels.make_part_row_accessor(view, size, sizes, origin, region)
  end
  q:write(image, expected)

  local origin, region = pixels.choose_part(sizes)
  local row = (region[1] + math.random(0, 2)) * size
  local pitch = { row, row * (region[2] + math.random(0, 1)) }
  local function get_padded_rows(view) return pixels.make_row_accessor(view, region[1] * size, { 0, 0, 0 }, pitch) end
  local source, readback = pixels.generate_bytes(pitch[2] * region[3]), pixels.generate_bytes(pitch[2] * region[3])
  local expected_readback = pixels.clone(readback)
  local options = { origin = origin, region = region, pitch = #pixels.DIMENSIONS[kind] == 3 and pitch or row }
  q:write(image, source, options)
  q:read(image, readback, options)
  pixels.copy_rows(get_part_rows(expected, origin, region), get_padded_rows(source), region)
  pixels.copy_rows(get_padded_rows(expected_readback), get_padded_rows(source), region)
  assert.is_nil(readback:mismatch(expected_readback), "read of " .. description)
  assert_contents(q, image, expected, "write of " .. description)

  origin, region = pixels.choose_part(sizes)
  local other = pixels.generate_bytes(image.size)
  local mapping = q:map(image, "read|write", { origin = origin, region = region })
  local seen = pixels.clone(expected)
  pixels.copy_rows(get_part_rows(seen, origin, region), get_first_row(mapping), region)
  assert.is_nil(seen:mismatch(expected), "map of " .. description)
  pixels.copy_rows(get_first_row(mapping), get_part_rows(other, origin, region), region)
  pixels.copy_rows(get_part_rows(expected, origin, region), get_part_rows(other, origin, region), region)
  mapping:unmap()
  assert_contents(q, image, expected, "unmap of " .. description)

  origin, region = pixels.choose_part(sizes)
  local twin <close> = pixels.create_image(ctx, kind, format, sizes)
  local buffer <close> = ctx:buffer(image.size + 16 * size)
  q:write(twin, other)
  q:copy(twin, buffer, { origin = origin, region = region, dst_offset = 16 * size })
  q:copy(buffer, image, { src_offset = 16 * size, region = region })
  q:copy(twin, image, { dst_origin = origin, region = region })
  pixels.copy_rows(get_part_rows(expected, { 0, 0, 0 }, region), get_part_rows(other, origin, region), region)
  pixels.copy_rows(get_part_rows(expected, origin, region), get_part_rows(other, { 0, 0, 0 }, region), region)
  assert_contents(q, image, expected, "copy of " .. description)
end

describe("an image", function()
  for _, kind in ipairs(pixels.KINDS) do
    it(("of kind %s is written, read, mapped and copied exactly, in every listed format"):format(kind), function()
      math.randomseed(13)
      local q, formats = ctx:queue(), ctx:image_formats { kind = kind }
      assert.is_true(#formats >= 11)
      for _, format in ipairs(formats) do
        check_commands(q, kind, format)
      end
    end)
  end

  it("is filled with a colour, in every listed format", function()
    local q = ctx:queue()
    local STORED = { unorm_int8 = 255, unorm_int16 = 65535, snorm_int8 = 127, snorm_int16 = 32767 }
    for _, format in ipairs(ctx:image_formats()) do
      local image <close> = pixels.create_image(ctx, "2d", format, { 3, 2 })
      q:write(image, cl.host("uchar", image.size))
      q:fill(image, 1, { origin = { 1, 1 }, region = 1 })
      local all, description = q:read(image), format.order .. " " .. format.type
      local count = #all // 6
      local pixel = all:slice(4 * count + 1, 5 * count)
      assert.is_true(pixel:sum() > 0, description)
      assert.equal(pixel:sum(), all:sum(), description)
      if not format.type:find "_%d%d%d" then
        assert.equal(STORED[format.type] or 1, pixel[1], description)
      end
    end
    local image = create_rgba_image(nil, { 1, 1 })
    q:fill(image, { 1, 2, 3, 255 })
    assert.same({ 1, 2, 3, 255 }, q:read(image):totable())
    for _, colour in ipairs { { 1, 2, 3 }, { 1, 2, 3, 256 }, -1, 0.5, "red" } do
      raises("CL_INVALID_VALUE", function() q:fill(image, colour) end, "colour")
    end
  end)

  it("takes every legal set of flags, and obeys those for the host", function()
    local q, count = ctx:queue(), 0
    local CHANNEL_POSITIONS =
      { "", "alloc_host_ptr", "use_host_ptr", "copy_host_ptr", "alloc_host_ptr|copy_host_ptr" }
    for _, kernel in ipairs { "", "read_write", "read_only", "write_only" } do
      for _, position in ipairs(CHANNEL_POSITIONS) do
        for _, access in ipairs { "", "host_read_only", "host_write_only", "host_no_access" } do
          local contents = pixels.generate_bytes(8 * 4 * 4)
          local host = position:find "[ey]_host_ptr" and pixels.clone(contents) or nil
          local flags = table.concat({ kernel, position, access }, " ")
          if helpers.is_remote and position == "use_host_ptr" then
            raises(
              "CL_INVALID_OPERATION",
              function() create_rgba_image { flags = flags, host = host } end,
              "image_kept_off_host"
            )
            flags = flags:gsub("use_", "copy_")
          end
          local image <close>, buffer =
            create_rgba_image { flags = flags, host = host }, ctx:buffer(contents, "copy_host_ptr")
          local _ = host or q:copy(buffer, image)
          q:fill(buffer, 0)
          q:copy(image, buffer)
          assert.is_nil(helpers.read_contents(q, buffer):mismatch(contents), flags)
          if access == "host_write_only" or access == "host_no_access" then
            raises("CL_INVALID_OPERATION", function() q:read(image) end, access)
          else
            assert_contents(q, image, contents, flags)
          end
          count = count + 1
        end
      end
    end
    assert.equal(80, count)
    raises("CL_INVALID_VALUE", function() create_rgba_image { flags = "read_only|write_only" } end)
    raises("CL_INVALID_HOST_PTR", function() create_rgba_image { flags = "use_host_ptr" } end, "host = view")
    raises("CL_INVALID_HOST_PTR", function() create_rgba_image { host = cl.host("uchar", 128) } end)
  end)

  for _, flags in ipairs { "use_host_ptr", "copy_host_ptr" } do
    it("takes padded host memory with " .. flags, function()
      local q = ctx:queue()
      for _, kind in ipairs { "2d", "3d", "1d_array", "2d_array" } do
        local host, has_slices = pixels.generate_bytes(64 * 5 * 3), #pixels.DIMENSIONS[kind] == 3
        local expected, pitch =
          cl.host("uchar", 7 * 4 * 4 * (has_slices and 3 or 1)), { 64, has_slices and 64 * 5 or nil }
        local kept = pixels.clone(host)
        local function create_image()
          return pixels.create_image(ctx, kind, RGBA8, { 7, 4, 3 }, { flags = flags, host = host, pitch = pitch })
        end
        if
          flags == "use_host_ptr" and (helpers.is_remote or helpers.is_oclgrind or helpers.is_nvidia and has_slices)
        then
          raises("CL_INVALID_OPERATION", create_image, "use copy_host_ptr")
          goto next_kind
        end
        local image <close>, sizes = create_image()
        local given = pixels.make_row_accessor(kept, 28, { 0, 0, 0 }, { 64, 64 * 5 })
        pixels.copy_rows(pixels.make_part_row_accessor(expected, 4, sizes, { 0, 0, 0 }, sizes), given, sizes)
        assert_contents(q, image, expected, kind)
        local mapping <close> = q:map(image, "read", { origin = { 1, 2 } })
        assert.equal(given(3, 0):slice(5):bytes(), mapping:row(1):bytes(), kind)
        ::next_kind::
      end
    end)
  end

  -- PoCL 3.1 leaks the context of an image over a buffer, so the tag keeps this from the leak checker.
  it("is backed by a buffer or a sub-buffer, and shares its bytes and hazards #memory", function()
    local q, unit = ctx:queue(), helpers.device.alignment
    if #ctx:image_formats { kind = "1d_buffer" } == 0 then
      return pending "the device has no images over buffers"
    end
    local sub = ctx:buffer(unit + 64):sub(unit, 64)
    for _, buffer in ipairs { ctx:buffer(64), sub } do
      local contents = pixels.generate_bytes(64)
      q:write(buffer, contents)
      local function create_backed_image(width)
        return pixels.create_image(ctx, "1d", RGBA8, { width }, { buffer = buffer })
      end
      if buffer == sub and helpers.device.platform:find "Portable" then
        return raises("CL_INVALID_MEM_OBJECT", function() create_backed_image(16) end, "over a sub-buffer")
      end
      local image <close> = create_backed_image(16)
      assert.equal("1d_buffer", image.kind)
      assert_contents(q, image, contents)
      q:write(image, "abcd", { origin = 2, region = 1 })
      assert.equal("abcd", helpers.read_contents(q, buffer):slice(9, 12):bytes())
      local mapping = q:map(buffer, "write")
      raises("use_while_mapped", function() q:read(image) end)
      mapping:unmap()
      raises("CL_INVALID_IMAGE_DESCRIPTOR", function() create_backed_image(17) end)
      local with_pitch = { buffer = buffer, pitch = 32 }
      raises("CL_INVALID_IMAGE_DESCRIPTOR", function() pixels.create_image(ctx, "1d", RGBA8, { 4 }, with_pitch) end)
      raises(
        "CL_INVALID_MEM_OBJECT",
        function() q:copy(image, buffer, { origin = 8, region = 1 }) end,
        "created from the other buffer"
      )
      raises(
        "CL_INVALID_MEM_OBJECT",
        function() q:copy(buffer, image, { origin = 8, region = 1 }) end,
        "created from the other buffer"
      )
      local alias <close> = create_backed_image(16)
      raises("unordered_access", function() q:copy(image, alias, { region = 2, dst_origin = 1 }) end)
      buffer:release()
      assert.equal("abcd", q:read(image, { origin = 2, region = 1 }):bytes())
    end
  end)

  it("is backed by a buffer in two dimensions, or says that the device cannot", function()
    local q, contents = ctx:queue(), pixels.generate_bytes(4096 * 4)
    local buffer = ctx:buffer(contents, "copy_host_ptr")
    if not helpers.device.extensions:find "cl_khr_image2d_from_buffer" then
      return raises(
        "CL_INVALID_OPERATION",
        function() create_rgba_image { buffer = buffer, pitch = 4096 } end,
        "over a buffer"
      )
    end
    local image = create_rgba_image { buffer = buffer, pitch = 4096 }
    assert.equal(
      contents:as("uchar", 2 * 4096, 32):bytes(),
      q:read(image, { origin = { 0, 2 }, region = { 8, 1 } }):bytes()
    )
    raises(
      "CL_INVALID_IMAGE_FORMAT_DESCRIPTOR",
      function() create_rgba_image { buffer = buffer, pitch = 36 } end,
      "PITCH_ALIGNMENT"
    )
    raises("unordered_access", function() q:copy(image, buffer, { dst_offset = 4 }) end)
  end)

  it("names the limit that it exceeds, or the nearest formats", function()
    raises(
      "CL_INVALID_IMAGE_SIZE",
      function() create_rgba_image(nil, { 1 << 30, 1 }) end,
      "CL_DEVICE_IMAGE2D_MAX_WIDTH"
    )
    raises("CL_INVALID_IMAGE_SIZE", function() create_rgba_image(nil, { 1, 0 }) end, "height = 0")
    raises(
      "CL_INVALID_IMAGE_SIZE",
      function() create_rgba_image { depth = 1 << 30 } end,
      "CL_DEVICE_IMAGE3D_MAX_DEPTH"
    )
    raises(
      "CL_INVALID_IMAGE_SIZE",
      function() create_rgba_image { layers = 1 << 30 } end,
      "CL_DEVICE_IMAGE_MAX_ARRAY_SIZE"
    )
    local function create_backed_image(host, pitch)
      return create_rgba_image { flags = "use_host_ptr", host = host, pitch = pitch }
    end
    raises("CL_INVALID_IMAGE_DESCRIPTOR", function() create_rgba_image { pitch = 64 } end, "omit the pitch")
    raises(
      "CL_INVALID_IMAGE_DESCRIPTOR",
      function() create_backed_image(cl.host("uchar", 256), 34) end,
      "at least 32"
    )
    raises("CL_INVALID_HOST_PTR", function() create_backed_image(cl.host("uchar", 255), 64) end, "256 bytes")
    raises(
      "CL_INVALID_HOST_PTR",
      function() create_backed_image(cl.host("uchar", 128, { offset = 1 })) end,
      "aligned"
    )
    raises(
      "CL_IMAGE_FORMAT_NOT_SUPPORTED",
      function() create_rgba_image { order = "srgba" } end,
      "are rgba unsigned_int8"
    )
    for _, format in ipairs {
      { "rgb", "unsigned_int8", "power of two" },
      { "rgba", "unorm_short_565", "rgb or rgbx" },
      { "r", "unorm_int_101010", "rgb or rgbx" },
      { "bgra", "unorm_int_101010_2", "order rgba" },
    } do
      local options = { order = format[1], type = format[2] }
      raises("CL_INVALID_IMAGE_FORMAT_DESCRIPTOR", function() create_rgba_image(options) end, format[3], "nearest")
    end
    raises("CL_INVALID_VALUE", function() create_rgba_image { type = "uint8" } end, "unsigned_int8")
    assert.equal("bgra", create_rgba_image({ order = " CL_BGRA", type = "CL_UNORM_INT8" }).order)
  end)

  it("of kind 1d_array takes its layers at the slice pitch", function()
    local q, host = ctx:queue(), cl.host("uchar", 32):iota(0)
    for _, pitch in ipairs { { 4, 16 }, { 0, 16 }, { 8, 16 }, 16 } do
      local written = pixels.create_image(ctx, "1d_array", RGBA8, { 1, 2 })
      q:write(written, host, { pitch = pitch })
      local options = { flags = "copy_host_ptr", host = host, pitch = pitch }
      for _, image in ipairs { written, (pixels.create_image(ctx, "1d_array", RGBA8, { 1, 2 }, options)) } do
        assert.same({ 0, 1, 2, 3, 16, 17, 18, 19 }, q:read(image):totable())
      end
    end
  end)

  it("rejects pitches that OpenCL forbids", function()
    local q, host = ctx:queue(), cl.host("uchar", 256)
    for _, case in ipairs {
      { "1d", { 8, 16 }, "no slices" },
      { "2d", { 8, 16 }, "no slices" },
      { "1d_array", { 4, 16 }, "row pitch of 4" },
      { "1d_array", { 16, 8 }, "slice pitch is 8" },
      { "3d", { 8, 15 }, "slice pitch is 15" },
    } do
      local image, options = pixels.create_image(ctx, case[1], RGBA8, { 2, 2, 2 }), { pitch = case[2] }
      for _, command in ipairs { "write", "read", "upload", "download" } do
        raises("CL_INVALID_VALUE", function() q[command](q, image, host, options) end, case[3])
      end
    end
    for _, pitch in ipairs { { 4, 16 }, { 10, 20 }, { 16, 8 }, { 8, 20 } } do
      local options = { flags = "copy_host_ptr", host = host, pitch = pitch }
      raises(
        "CL_INVALID_IMAGE_DESCRIPTOR",
        function() pixels.create_image(ctx, "1d_array", RGBA8, { 2, 2 }, options) end
      )
    end
  end)

  it("rejects invalid commands", function()
    local q, image, view = ctx:queue(), create_rgba_image(), cl.host("uchar", 128)
    raises("CL_INVALID_VALUE", function() q:write(image, view, { origin = { 8, 0 } }) end, "from (8, 0, 0)")
    raises("CL_INVALID_VALUE", function() q:read(image, { region = { 8, 5 } }) end, "8 x 4 x 1")
    raises("CL_INVALID_VALUE", function() q:write(image, view:slice(2)) end, "127 bytes")
    raises("CL_INVALID_VALUE", function() q:write(image, view, { pitch = 28 }) end, "at least 32")
    raises("CL_INVALID_VALUE", function() q:write(image, view, { offset = 4 }) end, "origin")
    raises("CL_INVALID_VALUE", function() q:copy(image, ctx:buffer(127)) end, "127 bytes")
    raises("CL_INVALID_MEM_OBJECT", function() q:write_rect(image, view, { region = 4 }) end, "an image")
    raises("CL_IMAGE_FORMAT_MISMATCH", function() q:copy(image, create_rgba_image { type = "unorm_int8" }) end)
    raises("CL_MEM_COPY_OVERLAP", function() q:copy(image, image, { dst_origin = 1, region = 2 }) end)
    raises("CL_INVALID_CONTEXT", function() cl.context():queue():write(image, view) end)
    q:copy(image, image, { dst_origin = 2, region = 2 })
    q:migrate { image, ctx:buffer(4) }
    image:release()
    raises("use_after_release", function() q:write(image, view) end, "image")
  end)

  it("copies between an image over a buffer and a sub-buffer at that buffer's start", function()
    if #ctx:image_formats { kind = "1d_buffer" } == 0 or os.getenv "LSAN_OPTIONS" then
      return pending "the device has no images over buffers, or the leak checker would report PoCL's leak"
    end
    local q, parent = ctx:queue(), ctx:buffer(64)
    local image, head =
      ctx:image { order = "rgba", type = "unsigned_int8", width = 16, buffer = parent }, parent:sub(0, 8)
    q:fill(parent, ".")
    q:write(head, "abcdefgh")
    q:copy(head, image, { origin = 4, region = 2 })
    q:copy(image, head, { origin = 5, region = 1 })
    assert.equal("efghefgh........abcdefgh", q:read(parent, { size = 24 }):bytes())
  end)

  it("maps adjacent tiles simultaneously, and detects conflicting pixels", function()
    local q, other, image = ctx:queue(), ctx:queue(), create_rgba_image()
    local function make_tile_options(x) return { origin = { x, 1 }, region = { 4, 2 } } end
    q:fill(image, 0)
    local left, right = q:map(image, "write", make_tile_options(0)), q:map(image, "write", make_tile_options(4))
    assert.is_true(left.pitch >= 16)
    assert.matches("4 x 2 x 1 pixels from %(4, 1, 0%) mapped for write", tostring(image))
    raises("overlapping_maps", function() q:map(image, "write", make_tile_options(3)) end)
    raises("use_while_mapped", function() q:read(image) end)
    raises("out_of_range", function() left:row(2) end, "from 0")
    if left.pitch > left:row(0).size then
      local source = ctx:buffer(2 * left.pitch)
      q:fill(source, 0)
      raises("out_of_range", function() q:read(source, left) end, "between the rows")
      raises(
        "out_of_range",
        function() q:download_rect(source, left, { region = { 16, 2 } }) end,
        "between the rows"
      )
      q:read_rect(source, left, { region = { 16, 2 }, dst_pitch = left.pitch })
      q:read(source, left:row(1))
    end
    local row = left:row(0)
    for y = 0, 1 do
      left:row(y):fill(1)
      right:row(y):fill(2)
    end
    image:unmap()
    raises("use_after_unmap", function() return row[1] end)
    local line = ("\1"):rep(16) .. ("\2"):rep(16)
    assert.equal(("\0"):rep(32) .. line .. line .. ("\0"):rep(32), q:read(image):bytes())
    q:fill(image, 3, make_tile_options(0))
    other:fill(image, 4, make_tile_options(4))
    raises("unordered_access", function() other:fill(image, 5, make_tile_options(3)) end)
    raises("CL_INVALID_VALUE", function() cl.host("uchar", 4):row(0) end)
  end)

  it("prints, is listed and is traced as a buffer is", function()
    local own <close> = cl.context()
    local q, image = own:queue(), pixels.create_image(own, "2d_array", RGBA8, { 8, 4, 2 }, { name = "frames" })
    assert.matches(
      '^image "frames" of 8 x 4 x 2 %(2d_array, rgba unsigned_int8%), flags .*not mapped',
      tostring(image)
    )
    assert.same({ 8, 4, 2, 4, 256 }, { image.width, image.height, image.layers, image.pixel_size, image.size })
    assert.is_nil(image.depth)
    assert.equal("image", own:inventory().buffers[1].kind)
    local trace = cl.trace(function() q:write(image, cl.host("uchar", 64), { region = { 4, 2, 2 } }) end)
    assert.matches("write", tostring(trace))
    assert.equal(64, trace.entries[1].bytes)
  end)
end)

describe("a kernel", function()
  local program = ctx:program [[
    kernel void shift(read_only image2d_t from, sampler_t how, write_only image2d_t to) {
      int2 at = (int2)(get_global_id(0), get_global_id(1));
      write_imageui(to, at, read_imageui(from, how, at + (int2)(1, 0)));
    }
    kernel void look(read_only image2d_t from, sampler_t how, float x, global float *to) {
      *to = read_imagef(from, how, (float2)(x, 0.5f)).x;
    }
    kernel void store(write_only image2d_t to, float value) { write_imagef(to, (int2)(0, 0), (float4)(value)); }
    kernel void layer(read_only image2d_array_t from, global uint *to) {
      *to = read_imageui(from, (int4)(1, 1, 1, 0)).x;
    }]]
  local shift = program:kernel "shift"

  it("reads and writes images", function()
    local q = ctx:queue()
    local from, to =
      create_rgba_image({ flags = "read_only" }, { 3, 1 }), create_rgba_image({ flags = "write_only" }, { 3, 1 })
    q:write(from, "aaaabbbbcccc")
    q:run(shift, { 3, 1 }, from, ctx:sampler(), to)
    assert.equal("bbbbcccccccc", q:read(to):bytes())
    q:run(shift, { 3, 1 }, from, ctx:sampler { addressing = "clamp" }, to)
    assert.equal("bbbbcccc\0\0\0\0", q:read(to):bytes())
    local layers, out = pixels.create_image(ctx, "2d_array", RGBA8, { 2, 2, 2 }), ctx:buffer(4)
    q:write(layers, cl.host("uchar", 32):iota(0))
    q:run(program:kernel "layer", 1, layers, out)
    assert.equal(28, helpers.read_contents(q, out, "uint")[1])
  end)

  it("reads and writes a one-channel half image correctly, or is rejected", function()
    local q, output = ctx:queue(), ctx:buffer(4)
    local has_fault = helpers.is_remote or helpers.device.version:find "pthread" ~= nil
    local format = { order = "r", type = "half_float" }
    local from, to = create_rgba_image(format, { 1, 1 }), create_rgba_image(format, { 1, 1 })
    q:write(from, cl.host("half", { 1.5 }))
    local function read_pixel() q:run(program:kernel "look", 1, from, ctx:sampler(), 0.5, output) end
    local function write_pixel() q:run(program:kernel "store", 1, to, 2.5) end
    if has_fault then
      raises("CL_IMAGE_FORMAT_NOT_SUPPORTED", read_pixel, "half_image_rejected")
      return raises("CL_IMAGE_FORMAT_NOT_SUPPORTED", write_pixel, "half_image_rejected")
    end
    read_pixel()
    write_pixel()
    assert.same({ 1.5, 2.5 }, { helpers.read_contents(q, output, "float")[1], q:read(to)[1] })
  end)

  it("has a list of the formats that it may both read and write", function()
    local is_listed = {}
    for _, format in ipairs(ctx:image_formats()) do
      is_listed[format.order .. " " .. format.type] = true
    end
    for _, format in ipairs(ctx:image_formats { flags = "CL_MEM_KERNEL_READ_AND_WRITE" }) do
      assert.is_true(is_listed[format.order .. " " .. format.type])
    end
    raises(
      "CL_INVALID_VALUE",
      function() create_rgba_image { flags = "kernel_read_and_write" } end,
      "query of image formats"
    )
  end)

  it("samples as its sampler says", function()
    local q, out = ctx:queue(), ctx:buffer(4)
    local image = create_rgba_image({ type = "float" }, { 2, 1 })
    q:write(image, cl.host("float", { 10, 0, 0, 0, 20, 0, 0, 0 }))
    local function sample_image(options, x)
      q:run(program:kernel "look", 1, image, ctx:sampler(options), x, out)
      return helpers.read_contents(q, out, "float")[1]
    end
    assert.equal(20, sample_image({}, 1.25))
    assert.near(15, sample_image({ filter = "linear" }, 1), 0.1)
    assert.equal(10, sample_image({ normalized = true, addressing = "repeat" }, 1.25))
    assert.equal("sampler (in pixels, clamp_to_edge, nearest)", tostring(ctx:sampler()))
    raises("CL_INVALID_VALUE", function() ctx:sampler { addressing = "repeat" } end, "normalized = true")
  end)

  it("rejects wrong arguments, and has hazards by its parameters", function()
    local q, sampler, from, to = ctx:queue(), ctx:sampler(), create_rgba_image(), create_rgba_image()
    local function launch_shift(queue, ...) return queue:run(shift, { 8, 4 }, ...) end
    raises("CL_INVALID_MEM_OBJECT", function() launch_shift(q, ctx:buffer(128), sampler, to) end, "an image")
    raises("CL_INVALID_MEM_OBJECT", function() q:run(helpers.get_kernel "bump", 1, from) end, "an image")
    raises("CL_INVALID_SAMPLER", function() launch_shift(q, from, 0, to) end)
    raises("CL_INVALID_CONTEXT", function() launch_shift(q, from, cl.context():sampler(), to) end)
    raises(
      "CL_INVALID_MEM_OBJECT",
      function() launch_shift(q, create_rgba_image { depth = 2 }, sampler, to) end,
      "image3d_t"
    )
    raises(
      "access_against_flags",
      function() launch_shift(q, create_rgba_image { flags = "write_only" }, sampler, to) end
    )
    raises(
      "access_against_flags",
      function() launch_shift(q, from, sampler, create_rgba_image { flags = "read_only" }) end
    )
    launch_shift(q, from, sampler, to)
    launch_shift(ctx:queue(), from, sampler, create_rgba_image())
    raises("unordered_access", function() launch_shift(ctx:queue(), to, sampler, create_rgba_image()) end)
  end)
end)

describe("an OpenCL 1.1 driver #host", function()
  it("makes 2d and 3d images by its own calls, and the other kinds name their version", function()
    local out = helpers.run_script(
      [[
      for _, depth in ipairs { false, 2 } do
        local image = ctx:image { order = "rgba", type = "unorm_int8", width = 1, height = 1, depth = depth or nil }
        q:upload(image, "abcdefgh")
        print(q:download(image):bytes())
      end
      print(#ctx:image_formats { kind = "1d" }, pcall(ctx.image, ctx, { order = "r", type = "float", width = 1 }))]],
      { shim = "old" }
    )
    assert.matches("^abcd\nabcdefgh\n0\tfalse.*a 1d image needs OpenCL 1%.2", out)
  end)
end)
