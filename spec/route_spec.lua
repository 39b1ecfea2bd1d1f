local core = require "clbuf.core"
local helpers = require "spec.support.helpers"

describe("uploads and downloads of rectangles and images", function()
  -- Returns how many shapes of up to this many MiB were exact, and the bytes that were pinned for them.
  local function run_transfers(max_mib, options)
    local result = helpers.run_shell("lua5.4 spec/programs/routes.lua " .. max_mib, options)
    assert.equal(0, result.status, result.err)
    local transfer_count, pinned = result.out:match "(%d+)\t(%d+)"
    return tonumber(transfer_count), tonumber(pinned)
  end

  it("are exact around every threshold, and leave the padding unchanged #very_slow", function()
    -- A simulator and a network always get the driver's own call, so the smaller shapes suffice.
    local has_single_strategy = helpers.is_oclgrind or helpers.is_remote
    assert.equal(has_single_strategy and 4 or 24, (run_transfers(has_single_strategy and 1 or 128)))
  end)

  it(
    "are as exact through the ring, on a device with dedicated memory #host #slow",
    function()
      assert.same(
        { 24, core.get_thread_count() > 1 and 64 << 20 or 0 },
        { run_transfers(128, { shim = "discrete" }) }
      )
    end
  )
end)

describe("the worker threads #host", function()
  it("all sleep once there is no work", function()
    -- On a busy machine a thread may wait long to be scheduled before it sleeps. One that spins forever exhausts the
    -- retries.
    local out = helpers.run_script [[
      local process = io.open("/proc/self/stat"):read "n"
      cl.host("uchar", "32MiB"):fill(1)
      local command, states = ("cat /proc/%d/task/*/stat | awk '$1 != %d { printf $3 }'"):format(process, process)
      for _ = 1, 10000 do
        local listing <close> = io.popen(command)
        states = listing:read "a"
        if not states:find "[^S]" then break end
      end
      print(states)]]
    assert.matches(core.get_thread_count() > 1 and "^S+\n$" or "^S*\n$", out)
  end)
end)
