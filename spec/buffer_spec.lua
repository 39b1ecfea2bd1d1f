local cl = require "clbuf"
local core = require "clbuf.core"
local helpers = require "spec.support.helpers"
local ctx, device, raises = helpers.ctx, helpers.device, helpers.assert_raises

describe("devices", function()
  it("are chosen by table, number or name", function()
    for _, choice in ipairs {
      device,
      device.number,
      device.name:upper(),
      " " .. device.platform:sub(2, 7),
      { device },
    } do
      local other <close> = cl.context { device = choice }
      assert.equal(device.platform, other.device.platform)
    end
    raises("CL_DEVICE_NOT_FOUND", function() cl.context { device = "abacus" } end, device.name)
    raises("CL_DEVICE_NOT_FOUND", function() cl.context { device = 0 } end)
  end)
end)

describe("buffers", function()
  it("come from exactly the 80 legal flag and pointer cases", function()
    local BITS = { 1, 2, 4, 8, 16, 32, 128, 256, 512 }
    local memory, created = cl.host("uchar", 4096), 0
    for case = 0, 1023 do
      local flags, pointer = 0, case >= 512
      for i, bit in ipairs(BITS) do
        flags = flags | (case >> i - 1 & 1) * bit
      end
      local function has_multiple_bits(group) return flags & group & (flags & group) - 1 ~= 0 end
      local function create_buffer() ctx:buffer(pointer and memory or 4096, flags):release() end
      if has_multiple_bits(7) or has_multiple_bits(896) or has_multiple_bits(24) or has_multiple_bits(40) then
        raises("CL_INVALID_VALUE", create_buffer, " and ", "exclude each other")
      elseif pointer ~= (flags & 40 ~= 0) then
        raises("CL_INVALID_HOST_PTR", create_buffer, "host pointer")
      else
        create_buffer()
        created = created + 1
      end
    end
    assert.equal(80, created)
  end)

  it("reject sizes that no device accepts", function()
    for _, size in ipairs { 0, -1, device.max_allocation + 1, math.maxinteger } do
      raises("CL_INVALID_BUFFER_SIZE", function() ctx:buffer(size) end)
    end
  end)

  it("report the driver's values", function()
    local memory = cl.host("uchar", 4096)
    local buffer <close> = ctx:buffer(memory, "read_only|use_host_ptr", { name = "input" })
    assert.same(
      { 4096, "read_only|use_host_ptr", memory.address, 0 },
      { buffer.size, buffer.flags, buffer.host_ptr, buffer.map_count }
    )
    assert.is_nil(ctx:buffer(4, "alloc_host_ptr").host_ptr)
    local _ <close> = ctx:queue():map(buffer, "read", { offset = 16, size = 32 })
    assert.matches(
      '^buffer "input" of 4 KiB, flags read_only|use_host_ptr; 32 B from offset 16 mapped for read at',
      tostring(buffer)
    )
  end)

  it("accept vendor flags only where the device has them", function()
    for flag, extension in pairs {
      location_host_nv = "cl_nv_create_buffer",
      pinned_nv = "cl_nv_create_buffer",
      use_persistent_mem_amd = "cl_amd_device",
      force_host_memory_intel = "cl_intel_mem_force_host_memory",
      use_cached_cpu_memory_img = "cl_img_cached_allocations",
    } do
      if device.extensions:find(extension) then
        local q, buffer = ctx:queue(), ctx:buffer(4, flag)
        q:write(buffer, "abcd")
        assert.equal("abcd", helpers.read_contents(q, buffer):bytes())
      else
        raises("CL_INVALID_VALUE", function() ctx:buffer(4, flag) end, flag, extension, "lacks")
      end
    end
  end)

  it("know every cl_mem_flags bit by name #host", function()
    for name, bit in pairs {
      immutable_ext = 6,
      svm_fine_grain_buffer = 10,
      svm_atomics = 11,
      kernel_read_and_write = 12,
      force_host_memory_intel = 20,
      no_access_intel = 24,
      access_flags_unrestricted_intel = 25,
      use_uncached_cpu_memory_img = 26,
      use_cached_cpu_memory_img = 27,
      use_gralloc_ptr_img = 28,
      ext_host_ptr_qcom = 29,
      protected_alloc_arm = 36,
    } do
      assert.same({ name, 1 << bit }, { table.unpack({ core.check_flags("CL_MEM_" .. name:upper()) }, 1, 2) })
      assert.truthy(core.list_flag_names():find(name))
      assert.is_string(core.describe_flag(name))
    end
    assert.matches("cl_intel_planar_yuv", core.describe_flag "no_access_intel")
    for flags, cause in pairs {
      svm_atomics = "only for SVM",
      kernel_read_and_write = "only for a query",
      ["no_access_intel|read_only"] = "exclude each other",
      ["protected_alloc_arm|host_read_only"] = "exclude each other",
    } do
      assert.matches(cause, (select(4, core.check_flags(flags))))
      raises("CL_INVALID_VALUE", function() ctx:buffer(4, flags) end)
    end
  end)
end)

describe("sub-buffers", function()
  local unit = device.alignment

  it("are a region of a parent that they keep alive", function()
    local q, parent = ctx:queue(), ctx:buffer(cl.host("uchar", 3 * unit):fill(1), "copy_host_ptr")
    local sub = parent:sub(unit, 4)
    q:write(sub, "ab", { offset = 1 })
    assert.equal("\1ab\1", helpers.read_contents(q, parent):slice(unit + 1, unit + 4):bytes())
    parent:release()
    assert.equal("\1ab\1", helpers.read_contents(q, sub):bytes())
  end)

  it("keep what a kernel wrote once they are released, overlapping or not", function()
    local q, parent = ctx:queue(), ctx:buffer(cl.host("uint", unit), "copy_host_ptr")
    local wide, narrow = parent:sub(0, 4 * unit), parent:sub(unit, unit)
    q:fill(wide, "\1\0\0\0", { offset = unit })
    q:run(helpers.get_kernel "bump", 1, narrow)
    q:migrate(parent:sub(0, unit), "content_undefined")
    wide:release()
    narrow:release()
    assert.same({ 2, 1 }, helpers.read_contents(q, parent):as("uint", unit, 2):totable())
  end)

  it("reject what the specification rejects", function()
    local parent = ctx:buffer(2 * unit, "read_only|host_read_only")
    raises("CL_MISALIGNED_SUB_BUFFER_OFFSET", function() parent:sub(1, 4) end, tostring(unit))
    raises("CL_INVALID_BUFFER_SIZE", function() parent:sub(0, 0) end)
    raises("CL_INVALID_VALUE", function() parent:sub(unit, math.maxinteger) end)
    raises("CL_INVALID_MEM_OBJECT", function() parent:sub(0, unit):sub(0, 1) end)
    for _, flags in ipairs {
      "read_write",
      "write_only",
      "host_write_only",
      "alloc_host_ptr",
      "use_host_ptr",
      1 << 20,
    } do
      raises("CL_INVALID_VALUE", function() parent:sub(0, 4, flags) end)
    end
    assert.equal(4, parent:sub(0, 4, "read_only|host_no_access").size)
    raises("CL_INVALID_OPERATION", function() ctx:queue():write(parent:sub(0, 4), "abcd") end, "host_read_only")
  end)
end)
