-- Lays out the list of devices.
local text = require "clbuf.support.text"

local devices = {}

---@param device clbuf.Device
---@return string
local function format_svm_capabilities(device)
  local kinds = {}
  for _, kind in ipairs { "coarse", "fine", "system", "atomics" } do
    if device["svm_" .. kind] then
      kinds[#kinds + 1] = kind
    end
  end
  return kinds[1] and table.concat(kinds, ", ") or "none"
end

---@param document {devices: clbuf.Device[]}
---@return clbuf.Block[]
function devices.build_layout(document)
  local layout = {}
  for i, device in ipairs(document.devices) do
    local memory_sharing = device.unified_memory and "shared with the host" or "its own"
    local rows = {
      { "type", ("%s, OpenCL %.1f, %d compute units"):format(device.type, device.opencl, device.compute_units) },
      { "memory", text.format_size(device.memory) .. ", " .. memory_sharing },
      { "largest buffer", text.format_size(device.max_allocation) },
      { "sub-buffer alignment", text.format_size(device.alignment) },
      { "SVM", format_svm_capabilities(device) },
      { "out-of-order queues", device.out_of_order and "yes" or "no" },
    }
    layout[i] = { caption = text.format_device(device), rows = rows, left = 2, headless = true }
  end
  return layout
end

return devices
