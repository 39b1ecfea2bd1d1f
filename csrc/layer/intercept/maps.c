/* Maps and unmaps, of buffers, images and SVM. */
#include "driver/workarounds.h"
#include "layer/intercept/commands.h"

static void prepare_map(Command *command, cl_bool blocking, cl_map_flags flags) {
  Call *call = &command->call;
  MappingRecord *mapping = command->is_opaque ? nullptr : allocate_zeroed(sizeof *mapping);
  call->blocking = blocking;
  /* OpenCL does not say what no flags mean, and every driver takes them as reading and writing. */
  call->flags = flags ? flags : CL_MAP_READ | CL_MAP_WRITE;
  call->mapping = mapping ? &mapping->state : nullptr;
  command->is_opaque = !mapping;
  command_prepare(command);
}

/* `rows` has the mapped bytes as the driver has laid them out. Returns the pointer for the program. */
static void *end_map(Command *command, cl_int status, char *pointer, Extent rows) {
  MappingRecord *mapping = (MappingRecord *)command->call.mapping;
  if (mapping) {
    mapping->driver_pointer = pointer;
    mapping->rows = rows;
  }
  command_record_outcome(command, status);
  if (mapping && mapping->state.is_open) {
    mapping->record = get_memory_record(mapping->state.target);
    RUN_HOOKS(mapping_opened, command, mapping, &pointer);
    mapping_record_insert(mapping, pointer);
  } else {
    if (status == CL_SUCCESS && command->call.to.memory_region.memory)
      get_memory_record(command->call.to.memory_region.memory)->has_unknown_mapping = true;
    free(mapping);
  }
  command_finish(command);
  return pointer;
}

static void *CL_API_CALL map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags,
                                    size_t offset, size_t size, EVENT_PARAMETERS, cl_int *code) {
  Command command;
  BEGIN_COMMAND(&command, OPERATION_MAP, "clEnqueueMapBuffer");
  command_set_buffer_operand(&command, &command.call.to, buffer);
  command.call.to.layout.origin[0] = offset;
  command.call.region[0] = size;
  prepare_map(&command, blocking, flags);
  cl_int status;
  void *pointer =
      downstream.clEnqueueMapBuffer(queue, buffer, blocking, flags, offset, size, EVENT_ARGUMENTS(command), &status);
  set_error_code(code, status);
  return end_map(&command, status, pointer, make_contiguous_extent(0, size));
}

static Extent get_mapped_rows(const Call *call, const size_t *row_pitch, const size_t *slice_pitch) {
  const ImageShape *shape = call->to.memory_region.memory->image;
  const size_t region[3] = {call->region[0] * shape->pixel_size, call->region[1], call->region[2]};
  Layout layout = {};
  if (!device_needs_workaround(call->queue->device, WORKAROUND_MAPPED_PITCH_CORRECTED))
    layout = get_image_host_layout(shape, *row_pitch, slice_pitch ? *slice_pitch : 0);
  layout.row_pitch = max_size(layout.row_pitch, region[0]);
  return make_rectangle_extent(0, region, layout.row_pitch, max_size(layout.slice_pitch, region[1] * layout.row_pitch));
}

static void *CL_API_CALL map_image(cl_command_queue queue, cl_mem image, cl_bool blocking, cl_map_flags flags,
                                   const size_t *origin, const size_t *region, size_t *row_pitch, size_t *slice_pitch,
                                   EVENT_PARAMETERS, cl_int *code) {
  Command command;
  BEGIN_COMMAND(&command, OPERATION_MAP, "clEnqueueMapImage");
  Call *call = &command.call;
  command_set_buffer_operand(&command, &call->to, image);
  command.is_opaque = command.is_opaque || !call->to.memory_region.memory->image || !origin || !region || !row_pitch;
  call->is_rectangle = true;
  if (!command.is_opaque) {
    memcpy(call->to.layout.origin, origin, sizeof call->to.layout.origin);
    memcpy(call->region, region, sizeof call->region);
  }
  prepare_map(&command, blocking, flags);
  cl_int status;
  void *pointer = downstream.clEnqueueMapImage(queue, image, blocking, flags, origin, region, row_pitch, slice_pitch,
                                               EVENT_ARGUMENTS(command), &status);
  set_error_code(code, status);
  bool has_rows = !status && !command.is_opaque && call->queue && row_pitch;
  return end_map(&command, status, pointer, has_rows ? get_mapped_rows(call, row_pitch, slice_pitch) : (Extent){});
}

