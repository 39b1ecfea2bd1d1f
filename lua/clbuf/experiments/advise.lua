-- Advises on a device, from a saved sweep or from a new one.
local advice = require "clbuf.results.advice"
local arguments = require "clbuf.support.arguments"
local core = require "clbuf.core"
local output = require "clbuf.results.output"
local check_no_extra_arguments = require "clbuf.support.extra_arguments"
local sweep = require "clbuf.experiments.sweep"

local advise = {}

---@param sweep_result clbuf.Measured
---@return table
local function build_advice(sweep_result)
  return output.new_document(
    "advice",
    { device = sweep_result.device, findings = advice.build_findings(sweep_result) }
  )
end

---@param device any
---@param progress function?
---@return table
local function advise_on_device(device, progress)
  local ctx <close> = core.context { device = device }
  local options = { direction = "htod,dtoh,duplex", context = ctx, progress = progress }
  options.method = "pageable,pinned,staged,mapped,pinned_image"
    .. (core.is_registration_effective(ctx.device) and ",registered" or "")
  return build_advice(sweep.run(options))
end

---@param source clbuf.Measured|{device: any, progress: function?}|nil an existing sweep, or options for a new one
---@return table document for `device = "all"`, a list with one for each device
function advise.run(source, ...)
  check_no_extra_arguments("cl.advise([sweep_or_options])", ...)
  if output.is_document(source) then
    ---@cast source clbuf.Measured
    if source.kind ~= "sweep" then
      arguments.raise(
        ("advice needs a sweep, and this is a result of the kind %s"):format(source.kind),
        "give one from cl.sweep"
      )
    end
    return build_advice(source)
  end
  local options =
    arguments.check_options(source, { device = arguments.accept_any, progress = arguments.check_function })
  if not arguments.is_all(options.device) then
    return advise_on_device(options.device, options.progress)
  end
  local documents = {}
  for i, device in ipairs(core.devices()) do
    documents[i] = advise_on_device(device, options.progress)
  end
  return output.new_document_list(documents)
end

return advise
