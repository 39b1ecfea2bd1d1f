#include "model/include_expansion.h"

#include <stdio.h>

#include "base/string_buffer.h"
#include "model/build_options.h"
#include "model/header_search.h"

static const char UNAVAILABLE_HEADER[] = "#error clbuf has no copy of this included file";

/* MAX_RECURSION counts the nested expansions of one file. */
constexpr size_t MAX_RECURSION = 3;
constexpr size_t MAX_DEPTH = 200;

typedef struct {
  struct stat status;
  char *text;
  Token guard; /* The macro of an #ifndef around the whole file. Its length is 0 if there is none. */
  bool has_pragma_once;
  size_t recursion;
  /* The conditional branch in which an expansion has defined the guard, or 0. Until that branch ends, a repeated
   * #include needs no second copy, which keeps the output linear in the size of the headers. */
  size_t guarded_branch;
} Header;

typedef struct {
  Token name;
  size_t header_index;
} MacroDefinition;

typedef struct {
  const Device *device;
  const char *options;
  ComputedIncludes *computed;
  FILE *output;
  VECTOR(Header) headers;
  VECTOR(MacroDefinition) definitions;
  VECTOR(size_t) open_branches; /* These are identifiers from 2. The top level is 1. */
  size_t last_branch, computed_count, depth, input_size;
  bool is_out_of_memory;
} Expansion;

/* The state of one file's expansion. */
typedef struct {
  const HeaderLocation *location; /* This is nullptr for the program's own source. */
  size_t header_index;            /* This is SIZE_MAX for the program's own source. */
  const char *cursor;
  size_t line;
  Token name;
  bool has_expanded_header;
} InputFile;

static bool is_else_directive(Token name) { return token_is(name, "else") || is_elif_directive(name); }
static bool is_pragma_once(const Directive *directive) {
  return token_is(directive->name, "pragma") && token_is(directive->operand, "once");
}

/* Returns M for `#ifndef M` and `#if !defined(M)`, and otherwise a token of length 0. */
static Token get_negated_macro(const Directive *directive) {
  if (token_is(directive->name, "ifndef")) return directive->operand;
  Token defined = get_next_token(get_token_end(directive->operand)), macro = get_next_token(get_token_end(defined)),
        last = macro;
  if (token_is(macro, "(")) last = get_next_token(get_token_end(macro = get_next_token(get_token_end(macro))));
  bool is_negation = token_is(directive->name, "if") && token_is(directive->operand, "!") &&
                     token_is(defined, "defined") && skip_blanks(get_token_end(last)) == directive->end;
  return is_negation ? macro : (Token){};
}

static void find_guard(Header *header) {
  Directive directive;
  size_t depth = 0;
  Token guard = {};
  for (const char *cursor = header->text; find_directive(cursor, &directive); cursor = directive.end) {
    if (cursor == header->text && is_blank_text(cursor, directive.start)) guard = get_negated_macro(&directive);
    else if (depth == 0 || (depth == 1 && is_else_directive(directive.name))) guard = (Token){};
    header->has_pragma_once |= is_pragma_once(&directive);
    depth += is_if_directive(directive.name);
    if (!depth || !token_is(directive.name, "endif")) continue;
    depth--;
    if (depth == 0 && !is_blank_text(directive.end, nullptr)) guard = (Token){};
  }
  header->guard = guard;
}

[[nodiscard]] static bool load_header(Expansion *expansion, const HeaderLocation *location, size_t *index) {
  Header header = {.status = location->status};
  if (!S_ISREG(header.status.st_mode)) return false;
  for (*index = 0; *index < expansion->headers.count; ++*index)
    if (is_same_file(&expansion->headers.items[*index].status, &header.status)) return true;
  if (!(header.text = read_header(location))) return false;
  find_guard(&header);
  if (VECTOR_PUSH(expansion->headers, header)) return true;
  free(header.text);
  expansion->is_out_of_memory = true;
  return false;
}

