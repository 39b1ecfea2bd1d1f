/* The analyzer's response to COMMAND_INSTRUMENT for one program and device. protocol.h describes the records. */
#ifndef CLBUF_INSTRUMENTATION_PROGRAM_ANALYSIS_H
#define CLBUF_INSTRUMENTATION_PROGRAM_ANALYSIS_H

#include "instrumentation/disk_cache.h"
#include "model/analyzer_client.h"
#include "model/program.h"

typedef struct {
  const char *name;
  KernelStatus status;
  size_t argument_count;
  BarrierUse barriers;
  const char *reason;
  size_t first_pointer, pointer_count; /* A range of ProgramAnalysis.pointers. */
} AnalyzedKernel;

/* A pointer parameter, or a variable. Only a parameter has `argument_index` and `access`. */
typedef struct {
  const char *name;
  AddressSpace space;
  size_t element_size, argument_index;
  unsigned access;
} AnalyzedObject;

typedef struct {
  const char *file; /* This is empty for the program's own source text. */
  int line;
  unsigned access;
  size_t size;
  const char *expression;
} AccessSite;

typedef struct {
  RefCounted ref_counted;
  char *records;                      /* All the strings are in this. */
  const char *failure, *failure_hint; /* If set, the analyzer has rejected the source. */
  VECTOR(AnalyzedKernel) kernels;
  VECTOR(AnalyzedObject) pointers, arrays;
  VECTOR(AccessSite) sites;
  const char *source;
} ProgramAnalysis;

/* Returns all that the analysis and the build of `program`, which has a snapshot, depend on. The caller frees it. */
[[nodiscard]] char *format_cache_key(const ProgramState *program, const Device *device, ValidationError *error);

/* Loads the analysis from the disk cache, or else runs the analyzer. `context` is nullptr if the program's is released.
 * This blocks, so call it without the model's lock. */
[[nodiscard]] ProgramAnalysis *analyze_program(const ProgramState *program, cl_context context, const Device *device,
                                               Cancellation cancellation, ValidationError *error);

const AnalyzedKernel *find_analyzed_kernel(const ProgramAnalysis *analysis, const Signature *signature);

#endif
