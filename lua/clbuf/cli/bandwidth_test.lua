-- Turns oclBandwidthTest's flags into options of the sweep.
local arguments = require "clbuf.support.arguments"
local cl = require "clbuf"
local MAX_SIZE_COUNT = require("clbuf.experiments.sizes").MAX_COUNT

local FLAGS = { "mode", "memory", "access", "htod", "dtoh", "dtod", "start", "end", "increment", "csv" }
local DIRECTIONS = { "htod", "dtoh", "dtod" }
local QUICK_SIZE = 32 << 20
-- The first size, last size and step of each range of --mode=shmoo, in KiB.
local SHMOO_RANGES = {
  { 1, 20, 1 },
  { 22, 50, 2 },
  { 60, 100, 10 },
  { 200, 1100, 100 },
  { 2124, 16460, 1024 },
  { 18508, 32844, 2048 },
  { 36940, 65612, 4096 },
}

---@param args table
---@return integer[]
local function list_range_sizes(args)
  if not (args.start and args["end"] and args.increment) then
    arguments.raise("a range needs --start, --end and --increment", "give all three, in bytes")
  end
  local first, last, step, sizes = cl.bytes(args.start), cl.bytes(args["end"]), cl.bytes(args.increment), {}
  if step == 0 or first > last or (last - first) // step >= MAX_SIZE_COUNT then
    arguments.raise(
      "--start, --end and --increment give no valid range",
      ("expected 1 to %d increasing sizes"):format(MAX_SIZE_COUNT)
    )
  end
  for size = first, last, step do
    sizes[#sizes + 1] = size
  end
  return sizes
end

---@param args table
---@return integer[]
local function select_sizes(args)
  local has_range = args.start or args["end"] or args.increment
  local default_mode = has_range and "range" or "quick"
  local mode = arguments.make_enum_checker { "quick", "range", "shmoo" }(args.mode or default_mode, "--mode")
  if mode == "range" then
    return list_range_sizes(args)
  elseif has_range then
    arguments.raise(("--start, --end and --increment do not go with --mode=%s"):format(mode), "use --mode=range")
  elseif mode == "quick" then
    return { QUICK_SIZE }
  end
  local sizes = {}
  for _, range in ipairs(SHMOO_RANGES) do
    for kib = range[1], range[2], range[3] do
      sizes[#sizes + 1] = kib << 10
    end
  end
  return sizes
end

---Sets the fields of `options` that the sweep's own flags did not set.
---@param args table
---@param options table
---@return boolean has_flag whether `args` has any of oclBandwidthTest's flags
return function(args, options)
  local has_flag, directions = false, {}
  for _, flag in ipairs(FLAGS) do
    has_flag = has_flag or args[flag] ~= nil
  end
  for _, direction in ipairs(DIRECTIONS) do
    if args[direction] then
      table.insert(directions, direction)
    end
  end
  if not has_flag then
    return false
  elseif
    (args.sizes and (args.mode or args.start))
    or (args.method and (args.memory or args.access))
    or (args.direction and directions[1])
  then
    arguments.raise("the same thing is chosen twice, in clbuf's way and in oclBandwidthTest's", "keep one")
  end
  local memory = arguments.make_enum_checker { "pageable", "pinned" }(args.memory or "pageable", "--memory")
  local is_mapped = arguments.make_enum_checker { "direct", "mapped" }(args.access or "direct", "--access")
    == "mapped"
  options.sizes = options.sizes or select_sizes(args)
  options.direction = options.direction or (#directions > 0 and directions or DIRECTIONS)
  options.method = options.method or { is_mapped and "mapped" or memory, "copy" }
  if is_mapped and memory == "pinned" then
    options.map_from_pinned = true
  end
  return true
end
