#include "layer/intercept/active_tools.h"

#include <pthread.h>

ActiveTools active_tools;
cl_icd_dispatch downstream;

static_assert(MAX_TOOLS <= 8 * sizeof *active_tools.observers);

static bool is_selected(const Tool *tool, const char *list) {
  for (const char *end = list + strlen(list); list < end; list++) {
    size_t length = strcspn(list, ", ");
    if (equals_ignoring_case(list, length, tool->name)) return true;
    if (tool->command_name && equals_ignoring_case(list, length, tool->command_name)) return true;
    list += length;
  }
  return false;
}

static const char *get_selection(void) {
  const char *list = getenv("CLBUF_TOOL");
  for (Tool *const *tool = AVAILABLE_TOOLS; list && *tool; tool++)
    if (is_selected(*tool, list)) return list;
  return "check";
}

/* Treats ToolHooks as an array of function pointers, so that a new hook needs no code here. */
static void append_hooks(const ToolHooks *hooks) {
  constexpr size_t POINTER_SIZE = sizeof(void (*)(void));
  static const char NULL_POINTER[sizeof(void (*)(void))];
  for (size_t offset = 0; offset < sizeof *hooks; offset += POINTER_SIZE) {
    char *entry = (char *)active_tools.hooks + offset;
    while (memcmp(entry, NULL_POINTER, POINTER_SIZE) != 0) entry += sizeof *hooks;
    memcpy(entry, (const char *)hooks + offset, POINTER_SIZE);
  }
}

static void add_observer(const Tool *tool) {
  uint8_t bit = (uint8_t)(1U << tool->slot);
  for (const Function *function = tool->observed_functions; function && *function; function++)
    active_tools.observers[*function] |= bit;
  for (size_t i = 0; !tool->observed_functions && i < FUNCTION_COUNT; i++) active_tools.observers[i] |= bit;
}

static void activate_tool(Tool *tool) {
  active_tools.by_slot[tool->slot] = tool;
  active_tools.needs |= tool->needs;
  tool->command_state_index = active_tools.command_state_size / sizeof(uint64_t);
  active_tools.command_state_size += (tool->command_state_size + 7) / sizeof(uint64_t) * sizeof(uint64_t);
  append_hooks(&tool->hooks);
  if (tool->before_call || tool->after_call) add_observer(tool);
}

static void install_overrides(Tool *tool) {
  tool->next = downstream;
  if (!tool->overrides) return;
#define INSTALL_OVERRIDE(kind, Result, name, ...)                                                                      \
  if (tool->overrides->name) downstream.name = tool->overrides->name;
  DISPATCH_SIGNATURES(INSTALL_OVERRIDE)
}

static void run_fork_hooks(void) { RUN_HOOKS(after_fork); }

void start_tools(void) {
  const char *selection = get_selection();
  size_t count = 0;
  for (Tool *const *tool = AVAILABLE_TOOLS; *tool && count < MAX_TOOLS; tool++) {
    if (!is_selected(*tool, selection) || ((*tool)->start && !(*tool)->start())) continue;
    (*tool)->slot = count++;
    activate_tool(*tool);
  }
  downstream = driver;
  while (count) install_overrides(active_tools.by_slot[--count]);
  pthread_atfork(nullptr, nullptr, run_fork_hooks);
}
