#include "module/binding/info.h"

#include <strings.h>

#include "module/binding/devices.h"
#include "module/binding/fields.h"
#include "module/binding/handle.h"
#include "module/binding/query_results.h"
#include "module/objects/buffer.h"
#include "module/objects/event.h"
#include "module/objects/image.h"
#include "module/objects/kernel.h"

/* The receiver of `info`, with the contiguous range of query functions that apply to its class. */
typedef struct {
  const char *kind;
  QueryFunction first_function, last_function;
  QuerySubject query_subject;
  const Device *device;
  size_t argument_count;
  const Event *event;
} InfoTarget;

constexpr int INPUT_INDEX = 4;

static bool class_has_info(ClassId id) { return id != CLASS_VIEW && id != CLASS_LOCAL_MEMORY; }

static InfoTarget build_info_target(ClassId id, const void *object) {
  const Buffer *buffer = object;
  const Kernel *kernel = object;
  switch (id) {
  case CLASS_CONTEXT:
    return (InfoTarget){.first_function = QUERY_CONTEXT,
                        .last_function = QUERY_CONTEXT,
                        .query_subject.handle = ((const Context *)object)->handle};
  case CLASS_QUEUE:
    return (InfoTarget){.first_function = QUERY_QUEUE,
                        .last_function = QUERY_QUEUE,
                        .query_subject.handle = ((const Queue *)object)->handle};
  case CLASS_BUFFER:
  case CLASS_IMAGE:
    return (InfoTarget){.first_function = QUERY_MEMORY,
                        .last_function = buffer->memory.image ? QUERY_IMAGE : QUERY_MEMORY,
                        .query_subject.handle = buffer->handle};
  case CLASS_SAMPLER:
    return (InfoTarget){.first_function = QUERY_SAMPLER,
                        .last_function = QUERY_SAMPLER,
                        .query_subject.handle = ((const Sampler *)object)->handle};
  case CLASS_PROGRAM:
    return (InfoTarget){.first_function = QUERY_PROGRAM,
                        .last_function = QUERY_BUILD,
                        .query_subject.handle = ((const Program *)object)->handle};
  case CLASS_KERNEL:
    return (InfoTarget){.first_function = QUERY_KERNEL,
                        .last_function = QUERY_ARGUMENT,
                        .query_subject.handle = kernel->handle,
                        .argument_count = kernel->signature->count};
  default:
    return (InfoTarget){.first_function = QUERY_EVENT,
                        .last_function = QUERY_PROFILING,
                        .query_subject.handle = event_get_primary_handle(object),
                        .event = object};
  }
}

/* Any allocation in Lua may run a finalizer that releases the object, so call this again before each query. */
static InfoTarget check_info_target(lua_State *L) {
  const Class *class = get_class(L, 1);
  InfoTarget target = {.kind = "device", .first_function = QUERY_PLATFORM, .last_function = QUERY_DEVICE};
  if (class && class_has_info(class->id)) {
    const Object *object = check_object(L, 1, class->id);
    const Context *context = class->id == CLASS_CONTEXT ? (const Context *)object : object->context;
    target = build_info_target(class->id, object);
    target.kind = class->name;
    target.device = lua_isnil(L, 3) ? context->devices.items[0] : check_device(L, 3, &context->devices, nullptr);
  } else if (is_device_table(L, 1)) {
    target.device = check_device(L, 1, nullptr, nullptr);
  } else {
    raise_cl_error(L, CL_INVALID_VALUE, FORMAT("got %s where the object belongs", format_value(L, 1).text),
                   "call methods with a colon, as in ctx:info()");
  }
  if (!lua_isnil(L, 3) && target.first_function != QUERY_PROGRAM && target.first_function != QUERY_KERNEL)
    raise_cl_error(L, CL_INVALID_VALUE, "only a program's or a kernel's query results depend on a device",
                   "pass only the query name");
  target.query_subject.platform = target.device->platform;
  target.query_subject.device = target.device->id;
  return target;
}

