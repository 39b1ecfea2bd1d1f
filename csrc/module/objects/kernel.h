/* Programs and kernels. */
#ifndef CLBUF_OBJECTS_KERNEL_H
#define CLBUF_OBJECTS_KERNEL_H

#include "model/program.h"
#include "module/objects/context.h"
#include "module/objects/source_files.h"

typedef struct Program {
  Object object;
  cl_program handle;
  ProgramState *state;
  SourceFiles files;
} Program;

/* The driver's current value of one argument, cached to skip redundant calls. */
typedef struct {
  size_t key_size;
  char key[MAX_VECTOR_COMPONENTS * sizeof(double)];
  bool is_svm;
} CachedArgument;

typedef struct {
  Object object;
  cl_kernel handle;
  Program *program;
  Signature *signature;
  const char *operation_name; /* As in "kernel 'scale'". */
  uint64_t source_generation; /* The registry's, when the files were last checked. */
  CheckedKernel *checked;     /* This is nullptr until the first checked launch. It then gets every argument too. */
  uint64_t checked_ranges, original_ranges; /* Bloom filters of the ranges with which each variant has run since. */
  bool has_svm_pointers, has_reported_change;
  CachedArgument arguments[];
} Kernel;

typedef struct {
  Object object;
  size_t size;
} LocalMemory;

/* Returns nullptr if the driver creates no program. If the build fails, returns the program and sets `status`. */
[[nodiscard]] Program *program_new(Context *context, const char *source, const char *options, SourceLocation location,
                                   cl_int *status);

/* Calls clBuildProgram once. */
[[nodiscard]] cl_int program_call_driver_build(const Program *program, bool with_argument_info);

/* `operation_name` must outlive every event of the kernel. */
[[nodiscard]] Kernel *kernel_new(Program *program, const char *name, const char *operation_name,
                                 SourceLocation location, ValidationError *error);

/* Replaces the driver's kernel with one that has no arguments set. */
[[nodiscard]] cl_int kernel_recreate(Kernel *kernel);

/* Creates kernel->checked, and clears the cached arguments so that it gets them all. */
void kernel_begin_checks(Kernel *kernel);

/* Sets an argument of the driver's kernel, and of the checked one. */
[[nodiscard]] static inline cl_int kernel_set_argument(Kernel *kernel, size_t index, size_t size, const void *value) {
  cl_int status = driver.clSetKernelArg(kernel->handle, (cl_uint)index, size, value);
  if (kernel->checked && status == CL_SUCCESS)
    checked_kernel_set_argument(kernel->checked, (cl_uint)index, size, value);
  return status;
}

/* Warns on standard error, once for each kernel, if a file of its program has changed since the build. */
void kernel_check_source_files(Kernel *kernel);

LocalMemory *local_memory_new(Registry *registry, size_t size, SourceLocation location);

#endif
