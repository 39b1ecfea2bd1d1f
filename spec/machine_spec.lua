local helpers = require "spec.support.helpers"
local machine = require "clbuf.support.machine"

local function get_available_memory(files)
  local root = helpers.make_temporary_file()
  files["/proc/meminfo"] = "MemTotal: 2000 kB\nMemAvailable: 1000 kB\n"
  for path, contents in pairs(files) do
    assert(os.execute("mkdir -p " .. helpers.quote_shell_argument(root .. path:match "^.*/")))
    assert(io.open(root .. path, "w")):write(contents):close()
  end
  return machine.get_available_memory(root)
end

describe("the memory budget #host", function()
  local V2_MOUNT = "30 20 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n"

  it("is the machine's free memory where no cgroup has a limit", function()
    local files = { ["/proc/self/cgroup"] = "0::/a\n", ["/proc/self/mountinfo"] = V2_MOUNT }
    files["/sys/fs/cgroup/a/memory.max"] = "max\n"
    assert.equal(1024000, get_available_memory(files))
  end)

  it("is what the tightest of the process's cgroup and its ancestors has left", function()
    local files = {
      ["/proc/self/cgroup"] = "0::/jobs/job 1/step\n",
      ["/proc/self/mountinfo"] = V2_MOUNT,
      ["/sys/fs/cgroup/other/memory.max"] = "1\n",
      ["/sys/fs/cgroup/jobs/job 1/memory.max"] = "9000\n",
      ["/sys/fs/cgroup/jobs/job 1/memory.current"] = "7000\n",
      ["/sys/fs/cgroup/jobs/job 1/memory.stat"] = "anon 6000\nfile 1000\ninactive_file 700\nactive_file 300\n",
      ["/sys/fs/cgroup/jobs/job 1/step/memory.max"] = "5000\n",
      ["/sys/fs/cgroup/jobs/job 1/step/memory.current"] = "1000\n",
    }
    assert.equal(3000, get_available_memory(files))
    files["/sys/fs/cgroup/jobs/job 1/step/memory.high"] = "2500\n"
    assert.equal(1500, get_available_memory(files))
    files["/sys/fs/cgroup/jobs/job 1/step/memory.current"] = "2600\n"
    assert.equal(0, get_available_memory(files))
  end)

  it("follows version 1, also where only a container's part is mounted", function()
    local files = {
      ["/proc/self/cgroup"] = "5:cpu:/elsewhere\n4:blkio,memory:/docker/c1/task\n0::/\n",
      ["/proc/self/mountinfo"] = "39 36 0:35 / /cpu rw - cgroup cgroup rw,cpu\n"
        .. "40 36 0:36 /docker/c1 /my\\040groups rw - cgroup cgroup rw,blkio,memory\n",
      ["/my groups/memory.limit_in_bytes"] = "9223372036854771712\n",
      ["/my groups/task/memory.limit_in_bytes"] = "8000\n",
      ["/my groups/task/memory.usage_in_bytes"] = "3000\n",
      ["/my groups/task/memory.stat"] = "inactive_file 1\ntotal_inactive_file 400\ntotal_active_file 100\n",
    }
    assert.equal(5500, get_available_memory(files))
    files["/my groups/memory.limit_in_bytes"] = "4000\n"
    assert.equal(4000, get_available_memory(files))
  end)
end)
