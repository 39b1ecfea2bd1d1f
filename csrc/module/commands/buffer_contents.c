#include "module/commands/buffer_contents.h"

#include "instrumentation/initialization.h"
#include "module/binding/hazards.h"
#include "module/commands/kernel_arguments.h"
#include "module/objects/kernel_checks.h"

/* The source of q:write and q:upload is at this index of the stack. */
constexpr int SOURCE_INDEX = 3;

static Buffer *find_root_buffer(const Memory *memory) {
  return memory && memory->kind == MEMORY_BUFFER ? CONTAINER_OF(memory->root, Buffer, memory) : nullptr;
}

/* `view` is nullptr if the data has no type. */
static TypedRange make_typed_range(const View *view, Range bytes) {
  return view && view->type->scalar_count ? (TypedRange){view->type->scalar, bytes} : (TypedRange){};
}

void track_buffer_contents(Buffer *root, const View *contents) {
  if (!should_check_launch(root->object.context) || root->object.context->checks.setting != CHECKS_ON) return;
  if (contents) root->typed_range = make_typed_range(contents, (Range){0, root->memory.size});
  else track_initialization(&root->memory);
}

static const View *find_source_view(const Command *command) {
  const Call *call = &command->call;
  if (call->operation == OPERATION_TRANSFER && call->from.on_host)
    return (View *)handle_test(command->L, SOURCE_INDEX, CLASS_VIEW);
  return nullptr;
}

static void record_written_type(const Command *command, const ResourceUsage *usage) {
  Buffer *root = find_root_buffer(CONTAINER_OF(usage->label, Memory, label));
  if (!root || usage->kind == USAGE_UNMAP) return;
  const Extent *bytes = &usage->access.bytes;
  Range range = {bytes->bounds.start - root->memory.base, bytes->bounds.end - root->memory.base};
  const View *source = command->call.is_rectangle ? nullptr : find_source_view(command);
  root->typed_range = command->mapped_type && command->mapped_type->scalar_count
                          ? (TypedRange){command->mapped_type->scalar, range}
                          : make_typed_range(source, range);
}

/* Searches a range by bisection. For a rectangle, returns its start. */
static size_t find_first_unwritten_byte(const Memory *memory, Extent bytes) {
  Range rest = bytes.bounds;
  while (!bytes.width && rest.end - rest.start > 1) {
    size_t half_size = (rest.end - rest.start) / 2;
    Extent half = make_contiguous_extent(rest.start, half_size);
    if (get_initialization_status(memory, &half) == INITIALIZATION_COMPLETE) rest.start += half_size;
    else rest.end = rest.start + half_size;
  }
  return rest.start;
}

static void check_readback(const Command *command, const ResourceUsage *usage) {
  const Memory *memory = CONTAINER_OF(usage->label, Memory, label);
  /* A command that a user event blocks may run after a write that is enqueued later. */
  if (!find_root_buffer(memory) || is_wholly_initialized(memory) || event_find_pending_user_event(command->recorded))
    return;
  InitializationStatus status = get_initialization_status(memory, &usage->access.bytes);
  /* A script may map a new alloc_host_ptr buffer only to obtain pinned memory. */
  bool is_allocation =
      status == INITIALIZATION_NONE && usage->kind == USAGE_MAP && (memory->flags & CL_MEM_ALLOC_HOST_PTR);
  if (status == INITIALIZATION_COMPLETE || is_allocation) return;
  if (status == INITIALIZATION_DEPENDS_ON_KERNELS) {
    defer_readback_check(memory, &usage->access.bytes, &command->call.origin, command->recorded->timestamp.epoch);
    return;
  }
  KernelFinding finding = {.hazard = HAZARD_UNINITIALIZED_READ,
                           .is_readback = true,
                           .origin = command->call.origin,
                           .parameter_index = -1,
                           .has_offset = true,
                           .offset = (int64_t)(find_first_unwritten_byte(memory, usage->access.bytes) - memory->base)};
  copy_label(&finding.label, &memory->label);
  /* Only a context with a checker delivers its findings. */
  get_kernel_checker(command->context);
  add_kernel_finding(command->context, &finding);
}

