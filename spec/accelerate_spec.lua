local core = require "clbuf.core"
local helpers = require "spec.support.helpers"
local launch = require "clbuf.cli.tools.launch"

local function parse_count(summary, what) return tonumber(summary:match("(%d+) " .. what) or 0) end

describe("clbuf accelerate", function()
  local program, as_discrete
  lazy_setup(function()
    program = helpers.compile_program "spec/accelerate/conformance.c"
    -- The loader puts the first of its layers nearest to the driver.
    local beneath = helpers.compile_program("spec/accelerate/discrete.c", "-O1 -Icsrc -shared -fPIC")
    as_discrete = ("OPENCL_LAYERS=%s:%s"):format(beneath, launch.get_layer_path())
  end)

  local function accelerated(command, env)
    local result = helpers.run_clbuf("accelerate -- " .. command, { env = env })
    assert.equal(0, result.status, result.out .. result.err)
    return assert(result.err:match "clbuf accelerate: ([^\n]*)\n$", result.err), result.out
  end

  it("passes on the program's status, and fails if it never reaches OpenCL #host", function()
    assert.equal(2, helpers.run_clbuf("accelerate " .. program .. " --no-such-case").status)
    assert.matches("nothing was watched", helpers.run_clbuf("accelerate true").err)
  end)

  if helpers.is_remote or helpers.is_oclgrind or core.get_thread_count() < 2 then
    return it(
      "leaves alone a device that it cannot make faster",
      function()
        assert.matches("^staged nothing; .* that this device does no faster", (accelerated(program .. " pinned")))
      end
    )
  end

  for _, route in ipairs(helpers.device.unified_memory and { "mapping", "ring" } or { "ring" }) do
    describe("through a " .. route, function()
      -- Each case begins with eight reads, of which a ring takes the last.
      local first_reads = route == "ring" and 1 or 8
      local function run(command, more)
        local env = route == "ring" and helpers.device.unified_memory and as_discrete or ""
        return accelerated(command, env .. " " .. (more or ""))
      end
      local function expect_staged(case, writes, reads)
        local summary, out = run(program .. " " .. case)
        assert.same(
          { writes, first_reads + reads },
          { parse_count(summary, "write"), parse_count(summary, "read") },
          summary
        )
        return summary, out
      end

      it("keeps the queue's order and the wait list", function() expect_staged("order", 1, 2) end)

      it(
        "gives events of the right type, status and times, with callbacks",
        function() expect_staged("events", 3, 3) end
      )

      it("gives the driver's own error codes", function()
        local _, codes = expect_staged("errors", 1, 0)
        assert.equal(helpers.run_shell(program .. " errors").out, codes)
      end)

      it(
        "leaves non-blocking transfers to the driver",
        function() assert.matches("2 that must not block", (expect_staged("later", 0, 0))) end
      )

      it("leaves alone work behind a user event, pinned memory and small sizes", function()
        assert.matches("2 behind a user event", (expect_staged("user_event", 0, 0)))
        assert.matches("1 small.* 1 of pinned", (expect_staged("pinned", 0, 0)))
      end)

      it("lets no command of another thread into the middle of a transfer", function()
        local summary = run(program .. " threads")
        assert.equal(60, parse_count(summary, "read") - first_reads + parse_count(summary, "while another thread"))
      end)

      it(
        "does not wait for a command that another thread enqueues during a transfer",
        function() assert.matches("^staged %d+ read", (run(program .. " blocked_by_thread"))) end
      )

      it("lets the context end", function() expect_staged("context_ends", 1, 0) end)

      it("moves padded rectangles and images, and passes the model test #very_slow", function()
        assert.is_true(parse_count(run "lua5.4 spec/programs/routes.lua 30", "read") > 0)
        local summary = run('lua5.4 "$(command -v busted)" spec/model_spec.lua', "CLBUF_MODEL_OPERATIONS=6000")
        assert.is_true(parse_count(summary, "write") > 0 and parse_count(summary, "read") > 0, summary)
      end)
    end)
  end

  it("does not stage memory that the program has registered", function()
    local summary = accelerated(program .. " registered", as_discrete .. " NAME_AS_NVIDIA=1")
    assert.same({ 3, 2 }, { parse_count(summary, "write"), parse_count(summary, "of pinned") }, summary)
  end)

  it("transfers the right bytes while threads replace the pages of their blocks", function()
    local stress_program = helpers.compile_program("spec/accelerate/replaced_pages.c", "-O2 -D_GNU_SOURCE")
    local summary, out = accelerated(stress_program .. " 400 1", as_discrete)
    assert.equal("400 transfers verified\n", out)
    assert.is_true(parse_count(summary, "write") > 100 and parse_count(summary, "read") > 100, summary)
  end)

  it("makes the program's own call if the driver refuses a part", function()
    local summary = accelerated(program .. " order", as_discrete .. " REFUSE_PARTS=1")
    assert.same({ 0, 1 }, { parse_count(summary, "write"), parse_count(summary, "for the driver to judge") })
  end)
end)
