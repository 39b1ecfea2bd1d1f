-- Prepares the process for a user's script: its device, its module path and `arg`.
local core = require "clbuf.core"
local process = require "clbuf.process"

---Lets `require` find modules in the script's directory. This is a searcher rather than a part of package.path, where a
---";" or a "?" in the directory's name would be misread.
---@param script string
local function add_script_directory_searcher(script)
  local directory = script:match "^.*/" or ""
  table.insert(package.searchers, 2, function(name)
    local stem = directory .. name:gsub("%.", "/")
    for _, path in ipairs { stem .. ".lua", stem .. "/init.lua" } do
      if process.identify(path) == "file" then
        local module, cause = loadfile(path)
        return module or error(cause, 0), path
      end
    end
    return ("no file '%s.lua'"):format(stem)
  end)
end

---@param args table
return function(args)
  if args.device then
    process.set_environment("CLBUF_DEVICE", args.device)
    core.context({ device = args.device }):release()
  end
  add_script_directory_searcher(args.script)
  _G.arg = { [0] = args.script, table.unpack(args.arg) }
end
