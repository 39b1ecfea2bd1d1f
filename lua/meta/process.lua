---@meta clbuf.process
-- The types of the module that gives the command its terminal, signals and files. process.c and signals.c in
-- csrc/module say what each function does.

---@class clbuf.process
---@field call fun(fn: function, ...): "done"|"failed"|"interrupted", any
---@field claim_signals fun()
---@field uninterrupted fun(fn: function): function
---@field delay_ending fun()
---@field allow_ending fun()
---@field watch_coroutines fun()
---@field block_sigint_in_new_threads fun()
---@field stop_state lightuserdata
---@field exit_immediately fun(status: integer)
---@field watch_output fun()
---@field get_terminal_size fun(): integer?, integer? the columns and rows of standard output
---@field is_terminal fun(stream: "stdin"|"stdout"|"stderr"): boolean
---@field set_environment fun(name: string, value: string): boolean?, string?
---@field identify fun(path: string): "file"|"directory"|"other"?, string?, string?
local process = {}

return process
