/* Every clGet*Info query of core OpenCL, with the version that introduced it and the type of its result. */
#ifndef CLBUF_DRIVER_QUERIES_H
#define CLBUF_DRIVER_QUERIES_H

#include "driver/opencl.h"

/* The function that runs a query. */
typedef enum {
  QUERY_PLATFORM,
  QUERY_DEVICE,
  QUERY_CONTEXT,
  QUERY_QUEUE,
  QUERY_MEMORY,
  QUERY_IMAGE,
  QUERY_SAMPLER,
  QUERY_PROGRAM,
  QUERY_BUILD,
  QUERY_KERNEL,
  QUERY_WORK_GROUP,
  QUERY_SUB_GROUP,
  QUERY_ARGUMENT,
  QUERY_EVENT,
  QUERY_PROFILING,
  QUERY_FUNCTION_COUNT
} QueryFunction;

typedef enum {
  RESULT_NUMBER, /* An address, and the handle of anything but a device, count as numbers. */
  RESULT_FLOAT,
  RESULT_BOOLEAN,
  RESULT_STRING,
  RESULT_STRING_POINTER,
  RESULT_BYTES,
  RESULT_HEXADECIMAL,
  RESULT_ENUM,
  RESULT_BITFIELD,
  RESULT_MEMORY_FLAGS,
  RESULT_DEVICE,
  RESULT_VERSION,
  RESULT_NAMED_VERSION,
  RESULT_IMAGE_FORMAT,
  RESULT_BOOLEAN_FIELDS, /* A struct of cl_bool, in which each constant is a field's name and index. */
  RESULT_BINARIES,       /* The caller provides a block for each, by CL_PROGRAM_BINARY_SIZES. */
} ResultKind;

/* A list of these ends with one that has no name. */
typedef struct {
  const char *name;
  uint32_t value;
} Constant;

typedef struct {
  const char *name; /* This is in capitals, without "CL_". */
  cl_uint code;
  int version;
  ResultKind form;
  size_t size; /* The size of one item, or 0 for a variable-length result. */
  bool is_list;
  const Constant *constants;
  const char *extension;  /* This extension provides the query before `version`, or it is null. */
  size_t max_input_count; /* This is 0 unless the query is a function of a list of sizes. */
} Query;

typedef struct {
  const char *prefix;   /* An optional prefix of the names, which only identifies the kind of object. */
  const Query *queries; /* The list ends with one that has no name. */
} QueryFamily;

extern const QueryFamily QUERY_FAMILIES[QUERY_FUNCTION_COUNT];

typedef struct {
  void *handle;
  cl_platform_id platform;
  cl_device_id device;
  cl_uint argument;
  size_t input[3], input_count;
} QuerySubject;

/* Calls the clGet*Info that `query_function` selects. */
[[nodiscard]] cl_int run_query(QueryFunction query_function, const QuerySubject *subject, cl_uint code, size_t size,
                               void *result, size_t *required_size);

#endif