static cl_int CL_API_CALL map_svm(cl_command_queue queue, cl_bool blocking, cl_map_flags flags, void *pointer,
                                  size_t size, EVENT_PARAMETERS) {
  Command command;
  BEGIN_COMMAND(&command, OPERATION_MAP, "clEnqueueSVMMap");
  MemoryRecord *svm = find_svm_record(pointer);
  command.is_opaque = !svm;
  if (svm)
    command.call.to = (Operand){.memory_region = get_whole_region(svm->memory),
                                .layout.origin = {(size_t)((char *)pointer - svm->memory->host)}};
  command.call.region[0] = size;
  prepare_map(&command, blocking, flags);
  cl_int status = downstream.clEnqueueSVMMap(queue, blocking, flags, pointer, size, EVENT_ARGUMENTS(command));
  end_map(&command, status, pointer, make_contiguous_extent(0, size));
  return status;
}

/* Returns the mapping that the call ends, or nullptr if the layer knows none. */
static MappingRecord *decode_unmap(Command *command, const MemoryRecord *record, const void *pointer) {
  MappingRecord *mapping = record ? mapping_record_find(record, pointer) : nullptr;
  bool is_open = mapping && !mapping->is_unmap_rejected;
  if (is_open && (active_tools.needs & NEEDS_CONSERVATIVE_UNMAPS)) mapping = select_mapping_to_close(mapping);
  ValidationError error;
  if (record && !mapping && !record->has_unknown_mapping) {
    set_validation_error(&error, CL_INVALID_VALUE,
                         FORMAT("the pointer is no open mapping of %s", format_label(&record->memory->label).text),
                         "pass just what the map returned, and only once");
    command_report_violation(command, &error);
  }
  if (mapping) mapping->is_unmap_rejected = false;
  command->mapping = mapping;
  command->is_opaque |= !is_open;
  command->is_ambiguous = mapping && mapping->is_ambiguous;
  command->call.mapping = is_open ? &mapping->state : nullptr;
  return mapping;
}

static cl_int end_unmap(Command *command, MappingRecord *mapping, cl_int status) {
  command_record_outcome(command, status);
  if (mapping && status == CL_SUCCESS) mapping_record_free(mapping);
  else if (mapping) mapping->is_unmap_rejected = !mapping->state.is_open;
  command_finish(command);
  return status;
}

static cl_int CL_API_CALL unmap_object(cl_command_queue queue, cl_mem buffer, void *pointer, EVENT_PARAMETERS) {
  Command command;
  BEGIN_COMMAND(&command, OPERATION_UNMAP, "clEnqueueUnmapMemObject");
  MappingRecord *mapping = decode_unmap(&command, find_memory_record(buffer), pointer);
  if (mapping) pointer = mapping->driver_pointer;
  command_prepare(&command);
  return end_unmap(&command, mapping,
                   command.is_replaced
                       ? command.status
                       : downstream.clEnqueueUnmapMemObject(queue, buffer, pointer, EVENT_ARGUMENTS(command)));
}

static cl_int CL_API_CALL unmap_svm(cl_command_queue queue, void *pointer, EVENT_PARAMETERS) {
  Command command;
  BEGIN_COMMAND(&command, OPERATION_UNMAP, "clEnqueueSVMUnmap");
  MappingRecord *mapping = decode_unmap(&command, find_svm_record(pointer), pointer);
  command_prepare(&command);
  return end_unmap(&command, mapping,
                   command.is_replaced ? command.status
                                       : downstream.clEnqueueSVMUnmap(queue, pointer, EVENT_ARGUMENTS(command)));
}

void intercept_maps(cl_icd_dispatch *table) {
  table->clEnqueueMapBuffer = map_buffer;
  table->clEnqueueMapImage = map_image;
  table->clEnqueueSVMMap = map_svm;
  table->clEnqueueUnmapMemObject = unmap_object;
  table->clEnqueueSVMUnmap = unmap_svm;
}
