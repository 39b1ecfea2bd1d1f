#include "model/call.h"

/* Inlined together, the message buffers of these checks would overflow a program's small thread stack. */
[[nodiscard, gnu::noinline]] static bool check_memory_on_device(const Call *call, const Memory *memory,
                                                                ValidationError *error) {
  return check_same_context(call->queue->context, memory->context, &memory->label, error) &&
         (memory->kind != MEMORY_SVM || check_svm_on_device(memory, call->queue->device, error)) &&
         (!memory->origin || check_sub_buffer_origin(memory->origin, call->queue->device, error)) &&
         (!memory->image || check_image_on_device(memory->image, call->queue->device, error));
}

static const ImageShape *get_operand_image(const Operand *operand) {
  return operand->on_host || !operand->memory_region.memory ? nullptr : operand->memory_region.memory->image;
}

static const ImageShape *find_call_image(const Call *call) {
  return get_operand_image(&call->to) ? get_operand_image(&call->to) : get_operand_image(&call->from);
}

[[nodiscard]] static inline bool measure_range(const Call *call, Operand *operand, ValidationError *error) {
  static const Label HOST = {.kind = "host memory"};
  const Memory *memory = operand->memory_region.memory;
  size_t offset = operand->layout.origin[0];
  operand->bytes.bounds.start = offset;
  operand->bytes.bounds.end = offset + call->region[0];
  return (operand->on_host || check_memory_on_device(call, memory, error)) &&
         check_range(offset, call->region[0], operand->memory_region.size, memory ? &memory->label : &HOST, error);
}

[[nodiscard]] static bool measure_rectangle(const Call *call, Operand *operand, const size_t byte_region[3],
                                            const char *side, ValidationError *error) {
  Layout *layout = &operand->layout;
  if (!operand->on_host && !check_memory_on_device(call, operand->memory_region.memory, error)) return false;
  if (get_operand_image(operand))
    return check_image_region(get_operand_image(operand), layout->origin, call->region, &operand->bytes, error);
  const ImageShape *image = find_call_image(call);
  return (!image || !operand->on_host || check_image_host_pitches(image, byte_region[0], layout, error)) &&
         check_pitches(layout, byte_region, !image, side, error) &&
         check_rectangle(layout, byte_region, operand->memory_region.size, side, &operand->bytes, error);
}

[[nodiscard, gnu::noinline]] static bool measure_rectangles(Call *call, ValidationError *error) {
  const ImageShape *image = find_call_image(call);
  const size_t region[3] = {multiply_add(call->region[0], image ? image->pixel_size : 1, 0), call->region[1],
                            call->region[2]};
  call->bytes = region[0] * region[1] * region[2];
  return check_region(call->region, error) &&
         (call->operation != OPERATION_TRANSFER || measure_rectangle(call, &call->from, region, "source", error)) &&
         measure_rectangle(call, &call->to, region, "destination", error);
}

[[nodiscard]] static inline bool measure_operands(Call *call, ValidationError *error) {
  if (call->is_rectangle) return measure_rectangles(call, error);
  call->bytes = call->region[0];
  return (call->operation != OPERATION_TRANSFER || measure_range(call, &call->from, error)) &&
         measure_range(call, &call->to, error);
}

static bool operands_overlap(const Operand *from, const Operand *to) {
  if (!from->memory_region.memory || !to->memory_region.memory ||
      from->memory_region.memory->allocation != to->memory_region.memory->allocation)
    return false;
  Extent source = operand_get_allocation_extent(from), destination = operand_get_allocation_extent(to);
  return extents_overlap(&source, &destination);
}

bool call_is_in_place(const Call *call) {
  const Operand *host = call->from.on_host ? &call->from : &call->to,
                *device = call->from.on_host ? &call->to : &call->from;
  if (!host->on_host || device->on_host || !device->memory_region.memory->cached_range ||
      !operands_overlap(host, device) || host->memory_region.memory->through)
    return false;
  Extent host_bytes = operand_get_allocation_extent(host), device_bytes = operand_get_allocation_extent(device);
  return extents_equal(&host_bytes, &device_bytes);
}

