/* Programs, kernels and local memory. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>

#include "model/source_text.h"
#include "module/binding/collector.h"
#include "module/binding/program_types.h"
#include "module/binding/types.h"
#include "module/classes/classes.h"
#include "module/objects/kernel.h"

/* PoCL's buffer for options is only slightly larger. */
constexpr int MAX_OPTION_BYTES = 4000;

/* The directory of a source file, and the alias by which the driver's options name it. */
typedef struct {
  char path[PATH_MAX];
  StringBuffer alias;
  int descriptor; /* This is -1 unless the alias is a link in /proc. */
} IncludeDirectory;

/* Some compilers ignore #line in their logs. They give the source a name of their own, and count the added line. */
static void push_log_with_path(lua_State *L, const char *log, const char *end, const char *path) {
  luaL_Buffer output;
  luaL_buffinit(L, &output);
  for (const char *line = log, *next; line < end; line = next) {
    next = line + min_size(strcspn(line, "\n") + 1, (size_t)(end - line));
    size_t name_length = strcspn(line, ":\n");
    if (path &&
        (equals_ignoring_case(line, name_length, "<kernel>") || equals_ignoring_case(line, name_length, "input.cl"))) {
      char *rest;
      lua_pushfstring(L, "%s:%d", path, (int)strtol(line + name_length + 1, &rest, 10) - 1);
      luaL_addvalue(&output);
      line = rest < next ? rest : next;
    }
    luaL_addlstring(&output, line, (size_t)(next - line));
  }
  luaL_pushresult(&output);
}

[[noreturn]] static void raise_build_error(lua_State *L, Handle *handle, cl_int status, const char *path,
                                           const IncludeDirectory *directory) {
  const Program *program = (Program *)handle->object;
  cl_device_id device = program->state->device->id;
  size_t size = 0;
  driver.clGetProgramBuildInfo(program->handle, device, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size);
  char *log = memset(lua_newuserdatauv(L, size + 1, 0), 0, size + 1);
  driver.clGetProgramBuildInfo(program->handle, device, CL_PROGRAM_BUILD_LOG, size, log, nullptr);
  handle_unref(handle);
  size = strlen(log);
  const char *trimmed = trim_whitespace(log, &size);
  lua_pushstring(L, status == CL_BUILD_PROGRAM_FAILURE ? "fix the errors in the compiler's log:\n"
                                                       : "check the build options:\n");
  push_log_with_path(L, trimmed, trimmed + size, path);
  lua_concat(L, 2);
  if (directory->descriptor >= 0) luaL_gsub(L, lua_tostring(L, -1), directory->alias.text, directory->path);
  raise_cl_error(L, status,
                 status == CL_BUILD_PROGRAM_FAILURE ? "the program does not compile" : "the driver rejected the build",
                 lua_tostring(L, -1));
}

/* Copies the options, trimmed, with newlines and tabs replaced by spaces. */
static void normalize_options(lua_State *L, const char *input, char options[MAX_OPTION_BYTES + 1]) {
  size_t length = strlen(input);
  input = trim_whitespace(input, &length);
  if (length > MAX_OPTION_BYTES)
    raise_cl_error(L, CL_INVALID_BUILD_OPTIONS, FORMAT("the build options take %zu bytes", length),
                   FORMAT("move all beyond %d into the source", MAX_OPTION_BYTES));
  snprintf(options, MAX_OPTION_BYTES + 1, "%.*s", (int)length, input);
  for (char *space = options; (space = strpbrk(space, "\t\r\n"));) *space = ' ';
  /* PoCL reads past the end of the options when the last one lacks its value. */
  const char *last = options + length - min_size(length, 2);
  if ((length == 2 || (length > 2 && last[-1] == ' ')) && last[0] == '-' && strchr("DIx", last[1]))
    raise_cl_error(L, CL_INVALID_BUILD_OPTIONS, FORMAT("the build option %.2s has no value", last),
                   "give one, as in -D N=4");
}

/* Drivers split options at spaces, differ in their quoting and limit their length, so any path that is not short and
 * plain is named by a descriptor. */
[[nodiscard]] static bool open_include_directory(IncludeDirectory *directory, const char *source_path,
                                                 const Context *context, size_t max_length) {
  if (!realpath(source_path, directory->path)) return false;
  strrchr(directory->path, '/')[1] = '\0';
  size_t length = strspn(directory->path, "/._-+0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz");
  directory->alias = format_string("%s", directory->path);
  if (!directory->path[length] && length <= min_size(max_length, sizeof directory->alias.text - 1)) return true;
  directory->descriptor = open(directory->path, O_PATH | O_DIRECTORY | O_CLOEXEC);
  /* PoCL-Remote compiles in another process. */
  bool is_remote = context->devices.items[0]->driver_kinds & DRIVER_POCL_REMOTE;
  directory->alias =
      format_string("/proc/%s/fd/%d/", is_remote ? format_string("%d", getpid()).text : "self", directory->descriptor);
  return directory->descriptor >= 0;
}

