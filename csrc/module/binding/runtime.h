/* clbuf's data for one Lua state. Each part has one file that owns it.
 *
 * Any Lua allocation may run a finalizer, and a finalizer may release anything. So a function creates its result first,
 * and allocates nothing in Lua between reading its arguments and using them. */
#ifndef CLBUF_BINDING_RUNTIME_H
#define CLBUF_BINDING_RUNTIME_H

#include <lauxlib.h>
#include <lua.h>

#include "model/hazard_check.h"
#include "module/objects/svm.h"

typedef enum {
  CLASS_CONTEXT,
  CLASS_QUEUE,
  CLASS_BUFFER,
  CLASS_VIEW,
  CLASS_PROGRAM,
  CLASS_KERNEL,
  CLASS_EVENT,
  CLASS_LOCAL_MEMORY,
  CLASS_IMAGE,
  CLASS_SAMPLER,
  CLASS_COUNT
} ClassId;

/* handle.c owns this. */
typedef struct {
  int metatables[CLASS_COUNT];
  ListNode unfinalized;
  size_t count;
} Handles;

/* collector.c owns this. */
typedef struct {
  uint64_t min_retained_bytes;                      /* The minimum of retained_bytes since the last collection. */
  size_t step_threshold, full_collection_threshold; /* Handle counts that trigger a collection. */
} Collector;

/* errors.c owns this. */
typedef struct {
  StringSet names;
  const char *last_file;
  const char *library; /* The paths of clbuf's own Lua files begin with this. */
} SourceLocations;

/* devices.c owns this. */
typedef struct {
  DeviceList found;
  int tables;
} DeviceTables;

/* commands/command.c owns this. An error may unwind a command at any point, so its lists cannot be on the stack. */
typedef struct {
  HazardCheck hazard_check;
  VECTOR(Argument) arguments;
  VECTOR(Object *) retained;
  VECTOR(Event *) waits;
  VECTOR(const VectorTimestamp *) wait_timestamps;
  VECTOR(cl_event) wait_handles;
  VECTOR(void *) pointers;
  SvmList svm_blocks;
} CommandLists;

typedef struct {
  Registry registry;
  Handles handles;
  Collector collector;
  SourceLocations locations;
  DeviceTables devices;
  CommandLists lists;
  struct SuppressionScope *suppression_scope; /* hazards.c owns this. */
  const char *cancelled_command;              /* waiting.c sets this to a command that an interrupt cancelled. */
  lua_State *main_thread;
  ListNode thread_link;
  bool closed;
} Runtime;

/* Every function of the module has the runtime as its first upvalue. */
static inline Runtime *get_runtime(lua_State *L) { return lua_touserdata(L, lua_upvalueindex(1)); }

/* Call this after the first driver call, so that commands stop before the driver's thread-local data is destroyed. */
void stop_work_at_exit(void);

/* Returns the runtime of a Lua state that is within a call on this thread of the process, or nullptr. */
Runtime *find_running_runtime(void);

/* Pushes this state's runtime, and returns whether it is new. */
bool push_runtime(lua_State *L);

#endif
