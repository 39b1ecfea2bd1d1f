#include "model/header_search.h"

#include <stdio.h>

#include "model/build_options.h"

[[nodiscard]] static bool find_in_directory(Token directory, Token name, HeaderLocation *location) {
  bool has_separator = *name.start == '/' || (directory.length && directory.start[directory.length - 1] == '/');
  int length = snprintf(location->path, PATH_MAX, "%.*s%s%.*s", (int)directory.length, directory.start,
                        has_separator ? "" : "/", (int)name.length, name.start);
  return length < PATH_MAX && stat(location->path, &location->status) == 0 && !S_ISDIR(location->status.st_mode);
}

/* The rules in which drivers differ. All search the working directory for a quoted name in the program's own source. */
typedef struct {
  bool working_directory_first, working_directory_last;
  bool ignores_quoted_directory;
} SearchRules;

typedef struct {
  const char *options;
  const HeaderLocation *includer;
  Token name;
  bool is_quoted, is_include_next;
} HeaderRequest;

[[nodiscard]] static bool search_include_path(const HeaderRequest *request, SearchRules rules,
                                              HeaderLocation *location) {
  const HeaderLocation *includer = request->includer;
  location->next_index = includer ? includer->next_index : 0;
  if (request->name.start[0] == '/') return find_in_directory((Token){"", 0}, request->name, location);
  const char *path = includer ? includer->path : "./";
  if (request->is_quoted && !request->is_include_next &&
      find_in_directory((Token){path, (size_t)(strrchr(path, '/') - path)}, request->name, location))
    return true;
  const char *option_lists[] = {rules.working_directory_first ? "-I." : "", request->options,
                                rules.working_directory_last ? "-I." : ""};
  size_t first_index = request->is_include_next ? location->next_index : 0;
  location->next_index = 0;
  for (size_t i = 0; i < COUNT_OF(option_lists); i++)
    for (char directory[PATH_MAX]; find_option_value(&option_lists[i], "-I", directory);)
      if (location->next_index++ >= first_index && !(rules.ignores_quoted_directory && option_lists[i][-1] == '"') &&
          find_in_directory((Token){directory, strlen(directory)}, request->name, location))
        return true;
  return false;
}

/* Where the driver's rules are uncertain and select different files, the result is not a regular file. */
bool find_header(const Device *device, const char *options, const HeaderLocation *includer, Token name,
                 bool is_include_next, HeaderLocation *location) {
  HeaderRequest request = {
      options, includer, {name.start + 1, name.length - 2}, *name.start == '"', is_include_next && includer};
  SearchRules rules = {.working_directory_first = device->driver_kinds & (DRIVER_POCL | DRIVER_NVIDIA),
                       .working_directory_last = !(device->driver_kinds & DRIVER_OCLGRIND)};
  if (!search_include_path(&request, rules, location)) return false;
  HeaderLocation alternative;
  if (!device->driver_kinds) {
    request.is_quoted &= includer != nullptr;
    rules.working_directory_first = includer || *name.start != '"';
  } else if (device->driver_kinds & DRIVER_POCL_BEFORE_7) {
    rules.ignores_quoted_directory = true;
  } else {
    return true;
  }
  if (search_include_path(&request, rules, &alternative) && !is_same_file(&alternative.status, &location->status))
    location->status.st_mode = 0;
  return true;
}

char *read_header(const HeaderLocation *location) {
  if (location->status.st_size > (off_t)MAX_SOURCE_SIZE) return nullptr;
  FILE *file = fopen(location->path, "rbe");
  if (!file) return nullptr;
  size_t size = (size_t)location->status.st_size;
  char *text = calloc(size + 1, 1);
  bool is_read = text && fread(text, 1, size, file) == size;
  fclose(file);
  if (!is_read) {
    free(text);
    return nullptr;
  }
  for (char *at = text; (at = memchr(at, 0, size - (size_t)(at - text)));) *at = ' ';
  memset(text, ' ', get_byte_order_mark_length(text, size));
  return text;
}
