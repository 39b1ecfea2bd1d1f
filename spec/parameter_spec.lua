-- What a kernel's parameters are is decided by the compiler, and whether it writes through them by the analyzer.
local analyzer = require "spec.support.analyzer"
local cl = require "clbuf"
local helpers = require "spec.support.helpers"
local ctx, raises = helpers.ctx, helpers.assert_raises
local it_with_analyzer = analyzer.select_it(it, pending)

local function build_kernel(source, options) return ctx:program(source, options):kernel "k" end

describe("a parameter's type", function()
  local q = ctx:queue()

  it("is the compiler's, whatever the source seems to say", function()
    local out = ctx:buffer(32)
    local values = build_kernel(
      [[
      #ifdef NEVER
      #define float int
      typedef long real;
      #else
      typedef float real;
      #endif
      typedef enum { A, B, C } mode;
      typedef signed char small;
      typedef ushort3 triple;
      struct opaque;
      kernel void other(global struct opaque *o) {}
      kernel void k(global float *o, float a, real b, mode c, small d, triple e, GIVEN f) {
        o[0] = a; o[1] = b; o[2] = c; o[3] = d; o[4] = e.z; o[5] = f;
      }
      #define real short]],
      "-D GIVEN=uchar"
    )
    q:run(values, 1, out, 3, 2.5, 2, -4, { 0, 0, 65535 }, 200)
    assert.same({ 3, 2.5, 2, -4, 65535, 200 }, q:read(out, { type = "float", size = 24 }):totable())
  end)

  it("gives a struct's size and alignment", function()
    local program = ctx:program [[// The colours are unpacked later.
      typedef struct { float4 p; } Wide;
      typedef struct __attribute__((packed)) { char c; int n; } Tight;
      kernel void wide(global Wide *x) { x->p = x->p * 2 + 1; }
      kernel void tight(global Tight *x, Tight by) { x->n = by.n; }]]
    local odd = ctx:buffer(cl.host("uchar", 64, { offset = 4 }), "use_host_ptr")
    raises("CL_INVALID_ARG_VALUE", function() q:run(program:kernel "wide", 1, odd) end, "aligned to 16")
    raises("CL_INVALID_ARG_SIZE", function() q:run(program:kernel "tight", 1, odd, "12345678") end, "takes 5 bytes")
    q:run(program:kernel "tight", 1, odd, string.pack("=bi4", 0, 77))
    assert.equal(77, q:read(odd, { type = "int", offset = 1, size = 4 })[1])
  end)

  it_with_analyzer("is probed where the driver reports no parameters #host", function()
    local script = [=[
      local kernel = ctx:program([[
        #define IN global const
        #define float int
        #undef float
        typedef struct { float2 a; } Pair;
        #ifdef NEVER
        kernel void k(global int *o, int a, int b, int c, int d, int e) {}
        #else
        kernel void k(global float o[], /* , */ IN Pair *pairs, local void *scratch,
        #ifdef NEVER
          long wide,
        #endif
          float a, Pair b, global int *plain) { o[0] = a + pairs->a.y + b.a.x + *plain; }
        #endif]]):kernel "k"
      local out, pairs = ctx:buffer(4), ctx:buffer(cl.host("float", { 0, 10 }), "copy_host_ptr")
      local plain = ctx:buffer(cl.host("int", { 1000 }), "copy_host_ptr")
      local _ <close>, _ = q:map(pairs, "read"), q:map(plain, "read")
      q:run(kernel, 1, out, pairs, cl.local_memory(4), 1.5, string.pack("ff", 100, 0), plain)
      io.write(q:read(out, { type = "float" })[1], " ", tostring(kernel))]=]
    assert.equal(
      "1111.5 kernel 'k' (global float o, IN Pair* pairs, local void* scratch, float a, Pair b, global int* plain)",
      helpers.run_script(script, { shim = "old" })
    )
  end)
end)

describe("a pointer that is not const", function()
  local q, input, output
  before_each(function()
    q, input, output = ctx:queue(), ctx:buffer(cl.host("int", 16):iota(), "copy_host_ptr"), ctx:buffer(64)
  end)

  local READER = "int get(global const int *p) { return *p; }\n"
    .. "kernel void k(global int *a, global int *b) { b[0] = a[1] + get(a) + vload2(0, a).y; }"

  it_with_analyzer("counts as read where the analyzer proves it", function()
    local reader = build_kernel(READER)
    local _ <close> = q:map(input, "read")
    q:run(reader, 1, input, output)
    ctx:queue():run(build_kernel(READER), 1, input, ctx:buffer(4)):wait()
    assert.equal(2, q:read(output, { type = "int" })[1])
  end)

  it_with_analyzer("is proved even after its program and its context have gone", function()
    local view = cl.host("int", 16):iota()
    do
      local own <close> = cl.context()
      own:queue():run(own:program(READER):kernel "k", 1, own:buffer(view, "use_host_ptr"), own:buffer(4))
    end
    collectgarbage()
    assert.equal(120, view:sum())
    raises("transfer_pending", function() view[1] = 1 end)
  end)

  it("does not hide an earlier write when it turns out to be read", function()
    local view = cl.host("int", 16)
    local over, other = ctx:buffer(view, "use_host_ptr"), ctx:queue()
    local line = debug.getinfo(1, "l").currentline + 1
    q:run(helpers.get_kernel "bump", 1, over)
    q:run(build_kernel(READER), 1, over, output)
    raises("unordered_access", function() other:read(over) end, ":" .. line .. ": conflicts")
    q:finish()
    raises("unmapped_host_access", function() return view[1] end, ":" .. line .. ": conflicts")
  end)

  for method, body in pairs {
    ["a store"] = "a[0] = 1;",
    ["an atomic"] = "atomic_inc(a);",
    ["a cast"] = "*(global char *)a = 1;",
    ["a called function"] = "put(a);",
    ["an alias"] = "global int *p = a; *p = 1;",
    ["a pointer made from an integer"] = "*(global int *)(size_t)a = 1;",
  } do
    it("may be written by " .. method, function()
      local writer =
        build_kernel("void put(global int *p) { *p = 1; }\nkernel void k(global int *a) { " .. body .. " }", "-w")
      local _ <close> = q:map(input, "read")
      local message = raises(
        "use_while_mapped",
        function() q:run(writer, 1, input) end,
        "may write",
        "global int *a"
      )
      assert.matches("const.*read_only.*sub%-buffers.*unmap first", message)
    end)
  end

  it_with_analyzer("is probed without output on stderr #host", function()
    local result = helpers.run_shell("lua5.4 " .. helpers.make_temporary_file(
      ".lua",
      [[
      local ctx = require("clbuf").context()
      local q, buf = ctx:queue(), ctx:buffer(4)
      q:map(buf, "read")
      q:run(ctx:program("kernel void k(global int *a, global int *b) { *b = *a; }"):kernel "k", 1, buf, ctx:buffer(4))
      io.stderr:write "own"]]
    ))
    assert.same({ 0, "own" }, { result.status, result.err })
  end)
end)
