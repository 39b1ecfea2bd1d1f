#include "module/commands/struct_arguments.h"

#include "module/binding/composite_values.h"
#include "module/binding/program_types.h"

static StringBuffer format_argument_name(const Parameter *parameter) {
  return format_parameter(parameter->signature, parameter);
}

/* Sets parameter->struct_type. */
[[nodiscard]] static bool resolve_struct_type(lua_State *L, Parameter *parameter, ValidationError *error) {
  if (parameter->struct_type) return true;
  const ElementType *type = find_program_type(L, parameter->signature->program, parameter->type_name, error);
  if (!type) return false;
  if (type->size != parameter->type.size)
    return set_validation_error(error, CL_INVALID_ARG_VALUE,
                                FORMAT("the layout of %s is unknown", format_argument_name(parameter).text),
                                "give its bytes, from string.pack");
  parameter->struct_type = type;
  return true;
}

[[noreturn]] static void raise_size_error(lua_State *L, Parameter *parameter, size_t actual_size) {
  StringBuffer cause = format_string("%s takes %zu bytes, and got %zu", format_argument_name(parameter).text,
                                     parameter->type.size, actual_size);
  ValidationError error;
  if (!resolve_struct_type(L, parameter, &error))
    raise_cl_error(L, CL_INVALID_ARG_SIZE, cause.text, "pack the struct with its padding, as the compiler lays it out");
  push_type_layout(L, parameter->struct_type);
  raise_cl_error(L, CL_INVALID_ARG_SIZE, cause.text,
                 lua_pushfstring(L, "give a table of its fields, or pack this layout:\n%s", lua_tostring(L, -1)));
}

const char *read_struct_argument(lua_State *L, int index, Parameter *parameter) {
  size_t size = parameter->type.size;
  if (!size)
    raise_cl_error(L, CL_INVALID_ARG_VALUE,
                   FORMAT("the compiler did not report the size of %s", format_argument_name(parameter).text),
                   "declare its type with a name, outside the kernel");
  if (lua_type(L, index) == LUA_TSTRING) {
    if (lua_rawlen(L, index) != size) raise_size_error(L, parameter, (size_t)lua_rawlen(L, index));
    return lua_tostring(L, index);
  }
  if (!lua_istable(L, index) && !is_reference(L, index))
    raise_argument_error(L, CL_INVALID_ARG_VALUE, index, format_argument_name(parameter).text,
                         FORMAT("a table, an element of a view, or its %zu bytes, from string.pack", size));
  ValidationError error;
  if (!resolve_struct_type(L, parameter, &error)) raise_program_type_error(L, &error);
  if (!parameter->struct_bytes && !(parameter->struct_bytes = malloc(size)))
    raise_driver_error(L, CL_OUT_OF_HOST_MEMORY, "conversion of a struct argument");
  store_value(L, index, parameter->struct_type, parameter->struct_bytes, parameter->declaration);
  return parameter->struct_bytes;
}
