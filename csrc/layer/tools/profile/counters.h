/* The counters of a profile, and the entries of its trace. Both are stored directly in shared files, so
 * neither a crash nor a fork loses a call or counts one twice. */
#ifndef CLBUF_LAYER_PROFILE_COUNTERS_H
#define CLBUF_LAYER_PROFILE_COUNTERS_H

#include <stdatomic.h>

#include "base/source_location.h"
#include "driver/device.h"

typedef enum {
  ACTION_UNFINISHED,
  ACTION_WRITE,
  ACTION_READ,
  ACTION_COPY,
  ACTION_FILL,
  ACTION_MAP,
  ACTION_WRITE_MAP, /* A map with only CL_MAP_WRITE. */
  ACTION_UNMAP,
  ACTION_MIGRATE,
  ACTION_CREATE,
  ACTION_WAIT,
  ACTION_LAUNCH,
  ACTION_OTHER, /* These are counted only for a trace. */
} Action;
#define ACTION_NAMES "write,read,copy,fill,map,write map,unmap,migrate,create,wait,launch,other"

typedef enum { HOST_NONE, HOST_PAGEABLE, HOST_PINNED, HOST_MAPPED, HOST_USE_HOST_PTR, HOST_SVM } HostKind;
#define HOST_KIND_NAMES "pageable,pinned,mapped,use_host_ptr,svm"

typedef _Atomic uint64_t Counter;

/* The calls with equal keys, whose sizes are within a factor of four. Times are in nanoseconds. */
typedef struct {
  Counter calls, bytes, in_call;
  Counter min_size, max_size;
  Counter timed, moving, waiting; /* Each timed command is multiplied by its sample weight. */
  Counter repeats;                /* Small transfers that followed another, or buffers that replaced a released one. */
  Counter released;               /* Buffers that nothing has replaced yet. */
  Counter stalls, overlap; /* Waits that left the queue empty, and the host's time after them that they could hide. */
  _Atomic uint32_t action;
  uint32_t host, stack, device_number;
  char name[256], device[256];
} CallSiteCounters;

typedef struct {
  SourceLocation location;
  const char *name;
  const Device *device;
  Action action;
  HostKind host;
  size_t size;
} CallSiteKey;

typedef struct {
  _Atomic uint32_t counters; /* This counts from 1, and is set last. */
  uint32_t thread, queue;
  uint16_t blocking, in_order;
  uint64_t bytes, call_time, return_time;
  uint64_t queued, started, ended; /* On the device's clock. */
} TraceEntry;

/* Returns false if the file cannot be made. */
[[nodiscard]] bool counters_open(void);
void counters_reset_after_fork(void);
bool is_tracing(void);

/* The first call for a line looks that line up, which takes milliseconds. Returns nullptr once there are too many. */
CallSiteCounters *get_counters(const CallSiteKey *key);

/* This never looks anything up, and so may return nullptr for a key that has counters. */
CallSiteCounters *find_cached_counters(const CallSiteKey *key);

static inline void add_to_counter(Counter *sum, uint64_t amount) {
  atomic_fetch_add_explicit(sum, amount, memory_order_relaxed);
}

/* Counts one successful call that covers `size` bytes and took `nanoseconds`. */
void count_call(CallSiteCounters *counters, uint64_t size, uint64_t nanoseconds);

/* Returns the next queue number. The numbers start at 1, and are unique among the processes of the run. */
uint32_t allocate_queue_number(void);

/* Returns the stored copy of `entry`, whose timestamps may be set later, or nullptr. */
TraceEntry *trace_add(const CallSiteCounters *counters, const TraceEntry *entry);

#endif
