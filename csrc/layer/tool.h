/* The interface between the layer and its tools. A call passes through these stages:
 *
 *   program -> before_call -> decoder, with the hooks of the model -> overrides -> driver, and back to after_call
 *
 * Order. Every hook runs in the order of AVAILABLE_TOOLS, and the first tool's overrides are the outermost. Hooks see
 * the program's original request, whatever an override passes to the driver. A tool that is off costs nothing.
 *
 * Locking. One lock (layer_lock) protects the model and all records. Hooks marked "locked" run with it held, and must
 * not block, call get_call_location, or make a driver call that can wait or call back. Other hooks run without it, on
 * any number of threads at once.
 *
 * Re-entry. A tool's own calls go through `driver`, and no tool sees them. The driver may run a callback of the
 * program inside any call, so requests and commands can nest on one thread: keep their state in Request.tool_states or
 * get_command_state. While this_thread.is_in_callback is set, nothing may block.
 *
 * Fork. The child has the lock free and all records intact, but none of the parent's threads. A tool resets its
 * per-process state in `after_fork`. */
#ifndef CLBUF_LAYER_TOOL_H
#define CLBUF_LAYER_TOOL_H

#include "layer/command.h"
#include "layer/diagnostics/findings.h"
#include "layer/request.h"

/* The optional work that the layer does only if an active tool needs it. */
typedef enum {
  NEEDS_LOCATIONS = 1 << 0,
  NEEDS_KERNELS = 1 << 1,  /* ProgramRecord and KernelRecord, for which a build may get an additional option. */
  NEEDS_ACCESSES = 1 << 2, /* The tracker records the bytes of each command, and not only its order. */
  NEEDS_CONSERVATIVE_UNMAPS = 1 << 3, /* See select_mapping_to_close. */
  NEEDS_PREDECESSORS = 1 << 4,        /* Command.has_pending_predecessor is set. */
  NEEDS_BINARY_SOURCES = 1 << 5,      /* A program made from a binary has the source that produced it, if possible. */
  NEEDS_ALL_HEADERS = 1 << 6,         /* Every program has a snapshot, even if its probe prints a compiler error. */
} ToolNeeds;

/* A call that creates a buffer, a sub-buffer, an image or SVM. */
typedef struct {
  AccessOrigin origin;
  cl_context context;
  cl_mem_flags flags;
  void *host;
  size_t host_size; /* For an image, a lower bound. */
  cl_mem parent;    /* The memory object under an image, or nullptr. */
  bool has_reported_error;
  bool has_host_finding; /* An earlier tool has reported `host`. */
  void *slots[MAX_TOOLS];
} MemoryCreation;

/* The program has observed that some commands are complete. */
typedef struct {
  enum { SYNCHRONIZED_BY_COMMAND, SYNCHRONIZED_BY_EVENTS, SYNCHRONIZED_BY_FINISH, SYNCHRONIZED_BY_DESTRUCTOR } kind;
  SourceLocation location;
  const cl_event *events;
  size_t event_count;
  const QueueRecord *queue; /* nullptr if it was released during the wait. */
  const MemoryRecord *memory;
} Synchronization;

/* Why the driver may now access host memory that no command names. */
typedef enum {
  UNTRACKED_SYSTEM_SVM,
  UNTRACKED_SVM_ATOMICS,
  UNTRACKED_NATIVE_KERNEL,
  UNTRACKED_EXTENSION,
} UntrackedAccess;

/* Every member is an optional function pointer. */
typedef struct {
  /* An object is destroyed when it has no reference or pending callback left, before the driver gets the release. */
  void (*object_created)(ObjectRecord *object);
  void (*object_destroyed)(ObjectRecord *object);

  /* The stages of a command. The first four run only if its queue is known. They are locked unless noted. */
  void (*command_decoded)(Command *command);
  void (*command_validated)(Command *command);
  void (*hazards_detected)(Command *enqueue, bool *must_repeat); /* It may unlock, if it sets `*must_repeat`. */
  void (*command_recorded)(Command *command);
  void (*before_command)(Command *command);   /* Not locked. It may set `is_replaced`, except for a map. */
  void (*after_command)(Command *command);    /* Not locked. */
  void (*command_finished)(Command *command); /* If it failed, blocks, has an event, or has `needs_finish`. */
  void (*mapping_opened)(Command *enqueue, MappingRecord *mapping, char **program_pointer);

  /* These are locked. A MemoryRecord ends after its ObjectRecord if sub-buffers or images still use it. */
  void (*host_pointer_passed)(MemoryCreation *creation);                     /* Before the driver gets a valid call. */
  void (*creation_finished)(MemoryCreation *creation, MemoryRecord *record); /* `record` is nullptr if there is none. */
  void (*memory_ended)(MemoryRecord *record);
  void (*host_synchronized)(const Synchronization *synchronization); /* Before the program regains control. */
  void (*untracked_access)(UntrackedAccess reason);
  void (*argument_set_by_extension)(cl_kernel kernel, cl_uint index);

  /* These may or may not be locked. The second is for a failure that no violated rule explains. */
  void (*rule_violated)(const AccessOrigin *origin, const ValidationError *error);
  void (*driver_rejected)(const AccessOrigin *origin, cl_int status);

  void (*after_fork)(void); /* In the child, which has one thread. */
} ToolHooks;

typedef struct {
  /* $CLBUF_TOOL is a comma-separated list of either of these, and defaults to "check". */
  const char *name, *command_name;
  unsigned needs;
  size_t command_state_size;
  bool (*start)(void); /* Optional. The tool stays off if this returns false. */

  /* Optional observers of the calls in `observed_functions`, or of every call if that is nullptr. Not locked. */
  void (*before_call)(Request *request);
  void (*after_call)(Request *request);
  const Function *observed_functions;

  ToolHooks hooks;

  /* Optional replacements for the driver's functions, to change arguments or results. They continue through `next`. */
  const cl_icd_dispatch *overrides;

  /* The layer sets the rest. */
  size_t slot, command_state_index;
  cl_icd_dispatch next;
} Tool;

#define FUNCTION_LIST(...) ((const Function[]){__VA_ARGS__, FUNCTION_NONE})

/* Defined in tools/tools.c, and terminated by nullptr. */
extern Tool *const AVAILABLE_TOOLS[];

/* Returns the tool's `command_state_size` bytes, as this thread's previous command left them, or initially zero.
 * `call.queue` must not be nullptr. */
static inline void *get_command_state(const Tool *tool, const Command *command) {
  return &command->storage->tool_states[tool->command_state_index];
}

#endif