/* Pushes a program for the context of the object at index 1, whose class is `receiver`. `origin` is zeroed unless the
 * source came from a file. */
static void push_program(lua_State *L, ClassId receiver, const char *source, const char *raw_options,
                         const SourceOrigin *origin) {
  collect_if_over_threshold(L);
  Handle *handle = handle_push(L, CLASS_PROGRAM);
  char user_options[MAX_OPTION_BYTES + 1], options[sizeof "-I " + sizeof(StringBuffer) + sizeof user_options];
  normalize_options(L, raw_options, user_options);
  SourceLocation location = get_script_location(L);
  Object *object = check_object(L, 1, receiver);
  Context *context = receiver == CLASS_CONTEXT ? (Context *)object : object->context;
  if (has_kernel_fault(object->registry, &context->common)) raise_kernel_fault(L);
  /* Nothing raises while the descriptor is open: a coroutine that fails would not close a to-be-closed value. */
  IncludeDirectory directory = {.descriptor = -1};
  if (origin->path &&
      open_include_directory(&directory, origin->path, context, MAX_OPTION_BYTES - strlen(user_options)))
    snprintf(options, sizeof options, "-I %s %s", directory.alias.text, user_options);
  else snprintf(options, sizeof options, "%s", user_options);
  cl_int status;
  Program *program = program_new(context, source, options, location, &status);
  if (status == CL_SUCCESS) source_files_init(&program->files, origin, user_options, program->state->snapshot);
  if (directory.descriptor >= 0) close(directory.descriptor);
  if (!program) raise_driver_error(L, status, "creation of a program");
  handle->object = &program->object;
  if (detect_kernel_fault(&get_runtime(L)->registry, status)) raise_kernel_fault(L);
  if (is_out_of_memory(status)) raise_driver_error(L, status, "build");
  if (status != CL_SUCCESS) raise_build_error(L, handle, status, origin->name, &directory);
}

static const char *read_build_options(lua_State *L) {
  return lua_isnil(L, 3) ? "" : check_string(L, 3, "the build options");
}

static int new_program(lua_State *L) {
  check_argument_count(L, 3);
  push_program(L, CLASS_CONTEXT, check_string(L, 2, "the source"), read_build_options(L), &(SourceOrigin){});
  return 1;
}

/* Returns 0, or the errno of a failed open or read. It stops after more than MAX_SOURCE_SIZE bytes. */
[[nodiscard]] static int copy_file(const char *path, FILE *output) {
  FILE *file = fopen(path, "rbe");
  if (!file) return errno;
  char block[16 * KIB];
  for (size_t size = 0; size <= MAX_SOURCE_SIZE && !feof(file) && !ferror(file) && !ferror(output);)
    size += fwrite(block, 1, fread(block, 1, sizeof block, file), output);
  int error = ferror(file) ? errno : 0;
  fclose(file);
  return error;
}

static int push_token(lua_State *L) {
  const Token *text = lua_touserdata(L, 1);
  lua_pushlstring(L, text->start, text->length);
  return 1;
}

/* Pushes the file's text, after a #line directive that makes the compiler cite it as `name`. */
static const char *read_source(lua_State *L, const char *path, const char *name) {
  char *text;
  size_t length;
  FILE *output = open_memstream(&text, &length);
  if (!output) raise_driver_error(L, CL_OUT_OF_HOST_MEMORY, "build");
  fputs("#line 1 \"", output);
  for (const char *at = name; *at; at++) fputc(escape_path_character(*at), output);
  fputs("\"\n", output);
  size_t start = (size_t)ftell(output);
  int error = copy_file(path, output);
  if (ferror(output)) error = ENOMEM;
  if (fclose(output) != 0) error = ENOMEM;
  /* Compilers accept a byte order mark only at offset 0. */
  if (!error) memset(text + start, ' ', get_byte_order_mark_length(text + start, length - start));
  bool is_text = !error && length - start <= MAX_SOURCE_SIZE && strlen(text) == length;
  /* The call is protected, so that `text` is freed even if Lua runs out of memory. */
  lua_pushcfunction(L, push_token);
  lua_pushlightuserdata(L, &(Token){text, is_text ? length : 0});
  int status = lua_pcall(L, 1, 1, 0);
  free(text);
  if (status != LUA_OK) lua_error(L);
  if (error)
    raise_error(L, "bad_file", FORMAT("\"%.500s\" cannot be read: %s", path, strerror(error)), "check the path");
  if (!is_text)
    raise_error(L, "bad_file", FORMAT("\"%.500s\" is not OpenCL C source", path),
                "expected a text file of at most 64 MiB, in UTF-8");
  return lua_tostring(L, -1);
}

static void push_program_from_file(lua_State *L, ClassId receiver, const char *path, const char *name,
                                   const char *options) {
  SourceOrigin origin = {path, name, hash_source_file(path)};
  push_program(L, receiver, read_source(L, path, name), options, &origin);
}

