-- Selects the layout of an experiment, over sizes or over parameters.
local parameter_tables = require "clbuf.results.parameters.tables"
local tables = require "clbuf.results.tables"

local experiments = {}

---@param document clbuf.Measured
---@return clbuf.Block[] layout whose last block holds the notes
function experiments.build_tables(document)
  return (document.parameters and parameter_tables.build_tables or tables.build_experiment_tables)(document)
end

---@param document clbuf.Measured
---@return string[]
function experiments.build_conclusions(document)
  return (document.parameters and parameter_tables or tables).build_conclusions(document)
end

---@param document clbuf.Measured
---@return clbuf.Block[]
function experiments.build_layout(document)
  local layout, conclusions = experiments.build_tables(document), experiments.build_conclusions(document)
  if #conclusions > 0 then
    table.insert(layout, #layout, { items = conclusions })
  end
  return layout
end

return experiments
