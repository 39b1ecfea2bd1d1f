#include "layer/request.h"

/* The length of a list is the last cl_uint parameter before it. */
typedef struct {
  const char *name;
  uint8_t offset, kind, element_kind;
  bool may_be_length;
} ParameterInfo;

// clang-format off
#define GET_ELEMENT_KIND(value) _Generic(value, \
  const cl_mem *: OBJECT_MEMORY, const cl_program *: OBJECT_PROGRAM, const cl_event *: OBJECT_EVENT, \
  default: OBJECT_NONE)
#define DESCRIBE_PARAMETER(function, Type, name) \
  {#name, offsetof(Arguments_##function, name), GET_OBJECT_KIND((Type){}), GET_ELEMENT_KIND((Type){}), \
   _Generic((Type){}, cl_uint: true, default: false)},
#define DESCRIBE_FUNCTION(kind, Result, name, ...) \
  [FUNCTION_##name] = {#name, (const ParameterInfo[]){FOR_EACH_PARAMETER(DESCRIBE_PARAMETER, name, __VA_ARGS__) {}}},
// clang-format on

static const struct {
  const char *name;
  const ParameterInfo *parameters;
} FUNCTIONS[FUNCTION_COUNT] = {ALL_SIGNATURES(DESCRIBE_FUNCTION)};

const char *get_function_name(Function function) { return FUNCTIONS[function].name; }

static const void *read_pointer(const char *address) {
  const void *pointer;
  memcpy((void *)&pointer, address, sizeof pointer);
  return pointer;
}

static size_t get_list_length(const char *arguments, const ParameterInfo *list) {
  while (!list->may_be_length) list--;
  return *(const cl_uint *)(arguments + list->offset);
}

bool request_next_handle(const Request *request, HandleIterator *iterator) {
  const char *arguments = request->arguments;
  for (;; iterator->parameter_index++, iterator->element_index = 0) {
    const ParameterInfo *parameter = &FUNCTIONS[request->function].parameters[iterator->parameter_index];
    if (!parameter->name) return false;
    if (!parameter->kind && !parameter->element_kind) continue;
    const char *handles = parameter->kind ? arguments + parameter->offset : read_pointer(arguments + parameter->offset);
    size_t count = parameter->kind ? 1 : handles ? get_list_length(arguments, parameter) : 0;
    iterator->kind = parameter->kind ? parameter->kind : parameter->element_kind;
    iterator->parameter_name = parameter->name;
    while (iterator->element_index < count) {
      iterator->handle = read_pointer(handles + iterator->element_index++ * sizeof(void *));
      if (iterator->handle) return true;
    }
  }
}
