local cl = require "clbuf"
local helpers = require "spec.support.helpers"

describe("cl.live", function()
  it("lists every kind of object, and counts shared bytes once", function()
    local ctx <close> = cl.context()
    local q, buffer, gate = ctx:queue(), ctx:buffer "64KiB", ctx:user_event()
    local objects = { buffer:sub(0, 1024), ctx:pinned("int", 512), q:map(ctx:buffer "64KiB", "read") }
    objects.slice, objects.kernel = objects[2]:slice(1, 2), ctx:program("kernel void empty() {}"):kernel "empty"
    local expected = { "^contexts: 1\n", "queues: 1\n", "buffers: 3, 128 KiB\n", "pinned memory: 1, 2 KiB\n" }
    table.insert(
      expected,
      "programs: 1\n.*kernels: 1\n[^\n]*'empty'.*events: .*mappings: 1, 64 KiB\n.*pending commands: 1"
    )
    if ctx.device.svm_coarse then
      objects.svm, expected[#expected + 1] = ctx:svm("int", 256), "SVM: 1, 1 KiB\n"
    end
    if ctx.device:info "image_support" then
      objects.image = ctx:image { order = "rgba", type = "unsigned_int8", width = 16, height = 16 }
      objects.sampler, expected[#expected + 1] = ctx:sampler(), "images: 1, 1 KiB\n.*samplers: 1\n"
    end
    q:fill(buffer, "x", { wait = gate })
    local listing = cl.live(ctx)
    gate:complete()
    q:finish()
    for _, pattern in ipairs(expected) do
      assert.matches(pattern, listing)
    end
    assert.same(
      { "buffers", "commands", "mappings" },
      require("clbuf.support.arguments").get_sorted_keys(ctx:inventory())
    )
    objects.kernel:release()
    assert.not_matches("kernels:", cl.live(ctx))
  end)

  it("sums many objects by source line, in bounded output #host", function()
    local out = helpers.run_script(
      "local views = {} for i = 1, 5000 do views[i] = cl.host('uchar', 1024) end\n"
        .. ("views[#views + 1] = cl.host('uchar', 1)\n"):rep(30)
        .. "print(cl.live())"
    )
    assert.matches("host memory: 5030, [^\n]*\n[^\n]*:1 +5000 objects.*and 19 more source lines\n$", out)
    assert.is_true(#out < 2000)
  end)
end)
