-- Runs programs under `clbuf check`, and reads the findings that their comments ask for.
local assert = require "luassert"
local dkjson = require "dkjson"
local helpers = require "spec.support.helpers"

local checking = {}

-- The path of each source's program, which is compiled at its first use.
checking.compiled = setmetatable({}, {
  __index = function(self, source)
    self[source] = helpers.compile_program(source)
    return self[source]
  end,
})

-- Returns the result of helpers.run_shell, with the saved `document`.
function checking.run(command, options, flags)
  local path = helpers.make_temporary_file ".json"
  local run = helpers.run_clbuf(("check %s --output %s -- %s"):format(flags or "", path, command), options)
  local file <close> = assert(io.open(path), run.err)
  run.document = dkjson.decode(file:read "a")
  return run
end

function checking.has_unwatched(run, pattern)
  for _, item in ipairs(run.document.unwatched) do
    if item.what:find(pattern) then
      return true
    end
  end
  return false
end

function checking.found(run)
  local found = {}
  for i, finding in ipairs(run.document.findings) do
    found[i] = ("%s:%d %s %s"):format(
      finding.file,
      finding.line,
      finding.certain and "certain" or "possible",
      finding.name
    )
  end
  table.sort(found)
  return found
end

function checking.expected(source, run, only_case)
  local expected, number, case = {}, 0, nil
  local kinds = {
    certain = "certain",
    possible = "possible",
  }
  for line in io.lines(source) do
    number, case = number + 1, line:match "^static void test_([%w_]+)%(int variant%)" or case
    local kind, name = line:match "%S +[/#]%*? (%l+) ([%w_]+)[ */]*$"
    if
      kinds[kind]
      and (only_case or case) == case
      and not (case and run.out:find("skipped test_" .. case .. "\n"))
    then
      table.insert(expected, ("%s:%d %s %s"):format(source, number, kinds[kind], name))
    end
  end
  table.sort(expected)
  assert.is_true(#expected > 0)
  return expected
end

return checking
