/* Each check is a statement expression, whose variables are numbered by the site. The operators of the original stay in
 * one expression, so that the compiler contracts and orders them as it did. */
#include "analyzer/checks.h"

static void write_flags(FILE *output, const Access *access) {
  CXType type = access->type;
  bool is_whole_3_vector = is_vector_type(type) && clang_getNumElements(type) == 3 && !access->has_gaps &&
                           access->size * 4 == (size_t)clang_Type_getSizeOf(type) * 3;
  fprintf(output, "%u", access->mode);
  if ((access->mode & ACCESS_BIT_READ) && !access->is_exchange)
    fputs(access->has_gaps ? " | CLBUF_NEEDS_ANY_WORD" : " | CLBUF_NEEDS_ALL_WORDS", output);
  else if (is_whole_3_vector) fputs(" | CLBUF_HAS_PADDING", output);
}

/* Writes the arguments that clbuf_check and clbuf_check_copy share. `pointer` and `index` name variables. */
static void write_check_arguments(Rewriter rewriter, const Access *access, const char *pointer, const char *index) {
  FILE *output = rewriter.output;
  StringBuffer address = format_string(
      "%s(%s)", get_address_macro(access->is_pointer_target ? get_pointee_space(access->target) : access->space),
      pointer);
  if (access->offset) string_append(&address, " + %zu", access->offset);
  if (access->index) string_append(&address, " + (ulong)%s * %zu", index, access->stride);
  /* Only the layout of a struct, or the size of a pointer, can differ on the device. */
  bool has_device_size = !access->is_pointer_target && !is_vector_type(access->type);
  StringBuffer size = has_device_size ? format_string("sizeof *%s", pointer) : format_string("%zu", access->size);
  Origin origin = find_access_origin(access);
  fprintf(output, "clbuf_state, %zu, ", access->site);
  if (access->origins.has_unknown) {
    write_origin(rewriter, origin);
    fprintf(output,
            ".index == CLBUF_UNKNOWN_OBJECT ? clbuf_find_object(clbuf_state, '%c', %s, %s, %u) : ", access->space,
            address.text, size.text, access->mode);
  }
  write_origin(rewriter, origin);
  fprintf(output, ", %s, %s, ", address.text, size.text);
  if (has_device_size && access->type.kind == CXType_Record) fprintf(output, "__alignof__(*%s), ", pointer);
  else if (access->form != FORM_ASYNC_COPY) fprintf(output, "%zu, ", access->alignment);
  write_flags(output, access);
}

static void write_lvalue_check(Rewriter rewriter, const Access *access) {
  fputs("clbuf_check(", rewriter.output);
  write_check_arguments(rewriter, access, FORMAT("clbuf_pointer%zu", access->site),
                        FORMAT("clbuf_index%zu", access->site));
  fputc(')', rewriter.output);
}

/* Returns the text that selects the accessed components from the target. */
static StringBuffer format_components(const Access *access) {
  return access->index ? format_string("%s[clbuf_index%zu]", access->swizzle, access->site)
                       : format_string("%s", access->swizzle);
}

static const char *get_zero_initializer(const Access *access) {
  return access->type.kind == CXType_Record ? "{}" : "0";
}

static void write_target(Rewriter rewriter, const Access *access) {
  if (access->is_pointer_target) write_node(rewriter, access->target);
  else write_range(rewriter, access->target, access->target->start, access->target->end);
}

static void write_pointer_declaration(Rewriter rewriter, const Access *access) {
  Rewriter type_rewriter = rewriter;
  type_rewriter.omits_checks = true;
  fputs(access->is_packed ? "({ typedef __typeof__(" : "({ __typeof__(", rewriter.output);
  if (access->is_pointer_target) fputc('*', rewriter.output);
  write_target(type_rewriter, access);
  if (access->is_packed)
    fprintf(rewriter.output, ") __attribute__((aligned(1))) ClbufPacked%zu; ClbufPacked%zu", access->site,
            access->site);
  else fputc(')', rewriter.output);
  fprintf(rewriter.output, " *clbuf_pointer%zu; ", access->site);
  if (access->index) fprintf(rewriter.output, "long clbuf_index%zu; ", access->site);
}