static size_t get_current_branch(const Expansion *expansion) {
  return expansion->open_branches.count ? expansion->open_branches.items[expansion->open_branches.count - 1] : 1;
}

static bool is_branch_open(const Expansion *expansion, size_t branch) {
  for (size_t i = 0; i < expansion->open_branches.count; i++)
    if (expansion->open_branches.items[i] == branch) return true;
  return branch == 1;
}

static void write_line_directive(Expansion *expansion, const InputFile *file) {
  fprintf(expansion->output, "\n#line %zu \"", file->line);
  for (size_t i = 0; i < file->name.length; i++) fputc(escape_path_character(file->name.start[i]), expansion->output);
  fputs("\"", expansion->output);
}

static void advance_to(InputFile *file, const char *end) {
  for (; file->cursor < end; file->cursor++) file->line += *file->cursor == '\n';
}

static void copy_until(Expansion *expansion, InputFile *file, const char *end) {
  fwrite(file->cursor, 1, (size_t)(end - file->cursor), expansion->output);
  advance_to(file, end);
}

static void expand_file(Expansion *expansion, InputFile *file);

/* Returns the name by which findings cite a path through a descriptor in /proc, or nullptr to keep `path`, as for a
 * name that a #line directive cannot hold. The caller frees the result. */
[[nodiscard]] static char *resolve_descriptor_path(const char *path) {
  char *resolved = strncmp(path, "/proc/", strlen("/proc/")) == 0 ? realpath(path, nullptr) : nullptr;
  const char *at = resolved;
  while (at && *at && escape_path_character(*at) == *at) at++;
  if (at && !*at) return resolved;
  free(resolved);
  return nullptr;
}

static void expand_header(Expansion *expansion, const HeaderLocation *location, size_t index) {
  Header header = expansion->headers.items[index];
  FILE *output = expansion->output;
  StringBuffer once_macro = format_string("CLBUF_ONCE_%zu", index);
  Token guard = header.guard.length ? header.guard : (Token){once_macro.text, strlen(once_macro.text)};
  size_t size = (size_t)location->status.st_size + KIB; /* The addend bounds the number of small files. */
  if (is_branch_open(expansion, header.guarded_branch) || header.recursion == MAX_RECURSION ||
      expansion->depth == MAX_DEPTH || !is_within_bounds(expansion->input_size, size, MAX_SOURCE_SIZE)) {
    /* The compiler verifies that the omitted copy would have been empty. */
    fprintf(output, "#ifndef %.*s\n%s\n#endif", (int)guard.length, guard.start, UNAVAILABLE_HEADER);
    return;
  }
  expansion->input_size += size;
  char *resolved_path = resolve_descriptor_path(location->path);
  const char *name = resolved_path ? resolved_path : location->path;
  InputFile file = {location, index, header.text, 1, {name, strlen(name)}, false};
  if (header.has_pragma_once) fprintf(output, "#ifndef %s", once_macro.text);
  write_line_directive(expansion, &file);
  fputs("\n", output);
  expansion->headers.items[index].recursion++;
  expansion->depth++;
  expand_file(expansion, &file);
  free(resolved_path);
  expansion->depth--;
  expansion->headers.items[index].recursion--;
  /* The first newline may be spliced to a backslash at the end of the file. */
  fputs(header.has_pragma_once ? "\n\n#endif" : "\n\n", output);
}

static void expand_include(Expansion *expansion, const HeaderLocation *includer, Token name, bool is_include_next) {
  HeaderLocation *location = malloc(sizeof *location);
  size_t index;
  if (!location) expansion->is_out_of_memory = true;
  else if (!find_header(expansion->device, expansion->options, includer, name, is_include_next, location))
    /* The directive is inactive, or names a header that is built into the driver. */
    fprintf(expansion->output, "#include %.*s", (int)name.length, name.start);
  else if (load_header(expansion, location, &index)) expand_header(expansion, location, index);
  else fputs(UNAVAILABLE_HEADER, expansion->output);
  free(location);
}

