/* Turns profiling on in every queue, and hides that from a program that did not ask for it. */
#ifndef CLBUF_LAYER_PROFILE_QUEUES_H
#define CLBUF_LAYER_PROFILE_QUEUES_H

#include "layer/tools/profile/profile.h"

constexpr size_t MAX_PROPERTY_WORDS = 33;

/* The result of the CL_QUEUE_PROPERTIES_ARRAY query on the queue that the program requested. */
typedef struct {
  cl_int status;
  size_t size;
  cl_queue_properties words[MAX_PROPERTY_WORDS];
} PropertyList;

/* This outlives the program's last reference, as events may, and is reused for a queue with the same handle. */
typedef struct ProfiledQueue {
  struct ProfiledQueue *next;
  uint32_t number;
  bool hides_profiling;
  PropertyList original_properties;
  struct Timing *oldest, *newest; /* timings.c owns these three. */
  size_t added;
} ProfiledQueue;

extern const cl_icd_dispatch PROFILING_OVERRIDES;

/* Stores the ProfiledQueue of a new queue in its slot. */
void attach_profiled_queue(ObjectRecord *object);

/* Returns the head of the list of all queues, from which none is ever removed. */
ProfiledQueue *get_first_profiled_queue(void);

/* Returns nullptr for a queue that the layer does not know. */
static inline ProfiledQueue *get_profiled_queue(const Call *call) {
  return call->queue ? get_queue_record(call)->object->slots[profile_tool.slot] : nullptr;
}

#endif
