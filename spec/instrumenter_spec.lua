local analyzer = require "spec.support.analyzer"
local cl = require "clbuf"
local helpers = require "spec.support.helpers"

local it_with_checks = analyzer.select_it_with_checks(it, pending)

-- Each case is the largest valid `i`, and a statement. `x` has 64 ints; `c` and `l` have 16; `out` has 16 floats.
local ACCESS_CASES = {
  { 63, "x[i] = 1;" },
  { 63, "*out = i[x]++ + --*x;" },
  { 63, "AT(x + 1, i - 1) *= 3;" },
  { 15, "*out = c[i];" },
  { 15, "l[i] = 2; *out = l[i];" },
  { 3, "tile[1][i] = 3; *out = tile[1][i];" },
  { 2, "*out = TABLE[i];" },
  { 15, "vstore4(convert_float4(vload4(i, x)), 0, out);" },
  { 20, "vstore3((int3)7, i, x);" },
  { 15, "if (i > 0) ((global int4 *)x)[i] = (int4)(7); vstore2((float2)( (*x) ), 0, out);" },
  { 31, "vstorea_half3((float3)1, i, (global half *)x);" },
  { 127, "*out = vload_half(i, (global half *)x);" },
  { 63, "*out = atomic_cmpxchg(x + i, 63, 5);" },
  { 15, "l[0] = l[15] = 1; *out = atomic_inc(&l[i]);" },
  { 15, "*x = frexp(6.0f, x + 1) + fract(2.5f, out + i);" },
  { 7, "Record copy = ((global Record *)x)[i]; ((global Record *)x)[0] = copy;" },
  { 62, "*out = ((global Record *)x)->list[i];" },
  { 50, "((global Packed *)x)[i].value += 2;" },
  { 14, "((global int4 *)x)[i + 1].wy = (int2)(8, 9);" },
  { 15, "global int4 *p = (global int4 *)x + i; *out = p->hi.x + (*p).even.y;" },
  { 63, "*out = ((global int4 *)x)[0][i & 3] + x[x[i % 64] * 0 + i];" },
  { 63, "*out = get(offset(x, i));" },
  { 63, "callee(x, i);" },
  { 63, "global int *p = i ? x : 0, *q = (global int *)out, *t = p; p = q; q = t; q[i] = *p;" },
  { 15, "global int *p = i < 0 ? x : (global int *)out; p[i] = 0;" },
  { 15, "Cursor cursor = {l}; cursor.next[i > 15 ? 4096 : i] = 4;" },
  { 63, "for (global int *p = x; p <= x + i; p++) *p = 0;" },
  { 63, "int n = get_local_id(0); while (x[n] != i) n++; *out = n;" },
  { 63, "if (i) while (x[i]-- > 60) ++*out; else *out = 1;" },
  { 63, "*out = x[i] + sizeof x[999] + (&x[999] - x) + sizeof get(x + 999) + as_int(as_float(x[1]));" },
  { 63, '_Pragma("unroll") for (int k = 0; k < 2; k++) out[k] += x[i] * 0.1f;' },
  { 63, "struct { const int value; } s = {x[i]}; *out = s.value ?: x[0];" },
  { 8, "float window[9] = {1}; window[i] += 2; *out = window[8] + window[0];" },
  { 2, "int m[2][3] = {{1}, {2, 3, 4}}, *p = i ? m[1] : 0; *out = p[i] + ((int *)m)[i + 3];" },
  { 6, "Record r = {0}; r.list[i] = 5; *out = r.list[6];" },
  { 3, "int a[4] = {1, 2, 3, 4}, n = 5; *out = *offset_own(&n, 1, 0) + *offset_own(a, i + 1, i);" },
  { 1, "int a[8] = {0}, b[2], *list[] = {b, a}; vstore4((int4)7, i, a); *out = list[1][i + 4];" },
}

