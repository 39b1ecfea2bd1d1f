/* Queries the types of a kernel's parameters, by adding to its source a probe kernel that outputs their properties. */
#include <ctype.h>

#include "base/vector.h"
#include "model/probe_kernel.h"
#include "model/source_text.h"

/* A result's tag is a parameter's nonzero identifier times SPACE_COUNT, plus one of these. */
enum { SPACE_NONE, SPACE_WRITABLE, SPACE_CONST, SPACE_LOCAL, SPACE_IMAGE, SPACE_SAMPLER, SPACE_COUNT };

static void set_type(Parameter *parameter, const ProbeResult *result) {
  parameter->has_device_dependent_type = result->built_in == DEVICE_DEPENDENT;
  if (!parameter->has_device_dependent_type) parameter->type = decode_type_info(result);
}

/* Whether the driver reported a type name that is not built in. */
static bool has_user_defined_type(const Parameter *parameter) {
  return (parameter->kind == PARAMETER_VALUE || parameter->kind == PARAMETER_POINTER) && parameter->type_name[0] &&
         !parameter->type.size && strcmp(parameter->type_name, "void") != 0;
}

[[nodiscard]] static cl_int query_reported_types(const ProgramState *program, Parameter *const *parameters,
                                                 size_t count) {
  ProbeSource probe;
  if (!probe_source_open(&probe)) return CL_OUT_OF_HOST_MEMORY;
  write_probe_preamble(probe.stream);
  fprintf(probe.stream, "#line 1\n%s\n\n" PROBE_DECLARATOR, program->snapshot);
  for (size_t i = 0; i < count; i++) {
    /* The driver reports names after macro expansion, so a later macro must not expand them again. */
    for (Token token = get_next_token(parameters[i]->type_name); token.length;
         token = get_next_token(get_token_end(token)))
      if (token.length > 1 || isalpha((unsigned char)*token.start))
        fprintf(probe.stream, "#ifdef %.*s\n#undef %.*s\n#endif\n", (int)token.length, token.start, (int)token.length,
                token.start);
    fprintf(probe.stream, "CLBUF_WRITE_RESULT(0, %s)\n", parameters[i]->type_name);
  }
  fputs("}\n", probe.stream);
  ProbeResult *results;
  cl_int status = run_probe_kernel(&probe, program, count, &results);
  if (status) return status;
  for (size_t i = 0; i < count; i++) set_type(parameters[i], &results[i]);
  free(results);
  return CL_SUCCESS;
}

/* Bisects after a build failure, so that one incomplete type does not prevent the query of the others. */
[[nodiscard]] static cl_int query_complete_types(const ProgramState *program, Parameter *const *parameters,
                                                 size_t count) {
  cl_int status = count ? query_reported_types(program, parameters, count) : CL_SUCCESS;
  if (status != CL_BUILD_PROGRAM_FAILURE) return status;
  if (count == 1) return CL_SUCCESS;
  status = query_complete_types(program, parameters, count / 2);
  return status ? status : query_complete_types(program, parameters + count / 2, count - count / 2);
}

/* Reads the signatures of all kernels, so that one probe covers the whole program. */
[[nodiscard]] static bool add_all_signatures(ProgramState *program, cl_program handle, ValidationError *error) {
  size_t size = 0;
  cl_int status = driver.clGetProgramInfo(handle, CL_PROGRAM_KERNEL_NAMES, 0, nullptr, &size);
  char *names = calloc(size + 1, 1), *rest = names;
  if (!names) return set_out_of_memory_error(error);
  if (!status) status = driver.clGetProgramInfo(handle, CL_PROGRAM_KERNEL_NAMES, size, names, nullptr);
  bool succeeded = true;
  for (const char *name; succeeded && !status && (name = strsep(&rest, ";"));) {
    if (!*name || program_find_signature(program, name)) continue;
    cl_kernel kernel = driver.clCreateKernel(handle, name, &status);
    if (status) break;
    Signature *signature = signature_query(program, kernel, error);
    driver.clReleaseKernel(kernel);
    if (signature) program_add_signature(signature);
    succeeded = signature != nullptr;
  }
  free(names);
  return status ? set_driver_error(error, status, "query of a program's kernels") : succeeded;
}

