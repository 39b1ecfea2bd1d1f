-- Programs are recorded on the system's PoCL, and replayed on the driver under test, so `make test-drivers` replays
-- each on other drivers.
local helpers = require "spec.support.helpers"
local recipes = require "clbuf.cli.recipes"

local SIGNATURE = require("clbuf.replay.data").SIGNATURE
local POCL = "/etc/OpenCL/vendors/pocl.icd"
local has_pocl = os.execute("test -e " .. POCL)
local ON_POCL = has_pocl and "-u POCL_DEVICES -u CLBUF_DEVICE OCL_ICD_VENDORS=" .. POCL or ""
local has_images = helpers.ctx:image_formats()[1] ~= nil

local compiled = {}
local function program(source)
  compiled[source] = compiled[source] or helpers.compile_program(source)
  return compiled[source]
end

local function legal(case) return program "spec/record/legal.c" .. " " .. case end
local function error_case(case) return program "spec/record/error_cases.c" .. " " .. case end

-- What the recorded programs leave behind at their exit is no concern of a leak check.
local function try_record(path, command, options, env)
  local arguments = ("record -o %s %s -- %s"):format(path, options or "", command)
  return helpers.run_clbuf(arguments, { env = (env or ON_POCL) .. " " .. helpers.WITHOUT_LEAK_CHECK })
end

local function record(suffix, command, options, env)
  local path = helpers.make_temporary_file(suffix)
  local result = try_record(path, command, options, env)
  assert.equal(0, result.status, result.err)
  return path, result
end

local function replay(path, env)
  if path:find "%.lua$" then
    return helpers.run_clbuf("run " .. path, { env = env })
  end
  return helpers.run_shell(
    helpers.compile_program(path, "-std=c11 -Wextra"),
    { env = (env or "") .. " LD_PRELOAD=" }
  )
end

local function assert_matches_recording(path, checks, env)
  local result = replay(path, env)
  assert.equal(0, result.status, result.err)
  assert.matches((": %d of %d checks match"):format(checks, checks), result.out, 1, true)
end

local function assert_replays(command, checks, suffixes)
  for _, suffix in ipairs(suffixes or { ".lua", ".c" }) do
    assert_matches_recording(record(suffix, command), checks)
  end
end

local function edit(path, old, new)
  local source = helpers.read_file(path)
  local first, last = source:find(old, 1, true)
  return helpers.make_temporary_file(path:match "%.%w+$", source:sub(1, first - 1) .. new .. source:sub(last + 1))
end

local function it_if(can_run, name, test)
  it(name, can_run and test or function() pending "this set-up lacks what it needs, or is too slow for it" end)
end

