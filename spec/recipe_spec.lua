local helpers = require "spec.support.helpers"
local recipes = require "clbuf.cli.recipes"

describe("the recipes", function()
  it("are all listed, and are found as people type their names #host", function()
    local listed = helpers.run_clbuf("recipe").out
    for name in helpers.run_shell("ls examples/recipes").out:gmatch "(%S+)%.c\n" do
      assert.matches(name:gsub("%-", "%%-") .. "  +%u[^\n]+%.\n", listed)
    end
    local source, path = helpers.read_file "examples/recipes/pinned-staging.c", helpers.make_temporary_file ".c"
    assert.equal(source, helpers.run_clbuf("recipe ' Pinned_Staging.C'").out)
    assert.equal("", helpers.run_clbuf("recipe 'pinned staging' -o " .. path).out)
    assert.equal(source, helpers.read_file(path))
    local unknown = helpers.run_clbuf "recipe soup"
    assert.equal(2, unknown.status)
    assert.matches("soup.*threaded%-staging", unknown.err)
  end)

  for _, name in ipairs(recipes.NAMES) do
    it(name .. " builds without a warning, and gets the right results", function()
      local program = helpers.make_temporary_file()
      local compile = "cc -std=c11 -O2 -g -Wall -Wextra -Werror -pthread examples/recipes/%s.c -lOpenCL -o %s"
      local built = helpers.run_shell(compile:format(name, program), { env = "LD_PRELOAD=" })
      assert.equal(0, built.status, built.err)
      assert.same({ status = 0, out = name .. ": the results are right\n", err = "" }, helpers.run_shell(program))
      if not helpers.is_oclgrind then
        local checked = helpers.run_clbuf("check --strict -- " .. program)
        assert.same({ 0, name .. ": the results are right\n" }, { checked.status, checked.out }, checked.err)
      end
    end)
  end
end)
