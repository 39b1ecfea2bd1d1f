/* The checks of the lifetimes tool, by the file that defines them. */
#ifndef CLBUF_LAYER_TOOLS_LIFETIMES_CHECKS_H
#define CLBUF_LAYER_TOOLS_LIFETIMES_CHECKS_H

#include "layer/tool.h"

/* use_after_release.c */
void check_request_handles(Request *request);
void record_returned_handles(Request *request);
void record_untracked_access(UntrackedAccess reason);
void check_kernel_arguments(Command *command);

/* leaks.c. `slot` is the tool's index in ObjectRecord.slots. */
void open_object_counts(void);
void reset_object_counts(void);
void count_created_object(ObjectRecord *object, size_t slot);
void count_destroyed_object(const ObjectRecord *object, size_t slot);

/* host_arrays.c */
void find_address_sanitizer(void);
void check_transfer_array(Command *command);
void check_creation_array(MemoryCreation *creation);

/* initialization.c */
void track_new_memory(MemoryCreation *creation, MemoryRecord *record);
void untrack_memory(MemoryRecord *record);
void check_initialization(Command *command);
void check_launch_initialization(Command *command);

#endif
