-- Writes a replay as one C file that needs only OpenCL.
local helpers = require "clbuf.replay.c_helpers"
local literals = require "clbuf.replay.literals"
local steps = require "clbuf.replay.c_steps"

local INCLUDES = [[
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
]]

local PROLOGUE = [[
cl_int status;
cl_device_id device = select_device();
cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
CHECK(status);]]

local SUMMARY = [[

char name[1024];
CHECK(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL));
printf("%s: %u of %u checks match, in %.6f s\n", name, checks - mismatches, checks, get_time() - started);]]

local RELEASE_FUNCTIONS = {
  sampler = "clReleaseSampler",
  kernel = "clReleaseKernel",
  program = "clReleaseProgram",
  queue = "clReleaseCommandQueue",
}

local quote_string = literals.quote_c_string

---@param program table
---@return string
local function format_source_constant(program)
  local lines = {}
  for line in program.source:gmatch "[^\n]*\n?" do
    table.insert(lines, quote_string(line))
  end
  return ("static const char *%s_source =\n    %s;\n"):format(program.name, table.concat(lines, "\n    "))
end

---@param program table
---@param data clbuf.ReplayData
---@param lines string[]
local function add_program(program, data, lines)
  if program.source then
    local template = "\ncl_program %s = clCreateProgramWithSource(context, 1, &%s_source, NULL, &status);"
    table.insert(lines, template:format(program.name, program.name))
  else
    local template = "\n/* The program has no source, and this binary is valid only for the recorded driver. */\n"
      .. "cl_program %s = clCreateProgramWithBinary(context, 1, &device, &(size_t){%d},\n"
      .. "    &(const unsigned char *){(const void *)%s}, NULL, &status);"
    table.insert(lines, template:format(program.name, program.binary.size, data:format_expression(program.binary)))
  end
  table.insert(
    lines,
    ("CHECK(status);\nbuild_program(%s, device, %s);"):format(program.name, quote_string(program.options))
  )
  for _, kernel in ipairs(program.kernels) do
    local template = "cl_kernel %s = clCreateKernel(%s, %s, &status);\nCHECK(status);"
    table.insert(lines, template:format(kernel.name, program.name, quote_string(kernel.function_name)))
  end
end

---@param plan clbuf.Plan
---@param data clbuf.ReplayData
---@param lines string[]
local function add_setup(plan, data, lines)
  table.insert(lines, PROLOGUE)
  for _, queue in ipairs(plan.queues) do
    local properties = { queue.out_of_order and "CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE" or nil }
    properties[#properties + 1] = queue.profiling and "CL_QUEUE_PROFILING_ENABLE" or nil
    local template = "cl_command_queue %s = clCreateCommandQueue(context, device, %s, &status);\nCHECK(status);"
    table.insert(lines, template:format(queue.name, properties[1] and table.concat(properties, " | ") or "0"))
  end
  for _, program in ipairs(plan.programs) do
    add_program(program, data, lines)
  end
  table.insert(lines, "")
  for _, block in ipairs(plan.blocks) do
    table.insert(
      lines,
      ("unsigned char *%s = allocate_host_memory(%d, %d);"):format(block.name, block.size, block.page_offset or 0)
    )
  end
  table.insert(lines, "double started = get_time();")
end

---@param plan clbuf.Plan
---@param data clbuf.ReplayData
---@param lines string[]
local function add_steps(plan, data, lines)
  local state, last_uses, site = { data = data, arguments = {} }, {}, nil
  for _, step in ipairs(plan.steps) do
    for _, event in ipairs(step.wait_list or {}) do
      last_uses[event] = step
    end
  end
  for _, step in ipairs(plan.steps) do
    local code = step.kind == "note" and ("/* %s */"):format(literals.escape_comment(step.text))
      or steps["emit_" .. step.kind](step, state)
    if code and step.site ~= site and step.kind ~= "check" then
      site = step.site
      lines[#lines + 1] = site and ("\n/* %s */"):format(literals.escape_comment(site)) or ""
    end
    lines[#lines + 1] = step.event and step.event.name and ("cl_event %s;"):format(step.event.name) or nil
    lines[#lines + 1] = code
    for _, event in ipairs(step.wait_list or {}) do
      if last_uses[event] == step then
        last_uses[event] = nil
        table.insert(lines, ("CHECK(clReleaseEvent(%s));"):format(event.name))
      end
    end
  end
end

---Releases the objects, and casts unused ones to void to avoid compiler warnings.
---@param plan clbuf.Plan
---@param lines string[]
local function add_epilogue(plan, lines)
  local reference_counts = {}
  for name in table.concat(lines, "\n"):gsub("/%*[^\n]*", ""):gmatch "[%w_]+" do
    reference_counts[name] = (reference_counts[name] or 0) + 1
  end
  table.insert(lines, SUMMARY)
  for i = #plan.objects, 1, -1 do
    local object = plan.objects[i]
    if object.name and RELEASE_FUNCTIONS[object.kind] then
      table.insert(lines, ("CHECK(%s(%s));"):format(RELEASE_FUNCTIONS[object.kind], object.name))
    elseif object.name and reference_counts[object.name] == 1 then
      table.insert(lines, ("(void)%s;"):format(object.name))
    end
  end
  table.insert(lines, "CHECK(clReleaseContext(context));\nreturn mismatches > 0;")
end

---@param plan clbuf.Plan
---@return string
local function format_version_macros(plan)
  for _, object in ipairs(plan.objects) do
    if object.kind == "svm" then
      return "#define CL_TARGET_OPENCL_VERSION 200\n#define CL_USE_DEPRECATED_OPENCL_1_2_APIS"
    end
  end
  return "#define CL_TARGET_OPENCL_VERSION 120"
end

---@param plan clbuf.Plan
---@param data clbuf.ReplayData gets the bytes that the program refers to
---@param metadata {words: string[], name: string, data_name: string}
---@return string
return function(plan, data, metadata)
  local lines = {}
  add_setup(plan, data, lines)
  add_steps(plan, data, lines)
  add_epilogue(plan, lines)
  local has_file = data.size > 0
  local body = (has_file and "load_data(argc > 1 ? argv[1] : NULL);\n" or "") .. table.concat(lines, "\n")
  -- A compiler takes a name that ends in a capital C for C++.
  local language_option = metadata.name:find "%.C$" and "-x c " or ""
  local usage = ("Build it with: cc %s%s -lOpenCL"):format(
    language_option,
    literals.quote_shell_argument(metadata.name)
  )
  local parts = {
    ("/* %s\n */"):format(table.concat(literals.format_header(plan, metadata.words, usage), "\n * ")),
    format_version_macros(plan),
    INCLUDES,
    has_file and ("#define DATA_NAME %s\n#define DATA_SIZE ((size_t)%d)\n"):format(
      quote_string(metadata.data_name),
      data.size
    ) or nil,
  }
  table.insert(parts, "static unsigned checks, mismatches;\n")
  table.insert(parts, (literals.select_used_definitions(helpers, body):gsub("\n$", "")))
  for _, constant in ipairs(data.constants) do
    table.insert(
      parts,
      ("static const char %s[] =\n    %s;\n"):format(constant.name, table.concat(constant.lines, "\n    "))
    )
  end
  for _, program in ipairs(plan.programs) do
    parts[#parts + 1] = program.source and format_source_constant(program)
  end
  table.insert(parts, has_file and "int main(int argc, char **argv) {" or "int main(void) {")
  table.insert(parts, (body:gsub("[^\n]+", "  %0")))
  table.insert(parts, "}\n")
  return table.concat(parts, "\n")
end