/* OpenCL prescribes no error code for these overlaps, so the tracker reports them. */
static bool is_undefined_overlap(const Call *call) {
  const Memory *from = call->from.memory_region.memory, *to = call->to.memory_region.memory;
  if (from->kind == MEMORY_MAPPING || to->kind == MEMORY_MAPPING)
    return from->kind != MEMORY_SVM && to->kind != MEMORY_SVM;
  if (call->from.on_host || call->to.on_host) return call_is_in_place(call);
  return from != to && (from->image || to->image || from->root == to || to->root == from || from->root != to->root);
}

static bool is_over_buffer(const Operand *image, const Operand *buffer) {
  const ImageShape *shape = get_operand_image(image);
  return shape && shape->type == CL_MEM_OBJECT_IMAGE1D_BUFFER && !buffer->on_host &&
         shape->parent == buffer->memory_region.memory;
}

[[nodiscard, gnu::noinline]] static bool check_images_of_copy(const Operand *from, const Operand *to,
                                                              ValidationError *error) {
  if (get_operand_image(from) && get_operand_image(to) &&
      !formats_equal(get_operand_image(from)->format, get_operand_image(to)->format))
    return set_validation_error(error, CL_IMAGE_FORMAT_MISMATCH,
                                "the two images have different formats, and a copy converts nothing",
                                "convert with a kernel, or copy the bytes through a buffer");
  if (is_over_buffer(from, to) || is_over_buffer(to, from))
    return set_validation_error(error, CL_INVALID_MEM_OBJECT,
                                "the image was created from the other buffer of this copy",
                                "copy within that buffer instead");
  return true;
}

[[nodiscard]] static bool check_transfer(const Call *call, ValidationError *error) {
  const Operand *from = &call->from, *to = &call->to;
  if (call->is_rectangle && !check_images_of_copy(from, to, error)) return false;
  bool within_one_buffer =
      !from->on_host && from->memory_region.memory == to->memory_region.memory && !get_operand_image(from);
  if (call->is_rectangle && within_one_buffer &&
      (from->layout.row_pitch != to->layout.row_pitch || from->layout.slice_pitch != to->layout.slice_pitch))
    return set_validation_error(error, CL_INVALID_VALUE, "the pitches differ within one buffer",
                                "use the same pitches for the source and the destination");
  if (!operands_overlap(from, to) || is_undefined_overlap(call)) return true;
  return set_validation_error(error, CL_MEM_COPY_OVERLAP,
                              FORMAT("the source and the destination of this %s overlap", call->origin.operation_name),
                              "copy through a temporary buffer");
}

[[nodiscard, gnu::noinline]] static bool check_fill(const Call *call, ValidationError *error) {
  const MemoryRegion *memory_region = &call->to.memory_region;
  size_t address =
      memory_region->memory->kind == MEMORY_BUFFER ? 0 : (uintptr_t)memory_region->memory->host + memory_region->start;
  return call->is_rectangle ||
         check_pattern(call->pattern_size, address | call->to.layout.origin[0], call->region[0], error);
}

/* CPU drivers run aligned vector loads straight on the host's memory, and crash if it is not aligned. */
[[nodiscard, gnu::noinline]] static bool check_alignment(const Call *call, const Argument *argument,
                                                         ValidationError *error) {
  const Memory *memory = argument->memory_region.memory;
  size_t alignment = argument->parameter ? argument->parameter->type.alignment : 0;
  size_t misalignment =
      alignment && memory->host ? ((uintptr_t)memory->host + argument->memory_region.start) % alignment : 0;
  if (misalignment)
    return set_validation_error(
        error, CL_INVALID_ARG_VALUE,
        FORMAT("%s needs host memory aligned to %zu bytes, and its address is misaligned by %zu",
               format_parameter(call->kernel, argument->parameter).text, alignment, misalignment),
        "align it, or use vload on a pointer to scalars");
  return true;
}

[[nodiscard, gnu::noinline]] static bool check_image_argument(const Call *call, const Argument *argument,
                                                              ValidationError *error) {
  const ImageShape *image = argument->memory_region.memory->image;
  if (!argument->parameter || !is_declared_for_other_kind(image, argument->parameter->declaration)) return true;
  return set_validation_error(
      error, CL_INVALID_MEM_OBJECT,
      FORMAT("%s is a %s image", format_parameter(call->kernel, argument->parameter).text, get_image_kind(image)->name),
      FORMAT("pass an image of the declared kind, or declare it as %s", get_image_kind(image)->kernel_type));
}

