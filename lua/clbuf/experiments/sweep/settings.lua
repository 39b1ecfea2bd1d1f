-- Turns the options of a sweep into the sizes, methods and flag sets to run.
local arguments = require "clbuf.support.arguments"
local core = require "clbuf.core"
local flag_rules = require "clbuf.support.flag_rules"
local machine = require "clbuf.support.machine"
local methods = require "clbuf.experiments.sweep.methods"
local series = require "clbuf.results.series"
local sizes = require "clbuf.experiments.sizes"
local text = require "clbuf.support.text"

local settings = {}

local MIN_DEFAULT_SIZE, MAX_DEFAULT_SIZE = 4 << 10, 256 << 20
-- How many blocks of the largest size a whole sweep holds at once, and how many of those are buffers.
local BLOCK_COUNT, DEVICE_BLOCK_COUNT = 9, 5

---@param groups table<string, string[]> the names that `all` and each other group stand for
---@return clbuf.Checker
local function make_set_checker(groups)
  local names = {}
  for _, group in ipairs { "all", "images" } do
    for _, name in ipairs(groups[group] and { group, table.unpack(groups[group]) } or {}) do
      names[#names + 1] = name
    end
  end
  local check_name = arguments.make_enum_checker(names)
  return function(value, option_name)
    local set = {}
    for _, item in ipairs(arguments.split_list(value)) do
      local name = check_name(item, "a " .. option_name)
      for _, member in ipairs(groups[name] or { name }) do
        set[member] = true
      end
      set[name] = true
    end
    return set
  end
end

---@param value any
---@return string[]
local function check_flag_sets(value)
  if arguments.is_all(value) then
    return flag_rules.ALLOCATION_KINDS
  end
  return { flag_rules.check_legal(value) }
end

local OPTIONS = {
  device = arguments.accept_any,
  context = arguments.make_class_checker "context",
  direction = make_set_checker { all = series.DIRECTIONS },
  method = make_set_checker { all = methods.NAMES, images = methods.IMAGE_NAMES },
  sizes = sizes.parse,
  flags = check_flag_sets,
  align = arguments.check_size,
  offset = arguments.check_size,
  huge_pages = arguments.check_boolean,
  map_from_pinned = arguments.check_boolean,
  budget = arguments.check_budget,
  label = arguments.check_string,
  progress = arguments.check_function,
}

---Checks all that needs no device.
---@param options any
---@return table
function settings.parse(options)
  local config = arguments.check_options(options, OPTIONS)
  config.flags, config.methods = config.flags or { "none" }, {}
  config.direction = config.direction or OPTIONS.direction("all", "direction")
  config.method = config.method or OPTIONS.method("all", "method")
  for _, method in ipairs(methods.ALL) do
    if config.direction[method.direction] and config.method[method.method] then
      table.insert(config.methods, method)
    end
  end
  if #config.methods == 0 then
    arguments.raise("no method of those goes in those directions", "leave one of the two out")
  end
  -- Memory that starts this far into a page has exactly the alignment asked for, and no better one by chance.
  local offset = config.offset
  if not offset and config.align and config.align < 4096 then
    offset = config.align
  end
  -- This raises now if cl.host would refuse the alignment later.
  core.host("uchar", 1, { align = config.align, offset = offset }):release()
  config.placing = { align = math.max(config.align or 0, 4096), offset = offset, huge_pages = config.huge_pages }
  return config
end

---A context with one device leaves out the transfers to a second, unless their direction was asked for by name.
---Likewise `registered` is left out where it would only repeat `pageable`.
---@param config table
---@param ctx clbuf.Context
---@return clbuf.Method[]
function settings.select_methods(config, ctx)
  local selected, is_registration_effective = {}, core.is_registration_effective(ctx.device)
  for _, method in ipairs(config.methods) do
    local lacks_peer = method.direction == "peer" and config.direction.all and #ctx.devices == 1
    local is_redundant = method.method == "registered" and config.method.all and not is_registration_effective
    if not (lacks_peer or is_redundant) then
      selected[#selected + 1] = method
    end
  end
  return selected
end

---Returns the default sizes that fit in memory, or `config.sizes` after checking that they fit.
---@param config table
---@param device clbuf.Device
---@return clbuf.NamedSize[]
function settings.select_sizes(config, device)
  local image_blocks = (config.method.image or config.method.pinned_image or config.method.staged_image) and 1 or 0
  local registered_blocks = 0
  for _, method in ipairs(config.methods) do
    registered_blocks = method.method == "registered" and 1 or registered_blocks
  end
  local blocks = math.min(BLOCK_COUNT + image_blocks + registered_blocks, 3 + #config.methods)
  local max_size = math.floor(math.min(device.max_allocation, machine.get_available_memory() / blocks))
  if not config.sizes then
    local largest = MAX_DEFAULT_SIZE
    while
      largest > MIN_DEFAULT_SIZE
      and largest > math.min(max_size, device.memory / (DEVICE_BLOCK_COUNT + image_blocks))
    do
      largest = largest // sizes.STEP
    end
    return sizes.parse(MIN_DEFAULT_SIZE .. ".." .. largest)
  end
  local largest = config.sizes[#config.sizes].bytes
  if largest > max_size then
    local is_device = largest > device.max_allocation
    local limit = is_device and "the device's limit for one buffer"
      or "what this machine's free memory allows the sweep"
    local cause = ("%s is beyond %s"):format(text.format_size(largest), limit)
    local hint = "give sizes up to " .. text.format_size(max_size)
    core.raise(is_device and "CL_INVALID_BUFFER_SIZE" or "CL_OUT_OF_HOST_MEMORY", cause, hint)
  end
  return config.sizes
end

return settings
