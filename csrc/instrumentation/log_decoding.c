#include "instrumentation/log_decoding.h"

#include <stdio.h>

#include "instrumentation/shadow.h"

static const Hazard HAZARDS_BY_FAULT[] = {[CLBUF_FAULT_OUT_OF_RANGE] = HAZARD_KERNEL_OUT_OF_RANGE,
                                          [CLBUF_FAULT_MISALIGNED] = HAZARD_MISALIGNED_ACCESS,
                                          [CLBUF_FAULT_AGAINST_FLAGS] = HAZARD_ACCESS_AGAINST_FLAGS,
                                          [CLBUF_FAULT_UNINITIALIZED] = HAZARD_UNINITIALIZED_READ,
                                          [CLBUF_FAULT_OUTSIDE_IMAGE] = HAZARD_KERNEL_OUT_OF_RANGE};

static const LaunchPointer *find_pointer(const CheckedLaunch *launch, const ClbufFault *fault) {
  return fault->object < launch->kernel->pointer_count ? &launch->pointers[fault->object] : nullptr;
}

/* An unchecked access can overwrite a log, so its indexes are validated. */
static bool is_reportable(const CheckedLaunch *launch, const ClbufFault *fault) {
  if (!fault->kind || fault->kind >= COUNT_OF(HAZARDS_BY_FAULT) || fault->site >= launch->analysis->sites.count)
    return false;
  if (fault->kind != CLBUF_FAULT_UNINITIALIZED) return true;
  const LaunchPointer *pointer = find_pointer(launch, fault);
  if (!pointer || !pointer->initialization || pointer->initialization->follows_fault) return false;
  size_t start = pointer->origin + (size_t)fault->offset;
  return !launch->may_follow_later_writes || !is_range_written(pointer->initialization, (Range){start, start + 1});
}

void decode_log(CheckedLaunch *launch, const ClbufLog *log, bool has_succeeded) {
  bool has_suppressed_access = false;
  for (size_t i = 0; i < CLBUF_FAULT_COUNT; i++) {
    if (!is_reportable(launch, &log->faults[i])) continue;
    has_suppressed_access |= HAZARDS_BY_FAULT[log->faults[i].kind] == HAZARD_KERNEL_OUT_OF_RANGE ||
                             log->faults[i].kind == CLBUF_FAULT_MISALIGNED;
    if (launch->faults || (launch->faults = calloc(CLBUF_FAULT_COUNT, sizeof(ClbufFault))))
      launch->faults[i] = log->faults[i];
  }
  launch->has_exact_accesses = has_succeeded && !has_suppressed_access && launch->kernel->status == KERNEL_CHECKED;
  for (size_t i = 0; i < launch->kernel->pointer_count; i++) {
    LaunchPointer *pointer = &launch->pointers[i];
    pointer->has_read = log->accesses[i].was_read;
    pointer->has_written = log->accesses[i].was_written;
    if (has_suppressed_access && pointer->initialization &&
        (get_analyzed_pointer(launch, i)->access & ACCESS_BIT_WRITE))
      pointer->initialization->follows_fault = true;
  }
}

void unref_shadows(CheckedLaunch *launch) {
  for (LaunchPointer *pointer = launch->pointers; pointer < launch->pointers + launch->kernel->pointer_count;
       pointer++) {
    if (pointer->initialization) ref_counted_unref(&pointer->initialization->ref_counted);
    pointer->initialization = nullptr;
  }
}

ObservedAccess get_observed_access(const CheckedLaunch *launch, size_t index) {
  for (size_t i = 0; i < launch->kernel->pointer_count; i++)
    if (get_analyzed_pointer(launch, i)->argument_index == index)
      return (ObservedAccess){launch->has_exact_accesses, launch->pointers[i].has_read,
                              launch->pointers[i].has_written};
  return (ObservedAccess){};
}

