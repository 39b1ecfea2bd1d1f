local cl = require "clbuf"
local helpers = require "spec.support.helpers"
local raises = helpers.assert_raises

-- Returns a random strided view of `memory`, and the byte offset of each of its elements.
local function create_random_view(memory, type)
  local size = cl.host(type, 1).size
  local depth, height, width = math.random(3), math.random(5), math.random(7)
  local pitch = width * size + math.random(0, 2) * math.random(9)
  local slice_pitch = height * pitch + math.random(0, 1) * math.random(9)
  local origin, region, offsets = {}, {}, {}
  for axis, length in ipairs { width, height, depth } do
    origin[axis] = math.random(0, length - 1)
    region[axis] = math.random(length - origin[axis])
  end
  for z = origin[3], origin[3] + region[3] - 1 do
    for y = origin[2], origin[2] + region[2] - 1 do
      for x = origin[1], origin[1] + region[1] - 1 do
        table.insert(offsets, z * slice_pitch + y * pitch + x * size)
      end
    end
  end
  local grid = memory:as(type):reshape({ depth, height, width }, { pitch = { pitch, slice_pitch } })
  local view = grid:crop { origin = origin, region = region }
  if math.random(3) > 1 then
    return view, offsets
  end
  local first = math.random(#view)
  local last = math.random(first, #view)
  return view:slice(first, last), table.move(offsets, first, last, 1, {})
end

describe("a strided view #host", function()
  it("reads exactly its elements in every method", function()
    math.randomseed(1)
    local path = helpers.make_temporary_file ".bin"
    for trial = 1, 330 do
      local type = helpers.TYPES[trial % #helpers.TYPES + 1]
      local memory = cl.host("uchar", 2048):random(trial)
      local view, offsets = create_random_view(memory, type)
      local expected = cl.host(type, #offsets)
      for i, offset in ipairs(offsets) do
        memory:as(type, offset, 1):random(trial + i)
        expected:set(memory:as(type, offset, 1), i)
        assert(view[i] == expected[i])
      end
      assert(#view == #offsets and view[#view + 1] == nil and view.size == expected.size)
      for _, name in ipairs { "sum", "min", "max", "totable", "bytes", "hexdump" } do
        assert.same(expected[name](expected), view[name](view), name)
      end
      assert.equal(tostring(expected), tostring(view:slice()))
      assert.equal(tostring(expected:reshape(view.shape)), tostring(view))
      assert.same({ view.shape, expected:bytes() }, { view:snapshot().shape, view:snapshot():bytes() })
      assert.equal(expected:gather("uchar", 0, 3):bytes(), view:gather("uchar", 0, 3):bytes())
      assert(not (view:mismatch(expected) or expected:mismatch(view, {}) or view:mismatch(expected:totable())))
      if trial % 10 == 0 then
        view:save(path)
        assert.equal(expected:bytes(), helpers.read_file(path))
      end
      local index = math.random(#view)
      expected[index] = expected[index] == 1 and 2 or 1
      assert.same({ index, index }, { view:mismatch(expected), view:diff(expected)[1].first })
    end
  end)

  it("writes exactly its elements in every method", function()
    local writers = {
      function(view) view:fill(7) end,
      function(view) view:iota(3, 2) end,
      function(view) view:random(5) end,
      function(view) view[#view] = 9 end,
      function(view) view:set({ 4 }, #view) end,
      function(view) view:set(cl.host(view.type, #view):iota()) end,
      function(view) view:set(("x"):rep(view.size)) end,
      function(view) view:set(view:slice(1, #view - 1), 2) end,
      function(view) view:scatter(cl.host("uchar", (view.size + 2) // 3):iota(), 0, 3) end,
    }
    math.randomseed(2)
    for trial = 1, 500 do
      local type, write = helpers.TYPES[trial % #helpers.TYPES + 1], writers[trial % #writers + 1]
      local memory = cl.host("uchar", 2048):random(trial)
      local view, offsets = create_random_view(memory, type)
      local elements, expected = view:snapshot(), memory:snapshot()
      write(view)
      write(elements)
      for i, offset in ipairs(offsets) do
        expected:set(elements:slice(i, i), offset + 1)
      end
      assert.is_nil(memory:mismatch(expected), trial)
    end
  end)

  it("gives the results of a contiguous view when threads share it", function()
    for _, width in ipairs { 1, 1001 } do
      local height = 700000 // width
      local memory, expected = cl.host("float", height * (width + 1)), cl.host("float", height * width):random(1)
      local grid = memory:reshape { height, width + 1 }
      local view = grid:crop({ region = width }):random(1)
      assert.is_nil(view:mismatch(expected))
      assert.same({ expected:sum(), expected:min(), expected:max() }, { view:sum(), view:min(), view:max() })
      assert.is_nil(view:fill(2):set(expected):snapshot():mismatch(expected))
      view[#view - 1] = 5
      assert.equal(#view - 1, view:mismatch(expected, { absolute = 1 }))
      assert.equal(0, grid:crop({ origin = width }):sum())
    end
  end)

  it("has a shape, pitches and rows", function()
    local grid = cl.host("int", 24):iota():reshape { 2, 3, 4 }
    assert.same({ { 2, 3, 4 }, 16, 48, true }, { grid.shape, grid.pitch, grid.slice_pitch, grid.is_contiguous })
    assert.same({ 16, 17, 18, 19 }, grid:row(1, 1):totable())
    local part = grid:crop { origin = { 2, 1 } }
    assert.same({ { 2, 2, 2 }, 16, false }, { part.shape, part.pitch, part.is_contiguous })
    assert.same({ 6, 7, 10, 11, 18, 19, 22, 23 }, part:reshape({ 2, 2, 1, 2 }):totable())
    assert.same({ { 2, 2, 8 }, part:bytes() }, { part:as("uchar").shape, part:as("uchar"):bytes() })
    assert.same({ 10, 11 }, part:as("int", part.pitch, 2):totable())
    assert.same({ 7, 10 }, part:slice(2):crop({ region = 2 }):totable())
    local column = grid:crop({ origin = 3 }):reshape { 3, 2 }
    assert.same({ 11, 15 }, column:row(1):totable())
    assert.same(
      { 0, { 2, 0, 4 } },
      { grid:crop({ region = { 4, 0 } }):sum(), grid:crop({ region = { 4, 0 } }).shape }
    )
    local path = helpers.make_temporary_file ".npy"
    part:save(path)
    assert.same({ part.shape, part:totable() }, { cl.npy(path).shape, cl.npy(path):totable() })
    grid:release()
    raises("use_after_release", function() return part[1] end)
  end)

  it("rejects shapes and coordinates that do not fit", function()
    local flat = cl.host("int", 12)
    local grid = flat:reshape { 3, 4 }
    local part = grid:crop { region = { 3, 2 } }
    raises("CL_INVALID_VALUE", function() flat:reshape { 5, 2 } end, "10 elements")
    raises("CL_INVALID_VALUE", function() flat:reshape { -3, -4 } end, "shape[1]")
    raises("CL_INVALID_VALUE", function() flat:reshape({ 3, 4 }, { pitch = 4 }) end, "at least 16")
    raises("CL_INVALID_VALUE", function() flat:reshape({ 12 }, { pitch = 48 }) end, "2 dimensions")
    raises("out_of_range", function() flat:reshape({ 3, 4 }, { pitch = 20 }) end, "56 bytes")
    raises("out_of_range", function() flat:reshape({ 1 << 30, 1 << 30, 1 << 30 }, { pitch = 0 }) end)
    raises("out_of_range", function() grid:crop { origin = { 0, 3 } } end, "of y")
    raises("out_of_range", function() grid:crop { origin = 1, region = 4 } end, "of x")
    raises("out_of_range", function() grid:row(3) end, "from 0")
    raises("CL_INVALID_VALUE", function() flat:row(0) end, "reshape")
    raises("CL_INVALID_VALUE", function() part:reshape { 3, 2 } end, "snapshot")
    raises("out_of_range", function() part:as "long" end, "padding")
    raises("out_of_range", function() part:as("int", 8, 2) end, "padding")
    raises("CL_INVALID_VALUE", function() cl.copy(flat, part) end, "contiguous")
  end)

  -- Saved replays name several rows of a mapped image in this way.
  it("skips the padding within a byte range of its own type", function()
    local part = cl.host("uchar", 24):iota():reshape({ 3, 4 }, { pitch = 8 })
    assert.same({ 2, 3, 8, 9, 10, 11, 16 }, part:as("uchar", 2, 15):totable())
  end)
end)

describe("a strided view in commands", function()
  local ctx = helpers.ctx

  it("has the hazards of its elements, and not those of its padding", function()
    local q, grid = ctx:queue(), cl.host("int", 16):reshape { 4, 4 }
    local left, right = grid:crop { region = 2 }, grid:crop { origin = 2 }
    local read = q:read(ctx:buffer(8), right:row(1), { blocking = false })
    assert.equal(8, left:fill(1):sum())
    right[1] = 5
    raises("transfer_pending", function() right:sum() end)
    raises("transfer_pending", function() return right[3] end)
    assert.matches("not readable now", tostring(right))
    read:wait()
    raises("CL_INVALID_VALUE", function() ctx:buffer(left, "copy_host_ptr") end, "contiguous")
  end)

  it("is transferred as a rectangle with its pitch, and never with its padding", function()
    local q, buffer, grid = ctx:queue(), ctx:buffer(64), cl.host("int", 16):iota():reshape { 4, 4 }
    local part = grid:crop { origin = { 1, 1 }, region = { 2, 2 } }
    raises("out_of_range", function() q:write(buffer, part) end, "padding")
    raises("out_of_range", function() q:download(buffer, part) end, "padding")
    raises("out_of_range", function() q:write_rect(buffer, part, { region = { 8, 2 } }) end, "padding")
    q:write_rect(buffer, part, { region = { 8, 2 }, src_pitch = part.pitch })
    assert.same({ 5, 6, 9, 10 }, q:read(buffer, { type = "int", size = 16 }):totable())
    grid:fill(0)
    q:read_rect(buffer, part, { region = { 8, 2 }, dst_pitch = part.pitch })
    assert.same({ { 5, 6, 9, 10 }, 30 }, { part:totable(), grid:sum() })
  end)

  it("is what the map of a part of an image returns", function()
    if not ctx:image_formats()[1] then
      return pending "the device has no images"
    end
    local q = ctx:queue()
    for _, layers in ipairs { false, 3 } do
      local image =
        ctx:image { order = "rgba", type = "unsigned_int8", width = 16, height = 16, layers = layers or nil }
      local tile, count = { origin = { 8, 8 }, region = { 4, 4 } }, 64 * (layers or 1)
      q:write(image, cl.host("uchar", image.size):fill(9))
      q:write(image, cl.host("uchar", count):fill(1), tile)
      local mapping = q:map(image, "read|write", tile)
      assert.same(layers and { 3, 4, 16 } or { 4, 16 }, mapping.shape)
      assert.same({ count, count, 1 }, { #mapping, mapping:sum(), mapping:max() })
      assert.same({ 4, mapping.pitch }, { #mapping:as("uint"):row(3), mapping:as("uint").pitch })
      mapping:iota():unmap()
      assert.is_nil(q:read(image, tile):mismatch(cl.host("uchar", count):iota()))
      assert.equal(9 * (image.size - count) + count * (count - 1) // 2, q:read(image):sum())
    end
  end)
end)
