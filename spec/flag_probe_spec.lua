local cl = require "clbuf"
local helpers = require "spec.support.helpers"

describe("cl.flags", function()
  it("probes the driver directly, and verifies all 80 sets #very_slow", function()
    local found = cl.flags { size = helpers.is_nvidia and "16MiB" or "64KiB" }
    assert.same(
      { 1024, 80, 80, 6 },
      { found.conformance.cases, found.conformance.legal, #found.behaviour, #found.alignment }
    )
    assert.equal(helpers.is_oclgrind and 240 or helpers.is_nvidia and 16 or 0, #found.conformance.wrongly_accepted)
    assert.same({}, found.conformance.wrongly_refused)
    assert.matches("all 80 legal sets", tostring(found))
  end)

  it("explains one set, legal or not", function()
    assert.matches(
      "is legal.*Verified ways in: write, map, copy%.",
      tostring(cl.flags { flags = "CL_MEM_READ_ONLY|alloc_host_ptr", size = 4096 })
    )
    assert.matches(
      "is illegal: CL_INVALID_VALUE: use_host_ptr and alloc_host_ptr%sexclude",
      tostring(cl.flags "use_host_ptr|alloc_host_ptr")
    )
  end)
end)
