-- Real programs under the layer. `make test-programs` installs them and runs this.
local checking = require "spec.layer.checking"
local helpers = require "spec.support.helpers"

for _, program in ipairs(require "spec.layer.real_programs") do
  describe(program.name, function()
    local alone
    lazy_setup(function()
      alone = helpers.run_shell(program.command)
      assert.equal(0, alone.status, alone.out .. alone.err)
      assert.matches("%w", program.essence(alone.out))
    end)

    it("gives the same output under check, with its kernels checked and no certain finding", function()
      local run = checking.run(program.command)
      assert.same({ 0, program.essence(alone.out) }, { run.status, program.essence(run.out) }, run.err)
      assert.is_true(run.document.commands > 0)
      local kernel_counts = {}
      for _, kernel in ipairs(run.document.kernels) do
        kernel_counts[kernel.status] = (kernel_counts[kernel.status] or 0) + 1
      end
      assert.same(program.kernel_counts, kernel_counts, run.err)
    end)

    it("gives the same output under accelerate", function()
      local run = helpers.run_clbuf("accelerate -- " .. program.command)
      assert.same({ 0, program.essence(alone.out) }, { run.status, program.essence(run.out) }, run.err)
      assert.matches("clbuf accelerate: staged", run.err)
    end)
  end)
end
