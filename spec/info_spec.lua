local cl = require "clbuf"
local core = require "clbuf.core"
local helpers = require "spec.support.helpers"

local SOURCE = [[
#warning "mind the gap"
__attribute__((reqd_work_group_size(2, 1, 1))) kernel void k(global const float *x, int n) {}]]

local function read_header_macros()
  return helpers.run_shell("cc -E -dM -", { input = "#include <CL/cl.h>\n", env = "-u LD_PRELOAD" }).out
end

it("every error code of OpenCL's header has its name #host", function()
  local codes = {}
  for name, code in read_header_macros():gmatch "#define (CL_%S+) (%-%d+)\n" do
    local is_limit, is_state_of_build = name:find "_EXP$", name:find "^CL_BUILD_" and not name:find "FAILURE"
    codes[name] = not (is_limit or is_state_of_build) and tonumber(code) or nil
  end
  codes.CL_SUCCESS, codes.CL_PLATFORM_NOT_FOUND_KHR = 0, -1001
  assert.same(codes, core.list_status_codes())
end)

describe("info", function()
  local ctx, device = helpers.ctx, helpers.device

  it("takes a name in either spelling and any case, on a device and its platform", function()
    for _, name in ipairs { "global_mem_size", "CL_DEVICE_GLOBAL_MEM_SIZE", " Device_Global_Mem_Size " } do
      assert.equal(device.memory, device:info(name))
    end
    assert.equal(device.platform, device:info "CL_PLATFORM_NAME")
    assert.equal(device.driver, device:info("driver_version"):match "^%s*(.-)%s*$")
    assert.equal(device.unified_memory, device:info "host_unified_memory")
    assert.equal(device:info "max_work_item_dimensions", #device:info "max_work_item_sizes")
    assert.matches(device.type, device:info "type")
    assert.matches("inf_nan|round_to_nearest", device:info "single_fp_config")
    if device.opencl >= 3 then
      assert.matches("^3%.%d%.%d+$", device:info "numeric_version")
      for _, extension in ipairs(device:info "extensions_with_version") do
        assert.truthy(device.extensions:find(extension.name, 1, true))
      end
    end
  end)

  it("queries contexts, queues and buffers", function()
    assert.equal(device, ctx:info("devices")[1])
    assert.same({ "platform", device:info "platform", 0 }, ctx:info "properties")
    local queue, parent = ctx:queue(), ctx:buffer(2 * device.alignment, "read_only")
    assert.same({ device, "profiling_enable" }, { queue:info "device", queue:info "properties" })
    assert.equal("", ctx:queue({ profiling = false }):info "properties")
    local all = parent:sub(device.alignment, 8):info()
    assert.same({ "buffer", 8, device.alignment }, { all.type, all.size, all.offset })
    assert.same({ "read_only", 0 }, { parent:info "CL_MEM_FLAGS", parent:info "associated_memobject" })
    assert.equal(queue:info "context", all.context)
    assert.is_nil(all.image_width)
  end)

  it("queries images and samplers", function()
    if helpers.is_remote or not device:info "image_support" then
      return pending "the device has no working images"
    end
    local all = ctx:image({ order = "rgba", type = "unorm_int8", width = 8, height = 3 }):info()
    assert.same({ "image2d", 8, 3, 4 }, { all.type, all.image_width, all.image_height, all.image_element_size })
    assert.same({ order = "rgba", type = "unorm_int8" }, all.image_format)
    all = ctx:sampler({ normalized = true, addressing = "repeat", filter = "linear" }):info()
    assert.same({ true, "repeat", "linear" }, { all.normalized_coords, all.addressing_mode, all.filter_mode })
  end)

  it("queries programs and kernels, with the log of a good build", function()
    -- A driver that has the program in its cache may have no log for it.
    local source = ("%s // %s"):format(SOURCE, helpers.make_temporary_file())
    local program = ctx:program(source)
    local all, kernel = program:info(), program:kernel "k"
    assert.same({ source, "success" }, { all.source, all.build_status })
    assert.matches("mind the gap", program:info("build_log", device))
    assert.equal(all.binary_sizes[1], #all.binaries[1])
    assert.same({ "k", 2 }, { kernel:info "function_name", kernel:info "num_args" })
    -- PoCL-Remote does not pass the required size on.
    assert.same(helpers.is_remote and { 0, 0, 0 } or { 2, 1, 1 }, kernel:info().compile_work_group_size)
    if device.opencl >= 1.2 then
      assert.same({ "x", "n" }, kernel:info "arg_name")
      assert.same({ "global", "private" }, kernel:info "CL_KERNEL_ARG_ADDRESS_QUALIFIER")
      assert.same({ "const", "" }, kernel:info "arg_type_qualifier")
    end
  end)

  it("queries events, and does not count as a wait", function()
    local view = cl.host("int", 1)
    local read = ctx:queue():read(ctx:buffer(4), view, { blocking = false })
    assert.equal("read_buffer", read:info().command_type)
    assert.has_error(function() return view[1] end)
    assert.equal("complete", read:wait():info "command_execution_status")
    assert.equal(select(4, read:timestamps()), read:info "profiling_command_end")
    local user = ctx:user_event()
    assert.equal("user", user:info "command_type")
    user:complete()
  end)

  it("gives the type and times of a whole call that took several commands or the host's threads", function()
    local queue, size = ctx:queue(), helpers.is_oclgrind and 1 << 20 or 16 << 20
    local buffer <close>, view = ctx:buffer(size), cl.host("uchar", size)
    local rectangle = { region = { size // 2048, 1024 }, src_pitch = size // 1024, dst_pitch = size // 1024 }
    for command_type, event in pairs {
      write_buffer = queue:upload(buffer, view),
      read_buffer = queue:download(buffer, view),
      write_buffer_rect = queue:upload_rect(buffer, view, rectangle),
      read_buffer_rect = queue:download_rect(buffer, view, rectangle),
    } do
      local expected, actual = { event:timestamps() }, {}
      for i, stage in ipairs { "queued", "submit", "start", "end" } do
        actual[i] = event:info("profiling_command_" .. stage)
      end
      assert.same(expected, actual)
      assert.equal(command_type, event:info "command_type")
      assert.equal(expected[3], event:info().profiling_command_start)
    end
  end)

  it("supports the sub-group queries that take an input", function()
    local kernel = ctx:program("kernel void k() {}"):kernel "k"
    if device.opencl < 2.1 or (device:info().max_num_sub_groups or 0) == 0 or helpers.is_remote then
      return pending "the device has no sub-groups"
    end
    local count = kernel:info("sub_group_count_for_ndrange", nil, { 8, 2 })
    assert.is_true(count >= 1 and count <= 16)
    assert.is_true(kernel:info("max_sub_group_size_for_ndrange", device, { 8, 2 }) * count >= 16)
    assert.equal(3, #kernel:info("local_size_for_sub_group_count", nil, 1))
    helpers.assert_raises(
      "CL_INVALID_VALUE",
      function() kernel:info "sub_group_count_for_ndrange" end,
      "needs an input"
    )
  end)

  it("supports the queries of OpenCL 3.1, or names the extension that it needs", function()
    if device.opencl >= 3.1 or device.extensions:find "cl_khr_device_uuid" then
      assert.matches("^" .. ("%x"):rep(32) .. "$", device:info "uuid")
      assert.is_boolean(device:info "luid_valid")
    else
      helpers.assert_raises(
        "CL_INVALID_OPERATION",
        function() device:info "uuid" end,
        "cl_khr_device_uuid",
        "OpenCL 3.1"
      )
    end
    if device.extensions:find "cl_khr_integer_dot_product" then
      assert.matches("input_4x8bit_packed", device:info "integer_dot_product_capabilities")
      assert.is_boolean(device:info("integer_dot_product_acceleration_properties_8bit").signed_accelerated)
    end
  end)

  it("names the cause of a failed query #host", function()
    helpers.assert_raises("CL_INVALID_VALUE", function() device:info "work_group" end, "try max_work_group_size")
    helpers.assert_raises("CL_INVALID_VALUE", function() ctx:info "build_log" end, "this context has no query")
    helpers.assert_raises("CL_INVALID_VALUE", function() device.info "name" end, "with a colon")
    helpers.assert_raises("CL_INVALID_VALUE", function() ctx:info("devices", device) end, "only the query name")
    local unprofiled, released = ctx:queue({ profiling = false }):marker():wait(), ctx:buffer(4)
    helpers.assert_raises("CL_PROFILING_INFO_NOT_AVAILABLE", function() unprofiled:info "profiling_command_end" end)
    released:release()
    helpers.assert_raises("use_after_release", function() released:info() end)
    local script = "print(ctx.device:info().linker_available, pcall(ctx.info, ctx.device, 'svm_capabilities'))"
    assert.matches("^nil\tfalse.*SVM_CAPABILITIES needs OpenCL 2.0", helpers.run_script(script, { shim = "old" }))
  end)

  it("knows every query of a device that OpenCL's header has #host", function()
    local count = 0
    for name, code in read_header_macros():gmatch "#define (CL_%S+) (0x10%x%x)\n" do
      if tonumber(code) < 0x1080 then
        local done, message = pcall(device.info, device, name)
        assert(done or not message:find "no query", message)
        count = count + 1
      end
    end
    assert.is_true(count > 100)
  end)

  it("leaves a device as plain data that can be saved #host", function()
    local swept, path = cl.sweep { sizes = 4096, method = "memcpy" }, helpers.make_temporary_file ".json"
    swept.info = device:info()
    cl.save(swept, path)
    local saved = require("dkjson").decode(helpers.read_file(path))
    assert.same({ device.name, device.memory }, { saved.device.name, saved.info.global_mem_size })
  end)
end)
