-- Raises for arguments after a function's last parameter, since ignoring them would hide a mistake.
local core = require "clbuf.core"

return core.arguments.check_no_extra
