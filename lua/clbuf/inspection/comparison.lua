-- v:compare and cl.assert_close: a summary of every mismatch, by the rule of v:mismatch.
local check_no_extra_arguments = require "clbuf.support.extra_arguments"
local core = require "clbuf.core"
local locations = require "clbuf.inspection.locations"
local text = require "clbuf.support.text"

local comparison = {}

local MAX_LISTED_MISMATCHES = 10

---@class clbuf.Mismatch
---@field index integer
---@field field string? the path within the element
---@field actual number
---@field expected number
---@field type string? for a field of a struct
---@field expected_type string?

---@class clbuf.ValueComparison
---@field name string? of a field
---@field type string? of the scalars; nil for a struct
---@field expected_type string?
---@field count integer
---@field mismatch_count integer
---@field max_absolute_error number
---@field max_relative_error number
---@field mismatches clbuf.Mismatch[]
---@field fields table<integer|string, clbuf.ValueComparison>

---@param fields clbuf.ValueComparison[]
---@return clbuf.ValueComparison
local function merge_fields(fields)
  local mismatches = {}
  local total = { count = 0, mismatch_count = 0, max_absolute_error = 0.0, max_relative_error = 0.0 }
  for _, field in ipairs(fields) do
    total.count, total.mismatch_count = total.count + field.count, total.mismatch_count + field.mismatch_count
    total.max_absolute_error = math.max(total.max_absolute_error, field.max_absolute_error)
    total.max_relative_error = math.max(total.max_relative_error, field.max_relative_error)
    -- Insertion keeps the fields of one element in order of declaration.
    for _, mismatch in ipairs(field.mismatches) do
      local position = #mismatches + 1
      while position > 1 and mismatches[position - 1].index > mismatch.index do
        position = position - 1
      end
      mismatch.type, mismatch.expected_type = field.type, field.expected_type
      table.insert(mismatches, position, mismatch)
      mismatches[MAX_LISTED_MISMATCHES + 1] = nil
    end
  end
  locations.index_fields_by_name(fields)
  total.mismatches, total.fields = mismatches, fields
  return total
end

---@param field clbuf.ValueComparison
---@return string[]
local function format_cells(field)
  return {
    ("%d of %d"):format(field.mismatch_count, field.count),
    locations.format_rounded(field.max_absolute_error, 3),
    locations.format_rounded(field.max_relative_error, 3),
  }
end

---@param result clbuf.ValueComparison
---@return string
local function format_comparison(result)
  local shape, length_note = getmetatable(result).shape, getmetatable(result).length_note
  local lines = {
    ("%s values mismatch, with max absolute error %s and max relative error %s"):format(
      table.unpack(format_cells(result))
    ),
    length_note,
  }
  local mismatching_fields, rows = {}, {}
  for _, field in ipairs(result.fields) do
    mismatching_fields[#mismatching_fields + 1] = field.mismatch_count > 0 and field or nil
  end
  if #mismatching_fields > 0 then
    local header = { "field", "mismatches", "absolute", "relative" }
    table.insert(lines, locations.format_field_table(header, mismatching_fields, format_cells) .. "\n")
  end
  for i, mismatch in ipairs(result.mismatches) do
    local types = mismatch.type and mismatch or result
    rows[i] = {
      locations.format(shape, mismatch.index, mismatch.field),
      core.format_value(types.type, mismatch.actual),
      core.format_value(types.expected_type, mismatch.expected),
    }
  end
  if #rows > 0 then
    table.insert(rows, 1, { #rows < result.mismatch_count and "first at" or "at", "actual", "expected" })
    table.insert(lines, text.format_table(rows))
  end
  return table.concat(lines, "\n")
end

---@param view clbuf.View
---@param expected clbuf.View|any[]|string
---@param tolerance clbuf.Tolerance?
---@return clbuf.ValueComparison
function comparison.compare(view, expected, tolerance, ...)
  check_no_extra_arguments("v:compare(expected [, tolerance])", ...)
  local fields, length, expected_length = core.compare_fields(view, expected, tolerance)
  local result, shape, length_note = fields[1], view.shape, nil
  local is_struct = not result or result.name ~= nil
  if is_struct then
    result = merge_fields(fields)
  else
    result.fields = {}
  end
  if length ~= expected_length then
    local missing_count, noun = math.abs(length - expected_length), is_struct and "element" or "value"
    result.count, result.mismatch_count = result.count + missing_count, result.mismatch_count + missing_count
    length_note = ("  the view has %s, and %d are expected"):format(
      text.format_count(length, noun),
      expected_length
    )
  end
  -- A closure over these would need four more allocations, which matters for a small view.
  return setmetatable(result, { __tostring = format_comparison, shape = shape, length_note = length_note })
end

---Returns true, so that it can be the result of an experiment's `verify`.
---@param actual clbuf.View
---@param expected clbuf.View|any[]|string
---@param tolerance clbuf.Tolerance?
---@return true
function comparison.assert_close(actual, expected, tolerance, ...)
  check_no_extra_arguments("cl.assert_close(actual, expected [, tolerance])", ...)
  local result = comparison.compare(actual, expected, tolerance)
  if result.mismatch_count > 0 then
    core.raise(
      "verification_failed",
      "the values are not close",
      "check the kernel, or the tolerance\n" .. tostring(result)
    )
  end
  return true
end

return comparison
