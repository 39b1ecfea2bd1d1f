#include "memory/element_type.h"

#include <ctype.h>

#define AS_SCALAR_TYPE(tag, type_name, c_type, ...)                                                                    \
  {.name = #type_name, .size = sizeof(c_type), .alignment = sizeof(c_type), .scalar = TYPE_##tag, .scalar_count = 1},
const ElementType SCALAR_TYPES[] = {INTEGER_TYPES(AS_SCALAR_TYPE) FLOAT_TYPES(AS_SCALAR_TYPE)};

/* A 3-vector has the size of a 4-vector. */
#define VECTOR_TYPE(tag, type_name, c_type, length)                                                                    \
  {.name = #type_name #length,                                                                                         \
   .kind = KIND_VECTOR,                                                                                                \
   .size = sizeof(c_type) * ((length) == 3 ? 4 : (length)),                                                            \
   .alignment = sizeof(c_type) * ((length) == 3 ? 4 : (length)),                                                       \
   .member_count = (length),                                                                                           \
   .scalar = TYPE_##tag,                                                                                               \
   .scalar_count = (length),                                                                                           \
   .element = &SCALAR_TYPES[TYPE_##tag]},
#define AS_VECTOR_TYPES(tag, name, c_type, ...)                                                                        \
  VECTOR_TYPE(tag, name, c_type, 2)                                                                                    \
  VECTOR_TYPE(tag, name, c_type, 3)                                                                                    \
  VECTOR_TYPE(tag, name, c_type, 4) VECTOR_TYPE(tag, name, c_type, 8) VECTOR_TYPE(tag, name, c_type, 16)
static const ElementType VECTOR_TYPES[] = {INTEGER_TYPES(AS_VECTOR_TYPES) OPENCL_FLOAT_TYPES(AS_VECTOR_TYPES)};

static const ElementType *find_type_in(const ElementType *types, size_t count, const char *name, size_t length) {
  for (size_t i = 0; i < count; i++) {
    const char *candidate = types[i].name;
    size_t matched = 0;
    /* Setting bit 5 turns an ASCII letter to lower case. */
    while (matched < length && candidate[matched] &&
           candidate[matched] == (name[matched] >= 'A' ? name[matched] | 0x20 : name[matched]))
      matched++;
    if (matched == length && !candidate[matched]) return &types[i];
  }
  return nullptr;
}

const ElementType *find_built_in_type(const char *name, size_t length) {
  const ElementType *type = find_type_in(SCALAR_TYPES, COUNT_OF(SCALAR_TYPES), name, length);
  if (type) return type;
  name = trim_whitespace(name, &length);
  size_t prefix = length > 3 && equals_ignoring_case(name, 3, "cl_") ? 3 : 0;
  type = find_type_in(SCALAR_TYPES, COUNT_OF(SCALAR_TYPES), name + prefix, length - prefix);
  return type ? type : find_type_in(VECTOR_TYPES, COUNT_OF(VECTOR_TYPES), name + prefix, length - prefix);
}

/* The name follows the type in one allocation. */
[[nodiscard]] static ElementType *new_type(const char *name, ElementType value) {
  ElementType *type = malloc(sizeof *type + strlen(name) + 1);
  if (!type) return nullptr;
  *type = value;
  type->name = memcpy(type + 1, name, strlen(name) + 1);
  type->reference_count = 1;
  return type;
}

ElementType *new_array_type(const char *name, const ElementType *element, size_t length) {
  /* C writes the outermost length first. */
  int prefix = (int)strcspn(element->name, "[");
  StringBuffer default_name = format_string("%.*s[%zu]%s", prefix, element->name, length, element->name + prefix);
  bool is_homogeneous = element->scalar_count * get_type_size(element->scalar) == element->size;
  ElementType *type = new_type(name ? name : default_name.text,
                               (ElementType){.kind = KIND_ARRAY,
                                             .size = element->size * length,
                                             .alignment = element->alignment,
                                             .member_count = length,
                                             .scalar = element->scalar,
                                             .scalar_count = is_homogeneous ? element->scalar_count * length : 0,
                                             .depth = element->depth + 1});
  if (type) type->element = retain_type(element);
  return type;
}

ElementType *new_struct_type(const char *name, bool is_union, size_t size, size_t alignment) {
  return new_type(name,
                  (ElementType){.kind = is_union ? KIND_UNION : KIND_STRUCT, .size = size, .alignment = alignment});
}

bool add_struct_field(ElementType *type, Member field) {
  Member *fields = realloc(type->fields, (type->member_count + 1) * sizeof *fields);
  if (!fields) return false;
  type->fields = fields;
  field.name = strndup(field.name, field.name_length);
  if (!field.name) return false;
  for (const Member *other = fields; other < fields + type->member_count; other++)
    if (field.offset < other->offset + other->type->size && other->offset < field.offset + field.type->size)
      type->has_overlapping_fields = true;
  type->depth = max_size(type->depth, retain_type(field.type)->depth + 1);
  fields[type->member_count++] = field;
  return true;
}

void release_type(const ElementType *type) {
  if (!type || !type->reference_count || --((ElementType *)type)->reference_count) return;
  release_type(type->element);
  for (size_t i = 0; type->fields && i < type->member_count; i++) {
    free((char *)type->fields[i].name);
    release_type(type->fields[i].type);
  }
  free(type->fields);
  free((ElementType *)type);
}

bool are_types_equal(const ElementType *a, const ElementType *b) {
  if (a == b) return true;
  if (a->kind != b->kind || a->kind == KIND_SCALAR || a->size != b->size || a->member_count != b->member_count)
    return false;
  if (a->element) return are_types_equal(a->element, b->element);
  for (size_t i = 0; i < a->member_count; i++) {
    const Member *x = &a->fields[i], *y = &b->fields[i];
    if (x->offset != y->offset || strcmp(x->name, y->name) != 0 || !are_types_equal(x->type, y->type)) return false;
  }
  return true;
}

Member get_member(const ElementType *type, size_t index) {
  static const char NAMES[][3] = {"x",  "y",  "z",  "w",  "s0", "s1", "s2", "s3", "s4", "s5",
                                  "s6", "s7", "s8", "s9", "sa", "sb", "sc", "sd", "se", "sf"};
  if (!type->element) return type->fields[index];
  const char *name = type->kind == KIND_ARRAY ? nullptr : NAMES[type->member_count <= 4 ? index : 4 + index];
  return (Member){name, name ? strlen(name) : 0, index * type->element->size, type->element};
}

static size_t find_component_index(const char *name, size_t length) {
  for (size_t i = 0; length == 1 && i < 4; i++)
    if (*name == "xyzw"[i] || *name == "rgba"[i]) return i;
  if (length != 2 || tolower((unsigned char)name[0]) != 's' || !isxdigit((unsigned char)name[1])) return SIZE_MAX;
  return strtoul((char[]){name[1], 0}, nullptr, 16);
}

size_t find_member_index(const ElementType *type, const char *name, size_t length) {
  if (type->kind == KIND_VECTOR) {
    size_t index = find_component_index(name, length);
    return index < type->member_count ? index : SIZE_MAX;
  }
  for (size_t i = 0; type->fields && i < type->member_count; i++) {
    const Member *field = &type->fields[i];
    if (field->name_length != length) continue;
    /* Names are short, so this loop is faster than a call of memcmp. */
    size_t matched = 0;
    while (matched < length && field->name[matched] == name[matched]) matched++;
    if (matched == length) return i;
  }
  return SIZE_MAX;
}

void append_member_path(StringBuffer *path, const ElementType *type, size_t index) {
  if (type->kind == KIND_ARRAY) string_append(path, "[%zu]", index + 1);
  else string_append_item(path, ".", get_member(type, index).name);
}

static size_t find_member_at_offset(const ElementType *type, size_t offset) {
  if (type->element) return offset / type->element->size;
  size_t index = 0;
  while (index < type->member_count && offset - type->fields[index].offset >= type->fields[index].type->size) index++;
  return index;
}

StringBuffer format_path_at_offset(const ElementType *type, size_t offset) {
  StringBuffer path = {};
  for (size_t index; offset < type->size && (index = find_member_at_offset(type, offset)) < type->member_count;) {
    append_member_path(&path, type, index);
    Member member = get_member(type, index);
    offset -= member.offset;
    type = member.type;
  }
  return path;
}

typedef struct {
  PartVisitor *visit;
  void *context;
  size_t max_split_count; /* A homogeneous part with more scalars than this is visited as a whole. */
  StringBuffer path;
} Traversal;

static bool visit_part(Traversal *traversal, Member part) {
  const ElementType *type = part.type;
  if (type->kind == KIND_SCALAR || type->scalar_count > traversal->max_split_count)
    return traversal->visit(traversal->context, part, traversal->path.text);
  size_t path_length = strlen(traversal->path.text);
  for (size_t i = 0; type->size && i < type->member_count; i++) {
    Member member = get_member(type, i);
    member.offset += part.offset;
    append_member_path(&traversal->path, type, i);
    if (!visit_part(traversal, member)) return false;
    traversal->path.text[path_length] = '\0';
  }
  return true;
}

bool visit_scalars(const ElementType *type, PartVisitor *visit, void *context) {
  return visit_part(&(Traversal){.visit = visit, .context = context, .max_split_count = SIZE_MAX},
                    (Member){.type = type});
}

bool visit_homogeneous_parts(const ElementType *type, PartVisitor *visit, void *context) {
  return visit_part(&(Traversal){.visit = visit, .context = context}, (Member){.type = type});
}

bool visit_summary_fields(const ElementType *type, PartVisitor *visit, void *context) {
  return visit_part(&(Traversal){.visit = visit, .context = context, .max_split_count = 16}, (Member){.type = type});
}