static void write_pointer_assignment(Rewriter rewriter, const Access *access) {
  fprintf(rewriter.output, "clbuf_pointer%zu = %s", access->site, access->is_pointer_target ? "" : "&");
  write_target(rewriter, access);
  if (!access->index) return;
  fprintf(rewriter.output, ", clbuf_index%zu = (", access->site);
  write_node(rewriter, access->index);
  fputc(')', rewriter.output);
}

static void write_load(Rewriter rewriter, const Access *access) {
  size_t site = access->site;
  StringBuffer lvalue = format_string("(*clbuf_pointer%zu)%s", site, format_components(access).text);
  write_pointer_declaration(rewriter, access);
  write_pointer_assignment(rewriter, access);
  fprintf(rewriter.output, "; CLBUF_VALUE_TYPE((%s)) clbuf_zero%zu = %s, clbuf_result%zu = ", lvalue.text, site,
          get_zero_initializer(access), site);
  write_lvalue_check(rewriter, access);
  fprintf(rewriter.output, " ? %s : clbuf_zero%zu; clbuf_result%zu; })", lvalue.text, site, site);
}

void write_store_target(Rewriter rewriter) {
  const Access *access = rewriter.store;
  size_t site = access->site;
  StringBuffer components = format_components(access);
  fputs("(*(", rewriter.output);
  write_pointer_assignment(rewriter, access);
  fprintf(rewriter.output, ", clbuf_is_valid%zu = ", site);
  write_lvalue_check(rewriter, access);
  if (access->mode & ACCESS_BIT_READ)
    fprintf(rewriter.output, ", clbuf_is_valid%zu ? (void)(clbuf_copy%zu%s = (*clbuf_pointer%zu)%s) : (void)0", site,
            site, components.text, site, components.text);
  fprintf(rewriter.output, ", &clbuf_copy%zu))%s", site, components.text);
}

static void write_store(Rewriter rewriter, const Access *access) {
  size_t site = access->site;
  StringBuffer components = format_components(access);
  write_pointer_declaration(rewriter, access);
  fprintf(rewriter.output,
          "bool clbuf_is_valid%zu; CLBUF_VALUE_TYPE(*clbuf_pointer%zu) clbuf_copy%zu = %s; "
          "CLBUF_VALUE_TYPE(clbuf_copy%zu%s) clbuf_result%zu = (",
          site, site, site, get_zero_initializer(access), site, components.text, site);
  rewriter.store = access;
  write_range(rewriter, access->expression, access->expression->start, access->expression->end);
  fprintf(rewriter.output, "); if (clbuf_is_valid%zu) (*clbuf_pointer%zu)%s = clbuf_copy%zu%s; clbuf_result%zu; })",
          site, site, components.text, site, components.text, site);
}

/* Returns the name of the variable that holds an argument of the call whose first checked access is `first`. */
static StringBuffer format_argument(const Access *first, const Node *argument) {
  size_t position = 0;
  while (argument && get_child(first->expression, position) != argument) position++;
  return format_string("clbuf_argument%zu_%zu", first->site, position);
}

static void write_pixel_check(FILE *output, const Access *access) {
  const char *type = clang_getCString(clang_getTypeSpelling(access->target->type));
  const char *image = FORMAT_TEXT("%.*s", get_text_length(access->target), access->target->start);
  int dimension_count = strstr(type, "image1d") ? 1 : strstr(type, "image2d") ? 2 : 3;
  const char *queries[] = {"width", "height", "depth"};
  if (dimension_count < 3 && strstr(type, "_array")) queries[dimension_count++] = "array_size";
  /* The argument can be a scalar that the call converts. */
  fprintf(output, "clbuf_check_pixel(clbuf_state, %zu, ", access->site);
  StringBuffer coordinates = format_argument(access, access->index);
  if (dimension_count == 1) fprintf(output, "(int4)((int)%s, 0, 0, 0)", coordinates.text);
  else if (dimension_count == 2) fprintf(output, "(int4)((int2)(%s), 0, 0)", coordinates.text);
  else fprintf(output, "(int4)(%s)", coordinates.text);
  for (int i = 0; i < 3; i++)
    if (i < dimension_count) fprintf(output, ", get_image_%s(%s)", queries[i], image);
    else fputs(", 0", output);
  fputc(')', output);
}

