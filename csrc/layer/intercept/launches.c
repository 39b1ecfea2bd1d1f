/* Launches and migrations. */
#include "layer/intercept/commands.h"
#include "layer/objects/kernels.h"

static void add_argument(Command *command, const KernelArgument *argument, Parameter *parameter) {
  if (!argument->record || !is_memory_alive(argument->record)) return;
  Memory *memory = argument->record->memory;
  command_add_argument(command, (MemoryRegion){memory, argument->start, memory->size - argument->start}, parameter);
}

static void prepare_launch(Command *command, cl_kernel handle, const WorkRange *range) {
  KernelRecord *kernel = find_kernel_record(handle);
  command->is_opaque = !kernel;
  command->kernel = handle;
  if (kernel) {
    command->call.origin.operation_name = kernel->operation_name;
    command->call.kernel = kernel->signature;
    command->kernel_record = kernel;
    command->call.range = range;
    for (size_t i = 0; i < kernel->signature->count; i++)
      add_argument(command, &kernel->arguments[i], &kernel->signature->parameters[i]);
    for (size_t i = 0; i < kernel->stored_pointers.count; i++)
      add_argument(command, &kernel->stored_pointers.items[i], nullptr);
  }
  command_prepare(command);
}

static cl_int CL_API_CALL launch_kernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                        const size_t *offset, const size_t *global, const size_t *group,
                                        EVENT_PARAMETERS) {
  WorkRange range;
  range.dimensions = dimensions;
  range.has_group = group != nullptr;
  range.has_offset = offset != nullptr;
  for (size_t i = 0; global && dimensions <= 3 && i < dimensions; i++) {
    range.global[i] = global[i];
    range.group[i] = group ? group[i] : 0;
    range.offset[i] = offset ? offset[i] : 0;
  }
  Command command;
  BEGIN_COMMAND(&command, OPERATION_LAUNCH, "clEnqueueNDRangeKernel");
  prepare_launch(&command, kernel, global ? &range : nullptr);
  return FORWARD_COMMAND(&command, downstream.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, group,
                                                                     EVENT_ARGUMENTS(command)));
}

static cl_int CL_API_CALL launch_task(cl_command_queue queue, cl_kernel kernel, EVENT_PARAMETERS) {
  Command command;
  BEGIN_COMMAND(&command, OPERATION_LAUNCH, "clEnqueueTask");
  prepare_launch(&command, kernel, nullptr);
  return FORWARD_COMMAND(&command, downstream.clEnqueueTask(queue, kernel, EVENT_ARGUMENTS(command)));
}

static cl_int CL_API_CALL launch_native(cl_command_queue queue, void(CL_CALLBACK *function)(void *), void *block,
                                        size_t block_size, cl_uint buffer_count, const cl_mem *buffers,
                                        const void **places, EVENT_PARAMETERS) {
  Command command;
  BEGIN_COMMAND(&command, OPERATION_LAUNCH, "clEnqueueNativeKernel");
  mark_order_unknown("Native kernels, which may touch any memory and tell the program that earlier work is complete.");
  RUN_HOOKS(untracked_access, UNTRACKED_NATIVE_KERNEL);
  command.is_opaque = true;
  command_prepare(&command);
  return FORWARD_COMMAND(&command, downstream.clEnqueueNativeKernel(queue, function, block, block_size, buffer_count,
                                                                    buffers, places, EVENT_ARGUMENTS(command)));
}

static cl_int CL_API_CALL migrate_objects(cl_command_queue queue, cl_uint count, const cl_mem *buffers,
                                          cl_mem_migration_flags flags, EVENT_PARAMETERS) {
  Command command;
  BEGIN_COMMAND(&command, OPERATION_MIGRATE, "clEnqueueMigrateMemObjects");
  command.call.flags = flags;
  for (size_t i = 0; buffers && i < count; i++) {
    MemoryRecord *record = find_memory_record(buffers[i]);
    if (record) command_add_argument(&command, get_whole_region(record->memory), nullptr);
    else command.is_opaque = true;
  }
  command_prepare(&command);
  return FORWARD_COMMAND(&command,
                         downstream.clEnqueueMigrateMemObjects(queue, count, buffers, flags, EVENT_ARGUMENTS(command)));
}

void intercept_launches(cl_icd_dispatch *table) {
  table->clEnqueueNDRangeKernel = launch_kernel;
  table->clEnqueueTask = launch_task;
  table->clEnqueueNativeKernel = launch_native;
  table->clEnqueueMigrateMemObjects = migrate_objects;
}