local ACCESS_HEADER = [[
#define AT(pointer, index) (pointer)[index]
typedef struct { char tag; int list[7]; } Record;
typedef struct __attribute__((packed)) { char tag; int value; } Packed;
typedef struct { local int *next; } Cursor;
constant int TABLE[] = {4, 5, 6};
int get(global const int values[]);
global int *offset(global int *pointer, int count) { return count < 0 ? 0 : pointer + count; }
int *offset_own(int values[], int count, int j) { values[count - 1]++; return values + j; }
kernel void callee(global int *y, int j) { if (j < 0) return; y[j] = 9; }
kernel void run_case(global int *x, constant int *c, local int *l, global float *out, int number, int i) {
  local int tile[2][4];
]]

local OTHER_KERNELS = [[
}
int get(global const int values[]) { return *values; }
kernel void copy(global int *x, constant int *c, local int *l, global float *out, int number, int i) {
  event_t event = async_work_group_strided_copy(l, x, 4, i, 0);
  wait_group_events(1, &event);
  event = async_work_group_copy(x, l, number, 0);
  wait_group_events(1, &event);
}
kernel void reduce(global int *x, constant int *c, local int *l, global float *out, int number, int i) {
  int group = get_group_id(0), item = get_local_id(0);
  if (group < number) {
    l[item] = x[group * 8 + item];
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll UNROLL_COUNT
    for (int width = get_local_size(0) / 2; width; width /= 2) {
      if (item < width) l[item] += l[item + width];
      barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (item == 0) out[group] = l[0];
  }
}
kernel void select_tile(global int *x, constant int *c, local int *l, global float *out, int number, int i) {
  local float first[16], second[16];
  int item = get_local_id(0);
  first[item] = 1, second[item] = 2;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (number) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item & 1) x[item]++;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  (number > 1 ? first : second)[item] += 100;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[item] = second[(item + 1) % 16] + 1000 * first[15 - item];
}
kernel void repeat(global int *x, constant int *c, local int *l, global float *out, int number, int i) {
  int item = get_local_id(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  do vstore_half3((float3)item, 0, (global half *)x + (item == 5 ? i : 4 * item));
  while (number > 1);
  barrier(CLK_LOCAL_MEM_FENCE);
}
kernel void convert(global int *x, constant int *c, local int *l, global float *out, int number, int i) {
  int own[2] = {1, 2};
  *out = ((global int *)((size_t)x + 4))[i] + ((int *)((size_t)own + 4))[number];
}
kernel void access(global int *x, constant int *c, local int *l, global float *out, int number, int i) {
  if (number == 1) *out = *(global int *)((global char *)x + i);
  if (number == 2) ((global Record *)out)->tag = 1, *(global Record *)x = *(global Record *)out;
  if (number == 3) *out = 1, *x = vload2(0, out).x;
  if (number == 4) *out = 1, *x = ((global float2 *)out)->x;
}
]]

local function format_access_source()
  local lines = {}
  for number, case in ipairs(ACCESS_CASES) do
    lines[number] = ("  if (number == %d) { %s }\n"):format(number, case[2])
  end
  return ACCESS_HEADER .. table.concat(lines) .. OTHER_KERNELS
end

local function list_certain_findings(findings)
  local names = {}
  for _, finding in ipairs(findings) do
    if finding.name ~= "element_type_mismatch" and finding.name ~= "unchecked_kernel" then
      names[#names + 1] = finding.name
    end
  end
  return names
end

-- Returns a function that launches a kernel of `source` on new buffers, and returns their contents and the findings.
local function create_runner(source, options, check_kernels)
  local ctx = cl.context { device = helpers.get_platform_devices()[1], check_kernels = check_kernels }
  local q, program = ctx:queue(), ctx:program(source, options)
  local ramp = cl.host("int", 64):iota()
  return function(name, number, i, launch)
    launch = launch or {}
    local x <close> = ctx:buffer(ramp, "copy_host_ptr")
    local c <close> = ctx:buffer(ramp:slice(1, 16), "copy_host_ptr")
    local out <close> = launch.is_unwritten and ctx:buffer(64) or ctx:buffer(cl.host("float", 16), "copy_host_ptr")
    local kernel <close> = program:kernel(name)
    local range = { launch.size or 1, group = launch.group or 1 }
    local event
    local findings = ctx:tolerate(function()
      event = q:run(kernel, range, x, c, cl.local_memory(64), out, number, i)
      q:finish()
    end)
    assert.equal(check_kernels or nil, event.instrumented)
    local contents = not launch.is_unwritten
      and q:read(x, { type = "int" }):dump { count = 64 } .. q:read(out, { type = "uint" }):dump()
    return list_certain_findings(findings), contents, findings
  end
end

describe("an instrumented kernel", function()
  local run_checked, run_original
  lazy_setup(function()
    -- The server of PoCL-Remote aborts on wait_group_events in OpenCL C 1.1, even without checks.
    local options = "-w -D UNROLL_COUNT=2" .. (helpers.is_remote and "" or " -cl-std=CL1.1")
    run_checked = create_runner(format_access_source(), options, true)
    run_original = create_runner(format_access_source(), options, false)
  end)

  local function assert_unchanged(...)
    local names, contents = run_checked(...)
    local _, expected = run_original(...)
    assert.same({ {}, expected }, { names, contents })
  end

  local _, header_line_count = ACCESS_HEADER:gsub("\n", "")
  for number, case in ipairs(ACCESS_CASES) do
    it_with_checks("checks " .. case[2], function()
      assert_unchanged("run_case", number, case[1])
      local names, _, findings = run_checked("run_case", number, case[1] + 1)
      assert.same({ "kernel_out_of_range" }, names)
      local line = tonumber(findings[#findings].message:match "line (%d+) of the kernel's source")
      assert.is_true(
        line == header_line_count + number or case[2]:find "offset" ~= nil or case[2]:find "callee" ~= nil
      )
    end)
  end

  it_with_checks("checks both sides of an asynchronous copy", function()
    assert_unchanged("copy", 4, 21)
    assert.same({ "kernel_out_of_range" }, (run_checked("copy", 4, 22)))
    assert.same({ "kernel_out_of_range" }, (run_checked("copy", 17, 1)))
  end)

  it_with_checks("keeps the results of barriers under a condition", function()
    assert_unchanged("reduce", 4, 0, { size = 40, group = 8 })
    assert_unchanged("select_tile", 1, 0, { size = 16, group = 16 })
    assert.same({ "kernel_out_of_range" }, (run_checked("reduce", 9, 0, { size = 72, group = 8 })))
  end)

  it_with_checks(
    "suppresses one work-item's access in a uniform loop between barriers",
    function()
      assert.same({ "kernel_out_of_range" }, (run_checked("repeat", 1, 1 << 30, { size = 16, group = 16 })))
    end
  )

  it_with_checks("reports a misaligned access", function()
    assert_unchanged("access", 1, 4)
    assert.same({ "misaligned_access" }, (run_checked("access", 1, 2)))
  end)

  it_with_checks("reports a read of unwritten words, but not of padding or of other components", function()
    for number, expected in pairs { [2] = {}, [3] = { "uninitialized_read" }, [4] = {} } do
      assert.same(expected, (run_checked("access", number, 0, { is_unwritten = true })))
    end
  end)

  it_with_checks("allows a pointer that was an integer", function() assert_unchanged("convert", 0, 62) end)

  it_with_checks("checks the coordinates of an image, unless a sampler reads it", function()
    local ctx <close> = cl.context { device = helpers.get_platform_devices()[1], check_kernels = true }
    if #ctx:image_formats() == 0 then
      return pending "the device has no images"
    end
    local program = ctx:program [[
      constant sampler_t CLAMP = CLK_ADDRESS_CLAMP;
      int4 read_pixel(read_only image3d_t image, int4 pixel) { return read_imagei(image, pixel); }
      kernel void k(read_only image3d_t volume, read_only image1d_array_t rows, write_only image2d_t out,
                    int x, int y, int z, int layer) {
        int4 sum = read_pixel(volume, (int4)(1, 0, z, 99)) + read_imagei(rows, (int2)(0, layer));
        write_imagei(out, (int2)(x, y), sum + read_imagei(volume, CLAMP, (int4)(99)));
      }]]
    local function create_image(options)
      options.order, options.type, options.width = "rgba", "signed_int32", 4
      options.host, options.flags = cl.host("int", 96):iota(), "copy_host_ptr"
      return ctx:image(options)
    end
    local q, kernel, out = ctx:queue(), program:kernel "k", create_image { height = 6 }
    local volume, rows = create_image { height = 2, depth = 3 }, create_image { layers = 6 }
    local function launch(...) q:run(kernel, 1, volume, rows, out, ...):wait() end
    for message, arguments in pairs {
      ["writes pixel (4, 0), outside an image of size 4 x 6"] = { 4, 0, 0, 0 },
      ["writes pixel (0, -9999999), outside an image of size 4 x 6"] = { 0, -9999999, 0, 0 },
      ["reads pixel (1, 0, 3), outside an image of size 4 x 2 x 3"] = { 3, 5, 3, 0 },
      ["reads pixel (0, 6), outside an image of size 4 x 6"] = { 3, 5, 0, 6 },
    } do
      local findings = ctx:tolerate(function() launch(table.unpack(arguments)) end)
      assert.same({ "kernel_out_of_range" }, list_certain_findings(findings))
      assert.matches(message, findings[1].message, 1, true)
    end
    launch(3, 5, 2, 5)
    local pixels = q:read(out)
    assert.same({ 16, 68 + 80 }, { pixels[17], pixels[93] })
  end)

  it_with_checks("checks generic pointers and the atomics of OpenCL C 2.0", function()
    local source = [[
      int add(int *p, int i) { return p[i] += 1; }
      kernel void k(global int *x, constant int *c, local int *l, global float *out, int number, int i) {
        int own[2] = {1, 2}, expected = 63;
        l[15] = 0;
        if (number == 1) *out = add(own, 1) + add(x, i);
        if (number == 2) *out = add(i < 0 ? (int *)x : (int *)l, i - 48);
        if (number == 3) *out = atomic_compare_exchange_strong_explicit((global atomic_int *)x + i, &expected, 1,
                                  memory_order_relaxed, memory_order_relaxed, memory_scope_work_group);
      }]]
    local is_supported, run_generic_original = pcall(create_runner, source, "-cl-std=CL2.0", false)
    if not (is_supported and pcall(run_generic_original, "k", 0, 0)) then
      return pending "the device lacks these features"
    end
    local run_generic = create_runner(source, "-cl-std=CL2.0", true)
    for number = 1, 3 do
      local names, contents = run_generic("k", number, 63)
      assert.same({ {}, (select(2, run_generic_original("k", number, 63))) }, { names, contents })
      assert.same({ "kernel_out_of_range" }, (run_generic("k", number, 64)))
    end
  end)
end)

describe("the analyzer", function()
  local function instrument(source)
    return helpers.run_shell(analyzer.path .. " instrument --target=spir64 -cl-std=CL1.2", { input = source }).out
  end

  -- Returns each kernel's status and its parameters' access bits, as in "c 1 2", and each kernel's reason.
  local function analyze(source)
    local summaries, reasons, name = {}, {}, nil
    for line in instrument(source):gmatch "[^\n]+" do
      local kernel_name, status, barriers, reason = line:match "^kernel\t(%S+)\t(.)\t%d+\t(.)\t(.*)"
      local access = line:match "^parameter\t%d+\t%S*\t.\t(%d)"
      if kernel_name then
        name, summaries[kernel_name], reasons[kernel_name] = kernel_name, status .. barriers, reason
      elseif access then
        summaries[name] = summaries[name] .. " " .. access
      end
    end
    return summaries, reasons
  end

  it_with_checks("omits the check of a private array only if the index is provably in range", function()
    local statements = {
      { false, "a[3] = a[n & 3];" },
      { false, "for (int j = 0; j < 2; j++) for (i = 1; i >= j; i--) { int k = 2 * j + i; a[k] = 1; }" },
      { false, "for (i = -1; i <= 2; i += 1) a[i + 1] = a[(i + 2) % 4];" },
      { true, "a[4] = 1;" },
      { true, "for (i = 0; i <= 4; i++) a[i] = 1;" },
      { true, "for (i = 0; i < 4; i++) a[i - 1] = 1;" },
      { true, "for (i = 0; i < n; i++) a[i] = 1;" },
      { true, "for (i = 0; i < 4; i--) a[i] = 1;" },
      { true, "for (i = 0; n < 4; i++) a[i] = 1;" },
      { true, "for (i = 0; i < 4; i++) { i += n; a[i] = 1; }" },
      { true, "for (uint j = 3; j >= 0; j--) a[j] = 1;" },
      { true, "for (int j = 3; j >= 0u; j--) a[j] = 1;" },
      { true, "for (int j = 0; j < 4; j++) { frexp(n + 1.0f, &j); a[j] = 1; }" },
      { true, "goto inside; for (i = 0; i < 4; i++) { inside: a[i] = 1; }" },
    }
    local lines, expected, actual = { "kernel void k(int n, int i) { int a[4];" }, {}, {}
    for index, statement in ipairs(statements) do
      lines[index + 1], expected[statement[2]], actual[statement[2]] = statement[2], statement[1], false
    end
    local output = instrument(table.concat(lines, "\n") .. "}")
    for line_number in output:gmatch "\nsite\t%S*\t(%d+)" do
      actual[lines[tonumber(line_number)]] = true
    end
    assert.same(expected, actual)
  end)

  it_with_checks("reports what each kernel may access, and what it cannot check", function()
    local summaries, reasons = analyze [[
      #define PARAMETERS global int *a, global const int *b, global int *unused
      void move(global int *to, global const int *from) { *to = *from; }
      kernel void plain(PARAMETERS) { move(a, b); }
      kernel void reversed(PARAMETERS) { move((global int *)b, a); }
      kernel void invalid(PARAMETERS) { *a = undeclared; }
      kernel void vendor_value(PARAMETERS) { a[vendor_lane(*b)] = 1; asm("membar.gl;"); }
      kernel void vendor_pointer(PARAMETERS) { *a = vendor_load(b); }
      kernel void assembly(PARAMETERS) { asm("prefetch.global.L1 [%0];" : : "l"(b)); }
      kernel void loaded(PARAMETERS) { *a = **(global int *global *)b; }
      kernel void divergent(PARAMETERS) { if (*b) { barrier(0); if (get_local_id(0)) return; } *a = 1; }
    ]]
    assert.same({
      plain = "cn 2 1 0",
      reversed = "cn 1 2 0",
      invalid = "ui 3 3 3",
      vendor_value = "cn 2 1 0",
      vendor_pointer = "pn 2 3 0",
      assembly = "pn 3 3 3",
      loaded = "pn 3 1 1",
      divergent = "ci 2 1 0",
    }, summaries)
    assert.matches("source:5: use of undeclared identifier 'undeclared'", reasons.invalid, 1, true)
    assert.matches("source:7 passes a pointer to vendor_load", reasons.vendor_pointer, 1, true)
    assert.matches("source:8 has inline assembly", reasons.assembly, 1, true)
  end)
end)
