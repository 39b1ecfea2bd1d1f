local cl = require "clbuf"
local core = require "clbuf.core"
local helpers = require "spec.support.helpers"

local NAN, INFINITY = 0 / 0, math.huge
local SCALAR_TYPES = { "bfloat16", table.unpack(core.types) }
local Particle = core.make_type {
  name = "Particle",
  size = 48,
  alignment = 16,
  fields = {
    { name = "position", type = "float3", offset = 0 },
    { name = "id", type = "short", offset = 16 },
    { name = "history", type = { element = "int", length = 3 }, offset = 20 },
    { name = "weights", type = { element = "half", length = 2 }, offset = 32 },
  },
}

local function is_float(type) return type:find "^half" or type:find "float" or type == "double" end

-- Returns zeroed particles whose padding bytes are all `padding`.
local function new_particles(count, padding)
  local particles = cl.host("uchar", 48 * count):fill(padding):as(Particle)
  for _, path in ipairs { "position.x", "position.y", "position.z", "id", "history", "weights" } do
    particles:select_field(path):fill((path == "history" or path == "weights") and {} or 0)
  end
  return particles
end

-- Returns a view of `values` in rows of 10, with padding between them.
local function new_padded_view(type, values)
  local size = core.make_type(type).size
  local memory = cl.host("uchar", #values // 10 * 13 * size):fill(255):as(type)
  return memory:reshape({ #values // 10, 10 }, { pitch = 13 * size }):set(values)
end

describe("v:describe and v:find_indices #host", function()
  it("agree with a loop in Lua for every scalar type", function()
    math.randomseed(20)
    for _, type in ipairs(SCALAR_TYPES) do
      local values, histogram, indices = {}, cl.host("int", 16), { nan = {}, infinite = {}, nonzero = {} }
      local sum, finite_count = 0, 0
      for i = 1, 1500 do
        local value = i < 3 and 96 * (i - 1) or math.random(0, 96)
        if is_float(type) and i % 701 < 2 and i > 2 then
          value = i % 701 == 0 and NAN or -INFINITY
          table.insert(indices[value ~= value and "nan" or "infinite"], i)
        else
          local bin = math.min(value // (is_float(type) and 6 or 7), 15) + 1
          sum, finite_count, histogram[bin] = sum + value, finite_count + 1, histogram[bin] + 1
        end
        values[i], indices.nonzero[#indices.nonzero + 1] = value, value ~= 0 and i or nil
      end
      for _, view in ipairs { cl.host(type, values), new_padded_view(type, values) } do
        local result = view:describe()
        assert.same({ 1500, #indices.nan, #indices.infinite, 1500 - #indices.nonzero, 0, 96, sum / finite_count }, {
          result.count,
          result.nan_count,
          result.infinity_count,
          result.zero_count,
          result.min,
          result.max,
          result.mean,
        })
        assert.same(histogram:totable(), result.histogram, type)
        for condition, expected in pairs(indices) do
          assert.equal(table.concat(expected, " "), table.concat(view:find_indices(condition), " "))
        end
      end
    end
  end)

  it("handle extreme, constant, empty and large views", function()
    local huge = cl.host("double", { 1.5e308, 1.5e308, -1.5e308 }):describe()
    assert.same({ 0.5e308, 1, 2 }, { huge.mean, huge.histogram[1], huge.histogram[16] })
    assert.equal(1, cl.host("double", { 0, 5e-324 }):describe().histogram[16])
    assert.equal(1, cl.host("long", { math.maxinteger, math.maxinteger - 3 }):describe().histogram[4])
    assert.equal(3, cl.host("float", 3):fill(2):describe().histogram[1])
    assert.is_nil(cl.host("float", { NAN }):describe().min)
    assert.equal(0, cl.host("int", 1):slice(1, 0):describe().count)
    local large = cl.host("int", 1 << 20):iota():describe()
    assert.same({ (1 << 20) - 1, 524287.5, 65536 }, { large.max, large.mean, large.histogram[9] })
  end)

  it("name fields and coordinates, and ignore padding", function()
    local particles = new_particles(2000, 255)
    particles[1500].weights[2], particles[103].position.y, particles[7].history[3] = NAN, NAN, 9
    local result = particles:describe()
    assert.same({ 18000, 2, 9 }, { result.count, result.nan_count, result.fields["history[3]"].max })
    assert.matches("2 NaN (first at [103].position.y)", tostring(result), 1, true)
    assert.matches(
      "^%[103%]%.position%.y  %-?nan\n%[1500%]%.weights%[2%]  %-?nan$",
      tostring(particles:find_indices "NaN")
    )
    assert.same({ 7, 103 }, { table.unpack(particles:find_indices("nonzero", 2)) })
    assert.same({ 7 }, { table.unpack(particles:find_indices(function(p) return p.history[3] > 0 end)) })
    local frame = cl.host("float4", 80):reshape { 8, 10 }
    frame[74].z = INFINITY
    assert.equal("[x=3, y=7].z  inf", tostring(frame:find_indices "infinite"))
    assert.equal(1, frame:describe().fields.z.infinity_count)
  end)
end)

describe("v:compare #host", function()
  it("counts exactly the elements that v:mismatch rejects", function()
    math.randomseed(21)
    local specials = { NAN, INFINITY, -INFINITY, 0, 1e-60, 1e60 }
    for _, type in ipairs(SCALAR_TYPES) do
      local values, others = {}, {}
      for i = 1, 600 do
        values[i] = math.random(1, 100)
        others[i] = values[i] + math.random(0, 3)
        if is_float(type) and i % 9 == 0 then
          values[i], others[i] = specials[math.random(4)], specials[math.random(6)]
        end
      end
      local view = new_padded_view(type, values)
      for _, expected in ipairs { cl.host(type, others), cl.host(type:find "long" and type or "double", others) } do
        for _, tolerance in ipairs {
          {},
          { absolute = 1 },
          { relative = 0.03 },
          is_float(type) and { ulps = 4 } or nil,
        } do
          local indices = {}
          for i = 1, #view do
            indices[#indices + 1] = view:slice(i, i):mismatch(expected:slice(i, i), tolerance) and i
          end
          local result = view:compare(expected, tolerance)
          assert.same(
            { #indices, indices[1], indices[10] },
            { result.mismatch_count, result.mismatches[1].index, result.mismatches[10].index }
          )
        end
      end
    end
  end)

  it("measures errors, and counts missing elements", function()
    for _, type in ipairs(SCALAR_TYPES) do
      local result = cl.host(type, { 1, 10, 100, 3 }):compare { 1, 8, 96, 0 }
      assert.same({ 3, 4, 0.25 }, { result.mismatch_count, result.max_absolute_error, result.max_relative_error })
    end
    assert.equal(1, cl.host("long", { math.maxinteger }):compare({ math.maxinteger - 1 }).max_absolute_error)
    assert.equal(INFINITY, cl.host("float", { NAN, 1 }):compare({ 1, 1 }).max_absolute_error)
    assert.equal(0, cl.host("float", { NAN, INFINITY }):compare({ NAN, INFINITY }).max_absolute_error)
    assert.matches("^2 of 3 .*has 1 value, and 3 are expected", tostring(cl.host("int", 1):compare { 0, 0, 0 }))
    local large = cl.host("float", 1 << 20)
    large:slice(65533):fill(1)
    local result = large:compare(cl.host("float", 1 << 20))
    assert.same({ (1 << 20) - 65532, 65542 }, { result.mismatch_count, result.mismatches[10].index })
  end)

  it("summarizes structs by field, as diff and assert_close do, and ignores padding", function()
    local actual, expected = new_particles(200, 1), new_particles(200, 2)
    assert.is_true(cl.assert_close(actual, expected))
    assert.equal("no difference", tostring(actual:diff(expected)))
    actual[103].history[2], actual[150].position.x = 5, 0.5
    local result = actual:compare(expected)
    assert.same({ 2, 5 }, { result.mismatch_count, result.fields["history[2]"].max_absolute_error })
    assert.same({ 103, "history[2]" }, { result.mismatches[1].index, result.mismatches[1].field })
    assert.equal("[103].history[2]  0  ->  5\n[150].position.x  0  ->  0.5", tostring(actual:diff(expected)))
    local _, message = pcall(cl.assert_close, actual, expected, { absolute = 1 })
    assert.matches("verification_failed: .*1 of 1800 values.*%[103%]%.history%[2%] +5 +0", message)
  end)
end)

describe("printed views #host", function()
  local grid = cl.host("int", 12):iota():reshape({ 3, 3 }, { pitch = 16 })

  it("show coordinates", function()
    assert.equal("view int[3][3] (host):\n  [y=0] 0, 1, 2\n  [y=1] 4, 5, 6\n  [y=2] 8, 9, 10", tostring(grid))
    assert.equal(
      "       x=0  x=1  x=2\n  y=0    0    1    2\n  y=1    4    5    6\n  y=2    8    9   10",
      grid:dump()
    )
    assert.equal("       x=0  x=2\n  y=0         2\n  y=1    4", grid:dump { first = 3, count = 2 })
    local packed = cl.host("int", 9):iota()
    assert.matches("^%[x=0, y=1 %.%. x=2, y=2%]  3, 4", tostring(grid:diff(packed)))
    assert.matches("%[x=0, y=1%] +4 +3", tostring(grid:compare(packed)))
  end)

  it("dump lists, fields and bits", function()
    assert.equal("  [2]  3f800000", cl.host("float", { 0, 1 }):dump { first = 2, format = "HEX" })
    assert.matches("position.z  id  history%[1%].*\n  %[2%] +0", new_particles(2, 1):dump())
    helpers.assert_raises("out_of_range", function() grid:dump { first = 10 } end)
  end)

  it("are short for a huge view or element", function()
    local bytes = cl.host("uchar", 1 << 22):fill(1)
    local array = core.make_type { element = "uchar", length = 1 << 20 }
    for _, view in ipairs { bytes, bytes:reshape { 2048, 2048 }, bytes:as(array) } do
      local zeros = cl.host("uchar", 1 << 22):as(view.type)
      for _, result in ipairs { view, view:dump(), view:diff(zeros), view:compare(zeros), view:describe() } do
        assert.is_true(#tostring(result) < 3000)
      end
    end
  end)
end)

describe("pictures", function()
  local function decode_saved_png(view, options)
    local path = helpers.make_temporary_file ".PnG"
    view:save(path, options)
    local result = helpers.run_shell("env -u LD_PRELOAD python3 spec/programs/decode_png.py " .. path)
    return result.out:match "[^\n]*" .. result.err
  end

  it("are saved as grey, RGB or RGBA #host", function()
    for expected, view in pairs {
      ["2 2 1 0 1 3 4"] = cl.host("uchar", 6):iota():reshape({ 2, 2 }, { pitch = 3 }),
      ["1 1 3 255 0 128"] = cl.host("ushort3", { { 65535, 0, 32896 } }):reshape { 1, 1 },
      ["1 1 4 0 51 255 102"] = cl.host("half", { 0, 0.2, 1, 0.4 }):reshape { 1, 1, 4 },
      ["3 1 1 0 51 255"] = cl.host("int", { -10, 0, 40 }):reshape { 1, 3 },
      ["3 1 3 255 0 255 0 255 255 51 51 51"] = cl.host("float", { NAN, INFINITY, 0.2 }):reshape { 1, 3 },
    } do
      assert.equal(expected, decode_saved_png(view))
    end
    assert.equal(
      "2 1 1 51 255",
      decode_saved_png(cl.host("float", { 2, 20 }), { shape = { 1, 2 }, range = { 0, 10 } })
    )
    local path = helpers.make_temporary_file(".png", "old")
    helpers.assert_raises("CL_INVALID_VALUE", function() cl.host("float", 4):save(path) end, "reshape")
    assert.equal("old", helpers.read_file(path))
  end)

  it("follow an image's format", function()
    local q = helpers.ctx:queue()
    local image = helpers.ctx:image { order = "bgra", type = "unorm_int8", width = 2, height = 1 }
    q:write(image, "\1\2\3\4\5\6\7\8")
    local mapped <close> = q:map(image, "read")
    for _, view in ipairs { mapped, mapped:snapshot(), q:read(image), image:snapshot() } do
      assert.equal("2 1 4 3 2 1 4 7 6 5 8", decode_saved_png(view))
    end
    assert.equal("2 1 4 3 2 1 4 7 6 5 8", decode_saved_png(image:snapshot "uchar", { shape = { 1, 2, 4 } }))
    assert.equal("2 1 1 1 5", decode_saved_png(image:snapshot():select_field "x"))
  end)

  it("keep one NaN visible when reduced, and do not load libpng to do so #host", function()
    local output = helpers.run_script [[
      local frame = cl.host("float", 800 * 40):reshape { 40, 800 }
      frame:row(39)[15] = 0 / 0
      frame:show_image()
      assert(not package.loaded["clbuf.png"])]]
    assert.matches("^" .. ("%."):rep(80) .. "\n%.N%.+\n800 x 40, at 1:10; .* is NaN", output)
  end)
end)

describe("inspecting a buffer", function()
  local ctx = helpers.ctx

  it("reads it after its pending commands, whatever its flags", function()
    for _, flags in ipairs { "read_write", "host_no_access" } do
      local q, buffer = ctx:queue(), ctx:buffer(8192, flags)
      q:fill(buffer, string.pack("i4", 7))
      local before = buffer:snapshot "int"
      local part = buffer:sub(4096, 64)
      q:fill(part, string.pack("i4", 65), { size = 4 })
      assert.equal("[1025]  7  ->  65", tostring(buffer:diff(before)))
      assert.matches("^00000000  41 00 00 00 07 ", part:hexdump(0, 5))
      assert.matches("^00001000  41 ", buffer:hexdump("4KiB", 1))
      q:finish()
    end
  end)

  it("reads an image of any kind", function()
    local q = ctx:queue()
    for _, options in ipairs {
      {},
      { layers = 2 },
      { height = 3, flags = "host_no_access" },
      { height = 3, depth = 2 },
    } do
      options.order, options.type, options.width = "rgba", "unsigned_int8", 5
      local image = ctx:image(options)
      local pixels, staging = cl.host("uchar", image.size):iota(), ctx:buffer(image.size)
      q:write(staging, pixels)
      q:copy(staging, image)
      assert.equal(pixels:bytes(), image:snapshot():bytes())
      assert.equal(5, table.remove(image:snapshot().shape))
      assert.equal("no difference", tostring(image:diff(pixels)))
      q:finish()
    end
  end)

  it("neither hides nor causes a hazard", function()
    local writer, reader, buffer = ctx:queue(), ctx:queue(), ctx:buffer(16)
    writer:fill(buffer, string.pack("i4", 1))
    assert.equal(4, buffer:snapshot("int"):sum())
    helpers.assert_raises("unordered_access", function() reader:read(buffer) end)
    local mapped <close> = writer:map(buffer, "write")
    helpers.assert_raises("use_while_mapped", function() buffer:snapshot() end)
    assert.equal(16, #mapped)
  end)

  it("raises only if a command that uses it is blocked", function()
    local q, blocked, other, gate = ctx:queue(), ctx:buffer(16), ctx:buffer(16), ctx:user_event()
    q:fill(other, string.pack("i4", 2))
    q:fill(blocked, string.pack("i4", 1), { wait = gate })
    helpers.assert_raises("deadlock", function() blocked:snapshot() end)
    assert.equal(8, other:snapshot("int"):sum())
    gate:complete()
    assert.equal(4, blocked:snapshot("int"):sum())
    q:finish()
  end)
end)
