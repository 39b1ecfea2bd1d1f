/* The state of a program and of its kernels' parameters, as reported by the driver and its compiler. */
#ifndef CLBUF_MODEL_PROGRAM_H
#define CLBUF_MODEL_PROGRAM_H

#include "driver/device.h"
#include "memory/element_type.h"
#include "model/include_expansion.h"
#include "rules/validation_error.h"
#include "tracker/access_origin.h"

typedef enum {
  PARAMETER_UNKNOWN, /* The driver does not report it. */
  PARAMETER_VALUE,
  PARAMETER_POINTER, /* It points to global or constant memory. */
  PARAMETER_LOCAL,
  PARAMETER_IMAGE,
  PARAMETER_SAMPLER,
  PARAMETER_OTHER, /* It is a pipe or a device's queue. */
} ParameterKind;

constexpr size_t MAX_VECTOR_COMPONENTS = 16;
constexpr int DECLARATION_SIZE = 120;
constexpr int NAME_SIZE = 256;

/* The type of a value, or of what a pointer points to. */
typedef struct {
  Type element;
  size_t components;      /* This is 0 for a type that is none of the built-in numbers and vectors. */
  size_t size, alignment; /* These are 0 where they are not known. */
} TypeInfo;

/* The scalar types of OpenCL C come first in Type. */
constexpr Type OPENCL_TYPE_COUNT = TYPE_DOUBLE + 1;

typedef struct Signature Signature;
typedef struct NamedTypes NamedTypes; /* This begins with a RefCounted. */

typedef struct {
  KernelPointer pointer;
  Signature *signature;
  ParameterKind kind;
  bool is_read_only, is_write_only; /* These follow from the declaration. */
  bool has_device_dependent_type;
  TypeInfo type;
  const ElementType *struct_type; /* This caches the entry of the program's named_types for `type_name`. */
  char *struct_bytes;             /* This is the buffer into which a frontend converts a struct argument, or nullptr. */
  char type_name[NAME_SIZE], name[NAME_SIZE], declaration[DECLARATION_SIZE];
} Parameter;

typedef struct ProgramState {
  RefCounted ref_counted;
  cl_context context; /* This identifies the context, which the program may outlive. */
  const Device *device;
  char *source, *options; /* There is no source for a program that came from a binary. */
  /* The source with its included files as they were at the build, from which every probe is generated. It is nullptr
   * if there is no source, if a header changed during the build, or if `has_unresolved_includes`. */
  char *snapshot;
  ComputedIncludes computed_includes;
  cl_device_id *devices; /* The devices for which the build succeeded. A probe covers all of them. */
  size_t device_count;
  Signature *signatures;
  size_t instrumented_count; /* The references that its instrumented copies hold. */
  bool has_queried_types, has_unresolved_includes;
  NamedTypes *named_types; /* This is nullptr until query_named_types succeeds. */
} ProgramState;

struct Signature {
  Signature *next;
  ProgramState *program;
  KernelPointer stored_pointer; /* This represents any pointer that the kernel loads from SVM. */
  size_t required_group[3];
  cl_ulong local_memory;
  char *name;
  size_t count;
  Parameter parameters[];
};

/* Copies `source` and `options`. `device` must outlive the result. Returns nullptr if allocation fails. */
[[nodiscard]] ProgramState *program_state_new(cl_context context, const Device *device, const char *source,
                                              const char *options);

/* Copies the source, options, snapshot and devices, but no signature. Returns nullptr if allocation fails. */
[[nodiscard]] ProgramState *program_state_copy(const ProgramState *program);

/* Returns the signature of the program's kernel with this name, or nullptr if none has been added. */
Signature *program_find_signature(const ProgramState *program, const char *name);

/* Queries a kernel's signature. Free the result, unless it is passed to program_add_signature. */
[[nodiscard]] Signature *signature_query(ProgramState *program, cl_kernel kernel, ValidationError *error);
void program_add_signature(Signature *signature);

/* Sets a parameter's kind, and the access that its declaration allows. */
void parameter_set_kind(Parameter *parameter, ParameterKind kind, bool is_read_only);

/* Returns the size and alignment of a built-in scalar or vector. */
TypeInfo get_vector_type_info(Type element, size_t components);

/* As in "'scale' (global float* x, float by)". */
StringBuffer format_signature(const Signature *signature);

/* As in "argument 2 of kernel 'scale' (float by)". */
StringBuffer format_parameter(const Signature *signature, const Parameter *parameter);

/* The build option that makes a driver report kernels' parameters. */
#define ARGUMENT_INFO_OPTION "-cl-kernel-arg-info"

#endif
