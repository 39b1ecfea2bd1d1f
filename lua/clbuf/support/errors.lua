-- Returns the fields of clbuf's errors, so that no caller has to parse a message.
local core = require "clbuf.core"

local errors = {}

---@class clbuf.Error
---@field name string such as CL_INVALID_VALUE or use_while_mapped
---@field cause string
---@field hint string
---@field message string the whole text, as the user sees it

---Call this immediately after pcall, since the core stores only its last error.
---@param caught any what pcall returned
---@return clbuf.Error? error nil if clbuf did not raise it
function errors.get_details(caught)
  local latest = core.get_last_error()
  if latest and latest.message == caught then
    return latest
  end
  return nil
end

---Catches clbuf's errors from `action`. Any other error, such as a bug or Ctrl-C, is rethrown.
---@param action function
---@return clbuf.Error? error nil if the function succeeded
function errors.catch_error(action, ...)
  local succeeded, caught = pcall(action, ...)
  if succeeded then
    return nil
  end
  return errors.get_details(caught) or error(caught, 0)
end

---Like pcall for a function with one result, but rethrows an allocation failure and the `lua` interpreter's Ctrl-C. The
---clbuf command's Ctrl-C propagates through any pcall.
---@param action function
---@return boolean succeeded
---@return any result_or_error
function errors.pcall(action, ...)
  local succeeded, result = pcall(action, ...)
  if
    not succeeded
    and type(result) == "string"
    and (result == "not enough memory" or result:find "interrupted!$")
  then
    error(result, 0)
  end
  return succeeded, result
end

return errors
