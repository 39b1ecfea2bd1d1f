-- A camera delivers NV12 frames with padded rows in pageable memory, and a kernel makes a half-size RGBA image of each.
-- With three frames in flight, which transfer method is fastest?
-- Try: clbuf run examples/camera.lua camera.html camera.json
local cl = require "clbuf"

local IN_FLIGHT, FRAMES = 3, 6
local FORMATS = {
  ["720p"] = { width = 1280, height = 720, pitch = 1536 },
  ["1080p"] = { width = 1920, height = 1080, pitch = 2048 },
  ["4K"] = { width = 3840, height = 2160, pitch = 4096 },
}
local ctx <close> = cl.context()
local program = ctx:program_file((arg[0]:gsub("%.lua$", ".cl")))
local has_images = #ctx:image_formats() > 0
local buffer_kernel, image_kernel =
  program:kernel "nv12_to_rgba", has_images and program:kernel "nv12_image_to_rgba"

-- Each send function starts the transfer of a slot's frame, and returns the kernel's input buffer or image.
local function send_by_write(slot)
  slot.q:write(slot.input, slot.frame, { blocking = false })
  return slot.input
end

local function send_by_pinned_staging(slot)
  slot.staging = slot.staging or ctx:pinned("uchar", slot.frame.size)
  cl.copy(slot.staging, slot.frame)
  slot.q:write(slot.input, slot.staging, { blocking = false })
  return slot.input
end

local function send_by_upload(slot)
  slot.q:upload(slot.input, slot.frame)
  return slot.input
end

local function send_by_use_host_ptr(slot)
  slot.input:release()
  slot.input = ctx:buffer(slot.frame, "read_only|use_host_ptr")
  return slot.input
end

-- The upload skips the row padding.
local function send_by_image(slot, format)
  slot.image = slot.image
    or ctx:image { order = "r", type = "unsigned_int8", width = format.width, height = format.height * 3 // 2 }
  slot.q:upload(slot.image, slot.frame, { pitch = format.pitch })
  return slot.image
end

-- Computes the red and blue channels of every 997th pixel on the host, and compares them with the device's.
local function is_converted(slot, format)
  local rgba <close> = slot.q:map(slot.output, "read")
  local function clamp_channel(value) return math.max(0, math.min(255, value // 256)) end
  for pixel = 0, #rgba // 4 - 1, 997 do
    local x, y = 2 * (pixel % (format.width // 2)), 2 * (pixel // (format.width // 2))
    local chroma = (format.height + y // 2) * format.pitch + x
    local luma = 298 * (slot.frame[y * format.pitch + x + 1] - 16) + 128
    local red, blue = luma + 409 * (slot.frame[chroma + 2] - 128), luma + 516 * (slot.frame[chroma + 1] - 128)
    if rgba[4 * pixel + 1] ~= clamp_channel(red) or rgba[4 * pixel + 3] ~= clamp_channel(blue) then
      return false
    end
  end
  return true
end

local function make_pipeline(send)
  return function(size, label)
    if send == send_by_image and not has_images then
      return { skip = "the device has no images" }
    end
    local format, slots = FORMATS[label], {}
    for i = 1, IN_FLIGHT do
      slots[i] = { q = ctx:queue(), frame = cl.host("uchar", size):random(math.random(1 << 30)) }
      slots[i].input, slots[i].output = ctx:buffer(size, "read_only"), ctx:buffer(format.width * format.height)
    end
    local function run()
      for frame = 1, FRAMES do
        local slot = slots[frame % IN_FLIGHT + 1]
        slot.q:finish() -- The slot's previous frame must complete before its memory is reused.
        local range, input = { format.width // 2, format.height // 2 }, send(slot, format)
        if input == slot.image then
          slot.q:run(image_kernel, range, input, slot.output)
        else
          slot.q:run(buffer_kernel, range, input, slot.output, format.pitch)
        end
        slot.q:flush()
      end
    end
    local function verify()
      return is_converted(slots[1], format) and is_converted(slots[2], format) and is_converted(slots[3], format)
    end
    return { run = run, verify = verify, bytes = FRAMES * size }
  end
end

local sizes = {}
for label, format in pairs(FORMATS) do
  sizes[label] = format.pitch * format.height * 3 // 2
end
local result = cl.experiment {
  name = FRAMES .. " camera frames from NV12 to RGBA",
  context = ctx,
  sizes = sizes,
  cases = {
    { "write", make_pipeline(send_by_write) },
    { "pinned staging", make_pipeline(send_by_pinned_staging) },
    { "upload", make_pipeline(send_by_upload) },
    { "use_host_ptr", make_pipeline(send_by_use_host_ptr) },
    { "image", make_pipeline(send_by_image) },
  },
}
print(result)
for _, path in ipairs(arg) do
  cl.save(result, path)
end
