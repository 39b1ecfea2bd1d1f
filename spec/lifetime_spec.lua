local cl = require "clbuf"
local helpers = require "spec.support.helpers"
local raises = helpers.assert_raises

local PEAK = [[ io.write(io.open("/proc/self/status"):read("a"):match "VmHWM:%s*(%d+)") ]]

local function measure_peak_mib(source, options) return tonumber(helpers.run_script(source .. PEAK, options)) / 1024 end

describe("lifetimes", function()
  it("survive any order of releases and collections, with work in flight", function()
    for seed = 1, 30 do
      math.randomseed(seed)
      local ctx = cl.context()
      local q, other, start, host = ctx:queue(), ctx:queue(), ctx:user_event(), cl.host("uint", 1024)
      local over, plain, pinned = ctx:buffer(host, "use_host_ptr"), ctx:buffer(4096), ctx:pinned("uint", 1024)
      local sub, staging = over:sub(0, 64), ctx:buffer(4096, "alloc_host_ptr")
      local mapped = other:map(staging, "write")
      local objects = { ctx, q, other, start, host, over, plain, pinned, sub, staging, mapped }
      table.insert(objects, q:write(plain, mapped, { blocking = false, wait = seed % 2 == 0 and start or nil }))
      table.insert(objects, q:copy(plain, sub, { size = 64 }))
      table.insert(objects, q:read(plain, pinned, { blocking = false }))
      table.insert(objects, q:map(over, "read", { blocking = false }))
      while #objects > 0 do
        local object = table.remove(objects, math.random(#objects))
        local done, message = pcall(
          object == start and ({ start.complete, start.fail, start.release })[seed % 3 + 1] or object.release,
          object
        )
        assert(done or message:find "transfer_pending", message)
        assert.is_string(tostring(object))
        collectgarbage "step"
      end
      raises("use_after_release", function() q:finish() end)
    end
    collectgarbage()
  end)

  it("unmap on an error in a scope or a coroutine, and keep that error", function()
    local q, buffer = helpers.ctx:queue(), helpers.ctx:buffer(4)
    local function raise_error()
      local mapped <close> = q:map(buffer, "write"):set "good"
      helpers.ctx:queue():write(helpers.ctx:buffer(4), mapped, { blocking = false })
      coroutine.yield()
      error("own", 0)
    end
    local thread = coroutine.wrap(raise_error)
    thread()
    assert.has_error(thread, "own")
    assert.equal("good", helpers.read_contents(q, buffer):bytes())
  end)

  it("let a finalizer use objects, even ones already collected", function()
    local outcomes = {}
    do
      local holder = setmetatable({}, {
        __gc = function(self) outcomes = { select(2, pcall(self.view.sum, self.view)), helpers.ctx:buffer(4).size } end,
      })
      holder.view = cl.host("int", 1)
    end
    collectgarbage()
    assert.matches("use_after_release", outcomes[1])
    assert.equal(4, outcomes[2])
  end)

  for name, ending in pairs {
    ["os.exit"] = "os.exit(0)",
    ["os.exit that closes"] = "os.exit(0, true)",
    ["the script's end"] = "",
  } do
    it(
      "reach " .. name .. " with a kernel compiling, a mapping open and a user event unset",
      function()
        assert.equal(
          "end",
          helpers.run_script(([[
        local buffer, other = ctx:buffer(cl.host("int", 64), "use_host_ptr"), ctx:queue()
        mapped = q:map(ctx:buffer(64), "write")
        q:run(ctx:program("kernel void k(global int *x) { x[get_global_id(0)] = %d; }"):kernel "k", 64, buffer)
        other:read(ctx:buffer(64), mapped, { blocking = false, wait = ctx:user_event() })
        late = setmetatable({}, { __gc = function() pcall(q.finish, q)
          cl.host("int", 1):slice(1, 1) cl.context():queue():marker() end })
        io.write "end" %s]]):format(os.time(), ending))
        )
      end
    )
  end

  it("keep 1,000 dropped and written 64 MiB buffers under 1 GiB #memory #host #slow", function()
    local script = [[
      local data = cl.host("uchar", "64MiB"):fill(1)
      for i = 1, 1000 do q:write(ctx:buffer(data.size), data, { blocking = i % 2 == 0 }) end]]
    -- Without huge pages, the page faults in the driver's allocations take most of a minute.
    assert.is_true(measure_peak_mib(script, { env = "GLIBC_TUNABLES=glibc.malloc.hugetlb=1" }) < 1024)
  end)

  for _, mode in ipairs { "generational", "incremental" } do
    it(
      "keep memory flat for a script that never waits, with the collector " .. mode .. " #memory #host #slow",
      function()
        local loop = [[collectgarbage "%s" local b, v = ctx:buffer(64), cl.host("uchar", 64)
        for _ = 1, %d do q:write(b, v:slice(1, 8), { blocking = false })
          q:map(b, "read", { blocking = false }):unmap() end]]
        assert.is_true(
          measure_peak_mib(loop:format(mode, 340000)) < measure_peak_mib(loop:format(mode, 10000)) + 16
        )
      end
    )
  end
end)
