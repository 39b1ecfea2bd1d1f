local cl = require "clbuf"
local core = require "clbuf.core"
local helpers = require "spec.support.helpers"
local with_clock = require "spec.support.fake_clock"

describe("cl.placement #host", function()
  -- Simulates a driver on which the first access to a buffer faults its pages in. If `defers_upload` is true, a kernel
  -- also uploads what the host has written.
  local function probe_simulated_driver(defers_upload)
    local queue, result = core.members.queue, nil
    local original = { write = queue.write, map = queue.map, run = queue.run }
    finally(function()
      queue.write, queue.map, queue.run = original.write, original.map, original.run
    end)
    with_clock(function(advance_clock)
      local is_resident, is_dirty = {}, {}
      local function simulate_transfer(buffer) advance_clock(buffer.size / 1e9) end
      local function fault_in_pages(buffer)
        advance_clock(is_resident[buffer] and 2e-5 or buffer.size / 1e9)
        is_resident[buffer] = true
      end
      function queue.write(q, buffer, ...)
        simulate_transfer(buffer)
        return original.write(q, buffer, ...)
      end
      function queue.map(q, buffer, ...)
        fault_in_pages(buffer)
        is_dirty[buffer] = defers_upload
        return original.map(q, buffer, ...)
      end
      function queue.run(q, kernel, range, source, ...)
        fault_in_pages(source)
        if is_dirty[source] then
          simulate_transfer(source)
          is_dirty[source] = false
        end
        return original.run(q, kernel, range, source, ...)
      end
      result = cl.placement(helpers.ctx, "alloc_host_ptr", { size = "1MiB" })
    end)
    return result
  end

  it("does not count page faults as a copy", function()
    local result = probe_simulated_driver(false)
    assert.same({ create = false, first_use = false, map = false, unmap = false }, result.copies)
  end)

  it(
    "detects a copy that the driver defers to the first kernel",
    function() assert.is_true(probe_simulated_driver(true).copies.first_use) end
  )
end)
