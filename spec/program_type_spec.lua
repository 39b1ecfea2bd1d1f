-- program:get_type, struct arguments, and the analyzer's process.
local analyzer = require "spec.support.analyzer"
local cl = require "clbuf"
local helpers = require "spec.support.helpers"
local ctx, raises = helpers.ctx, helpers.assert_raises
local it_with_analyzer = analyzer.select_it(it, pending)

local IDLE_KERNEL = "\nkernel void idle(global int *x) { *x = 0; }\n"

local function build_program(source, options) return ctx:program(source .. IDLE_KERNEL, options) end

local function format_fields(type)
  local fields = {}
  for index, field in ipairs(type.fields) do
    fields[index] = ("%s %s@%d"):format(field.type.name, field.name, field.offset)
  end
  return table.concat(fields, ", ")
end

describe("program:get_type", function()
  it_with_analyzer("finds a type by its typedef, its tag or a macro", function()
    local program = build_program(
      [[
      typedef struct node Node;
      struct node { char c; struct inner { REAL r[N]; } in; };
      typedef Node __attribute__((aligned(64))) Aligned;
      #pragma pack(push, 2)
      typedef struct { char c; int n; } Packed;
      #pragma pack(pop)
      typedef struct opaque Opaque;
      #define ALIAS struct inner]],
      "-D REAL=float -DN=3"
    )
    for _, name in ipairs { "Node", "struct node", " struct\tnode ", "node", "Aligned" } do
      assert.equal("char c@0, struct inner in@4", format_fields(program:get_type(name)))
    end
    local aligned = program:get_type "Aligned"
    assert.same({ "Aligned", 16, 64 }, { aligned.name, aligned.size, aligned.alignment })
    assert.equal("char c@0, int n@2", format_fields(program:get_type "Packed"))
    assert.equal("float[3] r@0", format_fields(program:get_type "ALIAS"))
    assert.same({ "float", "uchar3" }, { program:get_type("REAL").name, program:get_type("uchar3").name })
    local names = "it declares Node, struct node, struct inner, Aligned, Packed"
    raises("CL_INVALID_VALUE", function() program:get_type "Float" end, 'no type "Float"', names)
    raises("CL_INVALID_VALUE", function() program:get_type "Opaque" end, "incomplete")
    program:release()
    assert.equal(16, aligned.size)
  end)

  it_with_analyzer("follows the #if branches of the device's compiler", function()
    -- The analyzer's target is SPIR without any vendor's macros, and it has every extension.
    local program = build_program [[
      typedef struct {
      #if defined(__NV_CL_C_VERSION) || defined(POCL_DEVICE_ADDRESS_BITS) || \
          !defined(cl_amd_media_ops) || __clang_major__ < 16
        char on_device;
      #elif __OPENCL_VERSION__ >= 100
        long in_libclang;
      #endif
      #if __OPENCL_C_VERSION__ >= 200
        int version_2;
      #endif
      } Mixed;
      kernel void k(global int *out) {
        out[0] = sizeof(Mixed);
      #if defined(__NV_CL_C_VERSION) || defined(POCL_DEVICE_ADDRESS_BITS) || \
          !defined(cl_amd_media_ops) || __clang_major__ < 16
        out[1] = 1;
      #else
        out[1] = 0;
      #endif
        out[2] = __OPENCL_C_VERSION__ >= 200 ? 2 : 1;
      }]]
    local q, out, type = ctx:queue(), ctx:buffer(12), program:get_type "Mixed"
    q:run(program:kernel "k", 1, out)
    local actual = { type.size, type.fields[1].name == "on_device" and 1 or 0, #type.fields }
    assert.same(q:read(out, { type = "int" }):totable(), actual)
  end)

  it_with_analyzer("is not misled by macros with the names of fields", function()
    local program = build_program [[
      #undef max
      #define max(a, b) 0
      #define PASTE(a, b) a##b
      #define PAD(line) char PASTE(pad, line)
      #ifndef NEVER
      typedef struct { int a, min, max; PAD(__LINE__); } S;
      #endif
      #undef min
      #define min(a, b) 0
      #define a max
      #define S int]]
    assert.equal("int a@0, int min@4, int max@8, char pad6@12", format_fields(program:get_type "S"))
  end)

  it_with_analyzer("uses the headers as they were at the build", function()
    local header = helpers.make_temporary_file(".h", "#pragma once\ntypedef struct { short old; } S;\n")
    local program = build_program(('#include "%s"'):format(header))
    os.remove(header)
    assert.equal("short old@0", format_fields(program:get_type "S"))
  end)

  it_with_analyzer("fails for only the types that depend on what libclang cannot parse", function()
    local program = build_program [[
      #ifdef POCL_DEVICE_ADDRESS_BITS
      int call_vendor_function(int x) { return _cl_abs(x) + POCL_DEVICE_ADDRESS_BITS; }
      constant int BITS = POCL_DEVICE_ADDRESS_BITS;
      typedef char Bits[POCL_DEVICE_ADDRESS_BITS];
      #elif defined(__NV_CL_C_VERSION)
      typedef char Bits[__NV_CL_C_VERSION];
      #else
      typedef struct incomplete *Bits;
      typedef int HasNoVendorMacro;
      #endif
      typedef struct { int n; } Independent;
      typedef struct { Bits bits; } Dependent;]]
    assert.equal("int n@0", format_fields(program:get_type "Independent"))
    if not pcall(program.get_type, program, "HasNoVendorMacro") then
      raises("CL_INVALID_VALUE", function() program:get_type "Dependent" end, "libclang reports source:")
    end
  end)
end)

describe("a struct argument", function()
  local SOURCE = [[
    typedef struct { char tag; float4 position; int history[2]; } Particle;
    struct pair { short a; long b; };
    kernel void put(global Particle *out, const Particle p, struct pair pair) { *out = p; out->history[1] += pair.b; }]]

  it_with_analyzer("is a table, an element of a view, or its bytes", function()
    if helpers.device.name:find "i686" then
      return pending "PoCL on 32-bit x86 misplaces a struct argument that is aligned beyond 4 bytes, in plain C too"
    end
    local q, program = ctx:queue(), ctx:program(SOURCE)
    local put, out = program:kernel "put", ctx:buffer(48)
    local function put_particle(particle, pair)
      q:run(put, 1, out, particle, pair)
      local actual = q:read(out, { type = program:get_type "Particle" })[1]
      return { actual.tag, actual.position.y, actual.history[1], actual.history[2] }
    end
    assert.same({ 7, 2, 0, 5 }, put_particle({ tag = 7, position = { 1, 2, 3, 4 } }, { b = 5 }))
    local particles = cl.host(program:get_type "Particle", { {}, { history = { 8, 9 } } })
    assert.same({ 0, 0, 8, 10 }, put_particle(particles[2], string.pack("=!8i2i8", 0, 1)))

    raises("CL_INVALID_VALUE", function() put_particle({ tga = 1 }, {}) end, '"tga"', "tag, position, history")
    raises("CL_INVALID_VALUE", function() put_particle({}, particles[1]) end, "layout differs")
    raises("CL_INVALID_ARG_VALUE", function() put_particle(1, {}) end, "a table")
    local layout = tostring(program:get_type "Particle")
    raises(
      "CL_INVALID_ARG_SIZE",
      function() put_particle(("x"):rep(25), {}) end,
      "takes 48 bytes, and got 25",
      layout
    )
  end)
end)

describe("the analyzer's process #host", function()
  local SCRIPT = [=[
    local cl = require "clbuf"
    local ctx = cl.context()
    local program = ctx:program "typedef struct { int n; } A; typedef int B; kernel void k(A a) {}"
    local function print_error(...) print((select(2, pcall(...)))) end
    local function print_children()
      local pid = io.open("/proc/self/stat"):read "n"
      local listing <close> = io.popen(("grep -ls '^PPid:.%d$' /proc/[0-9]*/status | wc -l"):format(pid))
      print("children", listing:read "n" - 1)
    end
  ]=]

  -- Runs `script` with a copy of the module, beside which the analyzer is the shell script `replacement`, if any.
  local function run_with_analyzer(replacement, script, interpreter)
    local directory = helpers.make_temporary_file()
    local commands = ("mkdir %s && cp -r %s/lib/clbuf %s && rm -f %s/clbuf/analyzer"):format(
      directory,
      helpers.build_directory,
      directory,
      directory
    )
    if replacement then
      local path = helpers.make_temporary_file(".sh", "#!/bin/bash\n" .. replacement)
      commands = ("%s && install %s %s/clbuf/analyzer"):format(commands, path, directory)
    end
    assert(os.execute(commands))
    local command = ("%s %s"):format(interpreter or "lua5.4", helpers.make_temporary_file(".lua", SCRIPT .. script))
    return helpers.run_shell(command, { env = ('LUA_CPATH="%s/?.so;$LUA_CPATH"'):format(directory), seconds = 25 })
  end

  it("is reported as missing only by the calls that need it", function()
    local result = run_with_analyzer(
      nil,
      [[local q, k = ctx:queue(), program:kernel "k"
      q:run(k, 1, "1234")
      print_error(program.get_type, program, "A")
      print_error(q.run, q, k, 1, { n = 1 })
      print_error(q.run, q, k, 1, "123")
      local buffer = ctx:buffer(4)
      q:map(buffer, "read")
      print_error(q.run, q, ctx:program("kernel void k(global int *x) {}"):kernel "k", 1, buffer)]]
    )
    assert.matches("use_while_mapped: .*only reads it, install libclang%-22%-dev", result.out)
    assert.equal(2, select(2, result.out:gsub("missing_program: [^\n]*libclang%-22%-dev", "")), result.err)
    assert.matches("CL_INVALID_ARG_SIZE: [^\n]*takes 4 bytes, and got 3; pack", result.out)
  end)

  it("gives an error if it crashes, and leaves no zombie", function()
    local result =
      run_with_analyzer("kill -KILL $$", 'print_error(program.get_type, program, "A") print_children()')
    assert.matches("missing_program: the analyzer was killed by signal 9.*\nchildren\t0\n", result.out)
  end)

  it("ends when the script is interrupted", function()
    local script = 'program:get_type "A" print "not reached"'
    local result = run_with_analyzer("kill -INT $PPID; exec sleep 60", script, "lua5.4 lua/launcher.lua run")
    assert.same({ 130, "" }, { result.status, result.out }, result.err)
  end)

  it_with_analyzer("inherits no descriptor, and runs for only the first call on a program", function()
    local log = helpers.make_temporary_file()
    local replacement = ('ls -l /proc/$$/fd/ >>%s; exec %s "$@"'):format(log, analyzer.path)
    local result = run_with_analyzer(
      replacement,
      ([[local file = io.open("README.md")
      assert(program:get_type "A")
      assert(os.rename(%q, %q))
      assert(program:get_type "B" and not pcall(program.get_type, program, "C"))
      ctx:queue():run(program:kernel "k", 1, { n = 1 })]]):format(log, log .. ".first")
    )
    assert.equal(0, result.status, result.err)
    assert.matches("clbuf source", helpers.read_file(log .. ".first"))
    assert.not_matches("README", helpers.read_file(log .. ".first"))
    assert.is_nil(io.open(log))
  end)
end)