bool have_same_faults(const CheckedLaunch *a, const CheckedLaunch *b) {
  bool is_same =
      a->kernel == b->kernel && a->queue_id == b->queue_id && locations_equal(a->origin.location, b->origin.location);
  for (size_t i = 0; is_same && i < CLBUF_FAULT_COUNT; i++)
    is_same = a->faults[i].kind == b->faults[i].kind && a->faults[i].site == b->faults[i].site &&
              a->faults[i].object == b->faults[i].object;
  return is_same;
}

static void set_object(KernelFinding *finding, const CheckedLaunch *launch, const ClbufFault *fault) {
  const LaunchPointer *pointer = find_pointer(launch, fault);
  size_t array_index = (size_t)fault->object - CLBUF_FIRST_ARRAY;
  bool is_array = fault->object != CLBUF_NO_OBJECT && array_index < launch->analysis->arrays.count;
  if (!pointer && !is_array) return;
  const AnalyzedObject *object =
      pointer ? get_analyzed_pointer(launch, fault->object) : &launch->analysis->arrays.items[array_index];
  const Parameter *parameter = pointer ? &launch->signature->parameters[object->argument_index] : nullptr;
  snprintf(finding->parameter, sizeof finding->parameter, "%s",
           parameter && *parameter->name ? parameter->declaration : object->name);
  finding->has_offset = true;
  finding->offset = fault->offset;
  finding->object_size = fault->object_size;
  if (pointer) {
    finding->parameter_index = (int)object->argument_index;
    finding->label = pointer->label;
    finding->offset = (int64_t)((uint64_t)fault->offset - pointer->pointer_offset);
    finding->object_size = pointer->size - pointer->pointer_offset;
    if (fault->kind == CLBUF_FAULT_AGAINST_FLAGS) finding->is_write = pointer->is_write_denied;
  }
  finding->element_size = object->element_size;
  int64_t element_size = (int64_t)object->element_size;
  finding->element_index = finding->offset / element_size - (finding->offset % element_size < 0);
}

static void set_pixel(KernelFinding *finding, const ClbufFault *fault) {
  int32_t pixel[] = {(int32_t)fault->offset, (int32_t)(fault->offset >> 32), (int32_t)fault->image_z};
  uint32_t image_size[] = {(uint32_t)fault->object_size, (uint32_t)(fault->object_size >> 32), fault->object};
  memcpy(finding->pixel, pixel, sizeof pixel);
  memcpy(finding->image_size, image_size, sizeof image_size);
}

static void init_finding(KernelFinding *finding, const CheckedLaunch *launch, const ClbufFault *fault) {
  const AccessSite *site = &launch->analysis->sites.items[fault->site];
  bool is_certain = fault->kind != CLBUF_FAULT_UNINITIALIZED;
  *finding = (KernelFinding){.hazard = HAZARDS_BY_FAULT[fault->kind],
                             .is_certain = is_certain,
                             .is_write = is_certain && (site->access & ACCESS_BIT_WRITE),
                             .origin = launch->origin,
                             .line = site->line,
                             .dimensions = launch->dimensions,
                             .parameter_index = -1,
                             .access_size = site->size};
  snprintf(finding->kernel_name, sizeof finding->kernel_name, "%s", launch->signature->name);
  snprintf(finding->file, sizeof finding->file, "%s", site->file);
  snprintf(finding->expression, sizeof finding->expression, "%s", site->expression);
  memcpy(finding->work_item, fault->global_id, sizeof finding->work_item);
  if (fault->kind == CLBUF_FAULT_OUTSIDE_IMAGE) set_pixel(finding, fault);
  else set_object(finding, launch, fault);
}

bool append_findings(const CheckedLaunch *launch, KernelFindingList *findings) {
  size_t original_count = findings->count;
  for (const ClbufFault *fault = launch->faults; fault < launch->faults + CLBUF_FAULT_COUNT; fault++) {
    if (!fault->kind) continue;
    if (!VECTOR_RESERVE(*findings)) {
      findings->count = original_count;
      return false;
    }
    init_finding(&findings->items[findings->count++], launch, fault);
  }
  return true;
}
