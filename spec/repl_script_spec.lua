local analyzer = require "spec.support.analyzer"
local helpers = require "spec.support.helpers"
local load_script = require "clbuf.repl.script"

-- Returns the output after the greeting, the errors with the script's path as SCRIPT, and all the output.
local function run_repl(source, lines, arguments)
  local path = helpers.make_temporary_file(".lua", source)
  local result =
    helpers.run_clbuf(("repl %s %s"):format(path, arguments or ""), { input = table.concat(lines, "\n") })
  assert.equal(0, result.status, result.err)
  return result.out:match "Ctrl%-D leaves.\n(.*)", result.err:gsub(path:gsub("%p", "%%%0"), "SCRIPT"), result.out
end

local function get_final_locals(source)
  local script, values = assert(load_script(helpers.make_temporary_file(".lua", source))), {}
  script.run()
  for name, closure in pairs(script.closures) do
    values[name] = closure()
  end
  return values
end

describe("the script of clbuf repl #host", function()
  it("shares its locals with the prompt after an error, and closes them at the end", function()
    local source = {
      "\u{FEFF}#!/usr/bin/env lua",
      "local SIZE <const>, count, snapshot = 16, 0",
      "local context <close> = require('clbuf').context()",
      "local buf <close> = context:buffer(SIZE)",
      "local guard <close> = setmetatable({}, { __close = function() print('closed', buf.size) end })",
      "local function increment() count = count + 1 return count end",
      "error((...))",
      "local unreached = 1",
    }
    local out, err = run_repl(table.concat(source, "\r\n"), {
      "count = 10",
      "increment(), count, SIZE, unreached, snapshot, arg[2]",
      "ctx == context, q:fill(buf, 0) and #q:read(buf)",
    }, "halfway --help")
    assert.equal("11\t11\t16\tnil\tnil\t--help\ntrue\t16\nclosed\t16\n", out)
    assert.equal("SCRIPT:7: halfway\n", err)
  end)

  it("keeps its own ctx and q after Ctrl-C", function()
    local out, err = run_repl(
      'local q = 5 ctx = "mine" local child = io.popen "kill -INT $PPID" while true do end',
      { "q, ctx, cl.bytes '1KiB'" }
    )
    assert.same({ "5\tmine\t1024\n", "\ninterrupted\n" }, { out, err })
  end)

  it("keeps Lua's scoping, wherever a declaration ends", function()
    for source, expected in pairs {
      ["local a = 1 local function f() return a end local a = a + 1 local b = f() f = nil return"] = {
        a = 2,
        b = 1,
      },
      ["local a, b a = 1 do local c = 2 end for d = 1, 1 do local e end"] = { a = 1 },
      ["local a = 1. for _ = 1, 2 do a = a + 1e-1 * 10 end -- local b"] = { a = 3 },
      ["local a = not nil and\n #'local x' .. -- local y\n [[\nz]] local b<const> =a:len() --[[ c ]]"] = {
        a = "7z",
        b = 2,
      },
      ["local a --[[ <close> ]] <\nconst\n> = 2 > 1; local b = a == (1 < 2) goto done local c = 1 ::done::"] = {
        a = true,
        b = true,
      },
      ["local a = string\n.rep('x', 2)\n:upper() if a then return a end local b = 1"] = { a = "XX" },
      ["local n = 0 ::again:: local a = n + 1 n = a if a < 3 then goto again end"] = { a = 3, n = 3 },
    } do
      assert.same(expected, get_final_locals(source), source)
    end
  end)

  it("opens no prompt if it does not compile", function()
    local path = helpers.make_temporary_file(".lua", "local a <const> = 1\na = 2")
    local result = helpers.run_clbuf("repl " .. path, { input = "" })
    assert.same({ 1, "" }, { result.status, result.out })
    assert.matches(":2: attempt to assign to const", result.err)
    assert.matches("^cannot open", (select(2, load_script(path .. ".missing"))))
  end)
end)

describe("the REPL's warning about a changed source #host", function()
  it("appears once for each build, for a source or a header whose contents differ", function()
    local header = helpers.make_temporary_file(".h", "#define N 1\n")
    local source = ('#include "%s"\nkernel void set(global int *x) { *x = N; }\n'):format(header)
    local path = helpers.make_temporary_file(".cl", source)
    local script = ([[
      local ctx = require("clbuf").context()
      local q, buf, header, path = ctx:queue(), ctx:buffer(4), %q, %q
      local kernel = ctx:program_file(path):kernel "set"
      local function write(name, mode, text) local file <close> = io.open(name, mode) file:write(text) end
      local function run() q:run(kernel, 1, buf) io.stderr:write(q:read(buf, { type = "int" })[1], "\n") end
    ]]):format(header, path)
    local _, err = run_repl(script, {
      'write(header, "w", "#define N 1\\n") run()',
      'write(header, "w", "#define N 2\\n") run() run()',
      "run()",
      "kernel:reload() run()",
      'write(path, "a", "\\n")',
      "run()",
    })
    local warning = "clbuf: %s has changed since kernel 'set' was built; kernel:reload() rebuilds it\n"
    assert.equal(
      "1\n" .. warning:format(header) .. "1\n1\n1\n2\n" .. warning:format(path) .. "2\n",
      analyzer.remove_unchecked_warnings(err)
    )
  end)
end)
