-- run_NAME implements a subcommand that prints or saves a result, and may return the exit status.
local KINDS = require "clbuf.results.kinds"
local add_bandwidth_test_options = require "clbuf.cli.bandwidth_test"
local arguments = require "clbuf.support.arguments"
local cl = require "clbuf"
local export_result = require "clbuf.cli.export"
local files = require "clbuf.support.files"
local output = require "clbuf.results.output"
local recipes = require "clbuf.cli.recipes"
local scenario = require "clbuf.experiments.scenario"
local settings = require "clbuf.experiments.sweep.settings"

local commands = {}

local SWEEP_OPTIONS =
  { "direction", "method", "sizes", "flags", "align", "offset", "huge_pages", "budget", "label" }
local PLAIN_FORMATS = { "table", "json", "html" }

---Device numbers are zero-based for oclBandwidthTest's flags, and if any of them is 0, which clbuf never uses.
---@param argument string? the value of --device
---@param is_zero_based boolean
---@return string|integer[]|nil selector a list of numbers, or a name unchanged
local function parse_sweep_devices(argument, is_zero_based)
  local numbers = {}
  for i, item in ipairs(arguments.split_list(argument or "")) do
    numbers[i] = tonumber(item:match "^%d%d?$")
    if not numbers[i] then
      return argument
    end
    is_zero_based = is_zero_based or numbers[i] == 0
  end
  for i, number in ipairs(numbers) do
    numbers[i] = is_zero_based and number + 1 or number
  end
  return #numbers > 0 and numbers or argument
end

function commands.run_devices(args)
  export_result(
    args,
    PLAIN_FORMATS,
    function() return output.new_document("devices", { devices = cl.devices() }) end
  )
end

function commands.run_sweep(args)
  local options = {}
  for _, key in ipairs(SWEEP_OPTIONS) do
    options[key] = args[key]
  end
  local is_bandwidth_test = add_bandwidth_test_options(args, options)
  settings.parse(options)
  export_result(args, output.FORMATS, function(progress)
    options.progress = progress
    if not arguments.is_all(args.device) then
      options.device = parse_sweep_devices(args.device, is_bandwidth_test)
      return cl.sweep(options)
    end
    local documents = {}
    for i, device in ipairs(cl.devices()) do
      options.device = device
      documents[i] = cl.sweep(options)
    end
    return #documents == 1 and documents[1] or documents
  end)
end

function commands.run_advise(args)
  export_result(
    args,
    PLAIN_FORMATS,
    function(progress) return cl.advise { device = args.device, progress = progress } end
  )
end

function commands.run_recipe(args)
  local contents = args.name and recipes.read_source(args.name) or recipes.list()
  if args.output then
    files.write(args.output, contents)
  else
    files.print(contents)
  end
end

function commands.run_flags(args)
  local flag_set = args.set[1] and table.concat(args.set, " ")
  export_result(
    args,
    PLAIN_FORMATS,
    function(progress) return cl.flags { device = args.device, flags = flag_set, progress = progress } end
  )
end

function commands.run_scenario(args)
  export_result(args, PLAIN_FORMATS, function(progress)
    local function run_scenario(name) return cl.scenario(name, { device = args.device, progress = progress }) end
    if not args.name then
      return scenario.list()
    elseif not arguments.is_all(args.name) then
      return run_scenario(args.name)
    end
    local documents = {}
    for i, name in ipairs(scenario.NAMES) do
      documents[i] = run_scenario(name)
    end
    return documents
  end)
end

---Unlabelled documents from the same device get their file name as a label, to distinguish them in a report.
---@param paths string[]
---@return table[]
local function load_labelled_documents(paths)
  local documents, file_names, counts = {}, {}, {}
  local function get_device_key(document)
    return KINDS[document.kind].is_measured and document.device.name or document
  end
  for _, path in ipairs(paths) do
    for _, document in ipairs { cl.load(path) } do
      table.insert(documents, document)
      file_names[document] = path:match "[^/]*$"
      counts[get_device_key(document)] = (counts[get_device_key(document)] or 0) + 1
    end
  end
  for _, document in ipairs(documents) do
    if counts[get_device_key(document)] > 1 then
      document.label = document.label or file_names[document]
    end
  end
  return documents
end

function commands.run_report(args)
  local formats = { "html", "svg", "png", "table", "csv", "json" }
  export_result(args, formats, function() return load_labelled_documents(args.file) end, args.file)
end

function commands.run_compare(args)
  local options = { fail_below = args.fail_below, subset = args.subset }
  local function compare_files() return cl.compare(args.old, args.new, options) end
  local comparison = export_result(args, PLAIN_FORMATS, compare_files, { args.old, args.new })
  return comparison.passed == false and 1 or 0
end

return commands