/* Returns the header name of `#include MACRO`. If that is unknown, it writes the error that reports it instead. */
static Token get_computed_name(Expansion *expansion, const Directive *directive) {
  size_t index = expansion->computed_count++;
  if (index >= expansion->computed->count && !VECTOR_PUSH(*expansion->computed, nullptr))
    expansion->is_out_of_memory = true;
  else if (expansion->computed->items[index]) return read_header_name(expansion->computed->items[index]);
  /* The prefix is split, so that the log's quotation of this line does not contain it. */
  fprintf(expansion->output,
          "#define CLBUF_STRINGIZE(name) #name\n#define CLBUF_EXPAND(name) CLBUF_STRINGIZE(name)\n"
          "#undef CLBUF_NAME\n#define CLBUF_NAME %.*s\n#pragma GCC error \"%.1s\" \"%s%zu \" CLBUF_EXPAND(CLBUF_NAME)",
          (int)(directive->end - directive->operand.start), directive->operand.start, COMPUTED_INCLUDE_PREFIX,
          &COMPUTED_INCLUDE_PREFIX[1], index);
  return (Token){};
}

static void replace_include(Expansion *expansion, InputFile *file, const Directive *directive) {
  Token name = read_header_name(directive->operand.start);
  if (!name.length) name = get_computed_name(expansion, directive);
  if (name.length) expand_include(expansion, file->location, name, token_is(directive->name, "include_next"));
  advance_to(file, directive->end);
  file->has_expanded_header = true;
}

/* A file that is created or deleted after the build must not change the value of __has_include. */
static void replace_has_include(Expansion *expansion, InputFile *file, const Directive *directive) {
  if (!memmem(directive->start, (size_t)(directive->end - directive->start), "__has_include", strlen("__has_include")))
    return;
  for (Token token = directive->operand; token.start < directive->end; token = get_next_token(get_token_end(token))) {
    bool is_next = token_is(token, "__has_include_next");
    const char *parenthesis = skip_blanks(get_token_end(token));
    if ((!is_next && !token_is(token, "__has_include")) || *parenthesis != '(') continue;
    Token name = read_header_name(skip_blanks(parenthesis + 1));
    if (!name.length || *(parenthesis = skip_blanks(get_token_end(name))) != ')') continue;
    HeaderLocation location;
    bool is_found = find_header(expansion->device, expansion->options, file->location, name, is_next, &location);
    if (!is_found && name.start[0] == '<') continue; /* It may be built into the driver. */
    copy_until(expansion, file, token.start);
    fputs(is_found ? "1 " : "0 ", expansion->output);
    advance_to(file, parenthesis + 1);
    token = (Token){parenthesis, 1};
  }
}

/* Whether only `file` defines its guard. The guard's #ifndef then does not count as a branch: where it is false, an
 * earlier expansion has included the same nested headers. */
static bool has_exclusive_guard(const Expansion *expansion, const InputFile *file) {
  Token guard = file->location ? expansion->headers.items[file->header_index].guard : (Token){};
  if (!guard.length || memmem(expansion->options, strlen(expansion->options), guard.start, guard.length)) return false;
  for (size_t i = 0; i < expansion->definitions.count; i++) {
    const MacroDefinition *definition = &expansion->definitions.items[i];
    if (definition->header_index != file->header_index && tokens_equal(definition->name, guard)) return false;
  }
  return true;
}

static void track_branches(Expansion *expansion, Token name, bool is_guard) {
  if ((is_else_directive(name) || token_is(name, "endif")) && expansion->open_branches.count)
    expansion->open_branches.count--;
  size_t branch = is_guard ? get_current_branch(expansion) : ++expansion->last_branch;
  if ((is_if_directive(name) || is_else_directive(name)) && !VECTOR_PUSH(expansion->open_branches, branch))
    expansion->is_out_of_memory = true;
}

