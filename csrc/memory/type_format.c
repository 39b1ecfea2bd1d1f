#include "memory/type_format.h"

#include "memory/number_format.h"

constexpr size_t MAX_SHOWN_ARRAY_LENGTH = 16;
constexpr long MAX_TEXT_LENGTH = 2000;

#define FORMAT_INTEGER(tag, name, c_type, ...)                                                                         \
  case TYPE_##tag: {                                                                                                   \
    typedef UNALIGNED(c_type) Element;                                                                                 \
    return format_string(type == TYPE_ULONG ? "%llu" : "%lld", (long long)*(const Element *)data);                     \
  }
#define FORMAT_FLOAT(tag, name, c_type, from_double, to_double)                                                        \
  case TYPE_##tag: {                                                                                                   \
    typedef UNALIGNED(c_type) Element;                                                                                 \
    return format_float(type, to_double(*(const Element *)data));                                                      \
  }

StringBuffer format_scalar(Type type, const char *data) {
  switch (type) {
    INTEGER_TYPES(FORMAT_INTEGER)
    FLOAT_TYPES(FORMAT_FLOAT)
  default:
    __builtin_unreachable();
  }
}

static void write_part(FILE *out, const ElementType *type, const char *data, long text_limit) {
  if (type->kind == KIND_SCALAR) {
    fputs(format_scalar(type->scalar, data).text, out);
    return;
  }
  fputc('{', out);
  for (size_t i = 0; i < type->member_count; i++) {
    if (i) fputs(", ", out);
    if ((type->element && i == MAX_SHOWN_ARRAY_LENGTH) || ftell(out) > text_limit) {
      fputs("...", out);
      break;
    }
    Member member = get_member(type, i);
    if (type->fields) fprintf(out, "%s = ", member.name);
    write_part(out, member.type, data + member.offset, text_limit);
  }
  fputc('}', out);
}

void write_element(FILE *out, const ElementType *type, const char *data) {
  write_part(out, type, data, ftell(out) + MAX_TEXT_LENGTH);
}

static void write_padding(FILE *out, size_t start, size_t end, int indent) {
  if (start < end) fprintf(out, "\n%6zu %6zu  %*s(padding)", start, end - start, indent, "");
}

static void write_fields(FILE *out, const ElementType *type, size_t offset, int indent) {
  size_t end = 0;
  for (size_t i = 0; i < type->member_count; i++) {
    const Member *field = &type->fields[i];
    write_padding(out, offset + end, offset + field->offset, indent);
    fprintf(out, "\n%6zu %6zu  %*s%s %s", offset + field->offset, field->type->size, indent, "", field->type->name,
            field->name);
    if (field->type->fields) write_fields(out, field->type, offset + field->offset, indent + 2);
    end = max_size(end, field->offset + field->type->size);
  }
  write_padding(out, offset + end, offset + type->size, indent);
}

void write_type_layout(FILE *out, const ElementType *type) {
  fputs(type->name, out);
  if (!type->fields) return;
  fprintf(out, ": a %s of %zu bytes, aligned to %zu\noffset   size  field",
          type->kind == KIND_UNION ? "union" : "struct", type->size, type->alignment);
  write_fields(out, type, 0, 0);
}

StringBuffer format_member_hint(const ElementType *type) {
  if (!type->member_count) return format_string("it has no fields or elements");
  if (type->kind == KIND_ARRAY) return format_string("give an index from 1 to %zu", type->member_count);
  StringBuffer names = {};
  for (size_t i = 0; i < type->member_count; i++) {
    const char *name = get_member(type, i).name;
    if (strlen(names.text) + strlen(name) > sizeof names.text - 80)
      return format_string("its fields are %s, and %zu more", names.text, type->member_count - i);
    string_append_item(&names, ", ", name);
  }
  if (type->fields) return format_string("its fields are %s", names.text);
  return format_string("its components are %s, or 1 to %zu", names.text, type->member_count);
}
