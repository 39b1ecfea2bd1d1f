/* Counts the objects that a checker has created in its context. */
#ifndef CLBUF_INSTRUMENTATION_DRIVER_OBJECTS_H
#define CLBUF_INSTRUMENTATION_DRIVER_OBJECTS_H

#include "instrumentation/checker.h"

/* Locked. Counts programs, buffers and queues, each of which retains the context on some drivers. */
size_t count_driver_objects(const KernelChecker *checker);

#endif
