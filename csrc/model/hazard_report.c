#include "model/hazard_report.h"

#include <stdio.h>

static const struct {
  const char *name, *consequence, *lua_hint, *c_hint;
} HAZARDS[HAZARD_COUNT] = {
    [HAZARD_USE_WHILE_MAPPED] =
        {"use_while_mapped",
         "a GPU or phone keeps a separate copy until the unmap, so one side sees stale data, with no error",
         "unmap first, and order this after the unmap (m:unmap() or <close>; buf:unmap() if the mapping was dropped)",
         "call clEnqueueUnmapMemObject (or clEnqueueSVMUnmap) first, in the same in-order queue or with its event in "
         "the wait list"},
    [HAZARD_OVERLAPPING_MAPS] =
        {"overlapping_maps", "each mapping may be a separate copy, and the last unmap overwrites the other's changes",
         "unmap the first, map disjoint ranges, or map once and use slices",
         "call clEnqueueUnmapMemObject on the first, map disjoint ranges, or map once and share the pointer"},
    [HAZARD_WRITE_TO_READ_MAP] = {"write_to_read_map",
                                  "a CPU device keeps the write, and a GPU discards it at the unmap",
                                  "map with \"write\" or \"read|write\"", "add CL_MAP_WRITE to the map's flags"},
    [HAZARD_MAP_PENDING] = {"map_pending",
                            "the transfer may be incomplete, so reads see stale bytes and writes are overwritten",
                            "call m.event:wait() first, or let the map block",
                            "call clWaitForEvents on the map's event first, or pass CL_TRUE to make the map block"},
    [HAZARD_TRANSFER_PENDING] =
        {"transfer_pending", "the device accesses this memory asynchronously, so the result depends on timing",
         "wait for the command's event, finish its queue, or let it block",
         "call clWaitForEvents on the command's event or clFinish on its queue first, or pass CL_TRUE to make it "
         "block"},
    [HAZARD_UNMAPPED_HOST_ACCESS] =
        {"unmapped_host_access", "a GPU uses a separate copy, so one side sees stale data, with no error",
         "use q:map; or wait for the buffer's commands, and then synchronize its host memory with q:read "
         "before reading it, or with q:write after changing it",
         "use clEnqueueMapBuffer (or clEnqueueSVMMap); or wait for the buffer's commands, and then pass its own "
         "host pointer to clEnqueueReadBuffer before reading it, or to clEnqueueWriteBuffer after changing it"},
    [HAZARD_SHARED_HOST_MEMORY] =
        {"shared_host_memory", "each buffer may keep its own copy of those bytes, and neither sees the other's writes",
         "release the other buffer first, or make one buffer and take sub-buffers of it",
         "call clReleaseMemObject on the other buffer first, or make one buffer and use clCreateSubBuffer"},
    [HAZARD_UNORDERED_ACCESS] = {"unordered_access",
                                 "the two may run in either order or at once, so the result changes from run to run",
                                 "pass the earlier event in wait = {event}, or put a barrier or a finish between them",
                                 "put the earlier command's event in the wait list, or put "
                                 "clEnqueueBarrierWithWaitList or clFinish between them"},
    [HAZARD_ACCESS_AGAINST_FLAGS] =
        {"access_against_flags", "a driver may omit the copy that the flag makes unnecessary, so the data is undefined",
         "make it with read_write", "make it with CL_MEM_READ_WRITE"},
    [HAZARD_USE_AFTER_UNMAP] = {"use_after_unmap",
                                "a GPU's driver has reclaimed the memory, so this is lost, reads garbage or crashes",
                                "map it again",
                                "finish with the pointer before clEnqueueUnmapMemObject, or map it again"},
    [HAZARD_USE_AFTER_RELEASE] = {"use_after_release",
                                  "the driver may have freed or reused the object, so the call crashes or uses another",
                                  "release it after the launch",
                                  "release it once, after its last use; a kernel does not retain its arguments"},
    [HAZARD_OUT_OF_RANGE] =
        {"out_of_range",
         "the bytes outside the range may belong to anything, so data is corrupted or the program crashes",
         "map all that is needed",
         "allocate or map all the bytes that are needed, and check that each size is in bytes"},
    [HAZARD_UNINITIALIZED_READ] = {"uninitialized_read",
                                   "a new buffer's contents are undefined, and are zeros on only some drivers",
                                   "write or fill it first",
                                   "write it first, or use clEnqueueFillBuffer or CL_MEM_COPY_HOST_PTR"},
    [HAZARD_KERNEL_OUT_OF_RANGE] =
        {"kernel_out_of_range", "the access reads or overwrites other memory, or crashes the process",
         "compare the index with the element count in the kernel, or correct the range or the size in bytes",
         "compare the index with the element count in the kernel, or correct the global size or the size in bytes"},
    [HAZARD_MISALIGNED_ACCESS] =
        {"misaligned_access", "a GPU faults or accesses other bytes, and a CPU may crash",
         "align the offset, or use vloadn and vstoren, which need only an element's alignment",
         "align the offset, or use vloadn and vstoren, which need only an element's alignment"},
};