/* An event may represent several driver commands, or a transfer that the host timed. No driver event has its times. */
[[nodiscard]] static cl_int query_event(const InfoTarget *target, QueryFunction query_function, cl_uint code,
                                        size_t size, void *result) {
  const Event *event = target->event;
  QuerySubject query_subject = target->query_subject;
  bool is_composite = event->host_times.are_set || (event->first_handle && !event->is_timed_by_first_handle);
  if (query_function == QUERY_PROFILING && is_composite) {
    cl_ulong times[4];
    cl_int status = event_read_times(event, times);
    /* No composite command has child kernels, so it is complete when it ends. */
    if (status == CL_SUCCESS)
      memcpy(result, &times[min_size(code, CL_PROFILING_COMMAND_END) - CL_PROFILING_COMMAND_QUEUED], size);
    return status;
  }
  if (code == CL_EVENT_COMMAND_TYPE && event->type) {
    memcpy(result, &event->type, size);
    return CL_SUCCESS;
  }
  if (code == CL_EVENT_COMMAND_EXECUTION_STATUS) query_subject.handle = event->handle;
  return run_query(query_function, &query_subject, code, size, result, nullptr);
}

[[nodiscard]] static cl_int query_target(lua_State *L, QueryFunction query_function, cl_uint code,
                                         size_t argument_index, size_t size, void *result, size_t *required_size) {
  InfoTarget target = check_info_target(L);
  if (target.event) return query_event(&target, query_function, code, size, result);
  target.query_subject.argument = (cl_uint)argument_index;
  if (!lua_isnil(L, INPUT_INDEX))
    target.query_subject.input_count = read_sizes(L, INPUT_INDEX, "the query's input", target.query_subject.input,
                                                  COUNT_OF(target.query_subject.input), CL_INVALID_VALUE);
  return run_query(query_function, &target.query_subject, code, size, result, required_size);
}

static void *push_zeroed_buffer(lua_State *L, size_t size) { return memset(lua_newuserdatauv(L, size, 0), 0, size); }

[[nodiscard]] static cl_int push_program_binaries(lua_State *L) {
  size_t sizes[MAX_CONTEXT_DEVICES], sizes_byte_count = 0, total_size = 0;
  cl_int status = query_target(L, QUERY_PROGRAM, CL_PROGRAM_BINARY_SIZES, 0, sizeof sizes, sizes, &sizes_byte_count);
  if (status) return status;
  size_t count = min_size(sizes_byte_count / sizeof *sizes, COUNT_OF(sizes));
  for (size_t i = 0; i < count; i++) total_size += sizes[i];
  char *binaries[MAX_CONTEXT_DEVICES], *next = push_zeroed_buffer(L, total_size);
  for (size_t i = 0; i < count; next += sizes[i++]) binaries[i] = next;
  status = query_target(L, QUERY_PROGRAM, CL_PROGRAM_BINARIES, 0, count * sizeof *binaries, binaries, nullptr);
  lua_newtable(L);
  for (size_t i = 0; i < count; i++) {
    lua_pushlstring(L, binaries[i], sizes[i]);
    append_to_list(L);
  }
  return status;
}

[[nodiscard]] static cl_int push_single_result(lua_State *L, QueryFunction query_function, const Query *query,
                                               size_t argument_index) {
  /* For a list that depends on an input, the size of the result tells the driver how many dimensions to return. */
  size_t size = !query->is_list ? query->size : query->max_input_count ? 3 * query->size : 0;
  cl_int status = size ? CL_SUCCESS : query_target(L, query_function, query->code, argument_index, 0, nullptr, &size);
  if (status) return status;
  char *result = push_zeroed_buffer(L, size);
  if (size) status = query_target(L, query_function, query->code, argument_index, size, result, nullptr);
  push_query_result(L, query, result, size, check_info_target(L).device);
  lua_remove(L, -2);
  return status;
}

/* On success the result is on top of the stack, and other values may lie beneath it. */
[[nodiscard]] static cl_int push_result(lua_State *L, QueryFunction query_function, const Query *query) {
  if (query->form == RESULT_BINARIES) return push_program_binaries(L);
  if (query_function != QUERY_ARGUMENT) return push_single_result(L, query_function, query, 0);
  lua_newtable(L);
  for (size_t i = 0, count = check_info_target(L).argument_count; i < count; i++) {
    cl_int status = push_single_result(L, query_function, query, i);
    if (status) return status;
    append_to_list(L);
  }
  return CL_SUCCESS;
}

