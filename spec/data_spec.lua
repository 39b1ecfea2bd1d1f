local cl = require "clbuf"
local helpers = require "spec.support.helpers"

local NAN, INFINITY = 0 / 0, math.huge
local REALS = { half = "short", float = "int", double = "long" }

local function size_of(type) return cl.host(type, 1).size end
local function is_less(type, a, b) return type == "ulong" and math.ult(a, b) or type ~= "ulong" and a < b end

describe("min and max #host", function()
  it("agree with a plain loop, for every type, sign, length and alignment", function()
    math.randomseed(1)
    for _, type in ipairs(helpers.TYPES) do
      for trial = 1, 60 do
        local view = cl.host(type, math.random(700), { offset = trial % 4 }):random(trial)
        for i = 1, REALS[type] and #view or 0 do
          view[i] = view[i] - ({ 0, 0.5, 1 })[trial % 3 + 1]
        end
        local least, greatest = view[1], view[1]
        for _, value in ipairs(view) do
          least = is_less(type, value, least) and value or least
          greatest = is_less(type, greatest, value) and value or greatest
        end
        assert.same({ least, greatest }, { view:min(), view:max() }, type)
      end
    end
  end)

  it("find one element anywhere in a view that threads share", function()
    for _, type in ipairs { "char", "float", "double" } do
      local view = cl.host(type, (5 << 20) // size_of(type) + 3):fill(5)
      for _, at in ipairs { 1, 65537, #view // 2, #view } do
        view[at] = -7
        assert.same({ -7, 5 }, { view:min(), view:max() })
        view[at] = 9
        assert.same({ 5, 9 }, { view:min(), view:max() })
        view[at] = 5
      end
    end
  end)

  it("give NaN if there is one of either sign, infinities as they are, and nil for nothing", function()
    for type in pairs(REALS) do
      local view = cl.host(type, 300001):fill(1):set { INFINITY, -INFINITY }
      assert.same({ -INFINITY, INFINITY }, { view:min(), view:max() })
      for _, nan in ipairs { NAN, -NAN } do
        view[299999] = nan
        assert.is_true(view:min() ~= view:min() and view:max() ~= view:max())
      end
      assert.is_nil(view:slice(1, 0):min())
    end
  end)
end)

describe("a comparison of values #host", function()
  it("agrees with the rule as the manual gives it", function()
    math.randomseed(2)
    for _, type in ipairs(helpers.TYPES) do
      for trial = 1, 80 do
        local is_signed, count = not type:find "^u", math.random(1500)
        local ours, theirs, first = {}, {}, nil
        local tolerance = { absolute = math.random(0, 6) / 2, relative = math.random(0, 2) / 16 }
        for i = 1, count do
          theirs[i] = is_signed and math.random(-100, 100) or math.random(10, 200)
          ours[i] = theirs[i] + (math.random(200) == 1 and math.random(-9, 9) or 0)
          if math.abs(ours[i] - theirs[i]) > tolerance.absolute + tolerance.relative * math.abs(theirs[i]) then
            first = first or i
          end
        end
        local view = cl.host(type, ours, { offset = trial % 3 })
        assert.equal(first, view:mismatch(theirs, tolerance), type)
        assert.equal(first, view:mismatch(cl.host(type, theirs), tolerance), type)
        if not type:find "long" then
          assert.equal(
            first,
            view:mismatch(cl.host(trial % 2 == 0 and "short" or "double", theirs), tolerance),
            type
          )
        end
      end
    end
  end)

  it("matches NaN with NaN and zero with zero, and an infinity only with itself", function()
    local wide = { absolute = 1000, relative = 10, ulps = math.maxinteger }
    for type in pairs(REALS) do
      local view, other = cl.host(type, { NAN, 0.0, INFINITY }), cl.host(type, { -NAN, -0.0, INFINITY })
      assert.is_nil(view:mismatch(other, {}))
      assert.is_nil(view:mismatch(other:totable()))
      assert.equal(1, view:mismatch(other))
      for _, pair in ipairs { { NAN, 1 }, { 1, NAN }, { 1, INFINITY }, { INFINITY, 1 }, { INFINITY, -INFINITY } } do
        assert.equal(1, cl.host(type, { pair[1] }):mismatch({ pair[2] }, wide))
      end
    end
  end)

  it("counts ulps in the view's own type, also across zero", function()
    for type, bits in pairs(REALS) do
      local view, other = cl.host(type, { 1.5, 0 }), cl.host(type, { 1.5, -0.0 })
      view:as(bits)[1] = view:as(bits)[1] + 3
      view:as(bits)[2], other:as(bits)[2] = 2, other:as(bits)[2] + 2
      assert.equal(1, view:mismatch(other, { ulps = 2 }))
      assert.equal(2, view:mismatch(other, { ulps = 3 }))
      assert.is_nil(view:mismatch(other, { ulps = 4 }))
    end
  end)

  it("is exact for the largest integers, and rounds a list as the view did", function()
    assert.equal(1, cl.host("long", { math.maxinteger }):mismatch { math.maxinteger - 1 })
    assert.equal(1, cl.host("long", { math.maxinteger }):mismatch({ math.mininteger }, { absolute = 1e18 }))
    assert.equal(1, cl.host("uchar", { 255 }):mismatch({ -1 }, { absolute = 1 }))
    assert.is_nil(cl.host("uchar", { 255 }):mismatch({ 255.4 }, { absolute = 0.5 }))
    assert.is_nil(cl.host("half", { 0.1 }):mismatch { 0.1 })
  end)

  it("does not round an expected value to infinity or to zero", function()
    for type, limits in pairs { half = { 70000, 65504, 1e-10 }, float = { 3.5e38, 3.4e38, 1e-50 } } do
      local too_large, largest, too_small = table.unpack(limits)
      for _, is_list in ipairs { true, false } do
        local function find_mismatch(actual, expected, tolerance)
          local list = { 0.1, expected }
          return cl.host(type, { 0.1, actual }):mismatch(is_list and list or cl.host("double", list), tolerance)
        end
        assert.equal(2, find_mismatch(INFINITY, too_large, { relative = 0.5, ulps = 9 }))
        assert.equal(2, find_mismatch(-INFINITY, -too_large, {}))
        assert.equal(2, find_mismatch(largest, too_large, { relative = 1e-3, ulps = 9 }))
        assert.is_nil(find_mismatch(largest, too_large, { relative = 0.1 }))
        assert.equal(2, find_mismatch(0, too_small, { relative = 1e-3 }))
        assert.is_nil(find_mismatch(0, too_small, { absolute = too_small }))
        assert.is_nil(find_mismatch(0, too_small, { ulps = 1 }))
      end
    end
    assert.equal(1, cl.host("half", { INFINITY }):mismatch(cl.host("int", { 70000 }), {}))
  end)

  it("finds the first of several differences among threads, and one in length", function()
    local view = cl.host("float", 3000001):iota()
    for _, other in ipairs { cl.host("float", #view):iota(), cl.host("double", #view):iota() } do
      assert.equal(#view, view:mismatch(other:slice(1, #view - 1), {}))
      assert.equal(#view, view:slice(1, #view - 1):mismatch(other, {}))
      for _, at in ipairs { #view, 2000000, 65537, 1 } do
        other[at] = other[at] + 1
        assert.equal(at, view:mismatch(other, { absolute = 0.5 }))
      end
      assert.is_nil(view:mismatch(other, { absolute = 1 }))
    end
  end)

  it("refuses what has no meaning", function()
    local view = cl.host("long", 2)
    helpers.assert_raises("CL_INVALID_VALUE", function() view:mismatch(view, { absolute = -1 }) end, "not negative")
    helpers.assert_raises("CL_INVALID_VALUE", function() view:mismatch(view, { relative = NAN }) end, "relative")
    helpers.assert_raises("CL_INVALID_VALUE", function() view:mismatch(view, { ulps = 1 }) end, "give `absolute`")
    helpers.assert_raises(
      "CL_INVALID_VALUE",
      function() view:mismatch(view, { rtol = 1 }) end,
      "absolute, relative, ulps"
    )
    helpers.assert_raises(
      "CL_INVALID_VALUE",
      function() view:mismatch(cl.host("double", 2), {}) end,
      "the same type"
    )
    helpers.assert_raises("CL_INVALID_VALUE", function() view:mismatch { 0, "x" } end, "element 2")
  end)
end)

describe("the fields of structs #host", function()
  it("are gathered and scattered as a plain loop would, with the other bytes left alone", function()
    math.randomseed(3)
    for trial = 1, 300 do
      local type = ({ "uchar", "short", "int", "long" })[trial % 4 + 1]
      local size = size_of(type)
      local stride = trial % 3 == 0 and size + math.random(0, 20) or size * math.random(5)
      local offset = math.random(0, stride - size)
      local structs = cl.host("uchar", offset + size + math.random(0, 2000)):random(trial)
      local field, expected = structs:gather(type, offset, stride), structs:snapshot()
      assert.equal((#structs - offset - size) // stride + 1, #field)
      local values = cl.host(type, #field):random(-trial)
      for i = 1, #field do
        local place = expected:as(type, offset + (i - 1) * stride, 1)
        assert(place[1] == field[i])
        place[1] = values[i]
      end
      assert.is_nil(structs:scatter(values, offset, stride):mismatch(expected))
    end
  end)

  it("are shared out among threads at any stride", function()
    for _, stride in ipairs { 4, 12, 13, 300001 } do
      local count, offset = (6 << 20) // stride, math.min(stride - 4, 8)
      local structs, values = cl.host("uchar", count * stride), cl.host("int", count):fill(0x01010101)
      assert.equal(4 * count, structs:scatter(values, offset, stride):sum())
      structs:scatter(values:iota(1), offset, stride)
      assert.equal(count, structs:as("int", (count - 1) * stride + offset, 1)[1])
      assert.is_nil(structs:gather("int", offset, stride):mismatch(values))
    end
  end)

  it("may be scattered from a list, or from the same memory", function()
    assert.same({ 0, 7, 0, 8, 0, 0 }, cl.host("int", 6):scatter({ 7, 8 }, 4, 8):totable())
    local view = cl.host("int", 6):iota(1)
    assert.same({ 1, 1, 3, 2, 5, 3 }, view:scatter(view:slice(1, 3), 4, 8):totable())
  end)

  it("must lie in the struct and in the view", function()
    local view = cl.host("int", 6)
    helpers.assert_raises(
      "out_of_range",
      function() view:gather("int", 12, 4) end,
      "offset and then the struct's size"
    )
    helpers.assert_raises("out_of_range", function() view:gather("int", 0, 0) end)
    helpers.assert_raises("out_of_range", function() view:gather("int", 24, 32) end, "24 bytes")
    helpers.assert_raises(
      "out_of_range",
      function() view:scatter({ 1, 2, 3, 4 }, 0, 8) end,
      "4 values",
      "3 structs"
    )
    helpers.assert_raises("CL_INVALID_VALUE", function() view:scatter({ 1, 0.5 }, 0, 8) end, "element 2")
    assert.equal(0, view:sum())
  end)
end)

describe("the operations on data", function()
  local saved = helpers.make_temporary_file(".npy", "kept")
  local READERS = {
    function(view) view:min() end,
    function(view) view:max() end,
    function(view) view:mismatch { 0 } end,
    function(view) cl.host("int", 4):mismatch(view, {}) end,
    function(view) view:gather("int", 0, 8) end,
    function(view) cl.host("int", 2 * #view):scatter(view, 0, 8) end,
    function(view) view:save(saved) end,
  }

  it("meet the same hazards as any other use of a view", function()
    local q, view = helpers.ctx:queue(), cl.host("int", 4)
    local read = q:read(helpers.ctx:buffer(16), view, { blocking = false })
    for _, reader in ipairs(READERS) do
      helpers.assert_raises("transfer_pending", function() reader(view) end)
    end
    helpers.assert_raises("transfer_pending", function() view:scatter({ 1 }, 0, 8) end)
    read:wait()
    assert.equal("kept", helpers.read_file(saved))
    assert.equal("", helpers.run_shell(("find %s -name '%s.*'"):format(saved:match "^(.*/)(.*)")).out)
  end)
end)

describe("printed values #host", function()
  local function format_value(view) return tostring(view):match ": (.*)" end

  it("are the shortest text that reads back as the same value", function()
    local cases = {
      { "half", { 0.1, 65504, 2 ^ -24, 1 / 3, -0.0 }, "0.1, 65504, 6e-08, 0.3333, -0" },
      { "float", { 100000.1, 0.3, 1e15, 1 << 24, 100000, 1e-4 }, "100000.1, 0.3, 1e+15, 16777216, 100000, 0.0001" },
      { "double", { 0.1 + 0.2, 5e-324, 2 ^ -44 }, "0.30000000000000004, 5e-324, 5.684341886080802e-14" },
      { "double", { -INFINITY, 12.5 }, "-inf, 12.5" },
      { "ulong", { -1 }, "18446744073709551615" },
    }
    for _, case in ipairs(cases) do
      assert.equal(case[3], format_value(cl.host(case[1], case[2])))
    end
    for type, bits in pairs(REALS) do
      local values = cl.host(bits, 2000):random(1):as(type)
      for i, value in ipairs(values) do
        local text = format_value(values:slice(i, i))
        assert(value - value ~= 0 or cl.host(type, { tonumber(text) })[1] == value, text)
      end
    end
  end)

  it("differ in a diff and in an error when the values do", function()
    for type, text in pairs { double = "0.30000000000000004", float = "0.30000004" } do
      assert.equal(
        "[1]  0.3  ->  " .. text,
        tostring(cl.host(type, { tonumber(text) }):diff(cl.host(type, { 0.3 })))
      )
    end
    helpers.assert_raises(
      "CL_INVALID_VALUE",
      function() cl.host("int", { 1 + 2 ^ -52 }) end,
      "is 1.0000000000000002,"
    )
  end)

  it("have a decimal point under any locale", function()
    local script = [[local cl = require "clbuf"
      assert(os.setlocale("comma", "numeric"))
      local view = cl.host("float", { 0.1, 2.5e-9 })
      print(view, view:diff(cl.host("float", { 0.1, 1.5 })))]]
    assert.equal(
      "view float[2] (host): 0.1, 2.5e-09\t[2]  1.5  ->  2.5e-09\n",
      helpers.run_script(script, { env = require "spec.support.comma_locale" })
    )
  end)
end)