static int new_program_from_file(lua_State *L) {
  check_argument_count(L, 3);
  check_context(L, 1);
  const char *path = check_string(L, 2, "the path"), *options = read_build_options(L);
  push_program_from_file(L, CLASS_CONTEXT, path, path, options);
  return 1;
}

static Kernel *create_kernel(lua_State *L, Program *program, const char *name) {
  ValidationError error;
  Kernel *kernel = kernel_new(program, name, intern_string(get_runtime(L), format_string("kernel '%.80s'", name).text),
                              get_script_location(L), &error);
  if (!kernel) raise_validation_error(L, &error);
  return kernel;
}

static int new_kernel(lua_State *L) {
  check_argument_count(L, 2);
  Handle *handle = handle_push(L, CLASS_KERNEL);
  Program *program = check_object(L, 1, CLASS_PROGRAM);
  handle->object = &create_kernel(L, program, check_string(L, 2, "the kernel's name"))->object;
  return 1;
}

/* Each allocation may run a finalizer that releases the kernel, so callers get it again after one. */
static const Kernel *check_reloadable_kernel(lua_State *L) {
  const Kernel *kernel = check_object(L, 1, CLASS_KERNEL);
  if (!kernel->program->files.name)
    raise_cl_error(L, CL_INVALID_OPERATION, FORMAT("the %s was not built from a regular file", kernel->operation_name),
                   "build its program with ctx:program_file(path)");
  return kernel;
}

/* The handle gets a new kernel of a new program. Commands in flight retain the old ones. */
static int reload_kernel(lua_State *L) {
  check_argument_count(L, 1);
  const char *path = lua_pushstring(L, check_reloadable_kernel(L)->program->files.files.items[0].path);
  const char *name = lua_pushstring(L, check_reloadable_kernel(L)->program->files.name);
  const char *options = lua_pushstring(L, check_reloadable_kernel(L)->program->files.options);
  push_program_from_file(L, CLASS_KERNEL, path, name, options);
  Kernel *kernel = create_kernel(L, check_object(L, -1, CLASS_PROGRAM), check_reloadable_kernel(L)->signature->name);
  Handle *handle = handle_check(L, 1, CLASS_KERNEL);
  handle_unref(handle);
  handle->object = &kernel->object;
  lua_pushvalue(L, 1);
  lua_insert(L, -2);
  return 2;
}

static int get_program_type(lua_State *L) {
  check_argument_count(L, 2);
  Program *program = check_object(L, 1, CLASS_PROGRAM);
  ValidationError error;
  const ElementType *type = find_program_type(L, program->state, check_string(L, 2, "the type's name"), &error);
  if (!type) raise_program_type_error(L, &error);
  /* The allocation may run a finalizer that releases the program. */
  push_type(L, retain_type(type));
  release_type(type);
  return 1;
}

static int new_local_memory(lua_State *L) {
  check_argument_count(L, 1);
  size_t size = check_size_with_code(L, 1, "the size of local memory", CL_INVALID_ARG_SIZE);
  if (!size) raise_argument_error(L, CL_INVALID_ARG_SIZE, 1, "the size of local memory", "at least 1 byte");
  Handle *handle = handle_push(L, CLASS_LOCAL_MEMORY);
  handle->object = &local_memory_new(&get_runtime(L)->registry, size, get_script_location(L))->object;
  return 1;
}

static void describe_program(Object *object, StringBuffer *text) {
  const char *name = ((Program *)object)->files.name;
  if (name) string_append(text, " from %s", name);
  string_append(text, " built at %s", format_location(object->location).text);
}
static void describe_kernel(Object *object, StringBuffer *text) {
  string_append(text, " %s", format_signature(((Kernel *)object)->signature).text);
}
static void describe_local_memory(Object *object, StringBuffer *text) {
  string_append(text, " of %s", format_size(((LocalMemory *)object)->size).text);
}

const luaL_Reg PROGRAM_CONSTRUCTORS[] = {{"program", new_program}, {"program_file", new_program_from_file}, {}};
const luaL_Reg KERNEL_FUNCTIONS[] = {{"local_memory", new_local_memory}, {}};

static const luaL_Reg PROGRAM_METHODS[] = {{"kernel", new_kernel}, {"get_type", get_program_type}, {}};
static const luaL_Reg KERNEL_METHODS[] = {{"reload", reload_kernel}, {}};

const Class PROGRAM_CLASS = {.id = CLASS_PROGRAM,
                             .name = "program",
                             .invalid = CL_INVALID_PROGRAM,
                             .methods = METHODS(PROGRAM_METHODS),
                             .describe = describe_program};
const Class KERNEL_CLASS = {.id = CLASS_KERNEL,
                            .name = "kernel",
                            .invalid = CL_INVALID_KERNEL,
                            .methods = METHODS(KERNEL_METHODS),
                            .describe = describe_kernel};
const Class LOCAL_MEMORY_CLASS = {.id = CLASS_LOCAL_MEMORY,
                                  .name = "local_memory",
                                  .invalid = CL_INVALID_ARG_VALUE,
                                  .describe = describe_local_memory};
