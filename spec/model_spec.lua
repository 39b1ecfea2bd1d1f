local cl = require "clbuf"
local helpers = require "spec.support.helpers"
local run_program = require "spec.model.program"

local OPERATIONS = math.tointeger(os.getenv "CLBUF_MODEL_OPERATIONS" or 15000)
local FIRST_SEED = math.tointeger(os.getenv "CLBUF_MODEL_SEED" or 1)

local function run_programs(operations, cell)
  local ctx <close> = cl.context { device = helpers.get_platform_devices() }
  local settings, operation_count, seed = { ctx = ctx, counters = {}, cell = cell }, 0, FIRST_SEED
  while operation_count < operations do
    operation_count, seed = operation_count + run_program(seed, settings), seed + 1
  end
  assert.is_true(settings.counters.accepted > operation_count / 2)
  return settings.counters
end

describe("random programs", function()
  it("match the model's errors and contents", function()
    local counters = run_programs(OPERATIONS, math.max(helpers.device.alignment, 128))
    local expected = [[use_while_mapped overlapping_maps write_to_read_map map_pending transfer_pending
      unmapped_host_access unordered_access use_after_unmap use_after_release deadlock
      write_rect read_rect copy_rect edit deliver launch upload_rect download_rect]]
    if #helpers.ctx:image_formats() > 0 then
      expected = expected
        .. " image_write image_read image_upload image_download image_fill image_copy image_map image_launch"
    end
    for name in expected:gmatch "%S+" do
      assert(counters[name], name .. " never occurred")
    end
    assert.equal(3, counters.max_pending_user_events)
  end)

  it("match the model at sizes that select the threaded transfer strategies #slow", function()
    if helpers.is_oclgrind or helpers.is_remote then
      return pending "the driver is given only plain transfers"
    end
    local counters = run_programs(OPERATIONS // 10, helpers.device.unified_memory and 6 << 20 or 1 << 20)
    assert.is_true(counters.upload > 0 and counters.download > 0)
  end)
end)
