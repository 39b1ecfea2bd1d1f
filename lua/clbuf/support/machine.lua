-- Reads host information from Linux: the cache size, the available memory and the PCIe link to a device.
local core = require "clbuf.core"

local machine = {}

---@param path string
---@return string contents empty if the file cannot be read
local function read_file(path)
  local file <close> = io.open(path)
  return file and file:read "a" or ""
end

---@param path string
---@param pattern string
---@return number?
local function read_number(path, pattern) return tonumber(read_file(path):match(pattern) or "") end

local cache_size_kib

---@return integer bytes of the last level, or 0
function machine.get_cache_size()
  for level = 3, 2, -1 do
    cache_size_kib = cache_size_kib
      or read_number(("/sys/devices/system/cpu/cpu0/cache/index%d/size"):format(level), "^(%d+)K")
  end
  return (cache_size_kib or 0) << 10
end

-- A 32-bit kernel reserves a quarter of the address space.
local MAX_ADDRESS_SPACE = string.packsize "T" == 4 and 3 << 30 or math.huge

---@param root string? the directory that holds /proc and /sys
---@return number bytes that this process can still allocate
function machine.get_available_memory(root)
  root = root or ""
  local limit = read_number(root .. "/proc/self/limits", "Max address space%s*(%d+)") or math.huge
  local mapped = 1024 * (read_number(root .. "/proc/self/status", "VmSize:%s*(%d+)") or 0)
  -- Drivers reserve addresses far beyond what they use, so half of those that are free is left to them.
  return math.max(math.min(core.get_available_memory(root), (math.min(limit, MAX_ADDRESS_SPACE) - mapped) / 2), 0)
end

-- The PCIe generation by its rate in GT/s, and the fraction of each generation's bits that carry data.
local GENERATIONS = { [2.5] = 1, [5] = 2, [8] = 3, [16] = 4, [32] = 5, [64] = 6 }
local ENCODING_EFFICIENCIES = { 8 / 10, 8 / 10, 128 / 130, 128 / 130, 128 / 130, 242 / 256 }

---@param device clbuf.Device
---@param root string? where the PCI devices are listed
---@return {generation: integer, lanes: integer, gb_per_s: number}?
function machine.get_link_info(device, root)
  local directory = (root or "/sys/bus/pci/devices") .. "/" .. (device.pci or "none")
  local speed = read_number(directory .. "/current_link_speed", "^[%d.]+")
  local lanes = read_number(directory .. "/current_link_width", "^%d+")
  local generation = GENERATIONS[speed]
  if not generation or not lanes or lanes == 0 then
    return nil
  end
  return { generation = generation, lanes = lanes, gb_per_s = speed * lanes * ENCODING_EFFICIENCIES[generation] / 8 }
end

return machine
