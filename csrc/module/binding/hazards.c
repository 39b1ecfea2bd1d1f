#include "module/binding/hazards.h"

#include "instrumentation/write_analysis.h"
#include "module/binding/fields.h"
#include "module/objects/kernel_checks.h"
#include "module/objects/trace.h"

constexpr size_t MAX_REPEAT_LOOKBACK = 16;

typedef struct {
  const char *name;
  char *text;
  SourceLocation location;
} SuppressedError;

/* Each call of ctx:tolerate that is running has one of these on the C stack. */
typedef struct SuppressionScope {
  struct SuppressionScope *parent;
  const Context *context;
  VECTOR(SuppressedError) suppressed;
} SuppressionScope;

static SuppressionScope *find_suppression_scope(SuppressionScope *scope, const Context *context) {
  while (scope && context && scope->context != context) scope = scope->parent;
  return scope;
}

bool has_suppression_scope(const Runtime *runtime, const Context *context) {
  return find_suppression_scope(runtime->suppression_scope, context);
}

void report_error(lua_State *L, const Context *context, const ErrorParts *error) {
  Runtime *runtime = get_runtime(L);
  SuppressedError entry = {error->name, format_error_text(error), get_script_location(L)};
  if (runtime->registry.trace)
    trace_add_instant_event(runtime->registry.trace, "hazard", entry.name, entry.text, entry.location);
  SuppressionScope *scope = find_suppression_scope(runtime->suppression_scope, context);
  if (!scope) {
    free(entry.text);
    raise_error_parts(L, error);
  }
  require_memory(VECTOR_PUSH(scope->suppressed, entry));
}

void report_hazard(lua_State *L, const Context *context, const HazardReport *report) {
  HazardMessage message = format_report(report);
  report_error(
      L, context,
      &(ErrorParts){get_hazard_name(report->result.hazard), message.cause, message.details, message.hint.text});
}

void report_validation_error(lua_State *L, const Context *context, const ValidationError *error) {
  report_error(L, context, &(ErrorParts){get_status_name(error->code), error->cause.text, nullptr, error->hint.text});
}

void report_warning(lua_State *L, const Context *context, const char *name, const char *cause, const char *hint) {
  Runtime *runtime = get_runtime(L);
  if (has_suppression_scope(runtime, context)) report_error(L, context, &(ErrorParts){name, cause, nullptr, hint});
  else print_warning(&runtime->registry, get_script_location(L), name, cause, hint);
}

bool hazard_is_repeated(const Runtime *runtime, const Context *context, const HazardReport *report) {
  const SuppressionScope *scope = find_suppression_scope(runtime->suppression_scope, context);
  for (size_t i = 0; scope && i < min_size(scope->suppressed.count, MAX_REPEAT_LOOKBACK); i++) {
    const SuppressedError *prior = &scope->suppressed.items[scope->suppressed.count - 1 - i];
    if (prior->name == get_hazard_name(report->result.hazard) &&
        locations_equal(prior->location, report->origin.location))
      return true;
  }
  return false;
}

void run_pending_probe(Registry *registry, KernelPointer *pointer) {
  const ProgramState *program = (const ProgramState *)pointer->owner;
  pointer->write_analysis = query_write_analysis(pointer, find_live_context(registry, program->context));
}

bool host_usage_has_hazard(Registry *registry, const ResourceUsage *usage, HazardReport *report) {
  while (detect_host_hazard(usage, report)) {
    if (!report_get_pending_probe(report)) return true;
    run_pending_probe(registry, report_get_pending_probe(report));
  }
  return false;
}

static int push_suppressed_errors(lua_State *L) {
  const SuppressionScope *scope = lua_touserdata(L, 1);
  lua_newtable(L);
  for (size_t i = 0; i < scope->suppressed.count; i++) {
    const SuppressedError *entry = &scope->suppressed.items[i];
    lua_newtable(L);
    set_string_field(L, "name", entry->name);
    lua_pushfstring(L, "%s:%d: %s: %s", entry->location.file, entry->location.line, entry->name, entry->text);
    lua_setfield(L, -2, "message");
    append_to_list(L);
  }
  return 1;
}

int call_with_hazards_suppressed(lua_State *L, const Context *context) {
  Runtime *runtime = get_runtime(L);
  SuppressionScope scope = {.parent = runtime->suppression_scope, .context = context};
  runtime->suppression_scope = &scope;
  int status = lua_pcall(L, 0, 0, 0);
  runtime->suppression_scope = scope.parent;
  if (status == LUA_OK) {
    lua_pushcfunction(L, push_suppressed_errors);
    lua_pushlightuserdata(L, &scope);
    status = lua_pcall(L, 1, 1, 0);
  }
  for (size_t i = 0; i < scope.suppressed.count; i++) free(scope.suppressed.items[i].text);
  free(scope.suppressed.items);
  return status == LUA_OK ? 1 : lua_error(L);
}
