-- What a saved document of each kind must have: the keys that its renderers rely on.
local series = require "clbuf.results.series"
local schema = require "clbuf.results.saved.schema"

local AMOUNT, COUNT, POSITIVE, SIZE = schema.AMOUNT, schema.COUNT, schema.POSITIVE, schema.SIZE
local LINES, STRING, TEXT, make_optional = schema.LINES, schema.STRING, schema.TEXT, schema.make_optional

---@param ... table<string, clbuf.Schema>
---@return table<string, clbuf.Schema>
local function merge_schemas(...)
  local merged = {}
  for _, part in ipairs { ... } do
    for key, expected in pairs(part) do
      merged[key] = expected
    end
  end
  return merged
end

---The schema of a key that would be confused with another kind's key of the same name.
local function discard_value() return nil end

local DEVICE = { name = STRING }

---@param value any
local function check_parameter_value(value)
  local is_valid = type(value) == "string"
    or type(value) == "boolean"
    or type(value) == "number" and value - value == 0
  return value, not is_valid and "" or nil
end

---@param values any
local function check_parameter_values(values)
  if type(values) ~= "table" then
    return nil, ""
  end
  for name, value in pairs(values) do
    if type(name) ~= "string" or select(2, check_parameter_value(value)) then
      return nil, ""
    end
  end
  return values
end

---Selects a schema by whether the document has parameters.
---@param over_sizes clbuf.Schema
---@param over_parameters clbuf.Schema
---@return clbuf.Schema
local function make_variant(over_sizes, over_parameters)
  return function(document)
    return schema.validate(document, document.parameters == nil and over_sizes or over_parameters)
  end
end

local PARAMETERS =
  { { name = TEXT, values = { check_parameter_value }, unit = make_optional(schema.make_enum { "bytes" }) } }
local SIZED = { size = make_optional(SIZE), size_label = make_optional(TEXT), parameters = discard_value }
local POINT = { parameters = check_parameter_values, size = discard_value, size_label = discard_value }
local METHOD =
  { method = schema.WORD, direction = schema.make_enum(series.DIRECTIONS), flags = make_optional(TEXT, "none") }
local CASE = merge_schemas(SIZED, { method = TEXT, direction = discard_value, flags = discard_value })
local TIMED =
  { bytes = SIZE, seconds = POSITIVE, seconds_low = POSITIVE, seconds_high = POSITIVE, name = discard_value }
local COMPARED = merge_schemas(
  SIZED,
  { method = TEXT, direction = make_optional(TEXT), flags = make_optional(TEXT), bytes = SIZE }
)
local MEASURED = { device = DEVICE, label = make_optional(STRING) }

local WATCHED = { commands = COUNT, signal = make_optional(TEXT), unwatched = { { what = TEXT } } }
local LOCATION = { file = TEXT, line = COUNT }

local DEVIATION = { expected = make_optional(TEXT), got = make_optional(TEXT), cause = make_optional(TEXT) }
local STEP_SECONDS = make_optional(AMOUNT)
local BEHAVIOUR = {
  placement = TEXT,
  reason = make_optional(TEXT),
  bytes = SIZE,
  seconds = { create = AMOUNT, first_use = AMOUNT, kernel = AMOUNT, map = STEP_SECONDS, unmap = STEP_SECONDS },
  copies = {},
  ways_in = { TEXT },
  ways_out = { TEXT },
}

local schemas = {}

schemas.sweep = merge_schemas(MEASURED, {
  name = discard_value,
  parameters = discard_value,
  peer_device = make_optional(DEVICE),
  link = make_optional { generation = POSITIVE, lanes = POSITIVE, gb_per_s = POSITIVE },
  costs = make_optional({
    bytes = make_optional(SIZE),
    pinning_seconds = make_optional(AMOUNT),
    registration_seconds = make_optional(AMOUNT),
    mapping_seconds = make_optional(AMOUNT),
    mapping_seconds_low = make_optional(AMOUNT),
    mapping_seconds_high = make_optional(AMOUNT),
    staging_bytes = make_optional(COUNT),
    staging_seconds = make_optional(AMOUNT),
  }, {}),
  results = {
    merge_schemas(METHOD, TIMED, { size = discard_value, size_label = discard_value, parameters = discard_value }),
  },
  skipped = make_optional({ merge_schemas(METHOD, SIZED, { reason = TEXT }) }, {}),
})

local EXPERIMENT = merge_schemas(MEASURED, {
  name = make_optional(TEXT, "experiment"),
  results = { merge_schemas(CASE, TIMED) },
  skipped = make_optional({ merge_schemas(CASE, { reason = TEXT }) }, {}),
})

schemas.experiment = make_variant(
  EXPERIMENT,
  merge_schemas(EXPERIMENT, {
    parameters = PARAMETERS,
    results = { merge_schemas(CASE, TIMED, POINT, { bytes = make_optional(SIZE) }) },
    skipped = make_optional(
      { merge_schemas(CASE, POINT, { parameters = make_optional(check_parameter_values), reason = TEXT }) },
      {}
    ),
    failed = make_optional({ merge_schemas(CASE, POINT, { message = LINES }) }, {}),
  })
)

