local analyzer = require "spec.support.analyzer"
local helpers = require "spec.support.helpers"

-- `spin` runs for minutes unless its iteration count is small. `interrupt_soon` sends SIGINT once the script sleeps.
local PRELUDE = table.concat({
  'spin = ctx:program("kernel void spin(global uint *x, ulong n) { uint v = *x; '
    .. 'for (ulong i = 0; i < n; i++) v = v * v + (uint)i; *x = v; }"):kernel "spin"',
  "state, data, host = ctx:buffer(4), ctx:buffer '8MiB', cl.host('uchar', 8 << 20)",
  "q:fill(state, 0) q:write(data, host) q:run(spin, 1, state, 1):wait()",
  [[function interrupt_soon() child = io.popen "until sleep 0.02; grep -q ') S ' /proc/$PPID/stat; do :; done; ]]
    .. [[kill -INT $PPID" end]],
}, " ")
local LAUNCH = "event = q:run(spin, 1, state, 1 << 38)"

-- These drivers run a kernel within the calling thread's own call.
local describe_if_asynchronous = (helpers.is_oclgrind or helpers.device.name:find "^basic") and pending or describe

describe_if_asynchronous("Ctrl-C during a wait for a kernel", function()
  it("returns to the prompt from every kind of wait, with the kernel still pending", function()
    local lines, expected = { PRELUDE .. " other = ctx:queue()", LAUNCH }, {}
    for _, case in ipairs {
      { "event:wait()" },
      { "event:duration()" },
      { "event:timestamps()" },
      { "cl.time(function() return event end)" },
      { "q:read(data, host)", "read" },
      { "q:read(data)", "read" },
      { "q:write(data, 'text')", "write" },
      { "q:map(data, 'read')", "map" },
      { "q:upload(data, host)", "upload" },
      { "q:download(data, host)", "download" },
      { "q:read_rect(data, host, { region = { 4, 4 } })", "rectangle read" },
      { "other:read(data, host, { wait = event })", "read" },
      { "q:finish()" },
      { "ctx:release()" },
    } do
      table.insert(lines, "interrupt_soon() " .. case[1])
      local cancelled = case[2] and ("; the %s was not enqueued"):format(case[2]) or ""
      table.insert(expected, "\ninterrupted; kernel 'spin' at repl:2 is still pending" .. cancelled .. "\n")
    end
    table.insert(lines, "host[1] = 7")
    table.insert(lines, "host[1], event:status() ~= 'complete'")
    table.insert(lines, "child = io.popen 'sleep 0.3; kill -INT $PPID'")
    local result = helpers.run_clbuf("repl", { input = table.concat(lines, "\n"), seconds = 30 })
    assert.equal(table.concat(expected) .. "clbuf: interrupted\n", analyzer.remove_unchecked_warnings(result.err))
    assert.matches("\n7\ttrue\n$", result.out)
    assert.equal(130, result.status)
  end)

  it("keeps a pending transfer tracked, and lets a later wait complete it", function()
    local input = table.concat({
      PRELUDE .. " q:fill(data, 5, { type = 'uchar' }) iterations = 1 << 20",
      "while q:run(spin, 1, state, iterations):duration() < 0.03 do iterations = 2 * iterations end",
      "event = q:run(spin, 1, state, 16 * iterations) q:copy(data, ctx:buffer(data.size)) collectgarbage()",
      "mapped = q:map(data, 'read', { blocking = false }) interrupt_soon() mapped.event:wait()",
      "mapped[1]",
      "q:finish()",
      "mapped[1], event:status()",
    }, "\n")
    local result = helpers.run_clbuf("repl", { input = input, seconds = 30 })
    assert.matches("\ninterrupted; kernel 'spin' at repl:3 is still pending, and 2 more\n", result.err)
    assert.matches("\nrepl:5: map_pending", result.err)
    assert.matches("\n5\tcomplete\n$", result.out)
    assert.equal(0, result.status)
  end)

  it("stops a launch whose arguments differ from those of the short launches before it", function()
    local script = "local cl = require 'clbuf' ctx = cl.context() q = ctx:queue() "
      .. PRELUDE
      .. [[
      for i = 1, 100 do
        if i == 100 then interrupt_soon() end
        q:run(spin, 1, state, i == 100 and 1 << 38 or 1) q:read(state)
      end]]
    local result = helpers.run_clbuf("run " .. helpers.make_temporary_file(".lua", script), { seconds = 30 })
    assert.same({ 130, "clbuf: interrupted\n" }, { result.status, result.err })
  end)

  for _, ending in ipairs {
    "pcall(q.finish, q) print 'unreachable'",
    "local _ <close> = ctx io.popen 'sleep 1':read()",
    "os.exit(0)",
    "return",
  } do
    it("stops a traced script at `" .. ending .. "`", function()
      local trace = helpers.make_temporary_file ".json"
      local script = table.concat({
        "local cl = require 'clbuf' ctx = cl.context() q = ctx:queue()",
        PRELUDE,
        LAUNCH,
        "io.write 'buffered' interrupt_soon()",
        ending,
      }, "\n")
      local result = helpers.run_clbuf(
        ("run --trace %s %s"):format(trace, helpers.make_temporary_file(".lua", script)),
        { seconds = 30 }
      )
      assert.same({ status = 130, out = "buffered", err = "clbuf: interrupted\n" }, result)
      assert.is_table((require("dkjson").decode(helpers.read_file(trace))))
    end)
  end
end)
