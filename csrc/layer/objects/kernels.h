/* The layer's records of programs and kernels. Hold the lock for all of these. */
#ifndef CLBUF_LAYER_OBJECTS_KERNELS_H
#define CLBUF_LAYER_OBJECTS_KERNELS_H

#include "layer/objects/memories.h"

typedef struct {
  ProgramState *state;
  char *own_options; /* Set if the layer added ARGUMENT_INFO_OPTION to these, which it hides from the program. */
} ProgramRecord;

/* An argument retains `record`, so that a launch after the memory's release is detected. */
typedef struct {
  MemoryRecord *record;
  size_t start;
} KernelArgument;

typedef struct {
  Signature *signature;
  const char *operation_name; /* As in "kernel 'scale'". */
  bool hides_argument_info;
  VECTOR(KernelArgument) stored_pointers;
  KernelArgument arguments[];
} KernelRecord;

/* Each of these returns nullptr for a handle that the layer has no record of. */
ProgramRecord *find_program_record(cl_program handle);
KernelRecord *find_kernel_record(cl_kernel handle);

/* Takes ownership of the members of `record`, and replaces any existing record of `handle`. */
void program_record_add(cl_program handle, ProgramRecord record);
void program_record_remove(cl_program handle);

/* Keeps a result of load_binary_source until program_record_remove, and takes ownership of it. */
void set_binary_source(cl_program handle, char *binary_source);
const char *find_binary_source(cl_program handle);

/* Returns nullptr if allocation fails. */
[[nodiscard]] KernelRecord *kernel_record_add(cl_kernel handle, Signature *signature, const char *operation_name,
                                              bool hides_argument_info);
void kernel_record_remove(cl_kernel handle);

/* `record` is nullptr for an argument that is not tracked memory. */
void kernel_argument_set(KernelArgument *argument, MemoryRecord *record, size_t start);
void kernel_clear_stored_pointers(KernelRecord *kernel);

#endif
