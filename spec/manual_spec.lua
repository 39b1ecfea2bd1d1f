local analyzer = require "spec.support.analyzer"
local cl = require "clbuf"
local core = require "clbuf.core"
local files = require "clbuf.support.files"
local helpers = require "spec.support.helpers"
local manual = require "clbuf.repl.help"

describe("the manual", function()
  for _, path in ipairs {
    "README.md",
    "docs/tutorial.md",
    "docs/reference.md",
    "docs/measuring.md",
    "docs/data.md",
    "docs/images.md",
    "docs/hazards.md",
    "docs/kernel-checks.md",
  } do
    local page = helpers.read_file(path)
    for offset, code in page:gmatch "```lua\n()(.-)```" do
      local lines_before = page:sub(1, offset - 1):gsub("[^\n]", "")
      local declare = path:find "kernel%-checks" and analyzer.select_it_with_checks(it, pending) or it
      declare(("runs the example at %s:%d"):format(path, #lines_before + 1), function()
        local ctx <close> = cl.context()
        local environment =
          { cl = cl, ctx = ctx, q = ctx:queue(), buf = ctx:buffer "4KiB", v = cl.host("int", { 1, 2, 3, 4 }) }
        environment.q:write(environment.buf, cl.host("uchar", "4KiB"))
        local example =
          assert(load(lines_before .. code, "@" .. path, "t", setmetatable(environment, { __index = _G })))
        stub(_G, "print", function(...)
          for _, value in ipairs { ... } do
            assert.is_string(tostring(value))
          end
        end)
        stub(files, "print", function(contents) assert.is_string(contents) end)
        finally(function()
          _G.print:revert()
          files.print:revert()
        end)
        local expected = code:match "^%-%- raises (%S+)"
        if expected then
          helpers.assert_raises(expected, example)
        else
          assert.has_no_error(example)
        end
      end)
    end
  end

  it("has help, with an example, for every function #host", function()
    for _, members in pairs {
      cl,
      core.members.context,
      core.members.queue,
      core.members.buffer,
      core.members.view,
      core.members.event,
      core.members.program,
    } do
      for name, member in pairs(members) do
        if type(member) == "function" then
          assert.matches(name .. "[({].*\n    %S", manual.format_topic(cl, member))
        end
      end
    end
    assert.matches("q:upload", manual.format_topic(cl, helpers.ctx:queue()))
  end)
end)
