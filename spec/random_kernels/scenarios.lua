-- The launches of a generated kernel, each with at most one planted fault, and the findings that they must give.
--
-- A scenario has the fields that launch.run_kernel takes, a `title`, and for a fault `expected`: { name=, object=,
-- verb=, candidates= }. The finding must match one candidate, which is { site=, id=, element= }.
--
-- A stored pointer is checked only by its address: the finding names the nearest object, and the kernel's unwritten
-- reads are not tracked.
local generator = require "spec.random_kernels.generator"
local launch = require "spec.random_kernels.launch"

local function get_first_element(site, id) return id % site.object.row_count * site.object.row_size + site.column end

local function get_hole(site, id)
  local size = site.object.type.size
  return { get_first_element(site, id) * size, site.column_count * size }
end

local function expect(name, site, id, element)
  local verb = (site.modes:find "^r" or name == "uninitialized_read") and "reads" or "writes"
  local candidate = { site = site, id = id, element = element }
  return { name = name, object = site.object, verb = verb, candidates = { candidate } }
end

-- Moves the access of one work-item, or the copy of one group, just outside the object or far from it.
local function add_shifts(scenarios, kernel, site, id)
  local object = site.object
  local first, extent = get_first_element(site, id), site.element_count
  if site.is_copy then
    first, extent =
      get_first_element(site, id - id % kernel.group_size), (kernel.group_size - 1) * object.row_size + 1
  end
  for _, move in ipairs {
    { "over by one", object.count - extent + 1, site.is_copy and object.count },
    { "under by one", object.backing == "svm" and -launch.SVM_OFFSET - 1 or -1 },
    { "far", (math.random(2) == 1 and -1 or 1) << math.random(20, site.index_type == "long" and 40 or 30) },
  } do
    local title, start, element = table.unpack(move)
    local scenario = {
      title = title,
      fault = { site.number, site.is_copy and id // kernel.group_size or id, start - first, 0 },
    }
    if generator.is_executed(kernel, site, id) then
      element = site.index_type == "uint" and start % (1 << 32) or element or start
      scenario.expected = expect("kernel_out_of_range", site, id, element)
      scenario.expected.has_any_object = kernel.stores_pointer and site.number == 1
    end
    table.insert(scenarios, scenario)
  end
end

local function add_site_scenarios(scenarios, kernel, site)
  local object, id = site.object, math.random(0, kernel.item_count - 1)
  -- Most faults are planted in a work-item that executes the site.
  for _ = 1, 3 do
    id = generator.is_executed(kernel, site, id) and id or math.random(0, kernel.item_count - 1)
  end
  local is_executed, first = generator.is_executed(kernel, site, id), get_first_element(site, id)
  if site.can_shift then
    add_shifts(scenarios, kernel, site, id)
  end
  -- In the last row, the access could be out of range too.
  if site.can_misalign and (id + 1) % object.row_count > 0 then
    local expected = is_executed and expect("misaligned_access", site, id, first) or nil
    table.insert(scenarios, { title = "misaligned", fault = { site.number, id, 0, 1 }, expected = expected })
  end
  if object.backing and object.backing ~= "svm" and site.modes:find "^[rx]" and not kernel.stores_pointer then
    local expected = is_executed and expect("uninitialized_read", site, id, first) or nil
    table.insert(
      scenarios,
      { title = "unwritten", [object] = { holes = { get_hole(site, id) } }, expected = expected }
    )
  end
end

local function add_short_buffer(scenarios, kernel, object)
  local site, id = object.sites[#object.sites], kernel.item_count - 1
  local first = get_first_element(site, id)
  table.insert(scenarios, {
    title = "one element short",
    [object] = { size = (first + site.element_count - 1) * object.type.size },
    expected = generator.is_executed(kernel, site, id) and expect("kernel_out_of_range", site, id, first) or nil,
  })
end

local function add_flags(scenarios, kernel, object, flags, forbidden_modes, verb)
  local candidates = {}
  for _, site in ipairs(object.sites) do
    for id = 0, site.modes:find(forbidden_modes) and kernel.item_count - 1 or -1 do
      if generator.is_executed(kernel, site, id) then
        table.insert(candidates, { site = site, id = id, element = get_first_element(site, id) })
      end
    end
  end
  local expected = candidates[1]
    and { name = "access_against_flags", object = object, verb = verb, candidates = candidates }
  table.insert(scenarios, { title = flags, [object] = { flags = flags }, expected = expected })
end

-- Leaves unwritten all that the kernel does not read before it writes it.
local function make_minimal_initialization(kernel)
  local scenario = { title = "only the inputs written" }
  for _, object in ipairs(kernel.objects) do
    local holes = {}
    for id = 0, object.backing and object.backing ~= "svm" and kernel.item_count - 1 or -1 do
      for _, site in ipairs(object.sites) do
        if site.modes:find "^w" or not generator.is_executed(kernel, site, id) then
          table.insert(holes, get_hole(site, id))
        end
      end
    end
    scenario[object] = { holes = holes[1] and holes }
  end
  return scenario
end

return function(kernel, features)
  local scenarios = { { title = "no fault" }, make_minimal_initialization(kernel) }
  for _, site in ipairs(kernel.sites) do
    add_site_scenarios(scenarios, kernel, site)
  end
  for _, object in ipairs(kernel.objects) do
    if object.backing then
      add_short_buffer(scenarios, kernel, object)
    end
    local has_flags = object.backing and object.backing ~= "svm" and features.ignores_flags
    if has_flags then
      add_flags(scenarios, kernel, object, "read_only", "[wx]", "writes")
    end
    -- A write_only buffer for a const parameter is rejected before the launch.
    if has_flags and not object.is_read_only then
      add_flags(scenarios, kernel, object, "write_only", "[rx]", "reads")
    end
  end
  return scenarios
end