schemas.advice = {
  device = DEVICE,
  statements = make_optional { TEXT },
  findings = make_optional({
    {
      question = TEXT,
      observed = TEXT,
      verdict = TEXT,
      advice = make_optional(TEXT),
      recipe = make_optional(TEXT),
    },
  }, {}),
}

local COMPARISON = {
  old = DEVICE,
  new = DEVICE,
  slower = COUNT,
  faster = COUNT,
  uncertain = make_optional(COUNT, 0),
  unmatched = COUNT,
  below = COUNT,
  fail_below = make_optional(AMOUNT),
}
local RATIO = { ratio = AMOUNT, ratio_low = AMOUNT, ratio_high = AMOUNT, change = TEXT }
local COMPARED_POINT = merge_schemas(COMPARED, POINT, { bytes = make_optional(SIZE) })

schemas.comparison = make_variant(
  merge_schemas(COMPARISON, {
    missing = make_optional { merge_schemas(COMPARED, { reason = TEXT }) },
    points = { merge_schemas(COMPARED, RATIO, { old_gb_per_s = AMOUNT, new_gb_per_s = AMOUNT }) },
  }),
  merge_schemas(COMPARISON, {
    parameters = PARAMETERS,
    missing = make_optional { merge_schemas(COMPARED_POINT, { reason = TEXT }) },
    points = { merge_schemas(COMPARED_POINT, RATIO, { old_seconds = AMOUNT, new_seconds = AMOUNT }) },
  })
)

schemas.devices = {
  devices = {
    merge_schemas(DEVICE, {
      type = TEXT,
      opencl = AMOUNT,
      compute_units = COUNT,
      memory = COUNT,
      max_allocation = COUNT,
      alignment = COUNT,
    }),
  },
}

schemas.flag_set = {
  device = DEVICE,
  flags = TEXT,
  bits = schema.INTEGER,
  code = make_optional(TEXT),
  why = make_optional(TEXT),
  behaviour = make_optional { BEHAVIOUR },
}

schemas.flags = {
  device = DEVICE,
  bytes = SIZE,
  conformance = {
    cases = COUNT,
    legal = COUNT,
    wrongly_accepted = { DEVIATION },
    wrongly_refused = { DEVIATION },
    wrong_code = { DEVIATION },
    access_cases = COUNT,
    access_departures = { merge_schemas(DEVIATION, { use = TEXT, flags = TEXT }) },
  },
  behaviour = { merge_schemas(BEHAVIOUR, { allocation = TEXT, host_access = TEXT }) },
  alignment = {
    {
      alignment = TEXT,
      write_gb_per_s = AMOUNT,
      write_spread = make_optional(AMOUNT),
      read_gb_per_s = AMOUNT,
      read_spread = make_optional(AMOUNT),
      use_host_ptr_map_seconds = AMOUNT,
    },
  },
}

schemas.scenario = {
  name = TEXT,
  question = LINES,
  device = DEVICE,
  points = {
    {
      number = COUNT,
      claim = LINES,
      promise = LINES,
      skipped = make_optional(LINES),
      observed = make_optional(LINES),
      verdict = make_optional(LINES),
      advice = make_optional(LINES),
      recipe = make_optional(TEXT),
    },
  },
}

schemas.scenarios = { folder = TEXT, scenarios = { { name = TEXT, summary = TEXT } } }

local STACK = { merge_schemas(LOCATION, { ["function"] = TEXT }) }

schemas.check = merge_schemas(WATCHED, {
  findings = {
    merge_schemas(LOCATION, {
      name = TEXT,
      count = COUNT,
      message = LINES,
      stack = make_optional(STACK),
      related = make_optional { { description = TEXT, stack = STACK } },
    }),
  },
  suppressed_count = make_optional(COUNT),
  kernels = make_optional {
    {
      name = TEXT,
      status = schema.make_enum { "checked", "partly_checked", "unchecked" },
      count = COUNT,
      reason = make_optional(TEXT),
      remedy = make_optional(TEXT),
    },
  },
  uncollected_launch_count = make_optional(COUNT),
  unreleased = make_optional { { kind = TEXT, count = COUNT } },
})

schemas.profile = merge_schemas(WATCHED, {
  seconds = AMOUNT,
  lines = {
    merge_schemas(LOCATION, {
      call = TEXT,
      action = TEXT,
      memory = make_optional(TEXT),
      calls = COUNT,
      bytes = COUNT,
      in_call_seconds = AMOUNT,
      waiting_seconds = make_optional(AMOUNT),
      moving_seconds = make_optional(AMOUNT),
    }),
  },
  kernels = make_optional {
    merge_schemas(
      LOCATION,
      { kernel = TEXT, calls = COUNT, in_call_seconds = AMOUNT, running_seconds = make_optional(AMOUNT) }
    ),
  },
  waste = {
    merge_schemas(LOCATION, {
      name = TEXT,
      message = TEXT,
      recipe = TEXT,
      seconds = make_optional(AMOUNT),
      unmeasured = make_optional(TEXT),
    }),
  },
})

return schemas
