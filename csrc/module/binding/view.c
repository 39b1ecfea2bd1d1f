#include "module/binding/view.h"

#include "module/binding/collector.h"
#include "module/binding/hazards.h"
#include "module/binding/waiting.h"
#include "module/objects/mapping.h"

View *push_view_with_layout(lua_State *L, size_t max_rank) {
  size_t layout_size = max_rank == NO_LAYOUT ? 0 : sizeof(ViewLayout) + max_rank * sizeof(Dimension);
  View *view = handle_push_sized(L, CLASS_VIEW, sizeof *view + layout_size, 1);
  view->generation = &get_runtime(L)->registry.generation;
  return view;
}

void set_view_type(View *view, const ElementType *type) {
  const ElementType *previous = view->type;
  view->type = retain_type(type);
  view->scalar = type->scalar;
  if (previous) release_type(previous);
}

static void set_view_count(View *view, size_t count, bool is_contiguous) {
  view->count = count;
  view->has_padding = !is_contiguous;
  view->scalar_count = is_contiguous && view->type->kind == KIND_SCALAR ? count : 0;
}

static void store_layout(View *view, const StridedArray *array, bool is_slice) {
  ViewLayout *layout = view->layout = (ViewLayout *)(view + 1);
  *layout = (ViewLayout){array->base, array->first, array->rank, is_slice};
  memcpy(layout->dimensions, array->dimensions, array->rank * sizeof(Dimension));
}

void set_view_shape(View *view, char *data, const Dimension *dimensions, size_t rank) {
  StridedArray array = {data, view->type->size, 1, 0, rank, dimensions};
  for (size_t i = 0; i < rank; i++) array.count *= dimensions[i].length;
  store_layout(view, &array, false);
  view->data = data;
  set_view_count(view, array.count, is_array_contiguous(&array));
}

void set_view_elements(View *view, StridedArray array) {
  view->data = array.rank && array.count ? get_element_address(&array, 0) : array.base;
  set_view_count(view, array.count, !array.rank || is_array_contiguous(&array));
  if (view->has_padding) store_layout(view, &array, true);
}

MemoryRegion get_strided_view_region(const View *view) {
  Memory *memory = view_get_backing(view)->memory;
  StridedArray array = get_view_array(view);
  Range bounds = get_array_bounds(&array);
  return (MemoryRegion){memory, bounds.start - (uintptr_t)memory->host, bounds.end - bounds.start};
}

void view_attach(View *view, Backing *backing, const ElementType *type) {
  view->handle.object = &backing->object;
  view->data = backing->memory->host;
  set_view_type(view, type);
  set_view_count(view, backing->memory->size / type->size, true);
}

void raise_out_of_host_memory(lua_State *L, size_t size) {
  raise_cl_error(L, CL_OUT_OF_HOST_MEMORY, FORMAT("this machine cannot give %s of memory", format_size(size).text),
                 "request less, or release views that are no longer needed");
}

void view_attach_host_memory(lua_State *L, View *view, const ElementType *type, size_t size,
                             const AllocationOptions *allocation) {
  AllocationOptions options = allocation ? *allocation : (AllocationOptions){.alignment = get_page_size()};
  Registry *registry = &get_runtime(L)->registry;
  Backing *backing = host_memory_new(registry, size, options, get_script_location(L));
  if (!backing) {
    collect_after_allocation_failure(L);
    backing = host_memory_new(registry, size, options, get_script_location(L));
  }
  if (!backing) raise_out_of_host_memory(L, size);
  view_attach(view, backing, type);
}

View *view_derive(lua_State *L, int index, size_t max_rank) {
  View *derived = push_view_with_layout(L, max_rank);
  const View *source = check_strided_view(L, index);
  lua_getiuservalue(L, index, 1);
  lua_setiuservalue(L, -2, 1);
  derived->handle.object = source->handle.object;
  set_view_type(derived, source->type);
  memcpy(derived->validated_generation, source->validated_generation, sizeof derived->validated_generation);
  object_ref(derived->handle.object);
  return derived;
}

void raise_closed_view(lua_State *L, const View *view) {
  const Backing *backing = view_get_backing(view);
  if (!backing || get_runtime(L)->closed) raise_released_handle(L, &view->handle);
  StringBuffer name = format_label(&backing->memory->label);
  StringBuffer time = backing->ended.file ? format_string("at %s", format_location(backing->ended).text)
                                          : format_string("when what it mapped was released");
  if (backing->kind == BACKING_MAPPING)
    raise_error(L, get_hazard_name(HAZARD_USE_AFTER_UNMAP),
                FORMAT("%s was unmapped %s, and the driver has taken the memory back", name.text, time.text),
                "map it again");
  raise_error(L, get_hazard_name(HAZARD_USE_AFTER_RELEASE), FORMAT("%s was released %s", name.text, time.text),
              "use it before that, or make another");
}

View *check_live_view(lua_State *L, int index) {
  View *view = (View *)handle_check(L, index, CLASS_VIEW);
  if (!view_is_live(view)) raise_closed_view(L, view);
  return view;
}

