-- $CLBUF_KERNEL_COUNT kernels are generated, from the seed $CLBUF_KERNEL_SEED up. $CLBUF_KERNEL_SOURCE names a file
-- that receives each program before it is built, and $CLBUF_KERNEL_OPTIONS adds build options.
local analyzer = require "spec.support.analyzer"
local cl = require "clbuf"
local generator = require "spec.random_kernels.generator"
local helpers = require "spec.support.helpers"
local launch = require "spec.random_kernels.launch"
local list_scenarios = require "spec.random_kernels.scenarios"
local verify_result = require "spec.random_kernels.verify"

local KERNEL_COUNT = math.tointeger(os.getenv "CLBUF_KERNEL_COUNT" or 2)
local FIRST_SEED = math.tointeger(os.getenv "CLBUF_KERNEL_SEED" or 24)
local KERNELS_PER_PROGRAM = 10

local IS_POCL = helpers.device.platform:find "Portable" ~= nil
local FEATURES = {
  has_double = helpers.device.extensions:find "cl_khr_fp64" ~= nil,
  has_svm = helpers.device.svm_coarse,
  checks_irregular_barriers = not IS_POCL,
  -- Oclgrind prints an error for each access against them, and PoCL-Remote drops a kernel's writes to read-only memory.
  ignores_flags = not helpers.is_oclgrind and not helpers.is_remote,
}

-- Returns the kernels and their source, and sets the `line` of their sites.
local function generate_program(first_seed, last_seed)
  local kernels, source = {}, generator.PRELUDE
  for seed = first_seed, last_seed do
    local kernel = generator.generate_kernel(seed, FEATURES)
    launch.choose_memory(kernel, FEATURES)
    kernel.scenarios = list_scenarios(kernel, FEATURES)
    for position, number in kernel.source:gmatch "()/%* site (%d+)" do
      kernel.sites[tonumber(number)].line = 1 + select(2, (source .. kernel.source:sub(1, position)):gsub("\n", ""))
    end
    kernels[#kernels + 1], source = kernel, source .. kernel.source
  end
  local path = os.getenv "CLBUF_KERNEL_SOURCE"
  if path then
    assert(assert(io.open(path, "w")):write(source)):close()
  end
  return kernels, source
end

local function make_target(source, options, is_checked)
  local context = cl.context { device = helpers.device, check_kernels = is_checked }
  local target = { context = context, queue = context:queue(), program = context:program(source, options) }
  return setmetatable(target, { __close = function() context:release() end })
end

-- PoCL miscompiles some kernels with barriers even without checks. So where the two disagree, the reference is a plain
-- build without the barriers that no result depends on, and then also without optimization.
local function run_reference(plain, checked, kernel, options)
  local reference = launch.run_kernel(plain, kernel, {})
  local result = IS_POCL and kernel.has_barriers and launch.run_kernel(checked, kernel, {})
  for _, option in ipairs(result and { "-D OMIT_EXTRA_BARRIERS", "-cl-opt-disable" } or {}) do
    if pcall(verify_result, kernel, {}, result, reference) then
      break
    end
    options = options .. " " .. option
    print(("%s is compared with a build with %s"):format(kernel.name, options))
    local conservative <close> = make_target(generator.PRELUDE .. kernel.source, options, false)
    reference = launch.run_kernel(conservative, kernel, {})
  end
  return reference
end

local function run_program(first_seed, last_seed, failures, counts)
  local kernels, source = generate_program(first_seed, last_seed)
  local options = ("%s %s"):format(generator.OPTIONS, os.getenv "CLBUF_KERNEL_OPTIONS" or "")
  local plain <close> = make_target(source, options, false)
  local checked <close> = make_target(source, options, true)
  for _, kernel in ipairs(kernels) do
    local reference = run_reference(plain, checked, kernel, options)
    for index, scenario in ipairs(kernel.scenarios) do
      local name = scenario.expected and scenario.expected.name or "none"
      local succeeded, message = pcall(
        function() verify_result(kernel, scenario, launch.run_kernel(checked, kernel, scenario), reference) end
      )
      counts[name] = (counts[name] or 0) + 1
      table.insert(failures, not succeeded and ("%s, %s: %s"):format(kernel.name, scenario.title, message) or nil)
      if not succeeded and index == 1 then
        break -- A fault in a kernel that may be unchecked could end the process.
      end
    end
  end
end

describe("generated kernels", function()
  analyzer.select_it_with_checks(it, pending)(
    "give exactly the planted findings, and otherwise the plain results",
    function()
      local failures, counts, last_seed = {}, {}, FIRST_SEED + KERNEL_COUNT - 1
      for seed = FIRST_SEED, last_seed, KERNELS_PER_PROGRAM do
        run_program(seed, math.min(seed + KERNELS_PER_PROGRAM - 1, last_seed), failures, counts)
      end
      assert(#failures == 0, table.concat(failures, "\n"))
      assert(counts.none and counts.kernel_out_of_range, "no scenario had a fault, or all had one")
    end
  )
end)
