local compute_overlap = require "clbuf.benchmark.trace.overlap"
local cl = require "clbuf"
local helpers = require "spec.support.helpers"
local json = require "dkjson"
local new_store = require "clbuf.benchmark.trace.entries"
local trace_events = require "clbuf.results.trace_events"

-- The events of a trace's text, by category.
local function parse_events(text)
  local document, _, problem = json.decode(text)
  local events = { command = {} }
  for _, event in ipairs(assert(document, problem).traceEvents) do
    events[event.cat or event.name] = events[event.cat or event.name] or {}
    table.insert(events[event.cat or event.name], event)
  end
  return events
end

local function make_command(number, started, ended, extra_fields)
  local entry = { kind = "command", name = "fill", file = "a.c", line = number, queue = 1, device = 1, bytes = 64 }
  entry.number, entry.called, entry.returned, entry.blocking = number, started, started, false
  entry.started, entry.ended = started, ended
  entry.queued_ns, entry.start_ns, entry.end_ns = 1, math.floor(1e9 * started), math.floor(1e9 * ended)
  for key, value in pairs(extra_fields or {}) do
    entry[key] = value
  end
  return entry
end

describe("a trace", function()
  it("has commands, waits and hazards on one clock, and nests", function()
    local q, buffer, path, inner =
      helpers.ctx:queue(), helpers.ctx:buffer(4096), helpers.make_temporary_file ".json", nil
    local trace = cl.trace(function()
      q:fill(buffer, "a")
      q:finish()
      inner = cl.trace(function() q:map(buffer, "write") end)
      assert.is_false(pcall(q.fill, q, buffer, "b"))
    end, path)
    local names = {}
    for i, entry in ipairs(trace.entries) do
      names[i] = entry.kind .. " " .. entry.name
    end
    assert.same({ "command fill", "wait finish", "command map", "hazard use_while_mapped" }, names)
    assert.equal(1, #inner.entries)
    local fill = trace.entries[1]
    assert.same(
      { 4096, "spec/trace_spec.lua", true },
      { fill.bytes, fill.file, fill.started >= fill.called - 1e-9 and fill.ended >= fill.started }
    )
    assert.matches("host .*queue %d+", tostring(trace))
    local phases = {}
    for _, event in ipairs(json.decode(helpers.read_file(path)).traceEvents) do
      phases[event.cat or event.ph] = event.ph
    end
    assert.same({ M = "M", enqueue = "X", command = "X", wait = "X", hazard = "i" }, phases)
  end)
end)

describe("an in-order queue in a trace", function()
  local function assert_one_track(commands)
    table.sort(commands, function(a, b) return a.ts + a.dur / 2 < b.ts + b.dur / 2 end)
    for i = 2, #commands do
      assert.equal(commands[1].tid, commands[i].tid)
      assert.is_true(commands[i].ts >= commands[i - 1].ts + commands[i - 1].dur - 1e-4)
    end
  end

  it("has one track when blocking and non-blocking commands alternate", function()
    local q, buffer, view, path =
      helpers.ctx:queue(), helpers.ctx:buffer(64), cl.host("uchar", 64), helpers.make_temporary_file ".json"
    cl.trace(function()
      for _ = 1, 20 do
        q:fill(buffer, "x")
        q:read(buffer, view)
      end
    end, path)
    local commands = parse_events(helpers.read_file(path)).command
    assert.is_true(#commands >= 20)
    assert_one_track(commands)
  end)

  it("has one track when its timestamps overlap or come in reverse order #host", function()
    local path, in_order = helpers.make_temporary_file ".json", { in_order = true }
    local file = trace_events.open(path, { "device" }, 0)
    file:add { make_command(1, 2, 4, in_order), make_command(2, 3, 5, in_order), make_command(3, 0, 1, in_order) }
    file:close()
    local commands = parse_events(helpers.read_file(path)).command
    assert.same({ 4e6, 1e6, 0, 1e6 }, { commands[2].ts, commands[2].dur, commands[3].ts, commands[3].dur })
    assert_one_track(commands)
  end)
end)

describe("a trace's entries #host", function()
  for _, count in ipairs { 0, 6, 12000 } do
    it(("are a list in the order of the calls, when there are %d"):format(count), function()
      local store = new_store(100)
      for parity = 2, 1, -1 do
        for number = parity, count, 2 do
          store:add { make_command(number, 100 + number, 101 + number) }
        end
      end
      local list, seen = store:list(), 0
      for i, entry in ipairs(list) do
        seen = seen + (entry.line == i and entry.started == i and 1 or 0)
      end
      for _ in pairs(list) do
        seen = seen + 1
      end
      assert.same({ count, 2 * count }, { #list, seen })
      assert.same({}, { list[0], list[count + 1], list.name })
      if count > 0 then
        assert.same(make_command(5, 5, 6, { start_ns = 105e9, end_ns = 106e9 }), list[5])
      end
    end)
  end

  it("add up to the devices' busy time, and the part in which the host did not wait", function()
    local entries = { make_command(2, 5, 8), make_command(1, 1, 3), make_command(3, 6, 7), make_command(4, 2, 4) }
    table.insert(entries, { kind = "wait", called = 3.5, returned = 5.5 })
    table.insert(entries, { kind = "wait", called = 7, returned = 9 })
    assert.same({ 6, 4, 9 }, { compute_overlap(entries) })
  end)
end)

describe("a trace's file #host", function()
  it("is whole after each batch, and needs no device", function()
    local path = helpers.make_temporary_file(".json", "old")
    local file = trace_events.open(path, { 'a "GPU"\255' }, 10)
    assert.equal(0, #parse_events(helpers.read_file(path)).command)
    file:add { make_command(1, 10.5, 12, { thread = 7 }), make_command(2, 11, 11.25), make_command(3, 12, 13) }
    assert.equal(3, #parse_events(helpers.read_file(path)).command)
    file:add { { kind = "workaround", name = "rows", message = 'a\n"b"', file = "\\", line = 4, called = 14 } }
    file:close()
    local events = parse_events(helpers.read_file(path))
    local first, second, third = table.unpack(events.command)
    assert.same({ 0.5e6, 1.5e6, "a.c:1", 64 }, { first.ts, first.dur, first.args.line, first.args.bytes })
    assert.same({ first.tid + 1, first.tid }, { second.tid, third.tid })
    assert.same({ 7, 1 }, { events.enqueue[1].tid, events.enqueue[2].tid })
    assert.equal('a "GPU"?', events.process_name[2].args.name)
    assert.same(
      { "i", { line = "\\:4", message = 'a\n"b"' } },
      { events.workaround[1].ph, events.workaround[1].args }
    )
  end)

  it("is the same whether it is streamed or saved afterwards", function()
    local q, buffer, path = helpers.ctx:queue(), helpers.ctx:buffer(64), helpers.make_temporary_file ".json"
    local trace = cl.trace(function() q:fill(buffer, "x"):wait() end, path)
    local streamed, saved = parse_events(helpers.read_file(path)), parse_events(cl.render(trace, "json"))
    assert.same(streamed.command[1].args, saved.command[1].args)
    assert.near(streamed.command[1].ts, saved.command[1].ts, 0.002)
  end)

  local FILLS = 'local q, b = ctx:queue(), ctx:buffer(64) for _ = 1, 3 do q:fill(b, "x") end '
  local function write_script(body)
    return helpers.make_temporary_file(".lua", 'local cl = require "clbuf" local ctx = cl.context() ' .. body)
  end

  for name, number in pairs { INT = 2, TERM = 15, HUP = 1 } do
    it("survives SIG" .. name, function()
      local outer, inner = helpers.make_temporary_file ".json", helpers.make_temporary_file ".json"
      local run_workload = FILLS
        .. ('child = io.popen "kill -%s $PPID" while true do pcall(os.clock) end'):format(name)
      local body = ("cl.trace(function() %s end, %q)"):format(run_workload, inner)
      local line = ("%s/clbuf run --trace %s %s; echo $?"):format(
        helpers.build_directory,
        outer,
        write_script(body)
      )
      assert.equal(
        128 + number,
        tonumber(helpers.run_shell("--default-signal sh -c " .. helpers.quote_shell_argument(line)).out)
      )
      assert.same(
        { 3, 3 },
        { #parse_events(helpers.read_file(outer)).command, #parse_events(helpers.read_file(inner)).command }
      )
    end)
  end

  it("survives a signal that comes several times, as from `timeout`", function()
    local path = helpers.make_temporary_file ".json"
    local run_workload = FILLS .. 'child = io.popen "kill -TERM $PPID $PPID $PPID" while true do end'
    helpers.run_clbuf(("run --trace %s %s"):format(path, write_script(run_workload)))
    assert.equal(3, #parse_events(helpers.read_file(path)).command)
  end)

  it("is completed if its coroutine never ends", function()
    local path = helpers.make_temporary_file ".json"
    local body = ("coroutine.wrap(cl.trace)(function() %s coroutine.yield() end, %q)"):format(FILLS, path)
    assert.equal(0, helpers.run_clbuf("run " .. write_script(body)).status)
    assert.equal(3, #parse_events(helpers.read_file(path)).command)
  end)

  it("is completed as soon as its coroutine fails", function()
    local q, buffer, path, failure =
      helpers.ctx:queue(), helpers.ctx:buffer(64), helpers.make_temporary_file ".json", {}
    local function run_workload()
      q:fill(buffer, "x"):wait()
      coroutine.yield()
      error(failure)
    end
    local thread = coroutine.create(cl.trace)
    assert(coroutine.resume(thread, run_workload, path))
    assert.equal(failure, select(2, coroutine.resume(thread)))
    assert.equal(1, #parse_events(helpers.read_file(path)).command)
  end)

  for name, trap in pairs { ["a failed write"] = "trap '' XFSZ", SIGXFSZ = "ulimit -c 0" } do
    it("keeps the earlier batches after " .. name, function()
      local path = helpers.make_temporary_file ".json"
      local body = ([[
        local file = require("clbuf.results.trace_events").open(%q, {}, 0)
        for i = 1, 100 do
          file:add { { kind = "wait", name = "finish", file = "a.lua", line = i, called = i, returned = i } }
        end
        file:close()]]):format(path)
      local line = ("%s; ulimit -f 8; lua5.4 %s"):format(trap, helpers.make_temporary_file(".lua", body))
      local result = helpers.run_shell("--default-signal sh -c " .. helpers.quote_shell_argument(line))
      assert.matches(name == "SIGXFSZ" and "limit exceeded" or "cannot_write.*too large", result.err)
      assert.matches("^%b{}\n$", helpers.read_file(path))
      assert.is_true(#parse_events(helpers.read_file(path)).wait > 20)
    end)
  end

  it("survives a closed pipe, also without the command", function()
    local path = helpers.make_temporary_file ".json"
    local body = ("cl.trace(function() %s while true do print(1) end end, %q)"):format(FILLS, path)
    local line = ("{ lua5.4 %s; echo $? >&2; } | head -1"):format(write_script(body))
    assert.equal("141\n", helpers.run_shell("--default-signal sh -c " .. helpers.quote_shell_argument(line)).err)
    assert.equal(3, #parse_events(helpers.read_file(path)).command)
  end)

  it("leaves an ignored signal ignored", function()
    local path = write_script 'os.execute "kill -HUP $PPID" print "alive"'
    local result = helpers.run_shell(
      ("nohup %s/clbuf run --trace %s %s"):format(
        helpers.build_directory,
        helpers.make_temporary_file ".json",
        path
      )
    )
    assert.same({ 0, "alive\n" }, { result.status, result.out })
  end)

  it("can be a pipe, and fails the run if it cannot be written", function()
    assert.equal(3, #parse_events(helpers.run_clbuf("run --trace /dev/stdout " .. write_script(FILLS)).out).command)
    local result = helpers.run_clbuf("run --trace /dev/full " .. write_script(FILLS))
    assert.equal(1, result.status)
    assert.matches("^clbuf: cannot_write: .*No space", result.err)
  end)
end)