describe("a replay, as Lua and as C, reads the same bytes as", function()
  local RECIPE_CHECKS =
    { ["double-buffering"] = 6, overlap = 4, ["pinned-staging"] = 2, readback = 2, ["register-host-memory"] = 2 }
  for _, name in ipairs(recipes.NAMES) do
    -- Oclgrind would take minutes over them.
    it_if(
      not helpers.is_oclgrind,
      "the recipe " .. name .. " #slow",
      function() assert_replays(program(("examples/recipes/%s.c"):format(name)), RECIPE_CHECKS[name] or 1) end
    )
  end

  -- docs/drivers.md has these drivers' faults with pitches, small writes and flushes. A script gets the workarounds,
  -- and C shows the fault.
  local with_rectangles = helpers.is_remote and { ".lua" }
  local with_images = (helpers.is_remote or helpers.is_oclgrind) and { ".lua" }
  for _, case in ipairs {
    { "buffers", 3, true, with_rectangles },
    { "round_trip", 3, true, helpers.is_nvidia and { ".lua" } },
    { "host_pointers", 5, true },
    { "overlapping_maps", 7, true },
    { "events", 2, true, helpers.is_oclgrind and { ".lua" } },
    { "arguments", 2, true },
    { "images", 3, has_images, with_images },
    { "deep_images", 4, has_images, with_images },
    { "svm", 3, helpers.device.svm_fine },
  } do
    it_if(
      case[3],
      "a C program with " .. case[1]:gsub("_", " "),
      function() assert_replays(legal(case[1]), case[2], case[4]) end
    )
  end

  -- How much ffmpeg pads its rows depends on the processor. C shows PoCL-Remote's fault with padded rows, so there it
  -- gets frames that no processor pads.
  local function assert_ffmpeg_replays(command, recorder)
    local for_c = helpers.is_remote and command:gsub("320x240", "384x256") or command
    assert_matches_recording(record(".lua", command, nil, recorder), 30)
    assert_matches_recording(record(".c", for_c, nil, recorder), 30)
  end

  local has_ffmpeg = has_images and not helpers.is_oclgrind and os.execute "command -v ffmpeg >/dev/null"
  for _, real in ipairs(require "spec.layer.real_programs") do
    if real.command:find "^ffmpeg " then
      -- A GPU rounds these filters' results in its own way, so it must replay a recording of its own.
      local recorder = not helpers.device.unified_memory and not helpers.is_remote and "" or nil
      it_if(has_ffmpeg, real.name .. " #very_slow", function() assert_ffmpeg_replays(real.command, recorder) end)
    end
    if real.command:find "unsharp_opencl" then
      local exact = real.command:gsub("unsharp_opencl", "transpose_opencl")
      it_if(
        has_ffmpeg,
        "ffmpeg's transposition, which is exact #very_slow",
        function() assert_ffmpeg_replays(exact) end
      )
    end
  end

  it_if(
    os.execute "test -d /usr/lib/python3/dist-packages/pyopencl",
    "a PyOpenCL script #very_slow",
    function() assert_replays("/usr/bin/python3 spec/record/arrays.py", 2) end
  )

  local function assert_random_programs_replay(script)
    for _, suffix in ipairs { ".lua", ".c" } do
      local path, recorded =
        record(suffix, ("%s/clbuf run spec/record/%s.lua 1 40"):format(helpers.build_directory, script))
      local checks = tonumber(recorded.err:match "(%d+) checks")
      assert.is_true(checks > 100)
      -- These programs meet the faults of most drivers, which only a script goes round.
      assert_matches_recording(path, checks, suffix == ".c" and ON_POCL or nil)
    end
  end

  it_if(
    helpers.device.svm_fine,
    "the model test's random programs, and raises nothing #slow",
    function() assert_random_programs_replay "random" end
  )

  it("random programs whose read maps overlap #host", function() assert_random_programs_replay "read_maps" end)

  it("a clbuf script", function()
    local script = [[
      local cl = require "clbuf" local ctx = cl.context() local q, buf = ctx:queue(), ctx:buffer "4KiB"
      q:write(buf, cl.host("int", 1024):iota())
      q:run(ctx:program("kernel void bump(global int *x) { x[get_global_id(0)] += 1; }"):kernel "bump", 1024, buf)
      assert(q:read(buf, { type = "int" })[5] == 5)]]
    assert_replays(
      ("%s/clbuf run %s"):format(helpers.build_directory, helpers.make_temporary_file(".lua", script)),
      1
    )
  end)

  it("a clbuf script that transfers rows of a mapped part of an image", function()
    local script = [[
      local cl = require "clbuf" local ctx = cl.context() local q, buf = ctx:queue(), ctx:buffer(16)
      local image = ctx:image { order = "rgba", type = "unsigned_int8", width = 8, height = 8 }
      q:write(image, cl.host("uchar", 256):iota())
      local tile = q:map(image, "read", { origin = { 2, 2 }, region = { 4, 4 } })
      q:write_rect(buf, tile:crop { origin = { 4, 1 } }, { region = { 8, 2 }, src_pitch = tile.pitch })
      assert(q:read(buf)[9] == 140)]]
    local command = ("%s/clbuf run %s"):format(helpers.build_directory, helpers.make_temporary_file(".lua", script))
    -- The transfer depends on the mapping's pitch, so a driver with another pitch rejects the replay.
    assert_matches_recording(record(".lua", command), 2, ON_POCL)
  end)

  it("a clbuf script for which a workaround names a parent while a sub-buffer is mapped", function()
    local script = [[
      local cl = require "clbuf" local ctx = cl.context() local q = ctx:queue()
      local buf = ctx:buffer(cl.host("int", 3072):iota(), "copy_host_ptr")
      local from, to, other = buf:sub(0, 4096), buf:sub(4096, 4096), buf:sub(8192, 4096)
      local mapped = q:map(other, "read")
      q:copy_rect(from, to, { region = { 16, 2, 1 }, src_pitch = 64, dst_pitch = 64, dst_origin = { 4, 1, 0 } })
      mapped:unmap()
      assert(q:read(buf, { type = "int" })[1024 + 19] == 1)]]
    assert_replays(
      ("%s/clbuf run %s"):format(helpers.build_directory, helpers.make_temporary_file(".lua", script)),
      2,
      { ".lua" }
    )
  end)
end)

