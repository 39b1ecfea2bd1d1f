/* The hidden copy of a program for one device, which all of its kernels share. Call these without the lock. */
#ifndef CLBUF_INSTRUMENTATION_INSTRUMENTED_PROGRAM_H
#define CLBUF_INSTRUMENTATION_INSTRUMENTED_PROGRAM_H

#include "instrumentation/checker_state.h"

/* It is kept while anything else references `original`, since programs often create a kernel for each launch. */
typedef struct {
  ListNode link;
  ProgramState *original;
  cl_device_id device;
  ProgramAnalysis *analysis;
  cl_program handle; /* This is nullptr if no kernel can be checked, for the reason in `failure`. */
  Coverage failure;
  bool depends_on_groups; /* Some kernel may behave differently with another work-group size. */
} InstrumentedProgram;

/* Builds it at first use. Returns nullptr, and sets `coverage`, if the build is interrupted or allocation fails. */
[[nodiscard]] const InstrumentedProgram *get_instrumented_program(KernelChecker *checker, ProgramState *original,
                                                                  const Device *device, Cancellation cancellation,
                                                                  Coverage *coverage);

/* Returns false, and sets `coverage`, if the device cannot run the kernel's instrumented copy. */
[[nodiscard]] bool check_barriers(const AnalyzedKernel *kernel, const Device *device, Coverage *coverage);

/* Locked. */
bool has_instrumented_program(const KernelChecker *checker, const ProgramState *original, const Device *device);

void free_instrumented_programs(KernelChecker *checker);

#endif
