#include "module/classes/memory_objects.h"

#include "module/binding/collector.h"
#include "module/binding/hazards.h"
#include "module/binding/waiting.h"
#include "module/classes/registration.h"
#include "module/commands/unmap.h"
#include "module/workarounds/memory_creation.h"

constexpr size_t MAX_LISTED_MAPPINGS = 4;

static Buffer *check_buffer_or_image(lua_State *L) {
  return check_object(L, 1, handle_test(L, 1, CLASS_IMAGE) ? CLASS_IMAGE : CLASS_BUFFER);
}

static void check_host_pointer_backing(lua_State *L, const Context *context, const View *view) {
  const Backing *backing = view_get_backing(view);
  check_not_registered(L, context, view);
  if (backing->kind == BACKING_MAPPING)
    raise_cl_error(L, CL_INVALID_HOST_PTR,
                   "a mapping's memory is invalid after its unmap, so use_host_ptr cannot keep it",
                   "use cl.host or ctx:pinned memory");
  if (backing->kind == BACKING_SVM)
    RAISE_IF_INVALID(L, check_same_context(context, backing->memory->context, &backing->memory->label, &error));
}

bool validate_host_memory(lua_State *L, const Context *context, const View *view, size_t size, cl_mem_flags flags,
                          const char *operation_name, bool has_collected) {
  bool uses_host_pointer = flags & CL_MEM_USE_HOST_PTR;
  MemoryRegion memory_region = view_get_memory_region(view);
  if (uses_host_pointer) check_host_pointer_backing(L, context, view);
  ResourceUsage usage =
      make_usage(memory_region.memory, make_contiguous_extent(memory_region.start, size),
                 uses_host_pointer ? USAGE_CACHE_HOST_RANGE : USAGE_HOST,
                 uses_host_pointer && !get_flags_denying_kernel(flags, true) ? ACCESS_WRITE : ACCESS_READ,
                 &(AccessOrigin){operation_name, get_script_location(L), nullptr});
  /* Hazard detection for another buffer's unfinished commands depends on whether that buffer has been collected. */
  if (uses_host_pointer && !has_collected && usage.allocation->commands.groups && allocation_tracks_dirty_bytes(&usage))
    return false;
  HazardReport report;
  if (!host_usage_has_hazard(context->object.registry, &usage, &report)) return true;
  if (report.depends_on_cached_range && !has_collected) return false;
  report_hazard(L, context, &report);
  return true;
}

void attach_initial_contents(lua_State *L, Handle *handle, const View *view) {
  Buffer *buffer = (Buffer *)handle->object;
  cl_int status = buffer->memory.flags & CL_MEM_USE_HOST_PTR
                      ? buffer_attach_host_memory(buffer, view_get_backing(view), view_get_memory_region(view).start)
                      : CL_SUCCESS;
  if (status != CL_SUCCESS) handle_unref(handle);
  check_driver_status(L, status, "registration of a destructor callback");
  check_driver_status(L, flush_initial_contents(buffer), "upload of a new buffer");
}

int push_new_memory(lua_State *L, ClassId class, MemoryConstructor *construct) {
  collect_if_over_threshold(L);
  Handle *handle = handle_push(L, class);
  int top = lua_gettop(L);
  if (!construct(L, handle, false)) {
    lua_settop(L, top);
    collect_after_allocation_failure(L);
    construct(L, handle, true);
  }
  lua_settop(L, top);
  return 1;
}

static void report_child_flags(lua_State *L, const Buffer *parent, cl_mem_flags flags, const ValidationError *error) {
  /* A driver that accepted use_host_ptr here would dereference a missing pointer, so this error cannot be suppressed.
   */
  if (flags & ~ACCESS_FLAGS) raise_validation_error(L, error);
  report_validation_error(L, parent->object.context, error);
}

void validate_sub_buffer_flags(lua_State *L, const Buffer *parent, cl_mem_flags flags) {
  RAISE_IF_INVALID(L, check_flags_supported(flags, &parent->object.context->common, &error));
  ValidationError error;
  if (!check_sub_buffer_flags(flags, parent->memory.flags, &error)) report_child_flags(L, parent, flags, &error);
}

