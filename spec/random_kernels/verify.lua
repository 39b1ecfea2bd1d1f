-- Compares the result of a checked launch with its scenario, and with the result of a plain launch without a fault.
local generator = require "spec.random_kernels.generator"

local function parse_finding(kernel, finding)
  local message, global_ids = finding.message, {}
  for number in (message:match "in work%-item ([^\n]*)" or ""):gmatch "%d+" do
    table.insert(global_ids, tonumber(number))
  end
  return {
    name = finding.name,
    verb = message:match "the kernel '%w+' (%a+)",
    element = tonumber(message:match "element (%-?%d+)" or ""),
    object_name = message:match " of `[^`]-([%w_]+)`",
    line = tonumber(message:match "line (%d+) of the kernel's source" or ""),
    id = #global_ids == #kernel.range and generator.get_item_id(kernel, global_ids),
  }
end

local function matches(kernel, actual, expected, candidate)
  local site = candidate.site
  -- Any work-item of the group can report a copy.
  local divisor = site.is_copy and kernel.group_size or 1
  return actual.name == expected.name
    and actual.verb == expected.verb
    and actual.line == site.line
    and actual.id
    and actual.id // divisor == candidate.id // divisor
    and (
      expected.has_any_object
      or actual.object_name == expected.object.name and actual.element == candidate.element
    )
end

local function verify_findings(kernel, expected, findings)
  local actual = #findings == 1 and parse_finding(kernel, findings[1])
  for _, candidate in ipairs(actual and expected and expected.candidates or {}) do
    if matches(kernel, actual, expected, candidate) then
      return
    end
  end
  local lines = { "expected no finding" }
  if expected then
    local first = expected.candidates[1]
    local template = "expected %s: line %d %s element %d of %s for id %d"
    lines[1] =
      template:format(expected.name, first.site.line, expected.verb, first.element, expected.object.name, first.id)
  end
  for _, finding in ipairs(findings) do
    table.insert(lines, "got " .. finding.name .. ": " .. finding.message:gsub("\n  on real devices.*", ""))
  end
  assert(not expected and #findings == 0, table.concat(lines, "\n"))
end

-- Returns the rows that a faulty access of `candidate` would have reached, as a first and a last.
local function get_rows(kernel, candidate, is_whole_group)
  local first = is_whole_group and candidate.id - candidate.id % kernel.group_size or candidate.id
  return first, is_whole_group and first + kernel.group_size - 1 or first
end

-- A suppressed access leaves its elements as they were. Padding is undefined.
local function verify_object(kernel, object, actual, reference, suppressed)
  local size, padding = object.type.size, object.type.padding or { 0, -1 }
  for offset = 0, (suppressed or actual ~= reference) and #actual - 1 or -1 do
    local element, expected = offset // size, reference
    if suppressed then
      local site, row = suppressed.site, element // object.row_size
      local first_row, last_row = get_rows(kernel, suppressed, site.is_copy)
      local column = element % object.row_size - site.column
      local is_suppressed = row >= first_row and row <= last_row and column >= 0 and column < site.column_count
      expected = is_suppressed and object.initial or reference
    end
    if
      actual:byte(offset + 1) ~= expected:byte(offset + 1)
      and (offset % size < padding[1] or offset % size > padding[2])
    then
      error(("byte %d of element %d of %s differs"):format(offset % size, element, object.name), 0)
    end
  end
end

return function(kernel, scenario, result, reference)
  local expected = scenario.expected
  assert(result.is_instrumented, "the launch was not checked")
  verify_findings(kernel, expected, result.findings)
  local faulty = expected and expected.name ~= "access_against_flags" and expected.candidates[1]
  for _, object in ipairs(kernel.objects) do
    if result[object] then
      verify_object(
        kernel,
        object,
        result[object],
        reference[object],
        faulty and expected.object == object and faulty
      )
    end
  end
  local first_row, last_row = -1, -1
  if faulty then
    first_row, last_row = get_rows(kernel, faulty, faulty.site.is_copy or expected.object.space == "local")
  end
  for id = 0, kernel.item_count - 1 do
    local is_same = result.hashes:sub(4 * id + 1, 4 * id + 4) == reference.hashes:sub(4 * id + 1, 4 * id + 4)
    assert(is_same or id >= first_row and id <= last_row, ("the hash of id %d differs"):format(id))
  end
end
