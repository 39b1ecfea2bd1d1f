local cl = require "clbuf"
local helpers = require "spec.support.helpers"
local ctx, device, raises, read_contents = helpers.ctx, helpers.device, helpers.assert_raises, helpers.read_contents

describe("kernels", function()
  local q = ctx:queue()
  local program = ctx:program(
    [[
    typedef float real; /* kernel void fake(int x) { */
    typedef struct { int a; float b; } Pair;
    kernel void values(global real *out, char c, unsigned short s, long l, real r, float4 v, int3 w, Pair p) {
      out[0] = c; out[1] = s; out[2] = l; out[3] = r; out[4] = v.w; out[5] = w.z; out[6] = p.b; out[7] = EXTRA;
    }
    kernel void indices(global uint *out, local uint *shared) {
      shared[get_local_id(0)] = get_global_id(0) + 10 * get_global_id(1);
      barrier(CLK_LOCAL_MEM_FENCE);
      out[get_global_id(0) - 1 + 2 * get_global_id(1)] = shared[1 - get_local_id(0)];
    }
    typedef struct { int n; float8 v; } Wide;
    kernel void nested(global Wide *x) { x->v += 1; }
    kernel void wide(global float16 *x) { x[0] += 1; }]],
    "-D EXTRA=8"
  )

  it("convert numbers by the declared types", function()
    local out = ctx:buffer(32)
    q:run(
      program:kernel "values",
      1,
      out,
      -1,
      65535,
      1 << 40,
      4,
      { 0, 0, 0, 5.5 },
      { 0, 0, 6 },
      string.pack("i4f", 0, 7)
    )
    assert.same({ -1, 65535, 1 << 40, 4, 5.5, 6, 7, 8 }, read_contents(q, out, "float"):totable())
  end)

  it("take ranges with groups and offsets, and local memory", function()
    local out = ctx:buffer(16)
    q:run(program:kernel "indices", { 2, 2, group = { 2, 1 }, offset = { 1, 0 } }, out, cl.local_memory(8))
    assert.same({ 2, 1, 12, 11 }, read_contents(q, out, "uint"):totable())
  end)

  it("name the argument that is wrong", function()
    local idle, buffer, v, scratch = helpers.get_kernel "idle", ctx:buffer(4), { 1, 2, 3, 4 }, cl.local_memory(4)
    raises("CL_INVALID_KERNEL_ARGS", function() q:run(idle, 1, buffer) end, "takes 4 arguments and got 1")
    raises("CL_INVALID_MEM_OBJECT", function() q:run(idle, 1, 5, 1, v, scratch) end, "argument 1")
    raises("CL_INVALID_MEM_OBJECT", function() q:run(idle, 1, q:map(ctx:buffer(4), "read"), 1, v, scratch) end)
    raises("CL_INVALID_ARG_VALUE", function() q:run(idle, 1, buffer, 1.5, v, scratch) end, "argument 2", "int n")
    raises("CL_INVALID_ARG_VALUE", function() q:run(idle, 1, buffer, 1, { 1 }, scratch) end, "list of 4")
    raises("CL_INVALID_ARG_VALUE", function() q:run(idle, 1, buffer, 1, v, buffer) end, "local_memory")
    raises("CL_OUT_OF_RESOURCES", function() q:run(idle, 1, buffer, 1, v, cl.local_memory "1GiB") end)
    raises("CL_INVALID_WORK_GROUP_SIZE", function() q:run(idle, { 5, group = 0 }, buffer, 1, v, scratch) end)
    raises("CL_INVALID_WORK_DIMENSION", function() q:run(idle, { 1, 1, 1, 1 }, buffer, 1, v, scratch) end)
    raises("CL_INVALID_KERNEL_NAME", function() program:kernel "fake" end, "indices")
  end)

  it("carry the compiler's log when they do not compile", function()
    raises(
      "CL_BUILD_PROGRAM_FAILURE",
      function() ctx:program "kernel void k(void) { no_such_name = 1; }" end,
      "no_such_name"
    )
    raises("CL_INVALID_BUILD_OPTIONS", function() ctx:program("", "-D") end)
  end)

  it("reject host memory that is misaligned for their vectors", function()
    local buffer = ctx:buffer(cl.host("float", 16, { offset = 16 }), "use_host_ptr")
    raises("CL_INVALID_ARG_VALUE", function() q:run(program:kernel "wide", 1, buffer) end, "aligned to 64")
    raises("CL_INVALID_ARG_VALUE", function() q:run(program:kernel "nested", 1, buffer) end, "aligned to 32")
  end)

  it("are rejected if their static local memory exceeds the device's", function()
    if helpers.is_remote then
      return pending "the driver does not report a kernel's own local memory"
    end
    local source = "kernel void k(global int *o) { local int x[N]; x[o[0]] = 1; barrier(1); o[0] = x[o[1]]; }"
    assert.is_false(
      pcall(
        function() q:run(ctx:program(source, "-D N=" .. device.local_memory):kernel "k", 1, ctx:buffer(8)):wait() end
      )
    )
  end)

  it("take groups that do not divide the range only where the device has them", function()
    local source, out = "kernel void k(global int *o) { o[get_global_id(0)] = get_local_size(0); }", ctx:buffer(20)
    if device.platform:find "Intel" then
      q:run(ctx:program(source, "-cl-std=CL3.0"):kernel "k", { 5, group = 2 }, out)
      assert.same({ 2, 2, 2, 2, 1 }, read_contents(q, out, "int"):totable())
    end
    raises(
      "CL_INVALID_WORK_GROUP_SIZE",
      function() q:run(ctx:program(source, "-cl-std=CL1.2"):kernel "k", { 5, group = 2 }, out) end
    )
  end)

  it("get the group that they require", function()
    local out = ctx:buffer(32)
    local kernel = ctx
      :program(
        "__attribute__((reqd_work_group_size(4, 1, 1))) kernel void k(global int *o) { *o = get_local_size(0); }"
      )
      :kernel "k"
    q:run(kernel, 8, out)
    assert.equal(4, read_contents(q, out, "int")[1])
    if not helpers.is_remote then -- That driver does not say which group a kernel requires.
      raises(
        "CL_INVALID_WORK_GROUP_SIZE",
        function() q:run(kernel, { 8, group = 2 }, out) end,
        "requires groups of 4"
      )
    end
  end)

  it("take cl.null for a pointer", function()
    local kernel = ctx:program("kernel void k(global const int *a, global int *o) { *o = a ? *a : -1; }"):kernel "k"
    local out, seven = ctx:buffer(4), ctx:buffer(cl.host("int", { 7 }), "copy_host_ptr")
    for _, case in ipairs { { cl.null, -1 }, { seven, 7 }, { cl.null, -1 } } do
      q:run(kernel, 1, case[1], out)
      assert.equal(case[2], read_contents(q, out, "int")[1])
    end
  end)

  it("accept plain host memory only where the device has system SVM", function()
    local view = cl.host("uint", { 1 })
    if not device.svm_system then
      return raises("CL_INVALID_MEM_OBJECT", function() q:run(helpers.get_kernel "bump", 1, view) end, "system SVM")
    end
    local event = q:run(helpers.get_kernel "bump", 1, view)
    raises("transfer_pending", function() return view[1] end)
    event:wait()
    assert.equal(2, view[1])
  end)

  it("come from a file, with its headers and its name in errors", function()
    local directory = helpers.make_temporary_file " with space"
    os.execute("mkdir " .. helpers.quote_shell_argument(directory))
    local function write_file(name, text) assert(io.open(directory .. "/" .. name, "wb")):write(text):close() end
    write_file("value.h", "#define VALUE 6\r\n")
    write_file("good.cl", '\239\187\191#include "value.h"\r\nkernel void k(global int *o) { *o = VALUE + MORE; }')
    write_file("bad.cl", "\n\nkernel void k(void) { nonsense; }")
    local out = ctx:buffer(4)
    q:run(ctx:program_file(directory .. "/good.cl", "-D MORE=1"):kernel "k", 1, out)
    assert.equal(7, read_contents(q, out, "int")[1])
    raises("CL_BUILD_PROGRAM_FAILURE", function() ctx:program_file(directory .. "/bad.cl") end, "bad.cl:3")
    raises("bad_file", function() ctx:program_file(directory .. "/none.cl") end, "No such file")
    raises("bad_file", function() ctx:program_file(directory) end, "Is a directory")
  end)

  it("run on a sub-buffer's own bytes, lose no write, and are timed alone", function()
    local parent, unit = ctx:buffer(4 * device.alignment), device.alignment
    local cast = ctx:program("kernel void k(global const int *x) { ((global int *)x)[0] = 7; }"):kernel "k"
    q:fill(parent, 0)
    for _ = 1, 3 do
      local sub <close> = parent:sub(unit, 64)
      assert.is_true(q:run(helpers.get_kernel "bump", 2, sub):duration() < 3600)
    end
    q:run(cast, 1, parent:sub(2 * unit, 64))
    local all = read_contents(q, parent, "int")
    assert.same({ 3, 3, 7, 13 }, { all[unit // 4 + 1], all[unit // 4 + 2], all[unit // 2 + 1], all:sum() })
  end)

  it("may have no parameters, in a program with others that do", function()
    local both = ctx:program "kernel void none(void) {} kernel void one(global int *x, int n) { *x = n; }"
    local out = ctx:buffer(4)
    q:run(both:kernel "none", 1)
    q:run(both:kernel "one", 1, out, 5)
    assert.equal(5, read_contents(q, out, "int")[1])
  end)

  it("retain their arguments and outlive their program", function()
    local own, out = ctx:program "kernel void k(global const int *a, global int *b) { *b = *a; }", ctx:buffer(4)
    local kernel, input, start =
      own:kernel "k", ctx:buffer(cl.host("int", { 42 }), "use_host_ptr"), ctx:user_event()
    own:release()
    q:run(kernel, { 1, wait = start }, input, out)
    input:release()
    raises("use_after_release", function() q:run(kernel, 1, input, out) end)
    kernel:release()
    collectgarbage()
    start:complete()
    assert.equal(42, read_contents(q, out, "int")[1])
  end)
end)

describe("SVM", function()
  local q = ctx:queue()

  it("is rejected, with the reason, where the device lacks it", function()
    for capability, flags in pairs {
      svm_coarse = 0,
      svm_fine = "svm_fine_grain_buffer",
      svm_atomics = "svm_fine_grain_buffer|svm_atomics",
    } do
      if device[capability] then
        assert.equal(0, ctx:svm("int", 4, flags):sum())
      else
        raises("CL_INVALID_OPERATION", function() ctx:svm("int", 4, flags) end, device.name)
      end
    end
    raises("CL_INVALID_VALUE", function() ctx:svm("int", 4, "svm_atomics") end)
  end)

  it("is rejected if zeroing it would invoke the OOM killer #host", function()
    if not device.svm_coarse then
      return pending "the device has no SVM"
    end
    local script = 'print(pcall(ctx.svm, ctx, "uchar", "128MiB")) print(#ctx:svm("uchar", "32MiB"))'
    assert.matches("^false.*CL_OUT_OF_HOST_MEMORY.*\n33554432\n", helpers.run_script(script, { shim = "cramped" }))
  end)

  it("coarse-grained, is the host's only while mapped", function()
    if not device.svm_coarse then
      return pending "the device has no SVM"
    end
    local svm, bump = ctx:svm("uint", { 1, 2, 3, 4 }), helpers.get_kernel "bump"
    raises("unmapped_host_access", function() svm[1] = 5 end)
    q:run(bump, 2, svm:slice(3, 4)):wait()
    raises("unmapped_host_access", function() return svm[3] end)
    local mapped = q:map(svm, "read|write")
    svm[1] = 9
    assert.same({ 9, 2, 4, 5 }, mapped:totable())
    raises("use_while_mapped", function() q:run(bump, 4, svm) end)
    mapped:unmap()
    q:fill(svm, string.pack("I4", 7), { size = 4 })
    q:write(svm, string.pack("I4", 8), { offset = 4 })
    q:copy(svm, svm, { dst_offset = 8, size = 8 })
    assert.same({ 7, 8, 7, 8 }, read_contents(q, svm, "uint"):totable())
    raises("CL_MEM_COPY_OVERLAP", function() q:copy(svm, svm, { dst_offset = 4, size = 8 }) end)
    local buffer = ctx:buffer(cl.host("uint", { 1 }), "copy_host_ptr")
    q:run(bump, 1, buffer)
    assert.equal(2, read_contents(q, buffer, "uint")[1])
  end)

  it("fine-grained, needs no map but still a wait", function()
    if not device.svm_fine then
      return pending "the device has no fine-grained SVM"
    end
    local svm = ctx:svm("uint", 1, "svm_fine_grain_buffer"):fill(1)
    local event = q:run(helpers.get_kernel "bump", 1, svm)
    raises("transfer_pending", function() return svm[1] end)
    event:wait()
    assert.equal(2, svm[1])
  end)

  it("keeps and tracks the blocks that its pointers lead to", function()
    if not device.svm_coarse then
      return pending "the device has no SVM"
    end
    local walk = ctx
      :program([[kernel void walk(global ulong *node, global ulong *sum) {
      for (*sum = 0; node; node = (global ulong *)node[1]) *sum += node[0]; }]])
      :kernel "walk"
    local head, sum = ctx:svm("ulong", { 1, 0 }), ctx:buffer(8)
    local tail = head
    for value = 2, 5 do
      local create_node = ctx:svm("ulong", { value, 0 })
      q:map(create_node, "write"):set_pointer(2, head):unmap()
      head = create_node
    end
    collectgarbage()
    q:run(walk, 1, head, sum)
    assert.equal(15, read_contents(q, sum, "ulong")[1])
    local _ <close> = q:map(tail, "write")
    raises("use_while_mapped", function() q:run(walk, 1, head, sum) end)
    raises("CL_INVALID_VALUE", function() cl.host("ulong", 1):set_pointer(1, head) end)
  end)
end)

describe("pointers stored in SVM", function()
  local q = ctx:queue()

  it("release their old targets", function()
    if not device.svm_coarse then
      return pending "the device has no SVM"
    end
    local kernel = ctx:program("kernel void k(global size_t *t) { if (*t) *(global int *)*t += 1; }"):kernel "k"
    local slot, old, new = ctx:svm("ulong", 1), ctx:svm("int", 4), ctx:svm("int", 4)
    q:map(slot, "write"):set_pointer(1, old):set_pointer(1, new):unmap()
    local _ <close> = q:map(old, "write")
    q:run(kernel, 1, slot)
    q:map(slot, "write"):set_pointer(1, cl.null):unmap()
    local mapped <close> = q:map(new, "read")
    q:run(kernel, 1, slot):wait()
    assert.equal(1, mapped[1])
  end)

  it("are freed in long chains and in cycles #memory", function()
    if not device.svm_fine then
      return pending "the device has no fine-grained SVM"
    end
    local peak = helpers.run_script(
      ([[
      local function node(count) return ctx:svm("ulong", count, "svm_fine_grain_buffer") end
      local head = node(1)
      for _ = 1, %d do head = node(1):set_pointer(1, head) end
      head = nil
      collectgarbage()
      for _ = 1, 100 do
        local a, b = node "8MiB", node "8MiB"
        a:set_pointer(1, b:set_pointer(1, a))
      end
      io.write(io.open("/proc/self/status"):read("a"):match "VmHWM:%%s*(%%d+)")]]):format(
        device.platform:find "Intel" and 100000 or 1000
      )
    )
    assert.is_true(tonumber(peak) < 1 << 20)
  end)
end)

describe("kernels on one device", function()
  it("may share SVM with each other, and not with a copy", function()
    if not device.svm_coarse then
      return pending "the device has no SVM"
    end
    local kernel = ctx:program("kernel void k(global int *o, int at) { o[at] = at; }"):kernel "k"
    local q, other, svm = ctx:queue(), ctx:queue(), ctx:svm("int", 64)
    q:run(kernel, 1, svm, 1)
    other:run(kernel, 1, svm, 63)
    raises("unordered_access", function() q:fill(svm, 0) end)
    other:finish()
    assert.equal(64, q:read(svm):sum())
  end)
end)