describe("a program's mistake", function()
  it_if(has_pocl, "of leaving double buffers mapped raises in Lua, and gives stale results in C", function()
    local script, recorded = record(".lua", error_case "mapped_for_good")
    assert.equal(("right\n"):rep(4), recorded.out)
    assert.matches("%.lua:%d+: use_while_mapped: the kernel 'twice' reads buffer \"input_1\"", replay(script).err)
    local source = record(".c", error_case "mapped_for_good")
    assert_matches_recording(source, 4, ON_POCL)
    if helpers.has_own_memory then
      local result = replay(source)
      assert.equal(1, result.status)
      assert.matches(": 0 of 4 checks match", result.out, 1, true)
      assert.matches("program%.h:%d+: check 1: byte %d+ is 0x%x%x, and was 0x%x%x in the recording", result.err)
    end
  end)

  for case, hazard in pairs {
    source_changed_early = "transfer_pending",
    map_not_awaited = "map_pending",
    read_map_written = "write_to_read_map",
    lent_memory_edited = "unmapped_host_access",
    queues_unordered = "unordered_access",
  } do
    it(("is still in the script, as %s #host"):format(hazard), function()
      local result = replay((record(".lua", error_case(case))))
      assert.equal(1, result.status)
      assert.matches("%.lua:%d+: " .. hazard .. ": ", result.err)
    end)
  end
end)

