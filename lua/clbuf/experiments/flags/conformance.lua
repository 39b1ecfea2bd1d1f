-- Passes every flag combination to the driver, valid or not, and records its deviations from the specification.
local core = require "clbuf.core"
local errors = require "clbuf.support.errors"

local SIZE = 4096
local HOST_OPERATIONS =
  { "read", "write", "map read", "map write", "map read|write", "map write_invalidate_region" }
local STANDARD_FLAGS = {
  "read_write",
  "write_only",
  "read_only",
  "use_host_ptr",
  "alloc_host_ptr",
  "copy_host_ptr",
  "host_write_only",
  "host_read_only",
  "host_no_access",
}

---@param ctx clbuf.Context
---@param action function
---@return string? driver_error the driver's code
---@return string? expected_error the specification's
local function try_call(ctx, action)
  local driver_error
  local violations = ctx:tolerate(function() driver_error = errors.catch_error(action) end)
  return driver_error and driver_error.name, violations[1] and violations[1].name
end

---@param expected string? the code that the specification prescribes
---@param actual string? the driver's
---@return string list the key of the report's list for this deviation
local function classify_deviation(expected, actual)
  if not actual then
    return "wrongly_accepted"
  end
  return expected and "wrong_code" or "wrongly_refused"
end

---@param ctx clbuf.Context
---@param report table
local function check_creation(ctx, report)
  local memory <close> = core.host("uchar", SIZE)
  for case = 0, (ctx.device.opencl >= 1.2 and 1024 or 128) - 1 do
    local names, has_pointer = {}, case & 1 == 1
    for bit, name in ipairs(STANDARD_FLAGS) do
      if case >> bit & 1 == 1 then
        names[#names + 1] = name
      end
    end
    local flags, _, code, reason = core.check_flags(names, has_pointer)
    local function create_buffer() ctx:buffer(has_pointer and memory or SIZE, flags):release() end
    local driver_error = try_call(ctx, create_buffer)
    -- Where two errors apply, either code is correct.
    local pointer_is_wrong = has_pointer ~= core.get_flag_info(flags).takes_pointer
    if driver_error ~= code and not (pointer_is_wrong and driver_error == "CL_INVALID_HOST_PTR") then
      local deviation =
        { flags = flags, host_pointer = has_pointer, expected = code, got = driver_error, why = reason }
      deviation.cause = code and assert(errors.catch_error(create_buffer)).cause
      table.insert(report[classify_deviation(code, driver_error)], deviation)
    end
    report.cases, report.legal = report.cases + 1, report.legal + (code and 0 or 1)
  end
end

---@param ctx clbuf.Context
---@param q clbuf.Queue
---@param report table
local function check_host_access(ctx, q, report)
  local memory <close> = core.host("uchar", SIZE)
  for _, flag in ipairs { "host_write_only", "host_read_only", "host_no_access" } do
    for _, operation in ipairs(HOST_OPERATIONS) do
      local buffer <close> = ctx:buffer(SIZE, flag)
      local driver_error, expected_error = try_call(ctx, function()
        local access = operation:match "^map (.*)"
        if access then
          q:map(buffer, access):unmap():wait()
        else
          q[operation](q, buffer, memory)
        end
      end)
      report.access_cases = report.access_cases + 1
      if driver_error ~= expected_error then
        table.insert(
          report.access_departures,
          { flags = flag, use = operation, expected = expected_error, got = driver_error }
        )
      end
    end
  end
end

---@param ctx clbuf.Context
---@param q clbuf.Queue
---@return table
return function(ctx, q)
  local report = { cases = 0, legal = 0, wrongly_accepted = {}, wrongly_refused = {}, wrong_code = {} }
  report.access_cases, report.access_departures = 0, {}
  check_creation(ctx, report)
  if ctx.device.opencl >= 1.2 then
    check_host_access(ctx, q, report)
  end
  return report
end
