local helpers = require "spec.support.helpers"
local ctx = helpers.ctx

local function write_file(path, contents)
  local file <close> = assert(io.open(path, "w"))
  assert(file:write(contents))
end

describe("kernel:reload", function()
  it("keeps the options and commands in flight, survives failures, and takes a new signature", function()
    local path = helpers.make_temporary_file(".cl", "kernel void set(global int *x) { x[0] = N; }")
    local q <close> = ctx:queue()
    local buffer <close> = ctx:buffer(8)
    local kernel <close> = ctx:program_file(path, "-D N=7"):kernel "set"
    for source, error_name in pairs {
      ["\nkernel void set() { undeclared_name = 1; }"] = "CL_BUILD_PROGRAM_FAILURE",
      ["kernel void renamed(global int *x) {}"] = "CL_INVALID_KERNEL_NAME",
    } do
      write_file(path, source)
      helpers.assert_raises(error_name, function() kernel:reload() end)
    end
    local gate <close> = ctx:user_event()
    q:run(kernel, { 1, wait = gate }, buffer)
    write_file(path, "kernel void set(int factor, global int *x) { x[1] = N * factor; }")
    local same_kernel, program = kernel:reload()
    assert.equal(kernel, same_kernel)
    assert.matches("int factor", tostring(program:kernel "set"))
    collectgarbage()
    q:run(kernel, 1, 3, buffer)
    gate:complete()
    assert.same({ 7, 21 }, q:read(buffer, { type = "int" }):totable())
    os.remove(path)
    helpers.assert_raises("bad_file", function() kernel:reload() end)
  end)

  it("rejects a kernel without a file #host", function()
    local kernel = ctx:program("kernel void empty() {}"):kernel "empty"
    assert.error_matches(function() kernel:reload() end, "'empty' was not built from a regular file.*program_file")
    kernel:release()
    helpers.assert_raises("use_after_release", function() kernel:reload() end)
  end)
end)