void validate_child_flags(lua_State *L, const Buffer *parent, cl_mem_flags flags) {
  ValidationError error;
  if (!check_image_over_buffer_flags(flags, parent->memory.flags, &error)) report_child_flags(L, parent, flags, &error);
}

static int unmap_all(lua_State *L) {
  check_argument_count(L, 1);
  Buffer *buffer = check_buffer_or_image(L);
  mapping_list_close(L, &buffer->root->mappings, buffer->root == buffer ? nullptr : &buffer->memory, true);
  return 0;
}

void release_memory_object(lua_State *L, Object *object) {
  Buffer *buffer = (Buffer *)object;
  mapping_list_close(L, &buffer->root->mappings, &buffer->memory, false);
}

static StringBuffer format_mapped_region(const Mapping *mapping, const Buffer *buffer) {
  const ImageShape *image = mapping->state.target->image;
  const size_t *region = mapping->image_region.region, start = mapping->state.range.bytes.bounds.start;
  if (!image)
    return format_string("%s from offset %zu", format_size(mapping->state.memory.size).text,
                         start - buffer->memory.base);
  Layout at = layout_normalize_origin(&(Layout){.row_pitch = image->row_pitch, .slice_pitch = image->slice_pitch},
                                      start - mapping->state.target->base);
  return format_string("%zu x %zu x %zu pixels from (%zu, %zu, %zu)", region[0] / image->pixel_size, region[1],
                       region[2], at.origin[0] / image->pixel_size, at.origin[1], at.origin[2]);
}

void format_flags_and_mappings(const Buffer *buffer, StringBuffer *text) {
  size_t count = 0;
  string_append(text, ", flags %s", format_flags(buffer->memory.flags, FLAGS_BUFFER).text);
  FOR_EACH (Mapping, mapping, &buffer->root->mappings.open, link) {
    const MappingState *state = &mapping->state;
    if ((state->target != &buffer->memory && buffer->root != buffer) || count++ >= MAX_LISTED_MAPPINGS) continue;
    string_append(text, "; %s mapped for %s at %s", format_mapped_region(mapping, buffer).text,
                  format_flags(state->access, FLAGS_MAP).text, format_location(state->range.location).text);
  }
  if (count > MAX_LISTED_MAPPINGS) string_append(text, "; %zu more mappings", count - MAX_LISTED_MAPPINGS);
  if (!count) string_append(text, "; not mapped");
}

#define QUERY(name, value)                                                                                             \
  check_driver_status(                                                                                                 \
      L, driver.clGetMemObjectInfo(check_buffer_or_image(L)->handle, name, sizeof(value), &(value), nullptr),          \
      "query of " #name)

int get_memory_size(lua_State *L) {
  size_t size;
  QUERY(CL_MEM_SIZE, size);
  lua_pushinteger(L, (lua_Integer)size);
  return 1;
}

static cl_mem_flags query_flags(lua_State *L) {
  cl_mem_flags flags;
  QUERY(CL_MEM_FLAGS, flags);
  return flags | (check_buffer_or_image(L)->memory.flags & NV_FLAGS);
}

int get_memory_flags(lua_State *L) {
  cl_mem_flags flags = decode_driver_flags(query_flags(L), &check_buffer_or_image(L)->object.context->common);
  lua_pushstring(L, format_flags(flags, FLAGS_BUFFER).text);
  return 1;
}

int get_memory_flag_bits(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)query_flags(L));
  return 1;
}

int get_memory_host_ptr(lua_State *L) {
  uintptr_t address;
  QUERY(CL_MEM_HOST_PTR, address);
  if (address) lua_pushinteger(L, (lua_Integer)address);
  else lua_pushnil(L);
  return 1;
}

int get_memory_map_count(lua_State *L) {
  cl_uint count;
  QUERY(CL_MEM_MAP_COUNT, count);
  lua_pushinteger(L, count);
  return 1;
}

int get_memory_name(lua_State *L) {
  lua_pushstring(L, check_buffer_or_image(L)->memory.label.name);
  return 1;
}

const luaL_Reg MEMORY_OBJECT_METHODS[] = {{"unmap", unmap_all}, {}};
