-- Uploads and downloads rectangles and images around every size at which the strategy or chunk size changes, and checks
-- every byte on both sides, the padding included. Prints the transfer count and the pinned byte count.
local cl = require "clbuf"
local pixels = require "spec.support.pixels"

local KIB, MIB = 1 << 10, 1 << 20
local ctx = cl.context()
local q, transfer_count = ctx:queue(), 0
local max_size = tonumber(arg[1]) * MIB
math.randomseed(13)

-- Each is a width, rows and slices. Threads start at 1 and 12 MiB, a chunk holds up to 4 MiB, and the ring 64 MiB.
local RECTANGLES = {
  { 1023, 1025, 1 },
  { 1024, 1024, 1 },
  { 1025, 1024, 1 },
  { 7, 999, 151 },
  { 64 * KIB + 1, 7, 5 },
  { 4 * MIB - 1, 3, 1 },
  { 4 * MIB, 3, 1 },
  { 4 * MIB + 1, 1, 3 },
  { 2049, 2047, 3 },
  { 2049, 2048, 6 },
  { 8192, 8192, 1 },
  { 8193, 8192, 1 },
  { 3001, 301, 79 },
  { 23 * MIB + 5, 3, 1 },
}

local IMAGES = {
  { "2d", "rgba", "unsigned_int8", 4, { 511, 513 } },
  { "2d", "rgba", "unsigned_int8", 4, { 512, 512 } },
  { "2d", "r", "unorm_int8", 1, { 1921, 1081 } },
  { "1d_array", "rgba", "float", 16, { 1001, 799 } },
  { "2d", "rgba", "unsigned_int8", 4, { 2047, 1536 } },
  { "2d", "rgba", "unsigned_int8", 4, { 2048, 1536 } },
  { "3d", "rgba", "half_float", 8, { 129, 65, 190 } },
  { "2d_array", "rgba", "unsigned_int8", 4, { 1201, 901, 3 } },
  { "2d", "rgba", "float", 16, { 2049, 2049 } },
  { "3d", "rgba", "float", 16, { 511, 301, 29 } },
}

local function generate_padded_layout(region, has_gaps)
  local origin = has_gaps and { math.random(0, 3), math.random(0, 1), 0 } or { 0, 0, 0 }
  local row = region[1] + (has_gaps and math.random(3, 67) or 0)
  local pitch = { row, row * (region[2] + (has_gaps and 1 or 0)) }
  -- The memory ends with the last row, without its padding.
  local size = origin[1] + region[1] + (origin[2] + region[2] - 1) * row + (region[3] - 1) * pitch[2]
  return { origin = origin, pitch = pitch, size = size }
end

-- `device` has `contents`, `rows`, `upload`, `download` and `read`.
local function check_round_trip(description, region, host_layout, device)
  local function get_rows(view)
    return pixels.make_row_accessor(view, region[1], host_layout.origin, host_layout.pitch)
  end
  local source <close> = pixels.generate_bytes(host_layout.size, 3)
  local readback <close> = pixels.generate_bytes(host_layout.size, 5)
  local expected_readback <close> = pixels.clone(readback)
  pixels.copy_rows(device.rows, get_rows(source), region)
  pixels.copy_rows(get_rows(expected_readback), get_rows(source), region)
  device.upload(source)
  local actual <close> = device.read()
  assert(not actual:mismatch(device.contents), "the upload of " .. description)
  device.download(readback)
  assert(not readback:mismatch(expected_readback), "the download of " .. description)
  transfer_count = transfer_count + 1
end

local function check_rectangle(region, host_has_gaps, buffer_has_gaps)
  local host_layout, buffer_layout =
    generate_padded_layout(region, host_has_gaps), generate_padded_layout(region, buffer_has_gaps)
  local contents <close> = pixels.generate_bytes(buffer_layout.size)
  local parent <close> = ctx:buffer(ctx.device.alignment + buffer_layout.size)
  local buffer <close> = parent:sub(ctx.device.alignment, buffer_layout.size)
  q:write(buffer, contents)
  local function build_options(from, to)
    return {
      region = region,
      src_origin = from.origin,
      src_pitch = from.pitch,
      dst_origin = to.origin,
      dst_pitch = to.pitch,
    }
  end
  check_round_trip("a rectangle of " .. table.concat(region, " x "), region, host_layout, {
    contents = contents,
    rows = pixels.make_row_accessor(contents, region[1], buffer_layout.origin, buffer_layout.pitch),
    upload = function(view) q:upload_rect(buffer, view, build_options(host_layout, buffer_layout)) end,
    download = function(view) q:download_rect(buffer, view, build_options(buffer_layout, host_layout)) end,
    read = function() return q:read(buffer) end,
  })
end

local function check_image(kind, order, type, pixel_size, extent)
  local region, origin, sizes = { extent[1], extent[2], extent[3] or 1 }, { 3, 1, extent[3] and 1 or 0 }, {}
  for i = 1, 3 do
    sizes[i] = region[i] + 2 * origin[i]
  end
  local image <close> = pixels.create_image(ctx, kind, { order = order, type = type }, sizes)
  local contents <close> = pixels.generate_bytes(image.size)
  q:write(image, contents)
  local byte_region = { region[1] * pixel_size, region[2], region[3] }
  local host_layout = generate_padded_layout(byte_region, true)
  host_layout.origin = { 0, 0, 0 }
  local pitch_by_kind = { ["2d"] = host_layout.pitch[1], ["1d_array"] = { byte_region[1], host_layout.pitch[1] } }
  local options = { origin = origin, region = region, pitch = pitch_by_kind[kind] or host_layout.pitch }
  check_round_trip(tostring(image), byte_region, host_layout, {
    contents = contents,
    rows = pixels.make_part_row_accessor(contents, pixel_size, sizes, origin, region),
    upload = function(view) q:upload(image, view, options) end,
    download = function(view) q:download(image, view, options) end,
    read = function() return q:read(image, { type = "uchar" }) end,
  })
end

for i, region in ipairs(RECTANGLES) do
  if region[1] * region[2] * region[3] <= max_size then
    check_rectangle(region, i % 4 ~= 2, i % 4 ~= 3)
  end
end
for _, image in ipairs(#ctx:image_formats() > 0 and IMAGES or {}) do
  if image[4] * image[5][1] * image[5][2] * (image[5][3] or 1) <= max_size then
    check_image(table.unpack(image))
  end
end
print(transfer_count, ctx.staging.bytes)
