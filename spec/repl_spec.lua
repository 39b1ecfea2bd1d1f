local cl = require "clbuf"
local helpers = require "spec.support.helpers"
local clbuf = helpers.run_clbuf

-- What the prompt prints after its greeting, and its errors.
local function run_repl(lines)
  local result = clbuf("repl", { input = table.concat(lines, "\n"), seconds = 60 })
  assert.equal(0, result.status, result.err)
  return result.out:match "Ctrl%-D leaves.\n(.*)", result.err
end

describe("the REPL #host", function()
  it("takes piped input, keeps locals, and goes on after errors", function()
    local result = clbuf("repl", {
      input = table.concat({
        "local a <const>, b = 2, 3; local buf <close> = ctx:buffer(16) -- local z",
        "local function twice(x)",
        "  local doubled = 2 * x",
        "  return doubled + a",
        "end",
        "a = 10",
        "twice(b), doubled, 'local x'",
        "1 +",
        "1",
        "error('own')",
        ")",
        "m = q:map(buf, 'write', { type = 'int' }):iota()",
        "m",
        "live()",
        "m:unmap():wait()",
        "m",
        "{ 1, x = 'y' }",
        "help(q.map)",
      }, "\r\n"),
    })
    assert.equal(0, result.status)
    assert.truthy(result.out:find(helpers.device.name, 1, true))
    assert.matches(
      "\n16\tnil\tlocal x\n2\nview int%[4%] %(mapped for write%): 0, 1, 2, 3\n"
        .. "contexts: 1\n.*buffers: 1, 16 B\n  repl:1 .*mappings: 1, 16 B\n  repl:12 "
        .. '.*event %(unmap.*complete.*\nview int%[4%] %(unmapped%)\n{1, x = "y"}\nq:map%(buf, access.*\n    %S',
      result.out
    )
    assert.matches("^repl:10: own\nrepl:11: ", result.err)
  end)

  it("keeps working when the names of Lua's own library are taken", function()
    local out, err = run_repl {
      'local type, pairs, print = "float", 1, 2',
      "string, table, io, tostring, require, load, pcall, error = 1, 2, 3, 4, 5, 6, 7, 8",
      "math = nil",
      "math = 9",
      "v = cl.host(type, { 1.5 })",
      "v:diff(snapshot(v)), { type, math }",
    }
    assert.same({ 'no difference\t{"float", 9}\n', "" }, { out, err })
  end)

  it("shares its other variables with files that it runs", function()
    local path = helpers.make_temporary_file(".lua", "return x, q ~= nil")
    assert.equal("7\ttrue\n", (run_repl { "local x = 7", ("dofile %q"):format(path) }))
  end)

  it("keeps the last value in _, and prints addresses in hex", function()
    local out = run_repl {
      "6 * 7",
      "x = 1",
      "_ + 1",
      "v = cl.host('int', 4)",
      "('0x%x'):format(v.address), v.size, v.address",
      "v.address + 4",
      "_",
      "{ address = v.address }",
      "ctx:buffer(v, 'use_host_ptr').host_ptr",
      "v.address % 4096",
    }
    local address = tonumber(out:match "0x%x+")
    local expected = "42\n43\n0x%x\t16\t0x%x\n0x%x\n0x%x\n{address = 0x%x}\n0x%x\n0\n"
    assert.equal(expected:format(address, address, address + 4, address + 4, address, address), out)
  end)

  it("writes a decimal point under any locale, as does a trace", function()
    local path = helpers.make_temporary_file ".json"
    local input = ([[os.setlocale("comma", "numeric"), tostring(0.5), { 1.5, 2.5e-9 }
      cl.host("float", { 0.5 }):diff(cl.host("float", { 1.5 }))
      trace = cl.trace(function() q:finish() end, %q)]]):format(path)
    local result = clbuf("repl", { input = input, env = require "spec.support.comma_locale" })
    assert.matches("\ncomma\t0,5\t{1%.5, 2%.5e%-09}\n%[1%]  1%.5  %->  0%.5\n$", result.out)
    assert.matches('"ts":%d+%.%d%d%d,"dur":%d+%.%d%d%d,', helpers.read_file(path))
  end)

  it("finds the top-level locals among strings, comments and blocks", function()
    local out, err = run_repl {
      "local a = [==[",
      "]] local b = ( ]==] --[[ ( local",
      "]] local c, d <const> = 'end \\' ( \\",
      'local e\', "--" if a then local f = 1 end repeat local g = 1 until g local h',
      "a, b, c, d, e, f, g, h",
    }
    assert.same({ "]] local b = ( \tnil\tend ' ( \nlocal e\t--\tnil\tnil\tnil\tnil\n", "" }, { out, err })
  end)

  it("numbers its lines beyond the first thousands, and reports a long statement's error", function()
    local out, err = run_repl {
      ("x = 1\n"):rep(3010) .. "b = ctx:buffer(4)",
      "error 'own'",
      "cl.live(ctx)",
      "do\n" .. ("x = 2\n"):rep(100) .. "x = = 3\nx = 4\nend",
      "x",
      "f(",
    }
    assert.matches("repl:3011 .*\n1\n$", out)
    assert.matches("^repl:3012: own\nrepl:3115: [^\n]*\nrepl:3119: [^\n]*<eof>\n$", err)
  end)

  it("compiles each byte of long input only a few times", function()
    local compile, real_load, compiled = require "clbuf.repl.compile", load, 0
    rawset(_G, "load", function(code, ...)
      compiled = compiled + #code
      return real_load(code, ...)
    end)
    finally(function() rawset(_G, "load", real_load) end)
    for _, shape in ipairs {
      { "x = #{", "'one item',", "}", 5000 },
      { "x = 0 +", "1 + -- (one more", "0", 5000 },
      { "x = #[[", "'(23456", "]]", 40000 },
      { "do x = 0", "do local y = 1 x = x + y end", "end", 5000 },
    } do
      local first, middle, last, value = table.unpack(shape)
      local environment = {}
      local statement = compile.new_statement(1000001, environment)
      compiled = 0
      statement:add(first)
      for _ = 1, 5000 do
        assert(not statement:add(middle))
      end
      statement:add(last)()
      assert.equal(value, environment.x)
      assert.is_true(compiled < 4 * 5000 * (#middle + 1), first)
    end
  end)

  it("returns to the prompt from a pcall loop at Ctrl-C", function()
    local out, err = run_repl {
      'while true do pcall(function() child = io.popen "kill -INT $PPID" while true do end end) end',
      "1 + 1",
    }
    assert.same({ "2\n", "\ninterrupted\n" }, { out, err })
  end)

  it("cites the line of a bare expression or a tail call", function()
    local _, err = run_repl {
      "v = cl.host('int', 4)",
      "v:hexdump(99)",
      "return cl.measure(1)",
      "function dump() return v:hexdump(99) end",
      "dump()",
    }
    assert.matches("^repl:2: out_of_range[^\n]*\nrepl:3: CL_[^\n]*\nrepl:4: out_of_range[^\n]*\n$", err)
    local script =
      helpers.make_temporary_file(".lua", "local v = require('clbuf').host('int', 4)\nreturn v:hexdump(99)")
    assert.matches("clbuf: " .. script .. ":2: out_of_range", clbuf("run " .. script).err, 1, true)
  end)

  it("reports running out of memory while it prints a value", function()
    local out, err = run_repl { "setmetatable({}, { __tostring = function() error('not enough memory', 0) end })" }
    assert.same({ "", "not enough memory\n" }, { out, err })
  end)

  it("works through a real terminal #terminal", function()
    local result = helpers.run_shell(
      ("expect spec/programs/terminal.exp %s/clbuf"):format(helpers.build_directory),
      { env = "TERM=xterm POCL_KERNEL_CACHE=0 CLBUF_HISTORY=" .. helpers.make_temporary_file() }
    )
    assert.equal(0, result.status, result.out .. result.err)
  end)
end)

describe("an object that is no view #host", function()
  it("raises at a numeric index, an assignment or #", function()
    local ctx = helpers.ctx
    local buffer, image = ctx:buffer(16), ctx:image { width = 4, height = 4, order = "rgba", type = "unorm_int8" }
    for _, object in ipairs { buffer, image, ctx, ctx:queue(), ctx:queue():marker(), helpers.get_kernel "bump" } do
      local hint = (object == buffer or object == image) and "q:map(" or "only a view has elements"
      helpers.assert_raises("CL_INVALID_OPERATION", function() return object[1] end, "cannot index", hint)
      helpers.assert_raises("CL_INVALID_OPERATION", function() object[1] = 0 end, "cannot assign", hint)
      helpers.assert_raises("CL_INVALID_OPERATION", function() return #object end, "length", hint)
      helpers.assert_raises("CL_INVALID_OPERATION", function() object.label = 0 end, 'field "label"')
      assert.is_nil(object.no_such_field)
    end
  end)
end)

describe("help #host", function()
  local function get_help_text(topic) return require("clbuf.repl.help").format_topic(cl, topic) end

  it("knows hazards, flags and error codes, as people type them", function()
    for topic, expected in pairs {
      ["use_while_mapped"] = "^use_while_mapped\n\n.*\n    %-%- raises use_while_mapped",
      [" Deadlock: "] = "^deadlock\n\n.*user event",
      ["CL_MEM_ALLOC_HOST_PTR"] = "^the flag alloc_host_ptr\n\n%u",
      ["CL_MAP_WRITE_INVALIDATE_REGION"] = "^the flag write_invalidate_region\n",
      ["read"] = "q:read%(buf.*the flag read\n",
      ["invalid_value"] = "^CL_INVALID_VALUE %(%-30%)\n\n%u",
      [-13] = "^CL_MISALIGNED_SUB_BUFFER_OFFSET %(%-13%)",
      ["queue"] = "^ctx:queue.*\n  q:map",
      ["cl.measure()"] = "^cl.measure",
      ["hazards"] = "map_pending.*use_after_release",
      ["flags"] = "^cl.flags.*use_host_ptr",
      ["errors"] = "CL_OUT_OF_RESOURCES",
      ["abacus"] = "^There is no entry",
    } do
      assert.matches(expected, get_help_text(topic))
    end
  end)
end)

describe("the inspection functions #host", function()
  it("reject extra arguments", function()
    local v = cl.host("int", 4)
    for _, action in ipairs {
      function() v:hexdump(0, 4, 8) end,
      function() v:snapshot(1, 2) end,
      function() v:diff(v, 1) end,
      function() cl.live(helpers.ctx, "buffers") end,
      function() cl.help("map", "unmap") end,
      function() cl.trace(os.clock, nil, 1) end,
    } do
      helpers.assert_raises("CL_INVALID_VALUE", action, "too many arguments")
    end
  end)
end)
