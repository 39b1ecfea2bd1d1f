-- Implements `help`, from the installed manual pages and the core's descriptions of flags and error codes.
local arguments = require "clbuf.support.arguments"
local core = require "clbuf.core"
local files = require "clbuf.support.files"
local check_no_extra_arguments = require "clbuf.support.extra_arguments"
local text = require "clbuf.support.text"

local help = {}

local FUNCTION_PAGES = { "docs/reference.md", "docs/measuring.md", "docs/data.md", "docs/images.md" }
local KERNEL_CHECKS_PAGE = "docs/kernel-checks.md"
local USAGE_HINT = 'help(q.map) or help("map") shows one, with an example.'
local LIST_HINT = 'help("hazards"), help("flags") and help("errors") list those; see also help("check_kernels").'

local KERNEL_CHECK_TOPICS = {
  check_kernels = true,
  instrumented = true,
  unchecked_kernel = true,
  instrumented_kernel = true,
  cold_kernel = true,
}

-- The receiver name that the manual uses for each class.
local RECEIVERS = {
  context = "ctx",
  queue = "q",
  buffer = "buf",
  view = "v",
  program = "program",
  kernel = "kernel",
  event = "event",
}

---@param page string
---@param level string such as "##"
---@return {heading: string, body: string}[]
local function read_sections(page, level)
  local sections, current, is_code = {}, nil, false
  for line in files.read_data_file(page):gmatch "([^\n]*)\n" do
    local heading_prefix, heading = line:match "^(#+) (.*)"
    if line:find "^```" then
      is_code = not is_code
    elseif heading_prefix and not is_code then
      current = nil
      if heading_prefix == level then
        current = { heading = heading, body = "" }
        table.insert(sections, current)
      end
    elseif current then
      current.body = current.body .. (is_code and "    " or "") .. line .. "\n"
    end
  end
  return sections
end

---@param section {heading: string, body: string}
---@return string
local function format_section(section)
  return section.heading:gsub("`", "") .. "\n" .. (section.body:match "^(.*%S)" or "")
end

---@param predicate fun(receiver: string, name: string): boolean
---@return {heading: string, body: string}[] entries of the functions that satisfy `predicate`
local function find_function_entries(predicate)
  local entries = {}
  for _, page in ipairs(FUNCTION_PAGES) do
    for _, section in ipairs(read_sections(page, "###")) do
      for receiver, name in section.heading:gmatch "`([%w_]+)[.:]([%w_]+)" do
        if predicate(receiver, name) then
          table.insert(entries, section)
          break
        end
      end
    end
  end
  return entries
end

---A hazard has a section of its own. An error that is never tolerated has a row of a table.
---@return table<string, string> texts by name
local function read_hazard_entries()
  local texts = {}
  local sections, kernel_sections = read_sections("docs/hazards.md", "##"), read_sections(KERNEL_CHECKS_PAGE, "##")
  for _, section in ipairs(table.move(kernel_sections, 1, #kernel_sections, #sections + 1, sections)) do
    if section.heading:find "^[%l_]+$" then
      texts[section.heading] = format_section(section)
    end
    for name, description in section.body:gmatch "\n| `([%l_]+)` | ([^\n]*) |" do
      texts[name] = texts[name] or name .. "\n\n" .. text.wrap("", description .. ".")
    end
  end
  return texts
end

---@param name string
---@param code integer
---@return string
local function format_status(name, code)
  return ("%s (%d)\n\n%s"):format(name, code, text.wrap("", core.describe_status(name) --[[@as string]]))
end

---@param entries {heading: string}[]
---@return string?
local function format_index(entries)
  local lines = {}
  for i, entry in ipairs(entries) do
    lines[i] = "  " .. entry.heading:gsub("`", "")
  end
  return lines[1] and table.concat(lines, "\n") .. "\n" .. USAGE_HINT
end

local LISTS = {
  hazards = function() return table.concat(arguments.get_sorted_keys(read_hazard_entries()), " ") end,
  flags = function() return core.list_flag_names():match "%S.*" end,
  errors = function() return table.concat(arguments.get_sorted_keys(core.list_status_codes()), " ") end,
}

---Returns every match, since a name can be ambiguous: "read" is both a command and a map flag.
---@param topic_name string in lower case, such as "map", "q:map", "queue", "use_host_ptr" or "cl_invalid_value"
---@return string[]
local function find_entries(topic_name)
  local results = {}
  local function add_result(result) results[#results + 1] = result end
  local qualifier, member = topic_name:match "^([%w_]+)[.:]([%w_]+)$"
  qualifier = RECEIVERS[qualifier] or qualifier
  for _, entry in
    ipairs(
      find_function_entries(
        function(receiver, name)
          return name == topic_name or (name == member and (receiver == qualifier or receiver == "object"))
        end
      )
    )
  do
    add_result(format_section(entry))
  end
  add_result(
    format_index(
      find_function_entries(function(receiver) return receiver == (RECEIVERS[topic_name] or topic_name) end)
    )
  )
  add_result(read_hazard_entries()[topic_name])
  if KERNEL_CHECK_TOPICS[topic_name:gsub("%-", "_"):gsub("^_*no_", ""):match "^_*(.*)"] then
    add_result(format_section(read_sections(KERNEL_CHECKS_PAGE, "#")[1]))
  end
  local flag = topic_name:gsub("^cl_mem_", ""):gsub("^cl_map_", ""):gsub("^cl_migrate_mem_object_", "")
  local description = core.describe_flag(flag)
  if description then
    add_result(("the flag %s\n\n%s"):format(flag, text.wrap("", description)))
  end
  for name, code in pairs(core.list_status_codes()) do
    if name:lower() == topic_name or name:lower() == "cl_" .. topic_name or tostring(code) == topic_name then
      add_result(format_status(name, code))
    end
  end
  if LISTS[topic_name] then
    add_result(text.wrap("  ", LISTS[topic_name]()) .. "\nhelp(NAME) explains one.")
  end
  return results
end

---@param cl table the public interface
---@param topic any
---@return string topic_name empty if `topic` has no name
local function get_topic_name(cl, topic)
  if type(topic) == "string" or math.type(topic) == "integer" then
    return (tostring(topic):lower():match("^%s*([-%w_.:]*)"):gsub("[.:]+$", ""))
  elseif rawequal(topic, cl) then
    return "cl"
  end
  local members_by_receiver = { cl = cl }
  for class, members in pairs(core.members) do
    members_by_receiver[RECEIVERS[class] or class] = members
  end
  for _, receiver in ipairs(arguments.get_sorted_keys(members_by_receiver)) do
    for name, member in pairs(members_by_receiver[receiver]) do
      if rawequal(member, topic) then
        return receiver .. ":" .. name
      end
    end
  end
  local class = tostring(getmetatable(topic)):match "^clbuf%.(.*)"
  return RECEIVERS[class] or class or ""
end

---@param cl table the public interface
---@param topic any a function, an object, a name or an error code
---@return string
function help.format_topic(cl, topic)
  if topic == nil then
    return format_index(find_function_entries(function() return true end)) .. "\n" .. LIST_HINT
  end
  local results = find_entries(get_topic_name(cl, topic))
  if #results == 0 then
    return "There is no entry for that. help() lists them all."
  end
  return table.concat(results, "\n\n")
end

---@param cl table the public interface
---@param topic any
function help.show(cl, topic, ...)
  check_no_extra_arguments("help([topic])", ...)
  print(help.format_topic(cl, topic))
end

return help
