local cl = require "clbuf"
local helpers = require "spec.support.helpers"
local raises = helpers.assert_raises

local PACKED = {
  char = "i1",
  uchar = "I1",
  short = "i2",
  ushort = "I2",
  int = "i4",
  uint = "I4",
  long = "i8",
  ulong = "i8",
  float = "f",
  double = "d",
}

describe("views #host", function()
  it("start zeroed and page-aligned, or where they are asked to", function()
    assert.same({ 0, 0, 0 }, cl.host("int", 3):totable())
    assert.equal(0, cl.host("uchar", 1).address % 4096)
    assert.equal(5, cl.host("uchar", "1MiB", { align = "64K", offset = 5 }).address % 65536)
    assert.equal(0, cl.host("uchar", 1, { huge_pages = true }).address % (2 << 20))
    raises("CL_INVALID_VALUE", function() cl.host("int", 1, { align = 48 }) end, "power of two")
    raises("CL_INVALID_BUFFER_SIZE", function() cl.host("int", 0) end)
    local too_large = string.packsize "T" == 4 and "CL_INVALID_BUFFER_SIZE" or "CL_OUT_OF_HOST_MEMORY"
    raises(too_large, function() cl.host("uchar", "900TiB") end)
  end)

  it("hold each type as C does", function()
    for type, code in pairs(PACKED) do
      local view = cl.host(type, { 1, 100 })
      view[1] = 7
      assert.equal(string.pack(code .. code, 7, 100), view:bytes())
      assert.equal(100, view[2])
    end
  end)

  it("refuse a value that does not fit, and keep the old one", function()
    for type, range in pairs {
      char = { -128, 127 },
      uchar = { 0, 255 },
      short = { -32768, 32767 },
      ushort = { 0, 65535 },
      int = { -1 << 31, (1 << 31) - 1 },
      uint = { 0, (1 << 32) - 1 },
    } do
      local view = cl.host(type, range)
      for _, bad in ipairs { range[1] - 1, range[2] + 1, 1.5, 0 / 0, "x", {} } do
        raises("CL_INVALID_VALUE", function() view[1] = bad end, "does not fit")
        raises("CL_INVALID_VALUE", function() view:fill(bad) end)
        raises("CL_INVALID_VALUE", function() view:set { 1, bad } end, "element 2")
      end
      assert.same(range, view:totable())
    end
  end)

  it("round every half to itself, and ties to even", function()
    local all = cl.host("ushort", 65536):iota()
    local again = cl.host("half", all:as("half"):totable()):as "ushort"
    for bits = 0, 65535 do
      assert(again[bits + 1] == bits or (bits & 0x7FFF > 0x7C00 and again[bits + 1] & 0x7FFF > 0x7C00), bits)
    end
    assert.same(
      { 2048, 2052, 65504, math.huge, 2 ^ -24, 0 },
      cl.host("half", { 2049, 2051, 65519, 65520, 2 ^ -24, 2 ^ -25 }):totable()
    )
  end)

  it("count from 1, end ipairs, and refuse other indices", function()
    local view, seen = cl.host("int", { 4, 5, 6 }), {}
    for i, value in ipairs(view) do
      seen[i] = value
    end
    assert.same({ 4, 5, 6 }, seen)
    for _, index in ipairs { 0, -1, 5, 1.5, math.mininteger, math.maxinteger, true } do
      raises("out_of_range", function() return view[index] end)
    end
    raises("out_of_range", function() view[4] = 1 end)
    raises("out_of_range", function() view:slice(2, 4) end)
    raises("out_of_range", function() view:as("long", 8, 1) end)
    raises("out_of_range", function() view:set({ 1, 2 }, 3) end)
  end)

  it("share memory and fate with their slices", function()
    local view = cl.host("uint", { 1, 2, 3, 4 })
    local part = view:slice(2, 3):as("uchar", 4, 1)
    part[1] = 9
    assert.same({ 1, 2, 9, 4 }, view:totable())
    view:release()
    view:release()
    raises("use_after_release", function() return part[1] end, "view_spec.lua")
    assert.equal("view uchar[1] (released)", tostring(part))
  end)

  it("copy between overlapping parts, and refuse to reinterpret silently", function()
    local view = cl.host("int", 6):iota(1)
    assert.same({ 1, 1, 2, 3, 4, 6 }, view:set(view:slice(1, 4), 2):totable())
    raises("CL_INVALID_VALUE", function() view:set(cl.host("float", 2)) end, ":as(")
  end)

  it("agree with plain Lua on every type, at any alignment", function()
    for _, type in ipairs(helpers.TYPES) do
      for _, count in ipairs { 1, 31, 33, 4095, 4097, 9001 } do
        local view = cl.host(type, count, { offset = count % 7 }):random(count)
        local values, sum = view:totable(), 0
        for _, value in ipairs(values) do
          sum = sum + value
        end
        assert.near(sum, view:sum(), math.type(sum) == "float" and 1e-9 * count or 0)
        assert.is_nil(view:mismatch(cl.host(type, values)))
        assert.equal(cl.host(type, { 3 }):bytes():rep(count), view:fill(3):bytes())
        view:slice(1, math.min(count, 100)):iota(1)
        assert.equal(math.min(count, 100), view[math.min(count, 100)])
      end
    end
  end)

  it("are right around each size at which the work changes hands", function()
    for _, threshold in ipairs { 4096, 256 << 10, 2 << 20, 24 << 20 } do
      for _, count in ipairs { threshold // 4 - 1, threshold // 4, threshold // 4 + 1 } do
        local whole = cl.host("uint", count + 2, { offset = count % 64 })
        local view, copy = whole:slice(2, count + 1), cl.host("uint", count, { offset = 3 })
        assert.equal(("\1\2\3\4"):rep(count), view:fill(0x04030201):bytes())
        assert.equal(count * (count - 1) // 2, view:iota():sum())
        assert.same(
          { 0, count // 3, count - 1, 0 },
          { whole[1], view[count // 3 + 1], view[count], whole[count + 2] }
        )
        assert.is_true(copy:set(view:random(7)):bytes() == view:bytes())
        assert.is_nil(view:mismatch(copy:fill(0):random(7)))
        for _, at in ipairs { count, count // 2, 1 } do
          copy[at] = copy[at] ~ 1 << 31
          assert.equal(at, view:mismatch(copy))
        end
      end
    end
  end)

  it("give random numbers that depend on the seed, and fractions below 1", function()
    assert.equal(1, cl.host("ulong", 4):random(1):mismatch(cl.host("ulong", 4):random(2)))
    assert.is_nil(cl.host("uchar", 5000):random(3, 1):bytes():find "%z")
    for _, type in ipairs { "half", "float", "double" } do
      local values = cl.host(type, 200):random(1):totable()
      assert.is_true(math.min(table.unpack(values)) >= 0 and math.max(table.unpack(values)) < 1)
      assert.near(0.5, cl.host(type, 1e5):random(1):sum() / 1e5, 0.01)
    end
  end)

  it("find a difference in length", function() assert.equal(3, cl.host("uchar", 3):mismatch "\0\0") end)

  it("copy by each plain way", function()
    for _, way in ipairs { "loop", "memmove", "stream" } do
      local from, to = cl.host("uchar", 70001):random(1), cl.host("uchar", 70001, { offset = 9 })
      cl.copy(to, from, way)
      assert.is_nil(to:mismatch(from))
    end
  end)

  it("read a file without ever changing it, and keep their values when it is rewritten", function()
    local path = helpers.make_temporary_file("", string.pack("i4i4", 5, 6))
    local view = cl.file("int", path)
    view[1] = 9
    assert.same({ 9, 6 }, view:totable())
    assert.equal(string.pack("i4i4", 5, 6), helpers.read_file(path))
    for _, rewrite in ipairs { { "r+b", "same size" }, { "wb", "12345678" }, { "wb", "" } } do
      assert(io.open(path, rewrite[1])):write(rewrite[2]:sub(1, 8)):close()
      assert.same({ 9, 6 }, view:totable())
    end
    raises("CL_INVALID_VALUE", function() cl.file("int", path .. ".none") end, "No such file")
    raises("CL_INVALID_VALUE", function() cl.file("int", "spec") end, "not a regular file")
  end)

  it("of files hold no descriptor", function()
    local script = ([[local cl, views = require "clbuf", {}
      for i = 1, 500 do views[i] = cl.file("uchar", %q) end
      io.write(views[1]:bytes(), views[500]:bytes())]]):format(helpers.make_temporary_file("", "abc"))
    local result = helpers.run_shell(
      ("sh -c 'ulimit -n 32; exec lua5.4 %s'"):format(helpers.make_temporary_file(".lua", script))
    )
    assert.equal("abcabc", result.out, result.err)
  end)

  it("take a count with a unit as bytes", function()
    assert.same(
      { 1 << 18, 1000, 250 },
      { #cl.host("float", "1MiB"), #cl.host("float", "1000"), #cl.host("int", "1kB") }
    )
    raises("CL_INVALID_BUFFER_SIZE", function() cl.host("double", "12B") end, "multiple of 8")
    local bytes = cl.host("uchar", "8KiB")
    assert.same({ 256, 1000 }, { #bytes:as("float", "1KiB", "1KiB"), #bytes:as("float", 0, "1000") })
    raises("CL_INVALID_VALUE", function() bytes:as("double", 0, "12B") end, "multiple of 8")
  end)

  it("refuse a table that counts from 0, rather than lose its first value", function()
    local values, view = { [0] = 1, 2, 3 }, cl.host("int", 3)
    raises("CL_INVALID_VALUE", function() cl.host("int", values) end, "count from 1")
    raises("CL_INVALID_VALUE", function() helpers.ctx:pinned("int", values) end, "count from 1")
    raises("CL_INVALID_VALUE", function() view:set(values) end, "count from 1")
    raises("CL_INVALID_VALUE", function() view:set { x = 1 } end, "plain list")
    assert.equal(0, view:sum())
  end)

  it("never wrap a size or an index round at 2^32", function()
    local view, buffer, far = cl.host("int", 8), helpers.ctx:buffer(64), 1 << 32
    raises("out_of_range", function() return view[far + 1] end)
    raises("out_of_range", function() view:set({ 1 }, far + 1) end)
    raises("out_of_range", function() view:as("int", far) end)
    raises("CL_INVALID_VALUE", function() helpers.ctx:queue():fill(buffer, 0, { size = far + 16 }) end)
    raises("CL_INVALID_BUFFER_SIZE", function() helpers.ctx:buffer((far << 12) + 16) end)
    assert.equal(far + 16, cl.bytes(far + 16))
  end)

  it("have pages of their own, unless they are to be untouched", function()
    -- A process without a driver has no other threads or garbage that could change what is resident.
    local script = [[
      local cl = require "clbuf"
      local function get_resident_size() return io.open("/proc/self/status"):read("a"):match "VmRSS:%s*(%d+)" * 1024 end
      for _, untouched in ipairs { true, false } do
        local before = get_resident_size()
        local view <close> = cl.host("uchar", "64MiB", { untouched = untouched })
        print((get_resident_size() - before) / view.size)
      end]]
    local untouched, touched =
      helpers.run_shell("lua5.4 " .. helpers.make_temporary_file(".lua", script)).out:match "(%S+)\n(%S+)"
    assert.is_true(tonumber(untouched) < 0.5)
    assert.is_true(tonumber(touched) > 0.9)
  end)

  it("dump, take a snapshot and show what changed", function()
    local view = cl.host("uchar", 300):set "Hello\0"
    assert.equal("00000001  65 6c 6c 6f 00" .. (" "):rep(36) .. "|ello.|", view:hexdump(1, 5))
    assert.matches("44 more bytes", view:hexdump())
    local before = view:snapshot()
    assert.equal("no difference", tostring(view:diff(before)))
    view:set({ 1, 2 }, 10)[300] = 7
    assert.equal("[10..11]  0, 0  ->  1, 2\n[300]  0  ->  7", tostring(view:diff(before)))
  end)
end)

describe("an error's parts #host", function()
  it("keep a semicolon of the user's text in the cause", function()
    local parts = require("clbuf.support.errors").catch_error(cl.host, "a;b", 1)
    assert.same({ "CL_INVALID_VALUE", 'unknown type "a;b"' }, { parts.name, parts.cause })
    assert.matches("^the valid ones are char", parts.hint)
  end)
end)

describe("spelling #host", function()
  it("reads sizes as coreutils does", function()
    for given, bytes in pairs {
      ["4K"] = 4096,
      ["64 MiB"] = 64 << 20,
      ["1.5gib"] = 3 << 29,
      ["2MB"] = 2000000,
      [" 7 \r\n"] = 7,
      ["1.1kB"] = 1100,
      [8.0] = 8,
    } do
      assert.equal(bytes, cl.bytes(given))
    end
    for _, bad in ipairs { "", "K", "-1", "1.5", "4 KiBs", "9999999999999999999999", "16EiB", -1, 0.5 } do
      raises("CL_INVALID_VALUE", function() cl.bytes(bad) end)
    end
  end)

  it("reads flags in every form", function()
    for _, form in ipairs {
      "read_only|alloc_host_ptr",
      " CL_MEM_READ_ONLY | CL_MEM_ALLOC_HOST_PTR\r\n",
      { "Alloc_Host_Ptr", "read_only" },
      20,
    } do
      assert.same({ "read_only|alloc_host_ptr", 20 }, { cl.check_flags(form) })
    end
  end)

  it("names the valid flags, types and options", function()
    raises("CL_INVALID_VALUE", function() helpers.ctx:buffer(4, "readonly") end, '"readonly"', "read_only")
    raises("CL_INVALID_VALUE", function() cl.host("f32", 1) end, '"f32"', "float")
    raises("CL_INVALID_VALUE", function() helpers.ctx:queue { ordered = true } end, '"ordered"', "out_of_order")
    raises("CL_INVALID_VALUE", function() cl.sweep { size = 1 } end, '"size"', "sizes")
  end)
end)
