/* The calls that make a view of new memory, or of a file. */
#include "memory/available_memory.h"
#include "memory/bulk.h"
#include "module/binding/collector.h"
#include "module/classes/classes.h"
#include "module/classes/view_methods.h"
#include "module/objects/svm.h"

constexpr size_t MAX_ALIGNMENT = 1024 * MIB;

static AllocationOptions read_allocation_options(lua_State *L, int index) {
  READ_OPTIONS(options, L, index, align, offset, huge_pages, untouched);
  AllocationOptions allocation = {.alignment = check_optional_size(L, options.align, "align", get_page_size()),
                                  .offset = check_optional_size(L, options.offset, "the offset", 0),
                                  .huge_pages = check_optional_boolean(L, options.huge_pages, "huge_pages", false),
                                  .untouched = check_optional_boolean(L, options.untouched, "untouched", false)};
  if (!allocation.alignment || (allocation.alignment & (allocation.alignment - 1)) ||
      allocation.alignment > MAX_ALIGNMENT)
    raise_argument_error(L, CL_INVALID_VALUE, options.align, "align", "a power of two up to 1 GiB");
  if (allocation.offset > MAX_ALIGNMENT)
    raise_argument_error(L, CL_INVALID_VALUE, options.offset, "the offset", "at most 1 GiB");
  if (allocation.huge_pages) allocation.alignment = max_size(allocation.alignment, HUGE_PAGE_SIZE);
  return allocation;
}

/* A constructor's arguments: a type, and then a count or a table of values. */
typedef struct {
  View *view; /* This is the first value on the stack after the arguments. */
  const ElementType *type;
  size_t size;
  int contents_index; /* This is the stack index of the count or the table. */
  bool is_packed;     /* A string of bytes has replaced the table. */
} Request;

/* `type_index` is 2 for a method of a context. */
static Request read_request(lua_State *L, int max_argument_count, int type_index) {
  check_argument_count(L, max_argument_count);
  collect_if_over_threshold(L);
  Request request = {.view = push_view(L), .contents_index = type_index + 1};
  if (type_index > 1) check_context(L, 1);
  request.type = check_element_type(L, type_index);
  if (lua_istable(L, request.contents_index)) check_one_based_list(L, request.contents_index);
  request.size = check_initial_size(L, request.contents_index, request.type);
  /* Converting composite values may raise, which must not happen while new SVM is mapped. */
  request.is_packed = request.type->kind != KIND_SCALAR && lua_istable(L, request.contents_index);
  if (request.is_packed) pack_list(L, request.contents_index, request.type);
  return request;
}

/* Returns how many elements are in place, which is all of them unless a value of the table does not fit. */
static size_t store_contents(lua_State *L, const Request *request) {
  const View *view = request->view;
  if (request->is_packed) bulk_copy(view->data, lua_tostring(L, request->contents_index), request->size);
  if (!lua_istable(L, request->contents_index)) return view->count;
  return store_table(L, request->contents_index, view->scalar, view->data, view->count);
}

static int return_if_stored(lua_State *L, const Request *request, size_t stored) {
  if (stored < request->view->count)
    raise_table_element_error(L, request->contents_index, request->type->scalar, stored);
  return 1;
}

static int new_host(lua_State *L) {
  Request request = read_request(L, 3, 1);
  AllocationOptions allocation = read_allocation_options(L, 3);
  lua_settop(L, 4);
  view_attach_host_memory(L, request.view, request.type, request.size, &allocation);
  return return_if_stored(L, &request, store_contents(L, &request));
}

typedef Backing *Allocator(Context *context, size_t size, cl_bitfield flags, SourceLocation location, cl_int *status);

/* Gives the view memory from the driver of the context that is the first argument. */
static void allocate_in_context(lua_State *L, const Request *request, Allocator *allocate, cl_bitfield flags,
                                const char *action) {
  Context *context = check_context(L, 1);
  RAISE_IF_INVALID(L, check_allocation_size(request->size, &context->common, &error));
  cl_int status;
  Backing *backing = allocate(context, request->size, flags, get_script_location(L), &status);
  if (is_out_of_memory(status) || status == CL_MAP_FAILURE) {
    collect_after_allocation_failure(L);
    backing = allocate(check_context(L, 1), request->size, flags, get_script_location(L), &status);
  }
  check_driver_status(L, status, action);
  view_attach(request->view, backing, request->type);
}

static Backing *allocate_pinned(Context *context, size_t size, cl_bitfield, SourceLocation location, cl_int *status) {
  return host_memory_pin(context, size, location, status);
}

static int new_pinned(lua_State *L) {
  Request request = read_request(L, 3, 2);
  allocate_in_context(L, &request, allocate_pinned, 0, "pinning of memory");
  return return_if_stored(L, &request, store_contents(L, &request));
}

/* The host is about to write every byte, so it must have memory for them even where the device has the block too. */
static Backing *allocate_svm(Context *context, size_t size, cl_bitfield flags, SourceLocation location,
                             cl_int *status) {
  *status = is_memory_available(size) ? context_create_service_queue(context) : CL_OUT_OF_HOST_MEMORY;
  if (*status != CL_SUCCESS) return nullptr;
  Svm *svm = svm_new(context, size, flags, location);
  if (svm) return &svm->backing;
  *status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
  return nullptr;
}

static int new_svm(lua_State *L) {
  Request request = read_request(L, 4, 2);
  cl_svm_mem_flags flags = check_flags(L, 4, FLAGS_SVM);
  RAISE_IF_INVALID(L, check_svm_flags(flags, &check_context(L, 1)->common, &error));
  allocate_in_context(L, &request, allocate_svm, flags, "allocation of SVM");
  cl_command_queue queue = request.view->handle.object->context->service_queue;
  char *data = request.view->data;
  check_driver_status(
      L,
      driver.clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, data, request.size, 0, nullptr, nullptr),
      "map of new SVM");
  if (!lua_istable(L, request.contents_index)) bulk_fill(TYPE_UCHAR, data, request.size, "");
  size_t stored = store_contents(L, &request);
  check_driver_status(L, RETRY_ONCE(driver.clEnqueueSVMUnmap(queue, data, 0, nullptr, nullptr)), "unmap of new SVM");
  check_driver_status(L, RETRY_ONCE(driver.clFinish(queue)), "unmap of new SVM");
  return return_if_stored(L, &request, stored);
}

static int read_file(lua_State *L) {
  check_argument_count(L, 2);
  collect_if_over_threshold(L);
  View *view = push_view(L);
  const ElementType *type = check_element_type(L, 1);
  const char *path = check_string(L, 2, "the path");
  FileContents file = read_file_contents(&get_runtime(L)->registry, path, type->size, get_script_location(L));
  if (!file.backing && !file.error) {
    collect_after_allocation_failure(L);
    file = read_file_contents(&get_runtime(L)->registry, path, type->size, get_script_location(L));
  }
  if (file.error)
    raise_cl_error(L, CL_INVALID_VALUE, FORMAT("cannot read \"%.500s\": %s", path, file.error),
                   "give the path of a readable file");
  if (!file.backing)
    raise_cl_error(L, CL_OUT_OF_HOST_MEMORY,
                   FORMAT("the %s of \"%.400s\" exceed the available memory", format_size(file.size).text, path),
                   "read parts of it with io.open");
  view_attach(view, file.backing, type);
  return 1;
}

const luaL_Reg VIEW_CONSTRUCTORS[] = {{"pinned", new_pinned}, {"svm", new_svm}, {}};
const luaL_Reg HOST_FUNCTIONS[] = {{"host", new_host}, {"file", read_file}, {"make_type", make_type}, {}};