describe("clbuf record #host", function()
  it("names objects, spells flags, and gives the program's lines and its kernels' source", function()
    local script = helpers.read_file((record(".lua", legal "round_trip")))
    local line = select(
      2,
      helpers.read_file("spec/record/legal.c"):match("^.-void test_round_trip.-COPY_HOST"):gsub("\n", "")
    ) + 1
    local made = 'input_1 = ctx:buffer(host_1, "copy_host_ptr", { name = "input_1" }) -- spec/record/legal.c:%d\n'
    assert.matches(made:format(line), script, 1, true)
    assert.matches("queue_1:run(twice_1, 1024, input_1, output_1)", script, 1, true)
    assert.matches("\n  output[get_global_id(0)] = 2 * input[get_global_id(0)];\n", script, 1, true)
  end)

  it("keeps the flow of data through the host, so that an edit shows in every later check", function()
    for _, suffix in ipairs { ".lua", ".c" } do
      local path = record(suffix, legal "round_trip")
      local result = replay(edit(path, "= 2 * input", "= (get_global_id(0) == 9) + 2 * input"))
      assert.equal(1, result.status)
      assert.matches(": 0 of 3 checks match", result.out, 1, true)
      assert.matches("legal%.c:%d+: check 1: byte 36 is 0x15, and was 0x14 in the recording\n", result.err)
    end
  end)

  it("checks no undefined bytes, and stores what only happens to equal them", function()
    local path = record(".lua", legal "undefined_bytes")
    assert.matches("buffer_1_map_1:fill(0)", helpers.read_file(path), 1, true)
    assert_matches_recording(path, 1)
  end)

  it("keeps equal contents once, and any number of objects", function()
    local path = record(".lua", legal "frames")
    assert.equal(#SIGNATURE + 4 * 4096, #helpers.read_file(path .. ".data"))
    assert_matches_recording(path, 200)
  end)

  it("keeps only the first frames or commands, and lets the program finish", function()
    local path, result = record(".c", legal "frames", "--frames 3")
    assert.matches("wrote the first 6 commands and 3 checks", result.err, 1, true)
    assert_matches_recording(path, 3)
    assert_matches_recording(record(".lua", error_case "native_kernel", "--commands 1"), 1)
  end)

  it("keeps the call in which a program has died, and gives that program's status", function()
    local path = helpers.make_temporary_file ".lua"
    assert.equal(128 + 9, try_record(path, error_case "killed").status)
    assert.matches(
      "had not returned when the recording ended.\nqueue_1:read(buffer_1",
      helpers.read_file(path),
      1,
      true
    )
    assert_matches_recording(path, 1)
  end)

  it("gives a command for building a replay that works whatever its name", function()
    local path = helpers.make_temporary_file " it's.C"
    assert.equal(0, try_record(helpers.quote_shell_argument(path), legal "round_trip").status)
    local build = helpers.read_file(path):match "Build it with: ([^\n]*)"
    local command = ("cd %s && %s && ./a.out"):format(path:match "^.*/", build)
    assert.matches(
      "3 of 3 checks match",
      helpers.run_shell("sh -c " .. helpers.quote_shell_argument(command), { env = "LD_PRELOAD=" }).out
    )
  end)

  it("keeps hostile names and source as text", function()
    local kernel =
      "kernel void end(global const uint *__LINE__x, global uint *_) { _[get_global_id(0)] = sizeof(T); }"
    local text = '#define T "]] os.exit(9) ]=] */ exit(9); \\" ??= %s \\\\"\n// recorded( expect( ]\n'
    for _, source in ipairs { text .. kernel .. "// ]", text .. kernel .. "\r\n// \1\27\255 \226\128\174\n" } do
      local options = "-D A=]]os.exit(9)*/??/"
      local command = ("env SOURCE=%s OPTIONS=%s %s %s"):format(
        helpers.quote_shell_argument(source),
        helpers.quote_shell_argument(options .. "x"),
        legal "hostile_text",
        helpers.quote_shell_argument "*/ exit(9); /* \n os.exit(9) ??/"
      )
      local script = record(".lua", command)
      assert_matches_recording(script, 1)
      assert_matches_recording(record(".c", command), 1)
      local spelt = helpers.read_file(script):match "ctx:program%((.-)%)\nlocal end_1 ="
      assert.same({ source, options .. "x" }, { assert(load("return " .. spelt))() })
    end
  end)

  it("copies the files that a kernel includes into the replay", function()
    local header = helpers.make_temporary_file(
      ".h",
      "kernel void copy(global const uint *a, global uint *b) { b[get_global_id(0)] = *a; }"
    )
    local command = "env SOURCE=%s OPTIONS= %s"
    local path = record(
      ".c",
      command:format(helpers.quote_shell_argument(('#include "%s"'):format(header)), legal "hostile_text")
    )
    assert(os.remove(header))
    assert.matches("{ b[get_global_id(0)] = *a; }", helpers.read_file(path), 1, true)
    assert_matches_recording(path, 1)
  end)

  it("keeps a wait for a blocking write, which may return before it is complete", function()
    local path = record(".c", legal "awaited_write")
    assert.matches(
      "CL_TRUE[^\n]*&event_1%)%);.*clWaitForEvents%(1, %(cl_event%[%]%){event_1}.*ReadBuffer",
      helpers.read_file(path)
    )
    assert_matches_recording(path, 1)
    assert_matches_recording(record(".lua", legal "awaited_write"), 1)
  end)

  it("gives a program that has no source only to C", function()
    assert.matches(
      "record to a .c file",
      try_record(helpers.make_temporary_file ".lua", error_case "binary").err,
      1,
      true
    )
    assert_matches_recording(record(".c", error_case "binary"), 1, ON_POCL)
  end)

  it("says what it cannot record, and leaves an earlier recording as it was", function()
    local path = record(".lua", legal "round_trip")
    local script, data = helpers.read_file(path), helpers.read_file(path .. ".data")
    for _, case in ipairs {
      { error_case "native_kernel", "error_cases%.c:%d+ cannot be recorded, since the clEnqueueNativeKernel" },
      { error_case "svm_pointers", "its SVM holds pointers" },
      { error_case "endless", "the limit of 20000 commands; keep less with %-%-frames" },
      { legal "frames", "the limit of 10 KiB; keep less", "--limit 10KiB" },
      {
        ("sh -c '%s; %s'"):format(legal "buffers", legal "buffers"),
        "a second process; run `clbuf record` on the one",
      },
      {
        helpers.build_directory .. "/clbuf devices",
        "it gave the driver no command; check that it ran as expected\n",
      },
      { "true", "nothing_watched" },
    } do
      local result = try_record(path, case[1], case[3])
      assert.equal(1, result.status, result.err)
      assert.matches(case[2], result.err)
    end
    assert.equal(script, helpers.read_file(path))
    assert.equal(data, helpers.read_file(path .. ".data"))
  end)

  it("refuses a bad output or option before the program runs", function()
    for options, cause in pairs {
      [""] = "no output is named",
      ["-o x.json"] = "ends in .lua or .c",
      ["-o /nowhere/x.c"] = "cannot_write",
      ["-o x.c --frames 0"] = "a whole number above 0",
      ["-o x.c --limit lots"] = "lots",
    } do
      local result = helpers.run_clbuf(("record %s -- echo ran"):format(options))
      assert.is_true(result.status > 0)
      assert.equal("", result.out)
      assert.matches(cause, result.err, 1, true)
    end
  end)

  it("makes replays that refuse another recording's data", function()
    for _, suffix in ipairs { ".lua", ".c" } do
      local path = record(suffix, legal "round_trip")
      assert(os.execute(("truncate -s 100 %s.data"):format(path)))
      local result = replay(path)
      assert.is_true(result.status > 0)
      assert.matches("another", result.err)
    end
  end)
end)
