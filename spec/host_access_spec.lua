local checking = require "spec.layer.checking"
local helpers = require "spec.support.helpers"

local HOST_ACCESS, RANDOM_LEGAL = "spec/layer/host_access.c", "spec/layer/random_legal.c"
local SEGMENTATION_FAULT_STATUS = 128 + 11

local function compare_random_programs(first_seed, count, queues)
  local command = ("%s %d %d %s"):format(checking.compiled[RANDOM_LEGAL], first_seed, count, queues)
  -- PoCL leaks in these programs without the layer too.
  local options = { env = helpers.WITHOUT_LEAK_CHECK }
  local expected = helpers.run_shell(command, options)
  assert.equal(0, expected.status, expected.err)
  assert.matches("done\n$", expected.out)
  local checked = checking.run(command, options, "--strict")
  assert.same({ 0, expected.out, {} }, { checked.status, checked.out, checking.found(checked) }, checked.err)
  -- A tool may fail by itself, as `record` does when it cannot replay threads, so the shell prints the status.
  local with_status = ("sh -c '%s; echo $?'"):format(command)
  for _, tool in ipairs { "profile", "accelerate", "record --output " .. helpers.make_temporary_file ".lua" } do
    local run = helpers.run_clbuf(("%s -- %s"):format(tool, with_status), options)
    assert.equal(expected.out .. "0\n", run.out, tool .. ": " .. run.err)
  end
end

describe("the host-access tool", function()
  it("names mistakes without harming their neighbours, and lists a forked child", function()
    local run = checking.run(checking.compiled[HOST_ACCESS] .. " wrong")
    assert.same(checking.expected(HOST_ACCESS, run), checking.found(run), run.err)
    assert.same({ 0, "done\n" }, { run.document.status, run.out:sub(-5) }, run.err)
    assert.is_true(checking.has_unwatched(run, "forked child"))
    assert.is_true(checking.has_unwatched(run, "^Early loads .* shares a page"))
  end)

  it("passes the legal neighbours", function()
    local run = checking.run(checking.compiled[HOST_ACCESS] .. " right", nil, "--strict")
    assert.same({ 0, "done\n" }, { run.status, run.out:sub(-5) }, run.err)
  end)

  for case, output in pairs {
    crash_with_default_action = "",
    crash_with_one_shot_handler = "crash\n",
    crash_with_chaining_handler = "crash\n",
    crash_by_stack_overflow = "crash\n",
  } do
    it(("ends a %s as it would without the layer #host"):format(case:gsub("_", " ")), function()
      local run = checking.run(("%s right %s"):format(checking.compiled[HOST_ACCESS], case))
      assert.same({ SEGMENTATION_FAULT_STATUS, output }, { run.status, run.out }, run.err)
    end)
  end
end)

describe("random legal programs with signals, system calls, threads and forks", function()
  for _, size in ipairs {
    { 1, 6, "own", "" },
    { 7, 2, "shared", "" },
    { 9, 90, "own", " #slow" },
    { 99, 30, "shared", " #slow" },
  } do
    local first_seed, count, queues, tag = table.unpack(size)
    it(
      ("behave under every tool as they do alone, for %d seeds with %s queues%s"):format(count, queues, tag),
      function()
        if helpers.is_oclgrind then
          return pending "Oclgrind aborts when two threads run kernels"
        elseif helpers.is_remote then
          return pending "PoCL-Remote crashes in some runs of these even without the layer"
        elseif helpers.is_nvidia and queues == "shared" then
          return pending "on NVIDIA, threads that share a queue get other bytes in some runs even without the layer"
        end
        compare_random_programs(first_seed, count, queues)
      end
    )
  end
end)