static const char *get_short_name(QueryFunction query_function, const Query *query) {
  const char *prefix = QUERY_FAMILIES[query_function].prefix;
  return query->name + (strncmp(query->name, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0);
}

#define FOR_EACH_QUERY(target, query_function, query)                                                                  \
  for (QueryFunction query_function = (target).first_function; query_function <= (target).last_function;               \
       query_function++)                                                                                               \
    for (const Query *query = QUERY_FAMILIES[query_function].queries; query->name; query++)

static bool is_query_available(const Query *query, const Device *device) {
  return query->version <= device->version || (query->extension && strstr(device->extensions, query->extension));
}

static int push_all_results(lua_State *L) {
  const InfoTarget target = check_info_target(L);
  lua_newtable(L);
  int table = lua_gettop(L);
  FOR_EACH_QUERY(target, query_function, query) {
    if (query->max_input_count || !is_query_available(query, target.device)) continue;
    cl_int status = push_result(L, query_function, query);
    /* An inapplicable query is omitted, but an allocation failure must not look like an unsupported query. */
    if (is_out_of_memory(status)) raise_driver_error(L, status, format_string("query of CL_%s", query->name).text);
    if (!status) lua_setfield(L, table, to_lower_case(get_short_name(query_function, query)).text);
    lua_settop(L, table);
  }
  return 1;
}

static int push_named_result(lua_State *L, const InfoTarget *target, QueryFunction query_function, const Query *query) {
  StringBuffer name = format_string("CL_%s", query->name);
  StringBuffer feature = query->extension ? format_string("%s without %s", name.text, query->extension) : name;
  if (!is_query_available(query, target->device))
    RAISE_IF_INVALID(L, check_version(target->device, query->version, feature.text, &error));
  size_t input[3];
  if (!query->max_input_count && !lua_isnil(L, INPUT_INDEX))
    raise_cl_error(L, CL_INVALID_VALUE, FORMAT("too many arguments, since %s takes no input", name.text),
                   "remove the last argument");
  if (query->max_input_count && lua_isnil(L, INPUT_INDEX))
    raise_cl_error(L, CL_INVALID_VALUE, FORMAT("%s needs an input", name.text),
                   "pass it after the device, as in kernel:info(name, nil, 64)");
  if (query->max_input_count)
    read_sizes(L, INPUT_INDEX, "the query's input", input, query->max_input_count, CL_INVALID_VALUE);
  cl_int status = push_result(L, query_function, query);
  if (status)
    raise_cl_error(L, status, FORMAT("the driver rejected the query %s for this %s", name.text, target->kind),
                   query_function == QUERY_PROFILING ? "wait for the event first, in a queue with profiling on"
                                                     : "call info() without a name for all the supported queries");
  return 1;
}

static int get_info(lua_State *L) {
  check_argument_count(L, lua_isnoneornil(L, 2) ? INPUT_INDEX - 1 : INPUT_INDEX);
  lua_settop(L, INPUT_INDEX);
  const InfoTarget target = check_info_target(L);
  if (lua_isnil(L, 2)) return push_all_results(L);
  size_t length = strlen(check_string(L, 2, "the query's name"));
  const char *trimmed = trim_whitespace(lua_tostring(L, 2), &length);
  size_t prefix_length = length > 3 && equals_ignoring_case(trimmed, 3, "cl_") ? 3 : 0;
  StringBuffer requested_name =
                   format_string("%.*s", (int)min_size(length - prefix_length, 80), trimmed + prefix_length),
               similar_names = {""};
  FOR_EACH_QUERY(target, query_function, query) {
    if (strcasecmp(requested_name.text, query->name) == 0 ||
        strcasecmp(requested_name.text, get_short_name(query_function, query)) == 0)
      return push_named_result(L, &target, query_function, query);
    if (strcasestr(query->name, requested_name.text) && strlen(similar_names.text) < 200)
      string_append_item(&similar_names, ", ", to_lower_case(get_short_name(query_function, query)).text);
  }
  raise_cl_error(
      L, CL_INVALID_VALUE, FORMAT("this %s has no query called %s", target.kind, format_value(L, 2).text),
      FORMAT("%s%s", *similar_names.text ? "try " : "call info() without a name to see them all", similar_names.text));
}

void register_info_methods(lua_State *L, int runtime_index) {
  static const luaL_Reg INFO_METHODS[] = {{"info", get_info}, {}};
  register_functions(L, runtime_index, INFO_METHODS);
  lua_pop(L, 1);
  for (ClassId id = 0; id < CLASS_COUNT; id++) {
    if (!class_has_info(id)) continue;
    lua_getfield(L, -1, CLASSES[id]->name);
    register_functions(L, runtime_index, INFO_METHODS);
    lua_pop(L, 1);
  }
}
