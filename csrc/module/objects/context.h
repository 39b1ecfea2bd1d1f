/* A context. */
#ifndef CLBUF_OBJECTS_CONTEXT_H
#define CLBUF_OBJECTS_CONTEXT_H

#include "driver/workarounds.h"
#include "instrumentation/checker.h"
#include "module/objects/hooks.h"
#include "module/objects/object.h"
#include "transfer/strategy.h"

constexpr int MAX_CONTEXT_DEVICES = 64;

typedef struct {
  const Device *items[MAX_CONTEXT_DEVICES];
  size_t count;
} DeviceSelection;

/* kernel_checks.c owns this. */
typedef struct {
  CheckSetting setting;
  KernelChecker *checker;     /* This is nullptr until it is first needed. */
  KernelFindingList findings; /* Collected, and not yet delivered. */
  size_t uncollected_count;
} ContextChecks;

struct Context {
  Object object;
  ListNode link;
  cl_context handle;
  DeviceSelection devices;
  Device common;                  /* The capabilities that all of its devices share. */
  cl_command_queue service_queue; /* This queue never waits for the script's commands. */
  ListNode buffers, svm_blocks, pending_user_events;
  size_t awaited_user_events;
  VECTOR(Object *) deferred; /* Destroyed once no command waits for a user event. */
  VECTOR(Object *) released_targets;
  bool is_releasing_targets;
  Staging staging;
  bool has_workarounds;
  uint64_t workaround_mask; /* Has one bit for each enabled WorkaroundId. */
  uint64_t workaround_counts[WORKAROUND_COUNT];
  ObjectHooks hooks;
  ContextChecks checks;
  struct CommandHooks *command_hooks; /* The context owns this allocation. */
};

/* Call install_workarounds on the result before it is used. */
Context *context_new(Registry *registry, cl_context handle, const DeviceSelection *devices, bool has_workarounds,
                     SourceLocation location);

/* Returns `handle` if its context is open, or nullptr. */
cl_context find_live_context(const Registry *registry, cl_context handle);

#endif
