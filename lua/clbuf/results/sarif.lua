-- The findings of `clbuf check` as a SARIF 2.1.0 log, for code scanning.
local findings = require "clbuf.results.findings"
local json = require "clbuf.results.json"

local sarif = {}

local SCHEMA_URI = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

---@param path string
---@return string
local function encode_uri(path)
  local encoded = path:gsub("[^A-Za-z0-9/._~-]", function(byte) return ("%%%02X"):format(byte:byte()) end)
  return path:find "^/" and "file://" .. encoded or encoded
end

---@param frame clbuf.Frame|clbuf.Finding
---@return table location
local function build_location(frame)
  local name = frame["function"] ~= "?" and frame["function"] or nil
  return {
    physicalLocation = {
      artifactLocation = { uri = encode_uri(frame.file) },
      region = frame.line > 0 and { startLine = frame.line } or nil,
    },
    logicalLocations = name and { { fullyQualifiedName = name, kind = "function" } },
  }
end

---Braces delimit placeholders in a SARIF message, and brackets delimit links.
---@param message string
---@return table
local function build_message(message) return { text = message:gsub("[{}]", "%0%0"):gsub("[][]", "\\%0") } end

---@param description string
---@param stack clbuf.Frame[]
---@return table
local function build_stack(description, stack)
  local frames = {}
  for i, frame in ipairs(stack) do
    frames[i] = { location = build_location(frame), module = frame.library }
  end
  return { message = build_message(description), frames = frames }
end

---@param finding clbuf.Finding
---@return table
local function build_result(finding)
  local stacks = { build_stack("the call", finding.stack or {}) }
  for _, related in ipairs(finding.related or {}) do
    table.insert(stacks, build_stack(related.description, related.stack))
  end
  return {
    ruleId = finding.name,
    level = finding.certain and "error" or "warning",
    message = build_message(finding.message),
    occurrenceCount = finding.count,
    locations = { build_location(finding) },
    stacks = stacks,
  }
end

---@param document table of the kind "check"
---@return string
function sarif.render(document)
  local rules, has_rule, results, notifications = {}, {}, {}, {}
  for i, finding in ipairs(document.findings) do
    results[i] = build_result(finding)
    if not has_rule[finding.name] then
      has_rule[finding.name] = true
      table.insert(rules, { id = finding.name })
    end
  end
  for i, item in ipairs(document.unwatched) do
    notifications[i] = { level = "note", message = build_message("Not watched: " .. item.what) }
  end
  for _, note in ipairs(findings.list_kernel_notes(document)) do
    table.insert(notifications, { level = "note", message = build_message(note) })
  end
  local run = {
    tool = { driver = { name = "clbuf", version = document.clbuf, rules = rules } },
    invocations = {
      { executionSuccessful = true, exitCode = document.status, toolExecutionNotifications = notifications },
    },
    results = results,
  }
  return json.render { ["$schema"] = SCHEMA_URI, version = "2.1.0", runs = { run } }
end

return sarif