void record_buffer_contents(const Command *command) {
  const Call *call = &command->call;
  const ResourceUsageList *usages = &command->lists->hazard_check.usages;
  bool is_readback = (call->operation == OPERATION_MAP || call->to.on_host) && should_check_launch(command->context);
  for (const ResourceUsage *usage = usages->items; usage < usages->items + usages->count; usage++) {
    if (usage_is_write(usage)) record_written_type(command, usage);
    else if (is_readback) check_readback(command, usage);
  }
  if (call->operation != OPERATION_LAUNCH) mark_usages_written(usages);
  else if (!command->checked_launch) mark_arguments_written(call);
}

/* OpenCL C has no bfloat16, so its kernels take such data as 16-bit integers. */
static bool are_scalars_compatible(Type data, Type parameter) {
  size_t data_size = get_type_size(data), parameter_size = get_type_size(parameter);
  if (data == parameter || data_size == 1 || parameter_size == 1) return true;
  return data_size == parameter_size && !type_is_float(parameter) && (!type_is_float(data) || data == TYPE_BFLOAT16);
}

/* Returns the type of all of the argument's data, or nullptr if that is unknown. */
static const ElementType *find_argument_scalar(const Command *command, const Argument *argument) {
  const Memory *memory = argument->memory_region.memory;
  const Buffer *root = find_root_buffer(memory);
  if (root) {
    bool is_typed = range_contains(root->typed_range.bytes, (Range){memory->origin, memory->origin + memory->size});
    return is_typed ? get_scalar_type(root->typed_range.scalar) : nullptr;
  }
  int index = FIRST_ARGUMENT + (int)(argument->parameter - command->call.kernel->parameters);
  const ElementType *type = ((View *)handle_test(command->L, index, CLASS_VIEW))->type;
  return type->scalar_count ? get_scalar_type(type->scalar) : nullptr;
}

static void warn_of_mismatch(const Command *command, const Parameter *parameter, const char *clause, const char *hint) {
  report_warning(command->L, command->context, "element_type_mismatch",
                 FORMAT("%s %s", format_parameter(command->call.kernel, parameter).text, clause), hint);
}

/* A command cites the script's line, which is not its caller's if clbuf's own Lua has made the call. */
static bool is_library_command(const Command *command) {
  lua_Debug caller;
  return lua_getstack(command->L, 1, &caller) && lua_getinfo(command->L, "Sl", &caller) && caller.currentline > 0 &&
         strcmp(caller.short_src, command->call.origin.location.file) != 0;
}

void check_element_types(const Command *command) {
  const Call *call = &command->call;
  /* The lab's kernels take data of any type. */
  if (is_library_command(command)) return;
  for (const Argument *argument = call->arguments; argument < call->arguments + call->argument_count; argument++) {
    const Parameter *parameter = argument->parameter;
    if (!parameter || parameter->kind != PARAMETER_POINTER || !parameter->type.size) continue;
    const TypeInfo *type = &parameter->type;
    const ElementType *data = type->components ? find_argument_scalar(command, argument) : nullptr;
    if (data && !are_scalars_compatible(data->scalar, type->element))
      warn_of_mismatch(
          command, parameter,
          FORMAT("points to %s, and its data came from a view of %s", get_type_name(type->element), data->name),
          FORMAT("use v:convert \"%s\" for the same values, or v:as \"%s\" for the same bytes",
                 get_type_name(type->element), get_type_name(type->element)));
    else if (!type->components && argument->memory_region.size % type->size)
      warn_of_mismatch(
          command, parameter,
          FORMAT("points to elements of %zu bytes, and got %zu bytes", type->size, argument->memory_region.size),
          "take the size and the padding from program:get_type");
  }
}