const char *get_hazard_name(Hazard hazard) { return HAZARDS[hazard].name; }

const char *get_hazard_consequence(Hazard hazard) { return HAZARDS[hazard].consequence; }

const char *get_hazard_hint(Hazard hazard) {
  return select_by_language(HAZARDS[hazard].lua_hint, HAZARDS[hazard].c_hint);
}

static const char *get_access_verb(const ResourceUsage *usage, const HazardResult *result) {
  if (usage->kind == USAGE_MAP) return "accesses";
  if (usage->kind == USAGE_UNMAP_HOST_SIDE) return "releases";
  if (usage->kind == USAGE_CACHE_HOST_RANGE) return "wraps";
  if (usage->access_mode == ACCESS_MIGRATE) return "migrates";
  if (!usage_is_write(usage)) return "reads";
  if (!usage->access.origin.may_write) return "writes";
  return result->may_write == usage->access.origin.may_write ? "may write" : "uses";
}

void report_init(HazardReport *report, const ResourceUsage *usage, const HazardResult *result) {
  bool is_by_host = usage->kind == USAGE_HOST || usage->kind == USAGE_HOST_SIDE;
  *report = (HazardReport){.result = *result,
                           .origin = usage->access.origin,
                           .label = *usage->label,
                           .verb = get_access_verb(usage, result)};
  report->depends_on_cached_range =
      result->hazard == HAZARD_SHARED_HOST_MEMORY ||
      (is_by_host && allocation_has_cached_ranges(usage->allocation) && !usage->through && !usage->allocation->sharing);
  if (!result->may_write) return;
  snprintf(report->parameter, sizeof report->parameter, "%s", result->may_write->declaration);
  report->lacks_analyzer = result->may_write->write_analysis == WRITE_POSSIBLE_WITHOUT_ANALYZER;
  report->is_prior_parameter = result->may_write != usage->access.origin.may_write;
}

void report_set_parameter(HazardReport *report, const Parameter *parameter) {
  report->verb = parameter->is_write_only ? "writes" : "reads";
  snprintf(report->parameter, sizeof report->parameter, "%s", parameter->declaration);
}

/* If a kernel's conflict is only possible, a more precise declaration is a better fix than a wait. */
static StringBuffer format_hint_prefix(const HazardReport *report) {
  const HazardResult *result = &report->result;
  StringBuffer prefix = {""};
  if (result->may_write)
    string_append(&prefix, "if the kernel only reads it, %sdeclare that parameter const or make the buffer %s; ",
                  report->lacks_analyzer ? "install libclang-22-dev and build clbuf again, or " : "",
                  select_by_language("read_only", "with CL_MEM_READ_ONLY"));
  if (result->may_write || (result->depends_on_bytes && result->hazard == HAZARD_UNORDERED_ACCESS))
    string_append(&prefix, "if the two use different parts, give them sub-buffers (%s); otherwise ",
                  select_by_language("buf:sub", "clCreateSubBuffer"));
  return prefix;
}

HazardMessage format_report(const HazardReport *report) {
  const HazardResult *result = &report->result;
  StringBuffer parameter = {""}, prior_parameter = {""}, conflict = {""};
  if (report->is_prior_parameter)
    string_append(&prior_parameter, ", which may write it through `%s`", report->parameter);
  else if (report->parameter[0]) string_append(&parameter, " through `%s`", report->parameter);
  if (result->prior_access.operation_name)
    string_append(&conflict, "  %s: conflicts with this %s%s\n", format_location(result->prior_access.location).text,
                  result->prior_access.operation_name, prior_parameter.text);
  HazardMessage message;
  snprintf(message.cause, sizeof message.cause, "the %s %s %s%s %s", report->origin.operation_name, report->verb,
           format_label(&report->label).text, parameter.text, result->detail);
  snprintf(message.details, sizeof message.details, "%s  on real devices: %s", conflict.text,
           HAZARDS[result->hazard].consequence);
  message.hint = format_hint_prefix(report);
  string_append(&message.hint, "%s", get_hazard_hint(result->hazard));
  return message;
}
