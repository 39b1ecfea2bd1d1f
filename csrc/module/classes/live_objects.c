/* Lists the live objects. It traverses lists that exist for other purposes, so creating an object costs no more. */
#include "module/binding/fields.h"
#include "module/classes/classes.h"
#include "module/objects/buffer.h"
#include "module/objects/kernel.h"

/* The stack of a traversal has its Query, a table of lists by key, and the set of objects that are already listed. */
constexpr int RESULT_INDEX = 2;
constexpr int VISITED_INDEX = 3;

typedef struct {
  Runtime *runtime;
  const Context *context; /* nullptr selects every context. */
  bool is_inventory;      /* The result is that of ctx:inventory(), whose buffers include images and SVM. */
} Query;

/* Appends an item to the list `key`, and leaves it on top of the stack, in place of the previous item. */
static void push_item(lua_State *L, const char *key, SourceLocation location) {
  lua_settop(L, VISITED_INDEX);
  luaL_getsubtable(L, RESULT_INDEX, key);
  lua_newtable(L);
  set_location_fields(L, location);
  lua_pushvalue(L, -1);
  lua_rawseti(L, -3, (lua_Integer)lua_rawlen(L, -3) + 1);
}

/* Returns whether this is the first visit of `object`. Many views may share one. */
[[nodiscard]] static bool mark_visited(lua_State *L, const Object *object) {
  bool is_first = lua_rawgetp(L, VISITED_INDEX, object) == LUA_TNIL;
  lua_pop(L, 1);
  lua_pushboolean(L, true);
  lua_rawsetp(L, VISITED_INDEX, object);
  return is_first;
}

static void list_mappings(lua_State *L, const MappingList *mappings) {
  FOR_EACH (Mapping, mapping, &mappings->open, link) {
    const MappingState *state = &mapping->state;
    push_item(L, "mappings", state->range.location);
    set_string_field(L, "access", format_flags(state->access, FLAGS_MAP).text);
    set_integer_field(L, "offset", state->range.bytes.bounds.start - state->target->base);
    set_integer_field(L, "size", state->memory.size);
    set_string_field(L, "buffer", format_label(&state->target->label).text);
  }
}

static void push_memory_item(lua_State *L, const char *key, const Memory *memory) {
  push_item(L, key, memory->label.location);
  set_string_field(L, "kind", memory->label.kind);
  set_string_field(L, "name", memory->label.name);
  set_integer_field(L, "size", memory->size);
  if (memory->kind == MEMORY_HOST) return;
  set_string_field(L, "flags", format_flags(memory->flags, memory->kind == MEMORY_SVM ? FLAGS_SVM : FLAGS_BUFFER).text);
}

static void list_host_memory(lua_State *L, const Backing *backing) {
  if (backing->kind != BACKING_SVM && backing->kind != BACKING_MAPPING && mark_visited(L, &backing->object))
    push_memory_item(L, backing->kind == BACKING_PINNED ? "pinned_memory" : "host_memory", backing->memory);
}

static void list_described_object(lua_State *L, const char *key, const Class *class, Object *object) {
  if (!mark_visited(L, object)) return;
  StringBuffer description = {};
  class->describe(object, &description);
  push_item(L, key, object->location);
  set_string_field(L, "description", description.text + strspn(description.text, " "));
}

static void list_context_objects(lua_State *L, const Query *query, Context *context) {
  if (!query->is_inventory) list_described_object(L, "contexts", &CONTEXT_CLASS, &context->object);
  FOR_EACH (Buffer, buffer, &context->buffers, link) {
    list_mappings(L, &buffer->mappings);
    push_memory_item(L, buffer->memory.image && !query->is_inventory ? "images" : "buffers", &buffer->memory);
    if (query->is_inventory) continue;
    set_boolean_field(L, "has_parent", buffer->parent);
    /* A use_host_ptr buffer keeps its host memory alive without a view. */
    if (buffer->host_pointer) list_host_memory(L, buffer->host_pointer->backing);
  }
  FOR_EACH (Svm, svm, &context->svm_blocks, link) {
    if (svm->backing.object.state != OBJECT_OPEN) continue;
    list_mappings(L, &svm->mappings);
    push_memory_item(L, query->is_inventory ? "buffers" : "svm", &svm->state.memory);
  }
}