View *check_strided_view(lua_State *L, int index) {
  View *view = check_live_view(L, index);
  const Backing *backing = view_get_backing(view);
  /* The driver may never have provided the memory of a failed map. */
  if (backing->kind == BACKING_MAPPING && ((const Mapping *)backing)->event->failed)
    raise_failed_event(L, ((const Mapping *)backing)->event);
  return view;
}

View *check_view(lua_State *L, int index) {
  View *view = check_strided_view(L, index);
  if (!is_view_contiguous(view))
    raise_cl_error(L, CL_INVALID_VALUE,
                   "this call needs a contiguous view, and this one has padding between its elements",
                   "give one :row(y), or a :snapshot()");
  return view;
}

size_t view_get_element_offset(lua_State *L, const View *view, lua_Integer index) {
  if ((lua_Unsigned)index - 1 >= view->count)
    raise_error(L, "out_of_range", FORMAT("index %lld lies outside a view of %zu elements", index, view->count),
                "elements count from 1");
  return (size_t)(index - 1) * view->type->size;
}

void check_no_padding(lua_State *L, const View *view, Range bytes, const char *hint) {
  StridedArray array = get_view_array(view);
  uintptr_t address = (uintptr_t)view->data;
  if (!array_contains_range(&array, (Range){address + bytes.start, address + bytes.end}))
    raise_error(L, "out_of_range",
                FORMAT("%zu bytes at offset %zu include padding between the rows or elements of the view",
                       bytes.end - bytes.start, bytes.start),
                hint);
}

static ResourceUsage make_script_usage(const View *view, AccessMode access_mode, const char *data, size_t size) {
  Memory *memory = view_get_backing(view)->memory;
  return make_usage(memory, make_contiguous_extent((size_t)(data - memory->host), size), USAGE_HOST, access_mode,
                    &(AccessOrigin){});
}

bool view_has_hazard(const View *view, AccessMode access_mode, size_t offset, size_t size, HazardReport *report) {
  StridedArray array = get_view_array(view);
  if (array.rank && size > array.element_size) {
    /* One test of the bounds spares a test for each element. */
    Range bounds = get_array_bounds(&array);
    ResourceUsage usage = make_script_usage(view, access_mode, (const char *)bounds.start, bounds.end - bounds.start);
    if (!detect_host_hazard(&usage, report)) return false;
  }
  for (RangeIterator range = {.array = &array, .offset = offset, .end = offset + size};
       next_contiguous_range(&range);) {
    ResourceUsage usage = make_script_usage(view, access_mode, range.data, range.size);
    if (host_usage_has_hazard(view->handle.object->registry, &usage, report)) return true;
  }
  return false;
}

StringBuffer format_unreadable_reason(const View *view, size_t offset, size_t size) {
  const Backing *backing = view_get_backing(view);
  if (backing->kind == BACKING_MAPPING && ((const Mapping *)backing)->event->failed)
    return (StringBuffer){"not readable"};
  HazardReport report;
  if (!view_has_hazard(view, ACCESS_READ, offset, size, &report)) return (StringBuffer){};
  return format_string("not readable now (%s)", get_hazard_name(report.result.hazard));
}

/* Whether the whole view, with its padding, is free for this kind of access, with nothing to record. */
static bool is_view_hazard_free(View *view, AccessMode access_mode) {
  if (view->validated_generation[access_mode] == *view->generation) return true;
  MemoryRegion memory_region = view_get_memory_region(view);
  ResourceUsage usage =
      make_script_usage(view, access_mode, memory_region.memory->host + memory_region.start, memory_region.size);
  HazardReport report;
  if ((access_mode == ACCESS_WRITE && allocation_tracks_dirty_bytes(&usage)) || detect_host_hazard(&usage, &report))
    return false;
  view->validated_generation[access_mode] = *view->generation;
  return true;
}

static void record_host_write(lua_State *L, const View *view, size_t offset, size_t size) {
  AccessOrigin origin = {"change to the host memory", get_script_location(L), nullptr};
  StridedArray array = get_view_array(view);
  for (RangeIterator range = {.array = &array, .offset = offset, .end = offset + size};
       next_contiguous_range(&range);) {
    ResourceUsage usage = make_script_usage(view, ACCESS_WRITE, range.data, range.size);
    usage.access.origin = origin;
    RAISE_IF_INVALID(L, record_host_usage(&usage) || set_out_of_memory_error(&error));
  }
}

bool view_validate_access(lua_State *L, int index, AccessMode access_mode, size_t offset, size_t size) {
  View *view = check_strided_view(L, index);
  if (size == 0 || is_view_hazard_free(view, access_mode)) return false;
  bool has_collected = false;
  for (HazardReport report; view_has_hazard(view, access_mode, offset, size, &report); has_collected = true) {
    const Context *context = view->handle.object->context;
    report.origin = (AccessOrigin){"script", get_script_location(L), nullptr};
    if (hazard_is_repeated(get_runtime(L), context, &report)) break;
    /* An unreachable buffer must not cause a hazard. */
    if (has_collected || !report.depends_on_cached_range) {
      report_hazard(L, context, &report);
      break;
    }
    collect_garbage(L);
    check_strided_view(L, index);
  }
  if (access_mode == ACCESS_WRITE) record_host_write(L, view, offset, size);
  return has_collected;
}
