-- A busted output handler: failures, skips with their reasons, and one line of totals.
return function()
  local busted = require "busted"
  local handler = require "busted.outputHandlers.base"()

  busted.subscribe({ "test", "start" }, function(element)
    if os.getenv "VERBOSE" then
      io.stderr:write(handler.getFullName(element), "\n")
    end
    return nil, true
  end)

  busted.subscribe({ "suite", "end" }, function()
    for _, skipped in ipairs(handler.pendings) do
      -- A `pending(name, fn)` outside a spec has no message.
      local reason = skipped.message and skipped.message:gsub("^.-:%d+: ", "") or "it is marked as pending"
      print(("skipped: %s: %s"):format(skipped.name, reason))
    end
    for _, list in ipairs { handler.failures, handler.errors } do
      for _, failure in ipairs(list) do
        print(("FAILED: %s\n  %s"):format(failure.name, tostring(failure.message)))
      end
    end
    local failed = handler.failuresCount + handler.errorsCount
    print("device: " .. require("clbuf").context().device.name)
    print(("%d passed, %d failed, %d skipped"):format(handler.successesCount, failed, handler.pendingsCount))
    return nil, true
  end)

  return handler
end
