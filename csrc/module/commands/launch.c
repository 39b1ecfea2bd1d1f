/* q:run: the range, and the launch. */
#include "module/commands/launch.h"

#include "module/commands/kernel_arguments.h"
#include "module/objects/launch_history.h"

/* More work-items than this overflow the counters of CPU drivers. */
constexpr uint64_t MAX_WORK_ITEM_COUNT = SIZE_MAX > UINT32_MAX ? (uint64_t)1 << 40 : INT32_MAX;

static bool read_per_dimension(lua_State *L, int index, const char *option_name, size_t *sizes, size_t dimensions,
                               cl_int code) {
  size_t count = read_sizes(L, index, option_name, sizes, 3, code);
  if (count && count != dimensions)
    raise_cl_error(L, code, FORMAT("%s has %zu dimensions and the range has %zu", option_name, count, dimensions),
                   "pass one number for each dimension of the range");
  return count;
}

static void read_range(Command *command, const Signature *kernel, WorkRange *range) {
  lua_State *L = command->L;
  bool is_table = lua_istable(L, 3);
  if (is_table && (lua_rawlen(L, 3) < 1 || lua_rawlen(L, 3) > 3))
    raise_cl_error(L, CL_INVALID_WORK_DIMENSION,
                   FORMAT("the range has %llu dimensions", (unsigned long long)lua_rawlen(L, 3)),
                   "give {x}, {x, y} or {x, y, z}");
  range->dimensions = read_sizes(L, 3, "the range", range->global, 3, CL_INVALID_GLOBAL_WORK_SIZE);
  if (!range->dimensions) raise_argument_error(L, CL_INVALID_GLOBAL_WORK_SIZE, 3, "the range", "a count, or {x, y, z}");
  range->has_group = range->has_offset = false;
  if (is_table) {
    NAME_OPTIONS(options, read_list_options(L, 3, NAMES("group", "offset", "wait")), group, offset, wait);
    range->has_group =
        read_per_dimension(L, options.group, "the group", range->group, range->dimensions, CL_INVALID_WORK_GROUP_SIZE);
    range->has_offset =
        read_per_dimension(L, options.offset, "the offset", range->offset, range->dimensions, CL_INVALID_GLOBAL_OFFSET);
    command_read_waits(command, options.wait);
  }
  /* Most drivers reject a null group size for a kernel that requires one. */
  if (!range->has_group && kernel->required_group[0]) {
    memcpy(range->group, kernel->required_group, sizeof range->group);
    range->has_group = true;
  }
  if (count_work_items(range) > MAX_WORK_ITEM_COUNT)
    raise_cl_error(L, CL_INVALID_GLOBAL_WORK_SIZE,
                   FORMAT("the range has more than %llu work-items", (unsigned long long)MAX_WORK_ITEM_COUNT),
                   "split it into several launches");
}

[[nodiscard]] static bool execute_launch(Command *command) {
  lua_State *L = command->L;
  Call *call = &command->call;
  /* The command's event lies on the stack above the arguments. */
  size_t argument_count = (size_t)lua_gettop(L) - FIRST_ARGUMENT;
  Kernel *kernel = check_object(L, 2, CLASS_KERNEL);
  RAISE_IF_INVALID(L, check_same_context(command->context, kernel->object.context,
                                         &(Label){"kernel", nullptr, kernel->object.location}, &error));
  if (kernel->source_generation != kernel->object.registry->source_generation) kernel_check_source_files(kernel);
  WorkRange range;
  read_range(command, kernel->signature, &range);
  call->origin.operation_name = kernel->operation_name;
  call->kernel = kernel->signature;
  call->range = &range;
  if (argument_count != kernel->signature->count)
    raise_cl_error(L, CL_INVALID_KERNEL_ARGS,
                   FORMAT("the kernel %s takes %zu arguments and got %zu", format_signature(kernel->signature).text,
                          kernel->signature->count, argument_count),
                   "pass the arguments after the range");
  if (kernel->object.registry->kernel_checks.is_used) select_launched_kernel(command, kernel);
  set_kernel_arguments(command, kernel);
  if (count_work_items(&range) == 0) return command_replace_with_marker(command);
  command_retain(command, &kernel->object);
  if (!command_prepare(command)) return false;
  if (command->has_images) set_image_arguments(command, kernel);
  if (kernel->checked) return commit_checked_launch(command, kernel, FIRST_ARGUMENT + (int)argument_count);
  if (!command_commit(command, CALL_OVERRIDABLE(enqueue_launch, command, kernel))) return false;
  if (kernel->object.registry->stop_state) launch_history_begin(command->recorded, kernel, &range);
  return true;
}

static int run_kernel(lua_State *L) {
  if (lua_gettop(L) < FIRST_ARGUMENT - 1) lua_settop(L, FIRST_ARGUMENT - 1);
  return command_run(L, OPERATION_LAUNCH, "launch", execute_launch);
}

const luaL_Reg LAUNCH_COMMANDS[] = {{"run", run_kernel}, {}};