/* Writes the conjunction of the checks of a call's accesses. */
static void write_call_checks(Rewriter rewriter, const Access *first) {
  const Node *call = first->expression;
  for (const Access *access = first; access; access = access->next) {
    if (!is_checked_access(access)) continue;
    fprintf(rewriter.output, "%sclbuf_check%s(", access == first ? "" : " && ",
            access->form == FORM_ASYNC_COPY ? "_copy" : "");
    write_check_arguments(rewriter, access, format_argument(first, access->target).text,
                          format_argument(first, access->index).text);
    if (access->form == FORM_ASYNC_COPY) {
      bool is_strided = call->children.count == 6 && access->space != ADDRESS_SPACE_LOCAL;
      fprintf(
          rewriter.output,
          ", %s, %s, (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0), "
          "get_local_size(0) * get_local_size(1) * get_local_size(2)",
          format_argument(first, get_child(call, 3)).text,
          is_strided ? format_argument(first, get_child(call, 4)).text : "1");
    }
    fputc(')', rewriter.output);
  }
}

static void write_call(Rewriter rewriter, const Access *access) {
  FILE *output = rewriter.output;
  const Node *call = access->expression;
  StringBuffer invocation = format_string("%s(", get_name(call->cursor));
  fputs("({ ", output);
  for (size_t i = 1; i < call->children.count; i++) {
    Node *argument = get_child(call, i);
    StringBuffer name = format_argument(access, argument);
    /* A literal 0 converts to an event, and a variable does not. No variable can hold an image. */
    bool is_event = access->form == FORM_ASYNC_COPY && i + 1 == call->children.count;
    bool is_verbatim = (is_event && is_zero_literal(argument)) || (access->form == FORM_PIXEL && i == 1);
    if (is_verbatim)
      name = is_event ? format_string("0") : format_string("%.*s", get_text_length(argument), argument->start);
    string_append(&invocation, "%s%s", i > 1 ? ", " : "", name.text);
    if (is_verbatim) continue;
    write_value_type(rewriter, argument);
    fprintf(output, " %s = (", name.text);
    write_node(rewriter, argument);
    fputs("); ", output);
  }
  string_append(&invocation, ")");
  bool has_result = access->form != FORM_ASYNC_COPY && call->type.kind != CXType_Void;
  if (has_result) fprintf(output, "__typeof__(%s) clbuf_result%zu = 0; ", invocation.text, access->site);
  fputs(access->form == FORM_ASYNC_COPY ? "if (!(" : "if (", output);
  if (access->form == FORM_PIXEL) write_pixel_check(output, access);
  else write_call_checks(rewriter, access);
  /* Every work-item must reach an asynchronous copy, so an invalid one copies 0 elements. */
  if (access->form == FORM_ASYNC_COPY)
    fprintf(output, ")) %s = 0; %s; })", format_argument(access, get_child(call, 3)).text, invocation.text);
  else if (has_result)
    fprintf(output, ") clbuf_result%zu = %s; clbuf_result%zu; })", access->site, invocation.text, access->site);
  else fprintf(output, ") %s; })", invocation.text);
}

void write_checked_expression(Rewriter rewriter, const Access *access) {
  if (access->form == FORM_LOAD) write_load(rewriter, access);
  else if (access->form == FORM_STORE) write_store(rewriter, access);
  else write_call(rewriter, access);
}