[[nodiscard]] static bool check_arguments(Call *call, ValidationError *error) {
  for (const Argument *argument = call->arguments; argument < call->arguments + call->argument_count; argument++) {
    const Memory *memory = argument->memory_region.memory;
    if ((memory->kind != MEMORY_HOST && !check_memory_on_device(call, memory, error)) ||
        !(memory->image ? check_image_argument(call, argument, error) : check_alignment(call, argument, error)))
      return false;
    call->bytes += argument->memory_region.size;
  }
  return true;
}

bool call_validate(Call *call, ValidationError *error) {
  call->bytes = 0;
  switch (call->operation) {
  case OPERATION_TRANSFER:
    return measure_operands(call, error) && check_transfer(call, error);
  case OPERATION_FILL:
    return measure_operands(call, error) && check_fill(call, error);
  case OPERATION_MAP:
    if (!measure_operands(call, error)) return false;
    if (call->bytes) return true;
    return set_validation_error(error, CL_INVALID_VALUE, "map size is 0", "expected size >= 1");
  case OPERATION_UNMAP:
    call->bytes = call->mapping->memory.size;
    if (call->mapping->target->kind == MEMORY_SVM &&
        !check_svm_on_device(call->mapping->target, call->queue->device, error))
      return false;
    return check_same_context(call->queue->context, call->mapping->memory.context, &call->mapping->memory.label, error);
  case OPERATION_MIGRATE:
    if (!check_known_flags(call->flags, FLAGS_MIGRATE, error)) return false;
    if (call->argument_count) return check_arguments(call, error);
    return set_validation_error(error, CL_INVALID_VALUE, "the list of buffers is empty", "pass at least one buffer");
  case OPERATION_LAUNCH:
    return (!call->range || check_work_range(call->range, call->kernel->required_group, call->queue->device, error)) &&
           check_arguments(call, error);
  case OPERATION_MARKER:
  case OPERATION_BARRIER:
    break;
  }
  return true;
}

[[nodiscard, gnu::noinline]] static bool check_access(const Call *call, const Operand *operand, bool host_reads,
                                                      bool host_writes, bool is_written, ValidationError *error) {
  if (operand->on_host) return true;
  const Memory *memory = operand->memory_region.memory;
  cl_mem_flags denying_flags =
      (host_reads || host_writes ? get_flags_denying_host(memory->flags, host_reads, host_writes) : 0) |
      (is_written ? memory->flags & FLAG_IMMUTABLE : 0);
  if (denying_flags & FLAG_IMMUTABLE)
    return set_validation_error(error, CL_INVALID_OPERATION,
                                FORMAT("%s has %s, which forbids this %s", format_label(&memory->label).text,
                                       format_flags(FLAG_IMMUTABLE, FLAGS_BUFFER).text, call->origin.operation_name),
                                "create it without that flag");
  if (denying_flags)
    return set_validation_error(error, CL_INVALID_OPERATION,
                                FORMAT("%s has %s, which forbids this %s", format_label(&memory->label).text,
                                       format_flags(denying_flags, FLAGS_BUFFER).text, call->origin.operation_name),
                                FORMAT("remove that flag, or copy through another buffer with %s",
                                       select_by_language("q:copy", "clEnqueueCopyBuffer")));
  return true;
}

bool call_check_permissions(const Call *call, ValidationError *error) {
  if (call->operation == OPERATION_TRANSFER)
    return check_access(call, &call->from, call->to.on_host, false, false, error) &&
           check_access(call, &call->to, false, call->from.on_host, true, error);
  if (call->operation == OPERATION_FILL) return check_access(call, &call->to, false, false, true, error);
  if (call->operation != OPERATION_MAP) return true;
  bool writes = call->flags & (CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION);
  return check_map_flags(call->flags, error) &&
         check_access(call, &call->to, call->flags & CL_MAP_READ, writes, writes, error);
}
