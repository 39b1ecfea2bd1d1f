#include "model/program.h"

#include <stdio.h>

static void destroy_program(RefCounted *ref_counted) {
  ProgramState *program = (ProgramState *)ref_counted;
  for (Signature *signature = program->signatures, *next; signature; signature = next) {
    next = signature->next;
    for (size_t i = 0; i < signature->count; i++) free(signature->parameters[i].struct_bytes);
    free(signature);
  }
  for (size_t i = 0; i < program->computed_includes.count; i++) free(program->computed_includes.items[i]);
  free(program->computed_includes.items);
  if (program->named_types) ref_counted_unref((RefCounted *)program->named_types);
  free(program->devices);
  free(program->snapshot);
  free(program->source);
  free(program->options);
  free(program);
}

ProgramState *program_state_new(cl_context context, const Device *device, const char *source, const char *options) {
  ProgramState *program = malloc(sizeof *program);
  if (!program) return nullptr;
  *program = (ProgramState){.ref_counted = {1, destroy_program},
                            .context = context,
                            .device = device,
                            .source = source ? strdup(source) : nullptr,
                            .options = strdup(options)};
  if (program->options && (program->source || !source)) return program;
  destroy_program(&program->ref_counted);
  return nullptr;
}

ProgramState *program_state_copy(const ProgramState *program) {
  ProgramState *copy = program_state_new(program->context, program->device, program->source, program->options);
  if (!copy || !program->snapshot || !program->device_count) return copy;
  copy->device_count = program->device_count;
  size_t size = program->device_count * sizeof(cl_device_id);
  if ((copy->snapshot = strdup(program->snapshot)) && (copy->devices = malloc(size))) {
    memcpy(copy->devices, program->devices, size);
    return copy;
  }
  destroy_program(&copy->ref_counted);
  return nullptr;
}

Signature *program_find_signature(const ProgramState *program, const char *name) {
  Signature *signature = program->signatures;
  while (signature && strcmp(signature->name, name) != 0) signature = signature->next;
  return signature;
}

void program_add_signature(Signature *signature) {
  signature->next = signature->program->signatures;
  signature->program->signatures = signature;
}

TypeInfo get_vector_type_info(Type element, size_t components) {
  /* A 3-vector has the size of a 4-vector. */
  size_t size = get_type_size(element) * (components == 3 ? 4 : components);
  return (TypeInfo){element, components, size, size};
}

static TypeInfo parse_built_in_type(const char *name) {
  for (Type element = 0; element < OPENCL_TYPE_COUNT; element++) {
    size_t length = strlen(get_type_name(element));
    if (strncmp(name, get_type_name(element), length) != 0) continue;
    char *end;
    size_t count = strtoul(name + length, &end, 10);
    if (!name[length]) return get_vector_type_info(element, 1);
    if (!*end && name[length] != '0' && (count == 2 || count == 3 || count == 4 || count == 8 || count == 16))
      return get_vector_type_info(element, count);
  }
  return (TypeInfo){};
}

void parameter_set_kind(Parameter *parameter, ParameterKind kind, bool is_read_only) {
  parameter->kind = kind;
  parameter->is_read_only = is_read_only && (kind == PARAMETER_POINTER || kind == PARAMETER_IMAGE);
  if (parameter->is_read_only) parameter->pointer.write_analysis = WRITE_NEVER;
  else if (kind == PARAMETER_IMAGE) parameter->pointer.write_analysis = WRITE_POSSIBLE;
}

typedef struct {
  cl_kernel_arg_address_qualifier space;
  cl_kernel_arg_access_qualifier access;
  cl_kernel_arg_type_qualifier qualifiers;
  char type[KIB], name[KIB];
} ArgumentInfo;

[[nodiscard]] static cl_int query_argument_info(cl_kernel kernel, cl_uint index, ArgumentInfo *info) {
#define QUERY(name, field) driver.clGetKernelArgInfo(kernel, index, name, sizeof info->field, &info->field, nullptr)
  cl_int status = QUERY(CL_KERNEL_ARG_ADDRESS_QUALIFIER, space);
  if (!status) status = QUERY(CL_KERNEL_ARG_ACCESS_QUALIFIER, access);
  if (!status) status = QUERY(CL_KERNEL_ARG_TYPE_QUALIFIER, qualifiers);
  if (!status) status = QUERY(CL_KERNEL_ARG_TYPE_NAME, type);
  return status ? status : QUERY(CL_KERNEL_ARG_NAME, name);
}

static ParameterKind get_parameter_kind(const ArgumentInfo *info, bool is_pointer) {
  if ((info->qualifiers & CL_KERNEL_ARG_TYPE_PIPE) || strcmp(info->type, "queue_t") == 0) return PARAMETER_OTHER;
  if (strcmp(info->type, "sampler_t") == 0) return PARAMETER_SAMPLER;
  if (info->space == CL_KERNEL_ARG_ADDRESS_LOCAL) return PARAMETER_LOCAL;
  bool is_private = info->space == CL_KERNEL_ARG_ADDRESS_PRIVATE;
  /* Drivers report different address spaces for images, so a private one is identified by its type name. */
  if (!is_pointer && info->access != CL_KERNEL_ARG_ACCESS_NONE &&
      (!is_private || strncmp(info->type, "image", strlen("image")) == 0))
    return PARAMETER_IMAGE;
  return is_private ? PARAMETER_VALUE : PARAMETER_POINTER;
}

