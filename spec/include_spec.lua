-- Type probes and the write analysis see the included files as the build saw them.
local analyzer = require "spec.support.analyzer"
local checking = require "spec.layer.checking"
local cl = require "clbuf"
local helpers = require "spec.support.helpers"
local launch = require "clbuf.cli.tools.launch"
local lfs = require "lfs"
local ctx, raises = helpers.ctx, helpers.assert_raises
local it_with_analyzer = analyzer.select_it(it, pending)
local it_with_checks = analyzer.select_it_with_checks(it, pending)

local function write_files(directory, files)
  for name, contents in pairs(files) do
    local path = directory .. "/" .. name
    assert(os.execute("mkdir -p " .. helpers.quote_shell_argument(path:match "(.*)/")))
    assert(io.open(path, "wb")):write(contents):close()
  end
  return directory
end

local function remove_directory(directory) assert(os.execute("rm -r " .. helpers.quote_shell_argument(directory))) end

-- The kernel needs both probes: `value_t` is a typedef, and `input` is read but is not const.
local KERNEL =
  "\nkernel void k(global int *output, global int *input, value_t value) { *output = value + *input; }\n"
local INT, FLOAT = "typedef int value_t;\n", "typedef float value_t;\n"

local function assert_probes_succeed(program)
  local q <close> = ctx:queue()
  local output, input = ctx:buffer(4), ctx:buffer(cl.host("int", { 10 }), "copy_host_ptr")
  local _ <close> = q:map(input, "read")
  q:run(program:kernel "k", 1, output, input, 5)
  assert.equal(15, q:read(output, { type = "int" })[1])
end

