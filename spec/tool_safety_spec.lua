-- The tools must leave the user's files, and the state of the program's process, as they are.
local SIGNATURE = require("clbuf.replay.data").SIGNATURE
local helpers = require "spec.support.helpers"
local launch = require "clbuf.cli.tools.launch"

local NO_LEAK_CHECK = helpers.WITHOUT_LEAK_CHECK .. " "

local program
local function run_tool(options, case, environment)
  program = program or helpers.compile_program "spec/record/process_state.c"
  return helpers.run_clbuf(
    ("%s -- %s %s"):format(options, program, case),
    { env = NO_LEAK_CHECK .. (environment or "") }
  )
end

local function write_file(path, contents)
  local file <close> = assert(io.open(path, "wb"))
  file:write(contents)
end

describe("a tool's output #host", function()
  local function assert_refused(options, arguments, path, cause)
    local contents = helpers.read_file(path)
    local result = run_tool(options, "forks " .. arguments)
    assert.equal("", result.out)
    assert.matches(cause, result.err, 1, true)
    assert.equal(contents, helpers.read_file(path))
  end

  it("does not replace a file that clbuf did not write", function()
    for options, suffix in pairs {
      ["record -o "] = ".c",
      ["check -o "] = ".json",
      ["profile -o "] = ".html",
      ["profile --trace "] = ".json",
    } do
      local path = helpers.make_temporary_file(suffix, '{"format":1,"kind":"mine"}')
      assert_refused(options .. path, "", path, "is not an earlier output")
    end
  end)

  it("replaces an earlier output, unless the program's arguments name it", function()
    for _, case in ipairs {
      { "record -o ", ".lua" },
      { "check -o ", ".json" },
      { "check -o ", ".sarif" },
      { "profile -o ", ".html" },
      { "profile -o ", ".table" },
      { "profile --trace ", ".json" },
    } do
      local path = helpers.make_temporary_file(case[2], "")
      for _ = 1, 2 do
        local result = run_tool(case[1] .. path, "forks")
        assert.equal(0, result.status, result.err)
      end
      for _, prefix in ipairs { "--config=", "-c", "a.txt," } do
        assert_refused(case[1] .. path, prefix .. path, path, "both an input and the output")
      end
    end
  end)

  it("replaces only a data file that a recording wrote, with or without a signature", function()
    for _, suffix in ipairs { ".lua", ".c" } do
      local path = helpers.make_temporary_file(suffix)
      assert.equal(0, run_tool("record -o " .. path, "forks").status)
      write_file(path .. ".data", ("\0"):rep(#SIGNATURE) .. helpers.read_file(path .. ".data"):sub(#SIGNATURE + 1))
      assert.equal(0, run_tool("record -o " .. path, "forks").status)
      assert(os.remove(path))
      assert.equal(0, run_tool("record -o " .. path, "forks").status)
      write_file(path .. ".data", "measurements")
      assert_refused("record -o " .. path, "", path .. ".data", "is not an earlier output")
    end
  end)

  it("does not replace a file that the program creates", function()
    local path = helpers.make_temporary_file ".c"
    local script = helpers.make_temporary_file(".sh", ('echo mine >%s; shift; exec "$@"'):format(path))
    local result = run_tool(("record -o %s -- sh %s"):format(path, script), "forks")
    assert.equal("done\n", result.out)
    assert.matches("is not an earlier output", result.err, 1, true)
    assert.equal("mine\n", helpers.read_file(path))
  end)
end)

describe("a legal program runs to its end under each tool if it", function()
  for _, case in ipairs { "reuses_descriptors", "limits_file_size", "forks", "protects_row_gaps" } do
    it((case:gsub("_", " ")), function()
      if case == "protects_row_gaps" and helpers.is_remote then
        return pending "PoCL-Remote itself reads the gaps between rows"
      end
      local is_refused = case == "limits_file_size"
      local recorded = run_tool("record -o " .. helpers.make_temporary_file ".lua", case)
      assert.same({ is_refused and 1 or 0, "done\n" }, { recorded.status, recorded.out }, recorded.err)
      assert.matches(is_refused and "File too large.*ulimit %-f" or "clbuf: wrote", recorded.err)
      for _, options in ipairs { "accelerate", "profile --trace " .. helpers.make_temporary_file ".json" } do
        local result = run_tool(options, case)
        assert.same({ 0, "done\n" }, { result.status, result.out }, result.err)
      end
    end)
  end
end)

it("a buffer with an unknown vendor flag is opaque to every tool #host", function()
  local vendor_layer = helpers.compile_program("spec/record/vendor_flag.c", "-O1 -Icsrc -shared -fPIC")
  local environment = ("OPENCL_LAYERS=%s:%s"):format(vendor_layer, launch.get_layer_path())
  for _, tool in ipairs { "check", "profile", "accelerate" } do
    local result = run_tool(tool, "passes_descriptor", environment)
    assert.same({ 0, "done\n" }, { result.status, result.out }, result.err)
  end
  local result = run_tool("record -o " .. helpers.make_temporary_file ".c", "passes_descriptor", environment)
  assert.equal("done\n", result.out)
  assert.matches("cannot_record", result.err)
end)
