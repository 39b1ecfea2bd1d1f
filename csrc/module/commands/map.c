/* q:map. */
#include "module/commands/images.h"
#include "module/objects/image.h"

constexpr int VIEW_INDEX = 5;
constexpr int IMAGE_RANK = 3;

static MapTarget make_map_target(const Target *target, cl_mem handle) {
  if (target->svm)
    return (MapTarget){&target->svm->backing.object, &target->svm->backing.object, &target->svm->mappings, nullptr};
  Buffer *root = target->buffer->root;
  return (MapTarget){&target->buffer->object, &root->object, &root->mappings, handle};
}

[[nodiscard]] static inline bool prepare_map(Command *command, int blocking_index, int wait_index) {
  lua_State *L = command->L;
  Call *call = &command->call;
  call->blocking = check_optional_boolean(L, blocking_index, "blocking", true);
  command_read_waits(command, wait_index);
  call->flags = check_flags(L, 3, FLAGS_MAP);
  if (call->flags & CL_MAP_WRITE_INVALIDATE_REGION)
    RAISE_IF_INVALID(L, check_version(call->queue->device, 120, "write_invalidate_region", &error));
  return command_prepare(command);
}

/* Records a map that the driver has accepted, and attaches the script's view to the `size` bytes at `data`. */
static inline void record_map(Command *command, Mapping *mapping, char *data, size_t size, const ElementType *type) {
  command->call.mapping = &mapping->state;
  command->mapped_type = type;
  command_retain(command, &mapping->backing.object);
  command_record(command);
  mapping_set_pointer(mapping, command->recorded, data, size);
  view_attach(lua_touserdata(command->L, VIEW_INDEX), &mapping->backing, type);
  /* The script is about to get an error, and so no view with which to unmap. */
  if (command->wait_status != CL_SUCCESS) mapping_invalidate(mapping);
}

[[nodiscard]] static bool map_image(Command *command, const Target *target) {
  lua_State *L = command->L;
  Call *call = &command->call;
  const ImageShape *shape = target->memory_region.memory->image;
  READ_OPTIONS(options, L, 4, type, origin, region, blocking, wait);
  const ElementType *type = lua_isnil(L, options.type) ? get_scalar_type(get_image_element_type(shape->format))
                                                       : check_element_type(L, options.type);
  call->is_rectangle = true;
  read_image_origin(L, options.origin, &call->to);
  read_image_region(L, options.region, &call->to, call->region);
  const size_t region[3] = {call->region[0] * shape->pixel_size, call->region[1], call->region[2]};
  check_whole_elements(L, "map of a row", region[0], type);
  if (!prepare_map(command, options.blocking, options.wait)) return false;

  cl_int status;
  size_t row_pitch = 0, slice_pitch = 0;
  char *data = driver.clEnqueueMapImage(command->handle, target->buffer->handle, command_is_blocking(command),
                                        call->flags, call->to.layout.origin, call->region, &row_pitch, &slice_pitch,
                                        EVENTS(command), &status);
  if (!command_check_status(command, status)) return false;
  Mapping *mapping =
      mapping_new(make_map_target(target, target->buffer->handle), command->queue, call->origin.location);
  Layout layout = get_image_host_layout(shape, row_pitch, slice_pitch);
  CALL_HOOK(correct_mapped_layout, command, &layout, region);
  mapping->image_region = (MappedImageRegion){{region[0], region[1], region[2]}};
  mapping->backing.image_format = shape->format;
  record_map(command, mapping, data, layout_get_offset(&layout, (size_t[]){region[0], region[1] - 1, region[2] - 1}),
             type);
  const Dimension dimensions[IMAGE_RANK] = {
      {region[2], layout.slice_pitch}, {region[1], layout.row_pitch}, {region[0] / type->size, type->size}};
  size_t rank = layout.slice_pitch ? IMAGE_RANK : IMAGE_RANK - 1;
  set_view_shape(lua_touserdata(L, VIEW_INDEX), data, dimensions + IMAGE_RANK - rank, rank);
  return true;
}

[[nodiscard]] static bool execute_map(Command *command) {
  lua_State *L = command->L;
  Call *call = &command->call;
  Target target = check_target(command, 2);
  call->to.memory_region = target.memory_region;
  if (is_image(&target)) return map_image(command, &target);
  READ_OPTIONS(options, L, 4, type, offset, size, blocking, wait);
  const ElementType *type = !lua_isnil(L, options.type) ? check_element_type(L, options.type)
                            : target.svm                ? check_view(L, 2)->type
                                                        : get_scalar_type(TYPE_UCHAR);
  size_t offset = call->to.layout.origin[0] = check_optional_size(L, options.offset, "the offset", 0);
  size_t size = call->region[0] = check_optional_size(L, options.size, "the size", get_remaining_size(&target, offset));
  if (offset <= target.memory_region.size) check_whole_elements(L, "map", size, type);
  if (!prepare_map(command, options.blocking, options.wait)) return false;

  if (!target.svm) CALL_HOOK(before_buffer_map, command, target.buffer);
  cl_int status;
  DriverBuffer buffer = target.svm ? (DriverBuffer){} : get_driver_buffer(command, target.buffer);
  char *data = target.svm ? get_svm_address(&target, offset) : nullptr;
  if (target.svm)
    status =
        driver.clEnqueueSVMMap(command->handle, command_is_blocking(command), call->flags, data, size, EVENTS(command));
  else
    data = driver.clEnqueueMapBuffer(command->handle, buffer.handle, command_is_blocking(command), call->flags,
                                     buffer.start + offset, size, EVENTS(command), &status);
  if (!command_check_status(command, status)) return false;
  record_map(command, mapping_new(make_map_target(&target, buffer.handle), command->queue, call->origin.location), data,
             size, type);
  return true;
}

static int map_memory(lua_State *L) {
  check_argument_count(L, VIEW_INDEX - 1);
  push_view_with_layout(L, handle_test(L, 2, CLASS_IMAGE) ? IMAGE_RANK : NO_LAYOUT);
  command_run(L, OPERATION_MAP, "map", execute_map);
  lua_setiuservalue(L, VIEW_INDEX, 1);
  return 1;
}

const luaL_Reg MAP_COMMANDS[] = {{"map", map_memory}, {}};