describe("a program with included files", function()
  it_with_analyzer("keeps its types after a header is edited, and a rebuild gets the new ones", function()
    local directory = write_files(helpers.make_temporary_file(), { ["k.cl"] = '#include "type.h"' .. KERNEL })
    local programs = {}
    for i, header in ipairs { INT, FLOAT } do
      programs[i] = ctx:program_file(write_files(directory, { ["type.h"] = header }) .. "/k.cl")
    end
    write_files(directory, { ["type.h"] = "typedef char value_t;" })
    assert_probes_succeed(programs[1])
    assert_probes_succeed(programs[2])
  end)

  it("still writes after the write is removed from a header", function()
    local directory = write_files(helpers.make_temporary_file(), { ["body.h"] = "*x = 1;" })
    local kernel = ctx:program('kernel void k(global int *x) {\n#include "body.h"\n}', "-I" .. directory):kernel "k"
    write_files(directory, { ["body.h"] = "" })
    local q, buffer = ctx:queue(), ctx:buffer(4)
    local _ <close> = q:map(buffer, "read")
    raises("use_while_mapped", function() q:run(kernel, 1, buffer) end, "may write")
  end)

  it_with_analyzer(
    "is probed after deletion of nested, guarded, recursive, conditional and computed includes",
    function()
      local files = {
        ["k.cl"] = [[
        /*
        #include "wrong.h" */
        #ifdef NEVER
        #include "once.h"
        #include "missing.h"
        #include "wrong.h"
        #include NEVER
        #endif
        # /* comment */ include \
          "level1.h" // comment
        #define DISABLED_H
        #include "disabled.h"
        #include <once.h>
        #include "sub/../once.h"
        #define STRING(name) #name
        #define PATH(name) STRING(sub/name.h)
        #define ALIAS(name) typedef first_t second_t;
        #include "repeated.h"
        #undef REPEATED
        #undef ALIAS
        #define ALIAS(name) typedef second_t third_t;
        #include "repeated.h"
        #if __has_include("wrong.h") && !__has_include("later.h") && __LINE__ == 23
        #include PATH(outer)
        #endif]],
        ["wrong.h"] = "#error wrong header",
        ["once.h"] = "\239\187\191#pragma once\r\nstruct once { int a; };\r\ntypedef int first_t; // no newline",
        ["disabled.h"] = '#ifndef DISABLED_H\n#define DISABLED_H\n#include "once.h"\n#endif',
        ["repeated.h"] = "#ifndef REPEATED\n#define REPEATED\nALIAS(0)\n#endif",
        ["sub/outer.h"] = '#define INNER "inner.h"\n#include INNER\n#include <next.h>' .. KERNEL,
        ["sub/inner.h"] = "typedef third_t fourth_t;",
        ["inner.h"] = "#error wrong directory",
        ["next.h"] = "#include_next <next.h>",
        ["other/next.h"] = "typedef fourth_t value_t;",
      }
      -- Without include guards, these would expand exponentially.
      for level = 1, 40 do
        local format = '#if !defined(L%d)\n#define L%d\n#include "level%d.h"\n#include "level%d.h"\n'
          .. "struct s%d { int a; };\n#endif"
        files[("level%d.h"):format(level)] =
          format:format(level, level, level % 40 + 1, (level + 1) % 40 + 1, level)
      end
      local directory = write_files(helpers.make_temporary_file(), files)
      local program = ctx:program_file(directory .. "/k.cl", "-I " .. directory .. "/other")
      remove_directory(directory)
      write_files(directory, { ["later.h"] = "" })
      assert_probes_succeed(program)
    end
  )

  for _, name in ipairs { " with space", [["quote' \ $(x);??/é]], ("/long_name"):rep(80) } do
    it_with_analyzer("is probed in a directory named " .. name:sub(1, 20), function()
      local directory = write_files(helpers.make_temporary_file(name), {
        ["k.cl"] = '#include "type.h"' .. KERNEL,
        ["type.h"] = INT,
        ["bad.cl"] = '#include "bad.h"',
        ["bad.h"] = "\nnonsense",
      })
      assert_probes_succeed(ctx:program_file(directory .. "/k.cl"))
      raises(
        "CL_BUILD_PROGRAM_FAILURE",
        function() ctx:program_file(directory .. "/bad.cl") end,
        name .. "/bad.h:2"
      )
    end)
  end

  it_with_checks("is cited by its header's path in a kernel's finding #host", function()
    local directory = write_files(helpers.make_temporary_file " with space", {
      ["k.cl"] = 'kernel void k(global int *x) {\n#include "body.h"\n}',
      ["body.h"] = "\nx[1] = 1;",
    })
    local checked <close> = cl.context { check_kernels = true }
    local kernel = checked:program_file(directory .. "/k.cl"):kernel "k"
    raises(
      "kernel_out_of_range",
      function() checked:queue():run(kernel, 1, checked:buffer(4)):wait() end,
      " with space/body.h:2:"
    )
  end)

  it("follows the driver's search order, with relative paths, after the working directory changes", function()
    if helpers.is_remote then
      return pending "the server has its own working directory"
    end
    local original = lfs.currentdir()
    finally(function() lfs.chdir(original) end)
    local directory = write_files(helpers.make_temporary_file(), {
      ["quoted.h"] = "typedef int a_t;",
      ["angled.h"] = "typedef int b_t;",
      ["nested.h"] = "typedef int c_t;",
      ["first/outer.h"] = '#include "nested.h"',
      ["second/quoted.h"] = "typedef float a_t;",
      ["second/angled.h"] = "typedef float b_t;",
      ["second/nested.h"] = "typedef float c_t;",
    })
    assert(lfs.chdir(directory))
    local program = ctx:program(
      [[#include "quoted.h"
      #include <angled.h>
      #include <outer.h>
      kernel void k(global int *output, a_t a, b_t b, c_t c) { output[0] = a; output[1] = b; output[2] = c; }]],
      "-I first -Isecond"
    )
    assert(lfs.chdir(write_files(helpers.make_temporary_file(), { ["quoted.h"] = "#error shadowed" })))
    local q, output = ctx:queue(), ctx:buffer(12)
    q:run(program:kernel "k", 1, output, 1, 2, 3)
    assert.same({ 1, 2, 3 }, q:read(output, { type = "int" }):totable())
  end)

  it_with_analyzer("is probed on every device of its context", function()
    local devices = helpers.get_platform_devices()
    if #devices < 2 then
      return pending "the platform has one device"
    end
    local shared <close> = cl.context { device = devices }
    local directory =
      write_files(helpers.make_temporary_file(), { ["k.cl"] = '#include "type.h"' .. KERNEL, ["type.h"] = INT })
    local program = shared:program_file(directory .. "/k.cl")
    remove_directory(directory)
    local q, output = shared:queue { device = devices[2] }, shared:buffer(4)
    local input = shared:buffer(cl.host("int", { 10 }), "copy_host_ptr")
    local _ <close> = q:map(input, "read")
    q:run(program:kernel "k", 1, output, input, 5)
    assert.equal(15, q:read(output, { type = "int" })[1])
  end)

  it_with_analyzer("is analyzed by the layer as it was built", function()
    local executable = checking.compiled["spec/layer/headers.c"]
    for _, case in ipairs { { "'*y = *x;' '*x = 1;'", 0 }, { "'*x = 1;' '*y = *x;'", 1 } } do
      local run = checking.run(("%s %s %s"):format(executable, helpers.make_temporary_file ".h", case[1]))
      assert.same({ 0, case[2] }, { run.document.status, #run.document.findings }, run.err)
    end
  end)

  it_with_checks(
    "is checked in silence if a macro names a header, or on NVIDIA listed as unchecked #host",
    function()
      local disguise = helpers.compile_program("spec/accelerate/discrete.c", "-O1 -Icsrc -shared -fPIC")
      local as_nvidia = ("NAME_AS_NVIDIA=1 OPENCL_LAYERS=%s:%s"):format(disguise, launch.get_layer_path())
      local command = ("%s %s '*y = 1;' ''"):format(
        checking.compiled["spec/layer/headers.c"],
        helpers.make_temporary_file ".h"
      )
      for environment, is_nvidia in pairs { [""] = helpers.is_nvidia, [as_nvidia] = true } do
        local run = checking.run(command, { env = "COMPUTED_INCLUDE=1 " .. environment })
        assert.equal(is_nvidia and "unchecked" or "checked", run.document.kernels[1].status, run.err)
        assert.equal(is_nvidia, run.err:find "`#include MACRO`" ~= nil, run.err)
        assert.is_nil(run.err:find " generated%.", run.err)
      end
    end
  )

  it("leaves no descriptor open when it fails in a coroutine #host", function()
    local directory =
      write_files(helpers.make_temporary_file " with space", { ["bad.cl"] = "nonsense", ["binary.cl"] = "\0" })
    local function count_descriptors()
      local count = 0
      for _ in lfs.dir "/proc/self/fd" do
        count = count + 1
      end
      return count
    end
    local coroutines = {}
    local function fail_in_coroutines()
      for _, name in ipairs { "/bad.cl", "/binary.cl", "/missing.cl", "" } do
        table.insert(coroutines, coroutine.create(ctx.program_file))
        assert.is_false((coroutine.resume(coroutines[#coroutines], ctx, directory .. name)))
      end
    end
    fail_in_coroutines()
    collectgarbage()
    local expected = count_descriptors()
    fail_in_coroutines()
    assert.equal(expected, count_descriptors())
  end)
end)
