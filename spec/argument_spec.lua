-- Functions written in C and functions written in Lua treat the same input alike.
local cl = require "clbuf"
local core = require "clbuf.core"
local errors = require "clbuf.support.errors"

local function run_nothing() end

---Returns the name, cause and hint of the error that a call raises.
local function capture_error(fn, ...)
  local details = assert(errors.catch_error(fn, ...), "the call did not raise")
  return { name = details.name, cause = details.cause, hint = details.hint }
end

describe("argument checks in C and in Lua", function()
  it("quote a value alike", function()
    local cases = {
      { 0.1, "0.1" },
      { 7, "7" },
      { false, "false" },
      { {}, "a table" },
      { cl.host("int", 1), "a view" },
    }
    for _, case in ipairs(cases) do
      local expected = { name = "CL_INVALID_VALUE", cause = "the path is " .. case[2], hint = "expected a string" }
      assert.same(expected, capture_error(cl.file, "uchar", case[1]))
      assert.same(expected, capture_error(cl.load, case[1]))
    end
  end)

  it("reject a zero byte in a string", function()
    assert.equal("the path contains a zero byte", capture_error(cl.file, "uchar", "a\0b").cause)
    assert.same(capture_error(cl.file, "uchar", "a\0b"), capture_error(cl.load, "a\0b"))
  end)

  it("report an unknown option alike", function()
    local quoted_keys = {
      colour = '"colour"',
      ["a\0b"] = '"a\\0b"',
      ["x" .. ("é"):rep(40)] = '"x' .. ("é"):rep(29) .. '..."',
      [1] = "1",
    }
    for key, quoted in pairs(quoted_keys) do
      assert.equal("unknown option " .. quoted, capture_error(cl.host, "int", 1, { [key] = 1 }).cause)
      assert.equal("unknown option " .. quoted, capture_error(cl.measure, run_nothing, { [key] = 1 }).cause)
    end
  end)

  it("reject options that are not a table", function()
    assert.equal("the options are 5", capture_error(cl.host, "int", 1, 5).cause)
    assert.equal("the options are 5", capture_error(cl.measure, run_nothing, 5).cause)
  end)

  it("accept a name in any case, with spaces or cl_, and name the option whose size is wrong", function()
    local in_c = capture_error(cl.host, "int", 1, { [" CL_Align "] = -1 })
    local in_lua = capture_error(cl.measure, run_nothing, { [" CL_Bytes "] = -1 })
    assert.same({ "align is -1", "bytes is -1", in_c.hint }, { in_c.cause, in_lua.cause, in_lua.hint })
  end)

  it("reject a list with a hole or another key", function()
    local function make_invalid_lists(item)
      return { { item, nil, item }, { item, x = item }, { item, nil, item, x = item }, { [0] = item } }
    end
    local pattern = " has a nil element or a key that is not a list index$"
    for _, list in ipairs(make_invalid_lists "read_only") do
      assert.matches(pattern, capture_error(cl.check_flags, list).cause)
    end
    for _, list in ipairs(make_invalid_lists { "name", run_nothing }) do
      assert.matches(pattern, capture_error(cl.measure, list).cause)
    end
  end)

  it("ignore extra arguments that are nil, and reject others", function()
    assert.equal(1, cl.bytes(1, nil, nil))
    assert.equal("the path is 1", capture_error(cl.load, 1, nil, nil).cause)
    local expected = "too many arguments: the first extra one is false"
    assert.equal(expected, capture_error(cl.bytes, 1, nil, false).cause)
    assert.equal(expected, capture_error(cl.load, "x", nil, false).cause)
  end)

  it("raise for an illegal flag set with the reason that cl.check_flags returns", function()
    local _, _, code, reason = cl.check_flags "read_only|write_only"
    local details = capture_error(core.check_legal_flags, "read_only|write_only")
    assert.same({ code, reason }, { details.name, details.cause .. "; " .. details.hint })
    assert.equal("read_only|use_host_ptr", core.check_legal_flags { "USE_HOST_PTR", "read_only" })
  end)
end)
