-- What the specs of images share: the kinds of image, and a reference for pixel addresses.
local cl = require "clbuf"

local pixels = {}

-- The options of ctx:image that give each kind's sizes.
pixels.DIMENSIONS = {
  ["1d"] = { "width" },
  ["2d"] = { "width", "height" },
  ["3d"] = { "width", "height", "depth" },
  ["1d_array"] = { "width", "layers" },
  ["2d_array"] = { "width", "height", "layers" },
}
pixels.KINDS = { "1d", "2d", "3d", "1d_array", "2d_array" }

pixels.RGBA8 = { order = "rgba", type = "unsigned_int8", pixel_size = 4 }

-- Returns the image, and its three sizes, in which a dimension that it lacks is 1.
function pixels.create_image(ctx, kind, format, sizes, options)
  local description, image_sizes = { order = format.order, type = format.type }, { 1, 1, 1 }
  for i, name in ipairs(pixels.DIMENSIONS[kind]) do
    description[name], image_sizes[i] = sizes[i], sizes[i]
  end
  for key, value in pairs(options or {}) do
    description[key] = value
  end
  return ctx:image(description), image_sizes
end

function pixels.choose_part(sizes)
  local origin, region = {}, {}
  for i = 1, 3 do
    origin[i] = math.random(0, sizes[i] - 1)
    region[i] = math.random(1, sizes[i] - origin[i])
  end
  return origin, region
end

-- Returns a function that gives a row of a rectangle in `view`. Its widths, origin and pitches are in bytes.
function pixels.make_row_accessor(view, width, origin, pitch)
  return function(y, z)
    return view:as("uchar", origin[1] + (origin[2] + y) * pitch[1] + (origin[3] + z) * pitch[2], width)
  end
end

-- The same for a part of an image whose pixels `view` holds without gaps.
function pixels.make_part_row_accessor(view, pixel_size, sizes, origin, region)
  local row = sizes[1] * pixel_size
  local start = { origin[1] * pixel_size, origin[2], origin[3] }
  return pixels.make_row_accessor(view, region[1] * pixel_size, start, { row, row * sizes[2] })
end

function pixels.copy_rows(to, from, region)
  for z = 0, region[3] - 1 do
    for y = 0, region[2] - 1 do
      to(y, z):as("uchar"):set(from(y, z):as "uchar")
    end
  end
end

function pixels.generate_bytes(size, offset)
  return cl.host("uchar", size, { offset = offset or 0 }):random(math.random(1 << 30))
end

function pixels.clone(view) return cl.host("uchar", view.size):set(view:as "uchar") end

return pixels
