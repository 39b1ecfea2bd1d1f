local cl = require "clbuf"
local helpers = require "spec.support.helpers"

local DTYPES = { "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64" }
table.move({ "float16", "float32", "float64" }, 1, 3, #DTYPES + 1, DTYPES)

-- Runs Python with Debian's NumPy. Its `at(name)` and the function that this returns give the same paths.
local function numpy(source, stem)
  stem = stem or helpers.make_temporary_file()
  local prelude = ("import numpy as np\ndef at(name): return '%s-' + name + '.npy'\n"):format(stem)
  local result = helpers.run_shell("/usr/bin/python3 -", { input = prelude .. source, env = "-u LD_PRELOAD" })
  assert.equal(0, result.status, result.err)
  return function(name) return ("%s-%s.npy"):format(stem, name) end, result.out
end

describe("NumPy files #host", function()
  it("load in Fortran order and in the other byte order", function()
    local at = numpy [[
grid = np.arange(24).reshape(2, 3, 4)
np.save(at("fortran"), np.asfortranarray(grid.astype("f4")))
np.save(at("swapped"), grid.astype(np.dtype("i2").newbyteorder()))
np.save(at("both"), np.asfortranarray(grid.astype(np.dtype("f8").newbyteorder())))]]
    for name, type in pairs { fortran = "float", swapped = "short", both = "double" } do
      local view = cl.npy(at(name))
      assert.same({ type, { 2, 3, 4 }, true }, { view.type, view.shape, view.is_contiguous })
      assert.same(cl.host(type, 24):iota():totable(), view:totable())
    end
  end)

  it("load and save structured types", function()
    local stem = helpers.make_temporary_file()
    local at = numpy(
      [[
inner = np.dtype([("a", "u1"), ("b", ">f8")], align=True)
dtype = np.dtype([(("title", "x"), "<f4"), ("it's \u00e9", ">i2", (2, 3)), ("in", inner, (2,)), ("s", "S3")],
    align=True)
array = np.zeros(2, dtype)
array[1] = (1.5, [ [1, 2, 3], [4, 5, 6] ], [(7, 8.5), (9, 10.5)], b"ab")
np.save(at("in"), array)]],
      stem
    )
    local view = cl.npy(at "in")
    local inner = { { a = 7, b = 8.5 }, { a = 9, b = 10.5 } }
    assert.same(
      { x = 1.5, ["it's é"] = { { 1, 2, 3 }, { 4, 5, 6 } }, ["in"] = inner, s = { 97, 98, 0 } },
      view:totable()[2]
    )
    view:save(at "out")
    cl.host("float3", { { 1, 2, 3 }, { 4, 5, 6 } }):save(at "vectors")
    numpy(
      [[
old, new = np.load(at("in")), np.load(at("out"))
assert new.dtype.names == old.dtype.names and new.itemsize == old.itemsize
assert all((new[name] == old[name]).all() for name in old.dtype.names[:3])
assert np.load(at("vectors")).tolist() == [ [1, 2, 3], [4, 5, 6] ] ]],
      stem
    )
  end)

  it("load in every type and version", function()
    local at = numpy([[
for dtype in "]] .. table.concat(DTYPES, " ") .. [[".split():
    for major in 1, 2, 3:
        with open(at(dtype + str(major)), "wb") as file:
            np.lib.format.write_array(file, np.arange(24).astype(dtype).reshape(2, 3, 4), (major, 0))
np.save(at("scalar"), np.float32(2.5))
np.save(at("empty"), np.zeros((0, 3)))
np.save(at("bool"), np.array([True, False]))]])
    for i, type in ipairs(helpers.TYPES) do
      for major = 1, 3 do
        local view = cl.npy(at(DTYPES[i] .. major))
        assert.same({ type, { 2, 3, 4 } }, { view.type, view.shape })
        assert.is_nil(view:mismatch(cl.host(type, 24):iota()))
        assert.same({ 5 }, view:slice(1, 5).shape)
      end
    end
    for name, expected in pairs { scalar = { {}, { 2.5 } }, empty = { { 0, 3 }, {} }, bool = { { 2 }, { 1, 0 } } } do
      assert.same(expected, { cl.npy(at(name)).shape, cl.npy(at(name)):totable() })
    end
  end)

  it("that clbuf saves are loaded by NumPy", function()
    local stem, expected = helpers.make_temporary_file(), ""
    for i, type in ipairs(helpers.TYPES) do
      local path = ("%s-%d.npy"):format(stem, i)
      cl.host(type, 6):iota(1):save(path, { shape = i % 2 == 0 and { 3, 2 } or nil })
      cl.npy(path):save(path)
      expected = expected .. ("%s %s True\n"):format(DTYPES[i], i % 2 == 0 and "(3, 2)" or "(6,)")
    end
    local source = [[
for i in range(1, 12):
    array = np.load(at(str(i)))
    print(array.dtype, array.shape, list(array.flat) == [1, 2, 3, 4, 5, 6])]]
    assert.equal(expected, select(2, numpy(source, stem)))
  end)

  it("that no view can stand for are refused with the cause", function()
    local at = numpy [[
grid = np.arange(6, dtype="f4").reshape(2, 3)
np.save(at("c8"), grid.astype("c8"))
np.save(at("O"), np.array([None]))
np.savez(open(at("zip archive"), "wb"), grid)]]
    for _, cause in ipairs { "c8", "O", "zip archive" } do
      local message = helpers.assert_raises("bad_file", function() cl.npy(at(cause)) end, at(cause))
      assert.matches(cause, message:match '%.npy" (.*)')
    end
    helpers.assert_raises("bad_file", function() cl.npy "LICENSE" end, "no NumPy file")
    helpers.assert_raises("bad_file", function() cl.npy(at "absent") end, "No such file")
  end)

  it("may name their type by an alias", function()
    local aliases =
      { ["<f"] = "float", d = "double", ["<e"] = "half", ["|B"] = "uchar", ["?"] = "uchar", q = "long" }
    aliases.float32, aliases.float, aliases.uint16, aliases.intc = "float", "double", "ushort", "int"
    for alias, type in pairs(aliases) do
      local header = ("{'descr': '%s', 'fortran_order': False, 'shape': (1,), }"):format(alias)
      local path = helpers.make_temporary_file(
        "",
        "\x93NUMPY\1\0" .. string.pack("<s2", header) .. cl.host(type, { 1 }):bytes()
      )
      assert.same({ type, 1 }, { cl.npy(path).type, cl.npy(path)[1] })
    end
  end)

  it("that are cut short anywhere, or spoilt, give a clear error", function()
    local path = helpers.make_temporary_file ".npy"
    cl.host("int", 6):save(path, { shape = { 2, 3 } })
    local whole = helpers.read_file(path)
    for length = 1, #whole - 1 do
      helpers.assert_raises(
        "bad_file",
        function() cl.npy(helpers.make_temporary_file("", whole:sub(1, length))) end,
        "truncated"
      )
    end
    local huge = whole:gsub("%(2, 3%), }" .. (" "):rep(18), "(4294967296, 4294967296), }")
    helpers.assert_raises("bad_file", function() cl.npy(helpers.make_temporary_file("", huge)) end, "truncated")
    math.randomseed(4)
    for _ = 1, 500 do
      local at = math.random(70)
      local spoilt = whole:sub(1, at - 1) .. string.char(math.random(0, 255)) .. whole:sub(at + 1)
      local done, result = pcall(cl.npy, helpers.make_temporary_file("", spoilt))
      assert(done and result.size <= 24 or result:find ": bad_file: ", result)
    end
  end)
end)

describe("saving a view #host", function()
  it("writes raw bytes under any other name, and leaves a view of the old file as it was", function()
    local path = helpers.make_temporary_file(".bin", "old!")
    local old = cl.file("uchar", path)
    cl.host("uchar", { 104, 105 }):save(path)
    assert.same({ "hi", "old!" }, { helpers.read_file(path), old:bytes() })
  end)

  it("rejects the extension of a picture other than PNG, and takes .npy in any letter case", function()
    local view = cl.host("uchar", 4):reshape { 2, 2 }
    for _, extension in ipairs { ".gif", ".JPG", ".Jpeg", ".bmp", ".tiff" } do
      local path = helpers.make_temporary_file(extension, "kept")
      helpers.assert_raises("CL_INVALID_VALUE", function() view:save(path) end, "names a picture")
      assert.equal("kept", helpers.read_file(path))
    end
    local path = helpers.make_temporary_file ".NPY"
    view:save(path)
    assert.same({ 2, 2 }, cl.npy(path):snapshot().shape)
  end)

  it("keeps the old file if it fails", function()
    local path, view = helpers.make_temporary_file(".npy", "kept"), cl.host("int", 6)
    helpers.assert_raises("CL_INVALID_VALUE", function() view:save(path, { shape = { 4, 2 } }) end, "8 elements")
    helpers.assert_raises("CL_INVALID_VALUE", function() view:save(path, { shape = { -2, -3 } }) end, "list of")
    helpers.assert_raises(
      "CL_INVALID_VALUE",
      function() view:save(path .. ".bin", { shape = { 6 } }) end,
      "no shape"
    )
    helpers.assert_raises("cannot_write", function() view:save(path .. "/below.npy") end)
    helpers.assert_raises("cannot_write", function() cl.host("int", 99999):save "/dev/full" end, "No space")
    local script = helpers.make_temporary_file(".lua", ('require("clbuf").host("int", 99999):save %q'):format(path))
    local limited = helpers.run_shell(("sh -c 'trap \"\" XFSZ; ulimit -f 8; exec lua5.4 %s'"):format(script))
    assert.matches("cannot_write: .*File too large", limited.err)
    assert.equal("kept", helpers.read_file(path))
  end)
end)
