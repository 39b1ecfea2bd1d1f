local helpers = require "spec.support.helpers"

local SCRIPT = [[
  local cl = require "clbuf" local ctx = cl.context() local q, buffer = ctx:queue(), ctx:buffer(16)
  local program = ctx:program "kernel void fine(global int *x) {} kernel void overrun(global int *x) {}"
  local fine, overrun = program:kernel "fine", program:kernel "overrun" q:run(fine, 1, buffer):wait()
  %s
  local event = q:run(overrun, 1, buffer)
  for _, action in ipairs {
    function() %s end,
    function() q:finish() end,
    function() q:read(buffer) end,
    function() ctx:buffer(4) end,
    function() cl.context() end,
    function() ctx:program "kernel void later() {}" end,
  } do
    print((select(2, pcall(action)):gsub("^.-:%%d+: ", ""):gsub("/%%S*:", "line ")))
  end]]

-- Returns the one message that the first and all later calls give.
local function get_fault_message(code, earlier_launch, first_call)
  local script = helpers.make_temporary_file(".lua", SCRIPT:format(earlier_launch, first_call))
  -- The faulted launch never completes, so what it uses is not released at the exit.
  local env = ("CLBUF_SHIM_CODE=%d %s"):format(code, helpers.WITHOUT_LEAK_CHECK)
  local result = helpers.run_clbuf("run " .. script, { shim = "kernel_fault", env = env, seconds = 30 })
  assert.same({ 0, "" }, { result.status, result.err })
  local message = result.out:match "^.-\n"
  assert.equal(message:rep(6), result.out)
  return message
end

describe("a kernel fault #host", function()
  for _, case in ipairs {
    { -9999, "driver_error", "event:wait()" },
    { -5, "CL_OUT_OF_RESOURCES", "q:read(buffer)" },
    { -36, "CL_INVALID_COMMAND_QUEUE", "q:finish()" },
    { -9999, "driver_error", "ctx:program 'kernel void next() {}'" },
  } do
    local code, name, first_call = table.unpack(case)
    it(("names the launch when %s gives %d"):format(first_call, code), function()
      local expected = "%s: a kernel probably accessed memory out of bounds (driver code %d): "
        .. "kernel 'overrun' launched at line 5; restart the process"
      assert.matches(expected:format(name, code), get_fault_message(code, "", first_call), 1, true)
    end)
  end

  it("lists each launch that no wait has covered, once", function()
    local message = get_fault_message(-9999, "for _ = 1, 200 do q:run(fine, 1, buffer) end", "event:duration()")
    assert.matches(
      "one of kernel 'fine' launched at line 4, kernel 'overrun' launched at line 5;",
      message,
      1,
      true
    )
  end)
end)
