/* The one table of driver faults that clbuf goes round. A spec checks docs/drivers.md against it. */
#ifndef CLBUF_DRIVER_WORKAROUNDS_H
#define CLBUF_DRIVER_WORKAROUNDS_H

#include "driver/device.h"

typedef enum {
  WORKAROUND_RECTANGLE_ON_PARENTS,
  WORKAROUND_ALLOCATION_CHECKED,
  WORKAROUND_LOCAL_MEMORY_PADDED,
  WORKAROUND_SIDE_QUEUE,
  WORKAROUND_BARRIER_IN_WAIT_LIST,
  WORKAROUND_UNMAP_AFTER_OTHER_MAPS,
  WORKAROUND_USER_EVENT_REFUSED,
  WORKAROUND_PARENT_FOR_SUB_BUFFER,
  WORKAROUND_SUB_BUFFER_COPIED,
  WORKAROUND_HOST_RECTANGLE_BY_ROWS,
  WORKAROUND_CONTENTS_SENT_AT_ONCE,
  WORKAROUND_FLUSH_PUT_OFF,
  WORKAROUND_SUB_BUFFER_KEPT,
  WORKAROUND_SOURCE_AWAITED,
  WORKAROUND_BUILT_WITHOUT_ARGUMENT_INFO,
  WORKAROUND_REFUSED_RECTANGLE_BY_ROWS,
  WORKAROUND_UNMAP_TAKEN_AS_DONE,
  WORKAROUND_KERNEL_MADE_ANEW,
  WORKAROUND_COUNT
} WorkaroundId;

typedef struct {
  const char *name;
  unsigned driver_kinds;
  const char *drivers; /* This says the same in words, with the versions on which the fault was seen. */
  const char *fault, *action;
} Workaround;

extern const Workaround WORKAROUNDS[WORKAROUND_COUNT];

static inline bool device_needs(const Device *device, WorkaroundId id) {
  return device->driver_kinds & WORKAROUNDS[id].driver_kinds;
}

#endif
