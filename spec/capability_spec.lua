-- Rules for extensions and mixed contexts that no test driver has. spec/support/capabilities.c emulates them.
local checking = require "spec.layer.checking"
local helpers = require "spec.support.helpers"

local PROLOGUE = [[
local function expect_error(name, part, ...)
  local succeeded, message = pcall(...)
  assert(not succeeded, "expected " .. name)
  assert(message:find(": " .. name .. ": ", 1, true) and message:find(part, 1, true), message)
end
]]

describe("with emulated capabilities #host", function()
  local emulation
  lazy_setup(
    function()
      emulation =
        helpers.compile_program("spec/support/capabilities.c", "-std=c2x -D_GNU_SOURCE -O1 -Icsrc -shared -fPIC")
    end
  )

  local function run_script(source, environment)
    return helpers.run_script(
      PROLOGUE .. source,
      { env = ("OPENCL_LAYERS=%s %s"):format(emulation, environment or "") }
    )
  end

  it("a sub-buffer of an immutable buffer can only be read", function()
    local output = run_script [[
      local parent, other = ctx:buffer(cl.host("int", { 5, 6 }), "immutable_ext|copy_host_ptr"), ctx:buffer(4)
      for _, flags in ipairs { "read_write", "write_only", "host_write_only" } do
        expect_error("CL_INVALID_VALUE", "immutable_ext", parent.sub, parent, 0, 4, flags)
      end
      for _, flags in ipairs { "none", "read_only", "immutable_ext", "immutable_ext|host_read_only" } do
        local sub <close> = parent:sub(0, 4, flags)
        expect_error("CL_INVALID_OPERATION", "immutable_ext", q.write, q, sub, "abcd")
        expect_error("CL_INVALID_OPERATION", "immutable_ext", q.fill, q, sub, "a")
        expect_error("CL_INVALID_OPERATION", "immutable_ext", q.copy, q, other, sub)
        expect_error("CL_INVALID_OPERATION", "immutable_ext", q.map, q, sub, "write")
        expect_error("CL_INVALID_OPERATION", "immutable_ext", q.map, q, sub, "write_invalidate_region")
        q:copy(sub, other)
        io.write(q:read(other, { type = "int" })[1])
      end
      expect_error("CL_INVALID_OPERATION", "immutable_ext", q.fill, q, other:sub(0, 4, "immutable_ext"), "a")]]
    assert.equal("5555", output)
  end)

  it("an image over an immutable buffer must be immutable too #memory", function()
    local output = run_script [[
      local parent = ctx:buffer(cl.host("uchar", 64):fill(7), "immutable_ext|copy_host_ptr")
      local function create_image(flags, buffer)
        buffer = buffer or parent
        return ctx:image { order = "rgba", type = "unsigned_int8", width = 16, buffer = buffer, flags = flags }
      end
      for _, flags in ipairs { "none", "read_only", "immutable_ext|read_write", "immutable_ext|host_write_only" } do
        expect_error("CL_INVALID_VALUE", "immutable_ext", create_image, flags)
      end
      local image, pixels = create_image "immutable_ext", cl.host("uchar", 64)
      expect_error("CL_INVALID_OPERATION", "immutable_ext", q.write, q, image, pixels)
      expect_error("CL_INVALID_OPERATION", "immutable_ext", q.copy, q, ctx:buffer(64), image)
      expect_error("CL_INVALID_OPERATION", "immutable_ext", q.map, q, image, "write")
      q:read(image, pixels)
      create_image("read_write", ctx:buffer(64, "read_only|access_flags_unrestricted_intel"))
      io.write(pixels[64])]]
    assert.equal("7", output)
  end)

  it("a vendor flag is accepted, unless it makes the host pointer a descriptor", function()
    local output = run_script [[
      io.write(ctx:buffer(64, "CL_MEM_FORCE_HOST_MEMORY_INTEL").size)
      expect_error("CL_INVALID_VALUE", "descriptor", ctx.tolerate, ctx, function()
        ctx:buffer(cl.host("uchar", 64), "use_host_ptr|ext_host_ptr_qcom")
      end)]]
    assert.equal("64", output)
  end)

  it("the layer finds nothing in legal uses of the flags of extensions", function()
    local layers = ("OPENCL_LAYERS=%s:%s"):format(emulation, require("clbuf.cli.tools.launch").get_layer_path())
    local run = checking.run(helpers.compile_program "spec/support/extension_flags.c" .. " right", { env = layers })
    assert.same({ 0, {} }, { run.status, checking.found(run) }, run.err)
    assert.is_true(checking.has_unwatched(run, "descriptor"))
  end)

  it("SVM needs one capable device in the context, and a queue of that device", function()
    if not helpers.device.platform:find "Portable" then
      return pending "only PoCL can be given two devices"
    end
    local source = [[
      local devices = {}
      for _, device in ipairs(cl.devices()) do
        devices[#devices + 1] = device.platform == ctx.device.platform and device or nil
      end
      local mixed = cl.context { device = devices }
      local incapable, capable = mixed:queue { device = devices[1] }, mixed:queue { device = devices[2] }
      local svm, kernel = mixed:svm("int", { 3 }), mixed:program("kernel void k(global int *x) { ++*x; }"):kernel "k"
      expect_error("CL_INVALID_OPERATION", "has no SVM", incapable.map, incapable, svm, "read")
      expect_error("CL_INVALID_OPERATION", "has no SVM", incapable.fill, incapable, svm, 1)
      expect_error("CL_INVALID_OPERATION", "has no SVM", incapable.write, incapable, svm, "abcd")
      expect_error("CL_INVALID_OPERATION", "has no SVM", incapable.run, incapable, kernel, 1, svm)
      expect_error("CL_INVALID_OPERATION", "has no SVM", ctx.svm, cl.context { device = devices[1] }, "int", 1)
      capable:run(kernel, 1, svm)
      io.write(capable:map(svm, "read")[1])]]
    assert.equal("4", run_script(source, "POCL_DEVICES='pthread pthread'"))
  end)

  it("an extension provides its queries before OpenCL 3.1", function()
    local output = run_script [[io.write(table.concat(ctx.device:info "spirv_extensions", " "))]]
    assert.equal("SPV_KHR_first SPV_KHR_second", output)
  end)
end)
