-- Recommends transfer methods for a device from a sweep. Each recommendation depends only on its verdict.
local ACTIONS = require "clbuf.results.advice.actions"
local questions = require "clbuf.results.advice.questions"
local text = require "clbuf.support.text"

local advice = {}

local INCONCLUSIVE_ADVICE =
  "Change nothing yet. Measure again on a quieter machine, with a larger budget or larger sizes."

---@class clbuf.Advice
---@field topic string
---@field question string
---@field observed string
---@field verdict string "cannot tell", or a key of the topic's actions
---@field advice string? with the OpenCL calls and flags
---@field recipe string? the name that `clbuf recipe` takes

---@param sweep clbuf.Measured
---@return clbuf.Advice[]
function advice.build_findings(sweep)
  local findings = questions.evaluate(sweep)
  for _, finding in ipairs(findings) do
    local actions = ACTIONS[finding.topic]
    finding.question = actions.question
    if finding.verdict == "cannot tell" then
      finding.advice = INCONCLUSIVE_ADVICE
    else
      finding.advice, finding.recipe = table.unpack(actions.after[finding.verdict])
    end
  end
  return findings
end

---@param findings clbuf.Advice[]
---@return clbuf.Block[]
function advice.build_blocks(findings)
  local layout = {}
  for i, finding in ipairs(findings) do
    local fields =
      { { "here", finding.observed }, { "verdict", (finding.verdict:gsub("^%l", string.upper)) .. "." } }
    if finding.advice then
      fields[#fields + 1] = { "do", finding.advice }
    end
    if finding.recipe then
      fields[#fields + 1] = { "in C", "clbuf recipe " .. finding.recipe }
    end
    layout[i] = { caption = finding.question, fields = fields }
  end
  return layout
end

---@param document {device: clbuf.Device, findings: clbuf.Advice[], statements: string[]?}
---@return clbuf.Block[]
function advice.build_layout(document)
  -- Advice that version 0.1.0 saved has sentences in place of findings.
  local body = document.statements and { { items = document.statements } } or advice.build_blocks(document.findings)
  return { { heading = text.format_device(document.device) }, table.unpack(body) }
end

return advice
