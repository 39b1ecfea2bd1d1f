-- Finds and runs the scenarios in examples/.
local arguments = require "clbuf.support.arguments"
local files = require "clbuf.support.files"
local output = require "clbuf.results.output"
local check_no_extra_arguments = require "clbuf.support.extra_arguments"

local scenario = {}

scenario.NAMES = { "pinned-remap", "host-ptr-flags", "zero-copy-input", "double-buffering", "local-remote-pinned" }

---@param name any
---@return string
function scenario.check_name(name)
  local normalized = type(name) == "string" and name:gsub("_", "-"):gsub("%.lua$", "") or name
  return arguments.make_enum_checker(scenario.NAMES)(normalized, "the scenario")
end

---@return table
function scenario.list()
  local list = {}
  for i, name in ipairs(scenario.NAMES) do
    list[i] = { name = name, summary = files.read_data_file("examples/" .. name .. ".lua"):match "^%-%- ([^\n]*)" }
  end
  return output.new_document("scenarios", { scenarios = list, folder = files.get_data_path "examples" })
end

---@param name string
---@param options {device: any, progress: function?}?
---@return table
function scenario.run(name, options, ...)
  check_no_extra_arguments("cl.scenario(name [, options])", ...)
  local file = scenario.check_name(name) .. ".lua"
  local script = assert(load(files.read_data_file("examples/" .. file), "@" .. file))
  return script(options == nil and {} or arguments.check_table(options, "the options"))
end

return scenario