[[nodiscard]] static bool query_program_types(ProgramState *program, cl_program handle, ValidationError *error) {
  if (!add_all_signatures(program, handle, error)) return false;
  VECTOR(Parameter *) queried = {};
  cl_int status = CL_SUCCESS;
  for (Signature *signature = program->signatures; signature; signature = signature->next)
    for (size_t i = 0; i < signature->count; i++)
      if (has_user_defined_type(&signature->parameters[i]) && !VECTOR_PUSH(queried, &signature->parameters[i]))
        status = CL_OUT_OF_HOST_MEMORY;
  if (!status) status = query_complete_types(program, queried.items, queried.count);
  free(queried.items);
  program->has_queried_types = !status;
  return !status || set_driver_error(error, status, "probe of a kernel's types");
}

/* Overloading distinguishes address spaces. A value is replaced by its address, so one macro handles both. */
static const char DECLARATION_MACROS[] =
    "clbuf_uint __attribute__((overloadable)) clbuf_space(clbuf_uint p) { return 0; }\n"
    "clbuf_uint __attribute__((overloadable)) clbuf_space(__global volatile void *p) { return 1; }\n"
    "clbuf_uint __attribute__((overloadable)) clbuf_space(__global const volatile void *p) { return 2; }\n"
    "clbuf_uint __attribute__((overloadable)) clbuf_space(__constant const volatile void *p) { return 2; }\n"
    "clbuf_uint __attribute__((overloadable)) clbuf_space(__local const volatile void *p) { return 3; }\n"
    "#define CLBUF_IF_POINTER(x, a, b) __builtin_choose_expr(__builtin_classify_type(x) == 5, a, b)\n"
    "#define CLBUF_TARGET(x) CLBUF_IF_POINTER(x, x, &x)\n"
    "#define CLBUF_IS_VOID(x) __builtin_types_compatible_p(__typeof__(*CLBUF_TARGET(x)), void)\n"
    "#define CLBUF_DECLARED(tag, x) { typedef __typeof__(*__builtin_choose_expr(CLBUF_IS_VOID(x), "
    "(clbuf_byte *)0, CLBUF_TARGET(x))) clbuf_type; "
    "CLBUF_WRITE_RESULT(tag + clbuf_space(CLBUF_IF_POINTER(x, x, 0U)), clbuf_type) }\n";

/* Images and samplers cannot be variables, so they are identified by keyword. */
static unsigned get_opaque_space(const Declaration *declaration) {
  for (Token token = get_next_token(declaration->start); token.start < declaration->end;
       token = get_next_token(get_token_end(token))) {
    if (token_is(token, "sampler_t")) return SPACE_SAMPLER;
    if (token.length > strlen("image1d") && strncmp(token.start, "image", strlen("image")) == 0 &&
        isdigit((unsigned char)token.start[strlen("image")]) && token.start != declaration->name.start)
      return SPACE_IMAGE;
  }
  return SPACE_NONE;
}

/* Declares the parameter as a variable and outputs its result, whose identifier is the declaration's offset plus 1. */
static void write_declaration(ProbeSource *probe, const char *source, const Declaration *declaration) {
  const char *from = declaration->start;
  size_t tag = ((size_t)(from - source) + 1) * SPACE_COUNT;
  if (get_opaque_space(declaration)) {
    fprintf(probe->stream, "CLBUF_WRITE_RESULT(%zu, clbuf_byte)", tag + get_opaque_space(declaration));
    return;
  }
  if (declaration->array_start) {
    probe_source_copy(probe, &from, declaration->name.start);
    fputc('*', probe->stream);
    probe_source_copy(probe, &from, declaration->array_start);
    from = declaration->array_end;
  }
  probe_source_copy(probe, &from, declaration->end);
  fprintf(probe->stream, "; CLBUF_DECLARED(%zu, %.*s)", tag, (int)declaration->name.length, declaration->name.start);
}

/* Turns the kernel's declarator into a prototype, writes the probe, and repeats the declarator. The probe is thus in
 * the same #if branch as the kernel, with the same macros. */
static void write_probe_at(ProbeSource *probe, const char **from, const char *source, const Definition *definition) {
  const char *declarator = definition->name.start;
  probe_source_copy(probe, from, definition->list_end + 1);
  fputs(";\n" PROBE_DECLARATOR, probe->stream);
  for (const char *at = definition->list_start; at < definition->list_end;) {
    Declaration declaration = parse_declaration(at, definition->list_end);
    write_declaration(probe, source, &declaration);
    at = declaration.end + 1;
  }
  fputs("\n}\n__kernel void ", probe->stream);
  probe_source_copy(probe, &declarator, *from);
}