static void track_guards(Expansion *expansion, const InputFile *file, const Directive *directive) {
  bool is_undef = token_is(directive->name, "undef"), is_define = token_is(directive->name, "define");
  if (is_define && !VECTOR_PUSH(expansion->definitions, (MacroDefinition){directive->operand, file->header_index}))
    expansion->is_out_of_memory = true;
  for (size_t i = 0; is_undef && i < expansion->headers.count; i++)
    if (tokens_equal(expansion->headers.items[i].guard, directive->operand))
      expansion->headers.items[i].guarded_branch = 0;
  if (!file->location) return;
  Header *header = &expansion->headers.items[file->header_index];
  if (header->guard.length ? is_define && tokens_equal(header->guard, directive->operand) : is_pragma_once(directive))
    header->guarded_branch = get_current_branch(expansion);
}

static void apply_line_directive(InputFile *file, const Directive *directive) {
  char *end;
  size_t line = strtoul(directive->operand.start, &end, 10);
  Token name = read_header_name(skip_blanks(end));
  if (line) file->line = line - 1;
  if (name.length) file->name = (Token){name.start + 1, name.length - 2};
}

static void expand_file(Expansion *expansion, InputFile *file) {
  bool is_guard = has_exclusive_guard(expansion, file);
  for (Directive directive; find_directive(file->cursor, &directive); is_guard = false) {
    Token name = directive.name;
    copy_until(expansion, file, directive.start);
    track_branches(expansion, name, is_guard);
    track_guards(expansion, file, &directive);
    bool is_include = token_is(name, "include") || token_is(name, "include_next");
    if (is_include) {
      replace_include(expansion, file, &directive);
    } else if (file->location && is_pragma_once(&directive)) {
      fprintf(expansion->output, "#define CLBUF_ONCE_%zu", file->header_index);
      advance_to(file, directive.end);
    } else if (token_is(name, "if") || token_is(name, "elif") || token_is(name, "define")) {
      replace_has_include(expansion, file, &directive);
    }
    copy_until(expansion, file, directive.end);
    if (token_is(name, "line")) apply_line_directive(file, &directive);
    /* The compiler skips a #line in an inactive branch, so one also follows the end of each branch. */
    if (is_include || (file->has_expanded_header && (is_else_directive(name) || token_is(name, "endif")))) {
      InputFile next_line = *file;
      next_line.line++;
      write_line_directive(expansion, &next_line);
    }
  }
  fputs(file->cursor, expansion->output);
}

char *expand_includes(const Device *device, const char *source, const char *options, ComputedIncludes *computed) {
  char *text = nullptr;
  size_t length;
  Expansion expansion = {.device = device, .options = options, .computed = computed, .last_branch = 1};
  if (!(expansion.output = open_memstream(&text, &length))) return nullptr;
  InputFile file = {.header_index = SIZE_MAX, .cursor = source, .line = 1, .name = {"source", strlen("source")}};
  char name[PATH_MAX + 2] = "\"";
  while (find_option_value(&options, "-include", name + 1)) {
    size_t name_length = strlen(name);
    name[name_length] = '"';
    expand_include(&expansion, nullptr, (Token){name, name_length + 1}, false);
    write_line_directive(&expansion, &file);
    fputs("\n", expansion.output);
  }
  /* Compilers accept a byte order mark only at offset 0, which in a probe is not the start of the source. */
  file.cursor += get_byte_order_mark_length(source, strlen(source));
  expand_file(&expansion, &file);
  for (size_t i = 0; i < expansion.headers.count; i++) free(expansion.headers.items[i].text);
  free(expansion.headers.items);
  free(expansion.definitions.items);
  free(expansion.open_branches.items);
  bool is_complete = !expansion.is_out_of_memory && !ferror(expansion.output);
  if (fclose(expansion.output) == 0 && is_complete) return text;
  free(text);
  return nullptr;
}