/* Plain host memory belongs to no context, so every query includes it. */
static bool is_selected(const Query *query, const Object *object) {
  return !query->context || !object->context || object->context == query->context;
}

static void list_commands(lua_State *L, const Query *query) {
  for (const Event *event = nullptr; (event = find_next_event_in_flight(&query->runtime->registry, event));) {
    if (!is_selected(query, &event->object)) continue;
    push_item(L, "commands", event->object.location);
    set_string_field(L, "name", event->operation_name);
    set_integer_field(L, "queue", event->queue->number);
    set_integer_field(L, "bytes", event->bytes);
    set_string_field(L, "status", event_get_status_name(event));
  }
}

/* Lists the kinds of object that no context has a list of. */
static void list_handles(lua_State *L, const Query *query) {
  static const char *const KEYS[CLASS_COUNT] = {[CLASS_QUEUE] = "queues",
                                                [CLASS_PROGRAM] = "programs",
                                                [CLASS_KERNEL] = "kernels",
                                                [CLASS_EVENT] = "events",
                                                [CLASS_SAMPLER] = "samplers"};
  FOR_EACH (Handle, handle, &query->runtime->handles.unfinalized, link) {
    Object *object = handle->object;
    ClassId id = handle->class->id;
    if (!object || object->state != OBJECT_OPEN || !is_selected(query, object)) continue;
    if (id == CLASS_VIEW) list_host_memory(L, (Backing *)object);
    if (KEYS[id]) list_described_object(L, KEYS[id], handle->class, object);
    if (id == CLASS_KERNEL) list_described_object(L, "programs", &PROGRAM_CLASS, &((Kernel *)object)->program->object);
  }
}

static int traverse_objects(lua_State *L) {
  const Query *query = lua_touserdata(L, 1);
  lua_newtable(L);
  lua_newtable(L);
  FOR_EACH (Context, context, &query->runtime->registry.contexts, link) {
    if (!query->context || context == query->context) list_context_objects(L, query, context);
  }
  list_commands(L, query);
  if (!query->is_inventory) list_handles(L, query);
  lua_settop(L, RESULT_INDEX);
  return 1;
}

static void push_live_objects(lua_State *L, bool is_inventory) {
  check_argument_count(L, 1);
  bool has_context = is_inventory || !lua_isnil(L, 1);
  if (has_context) check_context(L, 1);
  lua_gc(L, LUA_GCCOLLECT);
  Query query = {check_open_runtime(L), has_context ? check_context(L, 1) : nullptr, is_inventory};
  lua_pushcfunction(L, traverse_objects);
  lua_pushlightuserdata(L, &query);
  /* A finalizer would modify the lists during the traversal. */
  bool was_running = lua_gc(L, LUA_GCISRUNNING) == 1;
  if (was_running) lua_gc(L, LUA_GCSTOP);
  int status = lua_pcall(L, 1, 1, 0);
  if (was_running) lua_gc(L, LUA_GCRESTART);
  if (status != LUA_OK) lua_error(L);
}

static int get_inventory(lua_State *L) {
  static const char *const KEYS[] = {"buffers", "mappings", "commands"};
  push_live_objects(L, true);
  for (size_t i = 0; i < COUNT_OF(KEYS); i++, lua_pop(L, 1)) luaL_getsubtable(L, -1, KEYS[i]);
  return 1;
}

int list_live_objects(lua_State *L) {
  push_live_objects(L, false);
  return 1;
}

const luaL_Reg LIVE_OBJECT_METHODS[] = {{"inventory", get_inventory}, {}};
