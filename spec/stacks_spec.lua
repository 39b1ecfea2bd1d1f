local checking = require "spec.layer.checking"
local dkjson = require "dkjson"
local helpers = require "spec.support.helpers"

local SOURCE = "spec/layer/stacks.c"
local compiled = checking.compiled

local function get_location(label, source)
  local line_number = 0
  for line in io.lines(source or SOURCE) do
    line_number = line_number + 1
    if line:find("[*#] " .. label .. "[ */]*$") then
      return ("%s:%d"):format(source or SOURCE, line_number)
    end
  end
  error("no line has the label " .. label)
end

local function format_frame(frame) return ("%s %s:%d"):format(frame["function"], frame.file, frame.line) end

local function make_command(case, program) return ("%s wrong %s"):format(program or compiled[SOURCE], case) end

-- Returns the findings about the invalid fill, and the run.
local function run_case(command, options, flags)
  local run, findings = checking.run(command, options, flags), {}
  for _, finding in ipairs(run.document.findings) do
    findings[#findings + 1] = finding.name == "CL_INVALID_VALUE" and finding or nil
  end
  return findings, run
end

local function execute(format, ...) assert(os.execute("unset LD_PRELOAD; " .. format:format(...))) end

local function assert_two_stacks(program)
  local findings, run = run_case(make_command("call_from_two_lines", program))
  assert.equal(2, #findings, run.err)
  assert.same({ 100, 50 }, { findings[1].count, findings[2].count })
  for i, label in ipairs { "first caller", "second caller" } do
    local stack = findings[i].stack
    assert.same({
      "fill_out_of_range " .. get_location "inlined",
      "call_wrapper " .. get_location "wrapper",
      "test_call_from_two_lines " .. get_location(label),
      "main",
    }, { format_frame(stack[1]), format_frame(stack[2]), format_frame(stack[3]), stack[#stack]["function"] })
  end
end

describe("a finding's stack #host", function()
  it("separates two callers of one wrapper, and has inlined frames", function() assert_two_stacks() end)

  it(
    "is resolved with DWARF 4 and without optimization",
    function() assert_two_stacks(helpers.compile_program(SOURCE, "-O0 -gdwarf-4")) end
  )

  it("is resolved without .debug_aranges, as Clang compiles", function()
    local program = helpers.make_temporary_file()
    execute("objcopy --remove-section .debug_aranges %s %s", compiled[SOURCE], program)
    assert_two_stacks(program)
  end)

  it("is resolved from a separate debug file", function()
    local program = helpers.make_temporary_file()
    execute("objcopy --only-keep-debug %s %s.debug", compiled[SOURCE], program)
    execute("objcopy --strip-all --add-gnu-debuglink=%s.debug %s %s", program, compiled[SOURCE], program)
    assert_two_stacks(program)
  end)

  it("is resolved in a program that ld.so starts", function()
    local linker = helpers.read_file(compiled[SOURCE]):match "/lib[%w/]*/ld%-linux[%w.-]*"
    assert_two_stacks(linker .. " " .. compiled[SOURCE])
  end)

  it("has only offsets in a stripped program", function()
    local program = helpers.make_temporary_file()
    execute("objcopy --strip-all %s %s", compiled[SOURCE], program)
    local findings = run_case(make_command("call_from_two_lines", program))
    assert.same({ 2, "?", 0 }, { #findings, findings[1].stack[1]["function"], findings[1].line })
    assert.matches("^" .. program:match "[^/]*$" .. "%+0x%x+$", findings[1].file)
  end)

  it("is captured on a stack of 20 KiB", function()
    local findings, run = run_case(make_command "call_on_small_stack")
    assert.equal(0, run.document.status, run.err)
    assert.equal("run_thread " .. get_location "thread", format_frame(findings[1].stack[3]))
  end)

  it("needs no child process and no descriptor", function()
    -- LeakSanitizer starts a child at the exit.
    local options = { env = helpers.WITHOUT_LEAK_CHECK }
    local findings, run = run_case(make_command "check_process_state", options)
    assert.same({ 0, 1 }, { run.document.status, #findings }, run.err)
  end)

  it("names the plugin that was loaded at the time, and keeps control characters off the terminal", function()
    local directory = helpers.make_temporary_file()
    execute("mkdir %s", directory)
    for name, file in pairs { first = "first.c", other = "\\033[2J\\377.c" } do
      local code = '#line 7 "/%s"\nvoid run_plugin(void (*call)(unsigned long)) { call(1); }\n'
      execute(
        "cc -g -shared -fPIC %s -o %s/%s.so",
        helpers.make_temporary_file(".c", code:format(file)),
        directory,
        name
      )
    end
    local findings, run = run_case(make_command "call_from_plugins", { env = "PLUGIN_DIRECTORY=" .. directory })
    assert.same({ 2, 1 }, { findings[1].count, findings[2].count }, run.err)
    assert.equal("run_plugin /first.c:7", format_frame(findings[1].stack[3]))
    assert.matches("^/\27%[2J.+%.c$", findings[2].stack[3].file)
    assert.is_number(utf8.len(findings[2].stack[3].file))
    assert.not_matches("[\27\255]", run.err)
  end)

  it("has the program's line as its location behind another layer", function()
    local outer_layer = helpers.compile_program("spec/layer/outer_layer.c", "-O0 -Icsrc -shared -fPIC")
    local layers = ("OPENCL_LAYERS=$(realpath %s/lib/clbuf/layer.so):%s"):format(
      helpers.build_directory,
      outer_layer
    )
    local finding = run_case(("env %s %s"):format(layers, make_command "call_from_two_lines"))[1]
    assert.equal("forward_fill", finding.stack[1]["function"])
    assert.equal(get_location "inlined", finding.file .. ":" .. finding.line)
  end)

  it("is printed while the program runs, and again in the summary", function()
    local pipe = helpers.make_temporary_file()
    execute("mkfifo %s", pipe)
    local script =
      "exec 3<>%s; timeout 20 %s/clbuf check -- %s <&3 2>&1 | { sed '/call_wrapper/q' >/dev/null; echo x >&3; cat; }"
    local command = script:format(pipe, helpers.build_directory, make_command "wait_for_input")
    local run = helpers.run_shell("sh -c " .. helpers.quote_shell_argument(command))
    assert.matches("done\n.*clbuf check: 1 certain.*CL_INVALID_VALUE: .*#1 call_wrapper", run.out)
  end)

  it("comes with the stacks of the related calls", function()
    local run = checking.run(compiled["spec/layer/maps.c"] .. " wrong fill_under_read_map")
    local finding = run.document.findings[1]
    assert.same(
      { "the conflicting map for reading", "the creation of the buffer" },
      { finding.related[1].description, finding.related[2].description }
    )
    for _, related in ipairs(finding.related) do
      assert.equal("test_fill_under_read_map", related.stack[1]["function"])
      assert.is_true(related.stack[1].line < finding.line)
    end
  end)

  describe("in Python", function()
    local library
    local function run_script(script)
      library = library or helpers.compile_program("spec/layer/no_gil.c", "-g0 -shared -fPIC")
      local env = 'LSAN_OPTIONS=detect_leaks=0 LD_PRELOAD="$LD_PRELOAD libstdc++.so.6"'
      local findings, run = run_case(("timeout 20 /usr/bin/python3 %s %s"):format(script, library), { env = env })
      assert.same({ 0, 1 }, { run.document.status, #findings }, run.err)
      return findings[1]
    end

    it("is captured while another thread holds the GIL", function()
      local finding, location = run_script "spec/layer/no_gil.py", get_location("worker", "spec/layer/no_gil.py")
      assert.equal(location, finding.file .. ":" .. finding.line)
      assert.matches("run_wörker", dkjson.encode(finding.stack))
    end)

    it("has the line 0 for bytecode without lines", function()
      local finding = run_script "spec/layer/no_line.py"
      assert.same({ "spec/layer/no_line.py", 0 }, { finding.file, finding.line })
    end)
  end)
end)

describe("clbuf check in CI #host", function()
  local function make_suppress_flag(contents) return "--suppress " .. helpers.make_temporary_file(".txt", contents) end

  it("suppresses by function, file or library, in a file as people save it", function()
    local program_name = compiled[SOURCE]:match "[^/]*$"
    for contents, expected_count in pairs {
      ["\239\187\191# A comment.\r\n\r\n  cl_invalid_value : call_*_lines$  # another\r\n"] = 0,
      ["*:^spec/layer/stacks.c"] = 0,
      ["CL_INVALID_VALUE:/" .. program_name .. "$"] = 0,
      ["leak:call_wrapper\nCL_INVALID_VALUE:^wrapper\nCL_INVALID_VALUE:call.wrapper"] = 2,
    } do
      local findings, run = run_case(make_command "call_from_two_lines", nil, make_suppress_flag(contents))
      assert.same(
        { expected_count, 2 - expected_count, expected_count // 2 },
        { #findings, run.document.suppressed_count, run.status },
        contents
      )
    end
  end)

  it("suppresses by kernel", function()
    local command = compiled["spec/layer/maps.c"] .. " wrong kernel_under_read_map"
    assert.same({}, checking.run(command, nil, make_suppress_flag "use_while_mapped:^bump$").document.findings)
  end)

  it("names an invalid suppression before it starts the program", function()
    local run =
      helpers.run_clbuf(("check %s -- echo started"):format(make_suppress_flag "leak:a\r\ncl::Buffer\r\n"))
    assert.matches('%.txt:2: "cl::Buffer" is not a suppression', run.err)
    assert.equal("", run.out)
    assert.matches("cannot read %-%-suppress /no/file", helpers.run_clbuf("check --suppress /no/file -- true").err)
  end)

  it("aborts at the first certain finding, unless it is suppressed", function()
    local command = ("sh -c 'ulimit -c 0; exec %s'"):format(make_command "call_from_two_lines")
    local findings, run = run_case(command, nil, "--abort-on-error")
    assert.same({ 134, 1, 1, "" }, { run.status, #findings, findings[1].count, run.out })
    findings, run = run_case(command, nil, "--abort-on-error " .. make_suppress_flag "*:call_wrapper")
    assert.same({ 0, 0, "done\n" }, { run.status, #findings, run.out })
  end)

  it("writes SARIF, and replaces its own earlier file", function()
    local path = helpers.make_temporary_file ".sarif"
    for _ = 1, 2 do
      local run = helpers.run_clbuf(("check --output %s -- %s"):format(path, make_command "call_from_two_lines"))
      assert.equal(1, run.status)
      assert.matches("clbuf check: 2 certain", run.err)
    end
    local log = dkjson.decode(helpers.read_file(path))
    local result = log.runs[1].results[2]
    assert.same({ "2.1.0", "CL_INVALID_VALUE", "error" }, { log.version, result.ruleId, result.level })
    local location = result.stacks[1].frames[3].location.physicalLocation
    assert.equal(get_location "second caller", location.artifactLocation.uri .. ":" .. location.region.startLine)
  end)

  it("reports a saved result, with or without stacks", function()
    local path = helpers.make_temporary_file ".json"
    helpers.run_clbuf(("check --output %s -- %s"):format(path, make_command "call_from_two_lines"))
    assert.matches("#1 call_wrapper", helpers.run_clbuf("report " .. path).out)
    local document = dkjson.decode(helpers.read_file(path))
    document.unreleased, document.suppressed_count = nil, nil
    for _, finding in ipairs(document.findings) do
      finding.stack, finding.related = nil, nil
    end
    local old_path = helpers.make_temporary_file(".json", dkjson.encode(document))
    assert.matches("2 certain.*CL_INVALID_VALUE: ", helpers.run_clbuf("report " .. old_path).out)
  end)

  it("names a file size limit, and sends the program no signal", function()
    local command = ("sh -c 'ulimit -f 8192; exec %s'"):format(make_command "call_from_two_lines")
    local run = helpers.run_clbuf("check -- " .. command)
    assert.matches("^clbuf: cannot_write: [^\n]*ulimit %-f", run.err)
    assert.equal("done\n", run.out)
  end)
end)
