-- What the sweep, the probes and the scenarios all need to know of flags, beyond what the core tells them.
local core = require "clbuf.core"

local flag_rules = {}

flag_rules.ALLOCATION_KINDS =
  { "none", "use_host_ptr", "copy_host_ptr", "alloc_host_ptr", "alloc_host_ptr|copy_host_ptr" }

---Returns the plain spelling of a set, and raises the prescribed code if the set is illegal.
---@param flags any
---@return string
function flag_rules.check_legal(flags) return core.check_legal_flags(flags) end

---The access for a map whose bytes will all be written. OpenCL 1.1 has no way to skip the download.
---@param device clbuf.Device
---@return string
function flag_rules.get_overwrite_access(device)
  return device.opencl >= 1.2 and "write_invalidate_region" or "write"
end

return flag_rules