static void apply_probe_result(Parameter *parameter, const ProbeResult *result, const char *source) {
  static const ParameterKind KINDS[] = {PARAMETER_VALUE, PARAMETER_POINTER, PARAMETER_POINTER,
                                        PARAMETER_LOCAL, PARAMETER_IMAGE,   PARAMETER_SAMPLER};
  const char *start = source + result->tag / SPACE_COUNT - 1;
  unsigned space = result->tag % SPACE_COUNT;
  Declaration declaration = parse_declaration(start, start + strlen(start));
  StringBuffer text = {""};
  bool is_write_only = false;
  for (Token token = get_next_token(start); token.start <= declaration.name.start;
       token = get_next_token(get_token_end(token))) {
    string_append(&text, "%s%.*s", text.text[0] && !token_is(token, "*") ? " " : "", (int)token.length, token.start);
    is_write_only |= token_is(token, "write_only") || token_is(token, "__write_only");
    if (token.start < declaration.name.start && !token_is(token, "const") && !token_is(token, "*"))
      snprintf(parameter->type_name, NAME_SIZE, "%.*s", (int)token.length, token.start);
  }
  snprintf(parameter->declaration, DECLARATION_SIZE, "%.*s", DECLARATION_SIZE - 1, text.text);
  snprintf(parameter->name, NAME_SIZE, "%.*s", (int)declaration.name.length, declaration.name.start);
  parameter->is_write_only = space == SPACE_IMAGE && is_write_only;
  parameter_set_kind(parameter, KINDS[space], space == SPACE_CONST || (space == SPACE_IMAGE && !is_write_only));
  set_type(parameter, result);
}

[[nodiscard]] static bool query_declared_types(Signature *signature, ValidationError *error) {
  const ProgramState *program = signature->program;
  ProbeSource probe;
  if (!probe_source_open(&probe)) return set_out_of_memory_error(error);
  write_probe_preamble(probe.stream);
  fprintf(probe.stream, "%s#line 1\n", DECLARATION_MACROS);
  const char *from = program->snapshot;
  for (Definition definition; find_definition(from, signature->name, &definition);)
    write_probe_at(&probe, &from, program->snapshot, &definition);
  fputs(from, probe.stream);
  size_t max_count = 1;
  for (const char *comma = program->snapshot; (comma = strchr(comma, ',')); comma++) max_count++;
  ProbeResult *results;
  cl_int status = run_probe_kernel(&probe, program, max_size(max_count, signature->count), &results);
  if (is_out_of_memory(status)) return set_driver_error(error, status, "probe of a kernel's parameters");
  bool is_complete = !status && results[signature->count - 1].tag && !results[signature->count].tag;
  for (size_t i = 0; is_complete && i < signature->count; i++)
    apply_probe_result(&signature->parameters[i], &results[i], program->snapshot);
  if (!status) free(results);
  return is_complete ||
         set_validation_error(
             error, CL_KERNEL_ARG_INFO_NOT_AVAILABLE,
             FORMAT("this driver does not report parameters, and the list of '%.80s' cannot be found in the source",
                    signature->name),
             "write out the kernel's name and each parameter's name, and not in a macro");
}

[[nodiscard]] static bool query_types(Signature *signature, cl_program handle, ValidationError *error) {
  bool lacks_argument_info = signature->count && signature->parameters[0].kind == PARAMETER_UNKNOWN,
       needs_probe = lacks_argument_info;
  for (size_t i = 0; i < signature->count && !signature->program->has_queried_types; i++)
    needs_probe |= has_user_defined_type(&signature->parameters[i]);
  if (!needs_probe) return true;
  if (!signature->program->snapshot || !signature->program->device_count)
    return set_validation_error(
        error, CL_INVALID_PROGRAM_EXECUTABLE,
        FORMAT("an included file changed during the build, so the parameter types of '%.80s' are unknown",
               signature->name),
        "build the program again");
  return lacks_argument_info ? query_declared_types(signature, error)
                             : query_program_types(signature->program, handle, error);
}

bool query_parameter_types(Signature *signature, cl_program handle, ValidationError *error) {
  if (!query_types(signature, handle, error)) return false;
  for (const Parameter *parameter = signature->parameters; parameter < signature->parameters + signature->count;
       parameter++)
    if (parameter->has_device_dependent_type && parameter->kind == PARAMETER_VALUE)
      return set_validation_error(
          error, CL_INVALID_KERNEL_DEFINITION,
          FORMAT("the type of %s differs between the context's devices", format_parameter(signature, parameter).text),
          "use one type, or one context for each device");
  return true;
}
