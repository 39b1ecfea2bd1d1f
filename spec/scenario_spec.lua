local cl = require "clbuf"
local helpers = require "spec.support.helpers"

describe("scenarios #very_slow", function()
  local function get_facts(name, count)
    local points, facts = cl.scenario(name).points, {}
    assert.equal(count, #points)
    for i, point in ipairs(points) do
      assert.is_string(point.skipped or point.claim and point.promise and point.observed and point.verdict)
      if point.advice then
        assert.matches("cl%u%l+%u", point.advice)
        assert.matches("main%(", helpers.read_file("examples/recipes/" .. point.recipe .. ".c"))
      end
      facts[i] = point.facts
    end
    return facts
  end

  it("pinned-remap", function()
    local facts = get_facts("pinned-remap", 4)
    assert.same({ works_while_mapped = true, after_unmap = "use_after_unmap" }, facts[1])
    assert.is_true(facts[2].use_host_ptr and facts[3].read and facts[3].write)
  end)

  it(
    "host-ptr-flags",
    function()
      assert.same(
        { alloc_host_ptr_is_null = true, use_host_ptr_is_given = true },
        get_facts("host-ptr-flags", 4)[2]
      )
    end
  )

  it("zero-copy-input", function()
    local facts = get_facts("zero-copy-input", 5)
    assert.equal("CL_INVALID_HOST_PTR", facts[1].clbuf)
    assert.same({
      garbage = true,
      stale_while_mapped = helpers.has_own_memory,
      second_store = "out_of_range",
      launch = "use_while_mapped",
    }, facts[2])
    assert.same({ by_offsets = true, by_sub_buffers = true, packed = "CL_MISALIGNED_SUB_BUFFER_OFFSET" }, facts[4])
    assert.same(helpers.device.svm_coarse and { pointers_work = true } or nil, facts[5])
  end)

  it("double-buffering", function()
    local facts = get_facts("double-buffering", 4)
    assert.equal(helpers.has_own_memory and 20 or 0, facts[1].stale)
    assert.equal("use_while_mapped", facts[2].hazard)
    assert.same({ stale_with_staging = 0, stale_with_svm = helpers.device.svm_fine and 0 or nil }, facts[4])
  end)

  it("local-remote-pinned", function()
    local facts = get_facts("local-remote-pinned", 5)
    assert.is_true(facts[5].registration_seconds > 0)
    assert.same(
      { "unmapped_host_access", not helpers.has_own_memory },
      { facts[3].hazard, facts[3].current_without_map }
    )
  end)
end)