static void read_parameter(Parameter *parameter, const ArgumentInfo *info) {
  static const char *const SPACES[] = {"global ", "local ", "constant ", ""};
  static const char *const ACCESSES[] = {"read_only ", "write_only ", "read_write ", ""};
  size_t length = strlen(info->type);
  const char *type = trim_whitespace(info->type, &length);
  bool is_pointer = length && type[length - 1] == '*', is_const = info->qualifiers & CL_KERNEL_ARG_TYPE_CONST;
  length -= is_pointer;
  type = trim_whitespace(type, &length);
  snprintf(parameter->type_name, NAME_SIZE, "%.*s", (int)length, type);
  snprintf(parameter->name, NAME_SIZE, "%.*s", NAME_SIZE - 1, info->name);
  ParameterKind kind = get_parameter_kind(info, is_pointer);
  bool is_image = kind == PARAMETER_IMAGE;
  snprintf(parameter->declaration, DECLARATION_SIZE, "%s%s%.*s %s%.40s",
           is_image ? ACCESSES[min_size(info->access - CL_KERNEL_ARG_ACCESS_READ_ONLY, 3)]
                    : SPACES[min_size(info->space - CL_KERNEL_ARG_ADDRESS_GLOBAL, 3)],
           is_const ? "const " : "", (int)min_size(length, 50), type, is_pointer ? "*" : "", info->name);
  parameter->is_write_only = is_image && info->access == CL_KERNEL_ARG_ACCESS_WRITE_ONLY;
  parameter_set_kind(parameter, kind,
                     is_image ? info->access == CL_KERNEL_ARG_ACCESS_READ_ONLY
                              : is_const || info->space == CL_KERNEL_ARG_ADDRESS_CONSTANT);
  parameter->type = parse_built_in_type(parameter->type_name);
}

[[nodiscard]] static cl_int read_parameters(Signature *signature, cl_kernel kernel) {
  for (cl_uint i = 0; i < signature->count; i++) {
    Parameter *parameter = &signature->parameters[i];
    parameter->signature = signature;
    parameter->pointer = (KernelPointer){WRITE_NOT_ANALYZED, parameter->declaration, &signature->program->ref_counted};
    snprintf(parameter->declaration, DECLARATION_SIZE, "parameter %u", i + 1);
    ArgumentInfo info;
    cl_int status = signature->program->device->version < 120 ? CL_KERNEL_ARG_INFO_NOT_AVAILABLE
                                                              : query_argument_info(kernel, i, &info);
    if (status == CL_SUCCESS) read_parameter(parameter, &info);
    else if (status != CL_KERNEL_ARG_INFO_NOT_AVAILABLE) return status;
  }
  return CL_SUCCESS;
}

[[nodiscard]] static cl_int read_limits(Signature *signature, cl_kernel kernel) {
  cl_device_id device = signature->program->device->id;
  cl_int status = driver.clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_LOCAL_MEM_SIZE,
                                                  sizeof signature->local_memory, &signature->local_memory, nullptr);
  return status ? status
                : driver.clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                                                  sizeof signature->required_group, signature->required_group, nullptr);
}

Signature *signature_query(ProgramState *program, cl_kernel kernel, ValidationError *error) {
  cl_uint count = 0;
  size_t name_size = 0;
  cl_int status = driver.clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, nullptr);
  if (!status) status = driver.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, 0, nullptr, &name_size);
  Signature *signature = status ? nullptr : calloc(1, sizeof *signature + count * sizeof(Parameter) + name_size + 1);
  if (signature) {
    signature->program = program;
    signature->count = count;
    signature->name = (char *)&signature->parameters[count];
    signature->stored_pointer = (KernelPointer){WRITE_POSSIBLE, "a pointer stored in SVM", &program->ref_counted};
    status = driver.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, name_size, signature->name, nullptr);
    if (!status) status = read_limits(signature, kernel);
    if (!status) status = read_parameters(signature, kernel);
    if (!status) return signature;
    free(signature);
  }
  if (status) set_driver_error(error, status, "query of a kernel");
  else set_out_of_memory_error(error);
  return nullptr;
}

StringBuffer format_signature(const Signature *signature) {
  StringBuffer text = format_string("'%.80s' (", signature->name);
  for (size_t i = 0; i < signature->count; i++)
    string_append(&text, "%s%s", i ? ", " : "", signature->parameters[i].declaration);
  string_append(&text, ")");
  return text;
}

StringBuffer format_parameter(const Signature *signature, const Parameter *parameter) {
  return format_string("argument %td of kernel '%.80s' (%s)",
                       parameter - signature->parameters + (MESSAGE_LANGUAGE == LANGUAGE_LUA), signature->name,
                       parameter->declaration);
}
