-- The images of a random program, and the steps that use them. An image's cells are tiles, in the order of its pixels.
local Model = require "spec.model.rules"
local Run = require "spec.model.run"

local choose_item, draw_boolean, choose_part, get_full_part, format_access, copy_cells =
  Run.choose_item, Run.draw_boolean, Run.choose_part, Run.get_full_part, Run.format_access, Run.copy_cells

local PIXEL_SIZE, MAX_TILE_WIDTH = 16, 1024

local SOURCE = [[
  #define AT(image) (int2)(get_global_id(0) % get_image_width(image), get_global_id(0) / get_image_width(image))
  kernel void to_image(global const uint4 *from, write_only image2d_t to) {
    write_imageui(to, AT(to), from[get_global_id(0)] + 1);
  }
  kernel void from_image(read_only image2d_t from, global uint4 *to) {
    to[get_global_id(0)] = read_imageui(from, AT(from)) + 1;
  }]]

-- PoCL 3.1 leaks the context of an image over a buffer, which the leak checker would attribute to clbuf.
local CHECKS_LEAKS = os.getenv "LSAN_OPTIONS" ~= nil

local programs = setmetatable({}, { __mode = "k" })

local images, steps = {}, {}
images.steps = steps

-- Small tiles are one row each, in a 2 x 2 grid. Large tiles form one column.
function images.create_images(run, new_root_region)
  local ctx, pixels = run.ctx, run.cell // PIXEL_SIZE
  run.images = {}
  if #ctx:image_formats() == 0 then
    return
  end
  local function add_image(region, options, tile, columns)
    options.order, options.type, options.width = "rgba", "unsigned_int32", columns * tile[1]
    region.handle, region.tile, region.columns = ctx:image(options), tile, columns
    table.insert(run.images, region)
  end
  local tile = { math.min(pixels, MAX_TILE_WIDTH), math.max(1, pixels // MAX_TILE_WIDTH) }
  local columns = tile[2] == 1 and 2 or 1
  for _, name in ipairs { "i", "j" } do
    local options =
      { height = Run.CELLS // columns * tile[2], flags = "copy_host_ptr", host = run:new_zeroed_view() }
    add_image(new_root_region(name), options, tile, columns)
  end
  if columns == 2 and #ctx:image_formats { kind = "1d_buffer" } > 0 and draw_boolean(0.5) and not CHECKS_LEAKS then
    local buffer_image = Model.new_region(run.buffers[1].memory, 1, Run.CELLS)
    buffer_image.name, buffer_image.backing_buffer = "over_a", run.buffers[1]
    add_image(buffer_image, { buffer = run.buffers[1].handle }, tile, Run.CELLS)
  end
  if not programs[ctx] then
    local program = ctx:program(SOURCE)
    programs[ctx] = { to_image = program:kernel "to_image", from_image = program:kernel "from_image" }
  end
end

-- Chooses a rectangle of at most `max_tile_count` tiles, and returns it as a part with its origin and region.
local function choose_tiles(image, max_tile_count)
  local columns, rows = image.columns, Run.CELLS // image.columns
  local column_count = math.random(math.min(columns, max_tile_count))
  local row_count = math.random(math.min(rows, max_tile_count // column_count))
  local x, y = math.random(0, columns - column_count), math.random(0, rows - row_count)
  return {
    first = y * columns + x + 1,
    count = column_count * row_count,
    step = column_count < columns and row_count > 1 and columns or nil,
    origin = { x * image.tile[1], y * image.tile[2] },
    region = { column_count * image.tile[1], row_count * image.tile[2] },
  }
end

local function choose_buffer(run)
  local buffer = choose_item(run.buffers)
  return not buffer.is_svm and buffer or run.buffers[1]
end

function steps.image_transfer(run)
  local image, host = choose_item(run.images), choose_item(run.hosts)
  local part = choose_tiles(image, Run.get_max_contiguous_count(host))
  local host_part = choose_part(host, part.count)
  run:transfer(image, part, host, host_part, function(options, to_device, blocking)
    options.origin, options.region = part.origin, part.region
    return Run.choose_transfer_call(options, to_device, blocking), host_part
  end)
end

function steps.image_fill(run)
  local command, q, options = run:begin_command()
  local image, value, expected_errors = choose_item(run.images), math.random(1000), {}
  local part = choose_tiles(image, Run.CELLS)
  local access = run:add_device_access(command, image, part, true, expected_errors)
  options.origin, options.region = part.origin, part.region
  local function action() return q:fill(image.handle, value, options) end
  if run:enqueue("image_fill " .. format_access(access), command, expected_errors, false, action) then
    copy_cells({ value = value }, access)
  end
end

function steps.image_copy(run)
  local image, other = choose_item(run.images), draw_boolean(0.4) and choose_item(run.images) or choose_buffer(run)
  local part = choose_tiles(image, #other)
  local other_part = other.tile and choose_tiles(other, part.count) or choose_part(other, part.count)
  if other.tile and (other_part.region[1] ~= part.region[1] or other_part.region[2] ~= part.region[2]) then
    return
  end
  local from, to = { image, part }, { other, other_part }
  if draw_boolean(0.5) then
    from, to = to, from
  end
  run:copy("image_copy", from[1], from[2], to[1], to[2], function(options)
    options.region, options.src_origin, options.dst_origin = part.region, from[2].origin, to[2].origin
    options.src_offset = not from[1].tile and run:get_offset(from[2]) or nil
    options.dst_offset = not to[1].tile and run:get_offset(to[2]) or nil
    return "copy"
  end)
end

function steps.image_map(run)
  local image = choose_item(run.images)
  local part = choose_tiles(image, Run.CELLS)
  local mapping = run:map("image_map", image, part, { origin = part.origin, region = part.region })
  if mapping then
    mapping.is_column = part.step ~= nil
  end
end

function steps.image_launch(run)
  local command, q, range = run:begin_command()
  local image, buffer, name, expected_errors =
    run.images[math.random(2)], choose_buffer(run), choose_item { "to_image", "from_image" }, {}
  local from, to = image, buffer
  if name == "to_image" then
    from, to = buffer, image
  end
  local source = run:add_device_access(command, from, get_full_part(from), false, expected_errors, true)
  local target = run:add_device_access(command, to, get_full_part(to), true, expected_errors, true)
  range[1], range.group = #buffer * run.cell // PIXEL_SIZE, 8
  local function action() return q:run(programs[run.ctx][name], range, from.handle, to.handle) end
  if
    run:enqueue(
      ("image_launch %s %s"):format(format_access(source), format_access(target)),
      command,
      expected_errors,
      false,
      action
    )
  then
    copy_cells(source, target, #buffer, 1)
  end
end

return images
