/* The lifetime of every object that a Lua value can represent.
 *
 * ref_count counts what the script can reach: handles and children. At 0 the object is closed. retain_count counts the
 * driver's possible uses, such as commands in flight. When that is 0 too, the object is destroyed. Hazard detection
 * depends only on closing, which the script determines, and never on retain_count, which depends on timing. */
#ifndef CLBUF_OBJECTS_OBJECT_H
#define CLBUF_OBJECTS_OBJECT_H

#include <signal.h>

#include "base/list.h"
#include "base/source_location.h"
#include "base/vector.h"
#include "driver/opencl.h"

constexpr size_t SIZE_CLASS_STEP = 64;
constexpr size_t SIZE_CLASS_COUNT = 12;

typedef struct {
  const char *name; /* As in "kernel 'scale'". */
  SourceLocation location;
  cl_platform_id platform;
} Launch;

typedef struct {
  Launch items[4];
  size_t count;
  bool is_truncated;
} LaunchSet;

/* kernel_fault.c owns these two. */
typedef struct {
  size_t pending_count;
  LaunchSet unconfirmed; /* Retired since the script's last successful wait. */
  Launch last;
} Launches;

typedef struct {
  cl_platform_id platform; /* This is nullptr until a kernel has faulted. */
  cl_int status;
  StringBuffer cause;
} KernelFault;

constexpr size_t LAUNCH_RECORD_COUNT = 256;

/* launch_history.c owns these two. */
typedef struct {
  uint64_t hash, short_count;
} LaunchRecord;

typedef struct {
  LaunchRecord by_arguments[LAUNCH_RECORD_COUNT], by_line[LAUNCH_RECORD_COUNT];
  size_t pending_short_count;
} LaunchHistory;

/* A context whose setting is unspecified checks its kernels only in CHECK_MODE_FORCED. */
typedef enum { CHECKS_UNSPECIFIED, CHECKS_OFF, CHECKS_ON } CheckSetting;

typedef enum {
  CHECK_MODE_DEFAULT, /* Each context's setting applies. */
  CHECK_MODE_FORCED,  /* This is the first run of an experiment's case. */
  CHECK_MODE_TIMED,   /* The script's cl.time or cl.sample is running. */
  CHECK_MODE_OFF,     /* One of clbuf's own measurements is running. */
} CheckMode;

/* kernel_checks.c owns this. */
typedef struct {
  bool is_used; /* Until this is set, launches and timings skip all that concerns kernel checks. */
  CheckSetting default_setting;
  CheckMode mode;
  uint64_t launch_count;        /* Of checked launches. */
  uint64_t unraised_count;      /* Of certain findings that were printed, because no call synchronized with them. */
  uint64_t duration_generation; /* 1 + the source_generation in which an instrumented duration was last read. */
  double excluded_seconds;      /* The total for which the clock of cl.time has been stopped. */
  StringSet printed_warnings;
} KernelCheckState;

/* All the objects of one Lua state. */
typedef struct {
  uint64_t generation;  /* Incremented whenever a view may have lost an access right. */
  uint64_t last_serial; /* Numbers commands, buffers and SVM in order of creation. */
  uint64_t queue_count;
  uint64_t retained_bytes, live_bytes; /* The external size of all objects, and of the open ones. */
  ListNode contexts, busy_queues, queues_by_last_use, host_pointer_references;
  struct Trace *trace;
  VECTOR(struct Object *)
  free_lists[SIZE_CLASS_COUNT];            /* Freed records for reuse, by size class. */
  const volatile sig_atomic_t *stop_state; /* This points to a StopState if the process handles signals. */
  uint64_t source_generation; /* The REPL increments this, so that each kernel's next launch checks its files. */
  Launches launches;
  LaunchHistory launch_history;
  KernelFault fault;
  KernelCheckState kernel_checks;
} Registry;

void registry_init(Registry *registry);
void registry_free(Registry *registry);

typedef struct Object Object;
typedef struct Context Context;

typedef struct {
  void (*close)(Object *object);
  void (*destroy)(Object *object); /* This must not close any other object. */
  bool owns_context;
  bool is_event;
} ObjectVtable;

typedef enum { OBJECT_OPEN, OBJECT_CLOSED, OBJECT_DESTROYED } ObjectState;

struct Object {
  const ObjectVtable *vtable;
  Registry *registry;
  Context *context; /* This is nullptr for contexts, and for plain host memory. */
  size_t ref_count, retain_count, external_size;
  ObjectState state;
  unsigned size_class;
  SourceLocation location;
};

/* Exits with a message unless `is_allocated`. It is for the module's own small records, which are allocated after the
 * driver has acted, when no rollback is possible. It is never used for user data. */
void require_memory(bool is_allocated);

/* Returns `size` zeroed bytes that start with an Object, whose ref_count is 1. */
void *object_new(size_t size, const ObjectVtable *vtable, Registry *registry, Context *context,
                 SourceLocation location);

/* Adds `bytes` to the memory that the collector attributes to `object`. */
void object_set_external_size(Object *object, size_t bytes);

static inline void object_ref(Object *object) { object->ref_count++; }
static inline void object_retain(Object *object) { object->retain_count++; }
void object_unref(Object *object);
void object_release(Object *object);

/* Destroys the objects whose destruction was deferred while commands waited for a user event. */
void context_destroy_deferred(Context *context);

/* Closes `object` whatever its ref_count. The remaining references keep only its record. */
void object_close(Object *object);

#endif
