/* The type of a view's elements: a scalar, or a composite of other types. */
#ifndef CLBUF_MEMORY_ELEMENT_TYPE_H
#define CLBUF_MEMORY_ELEMENT_TYPE_H

#include "base/string_buffer.h"
#include "memory/element.h"

/* The functions on types are recursive, so the depth of nesting is limited. */
constexpr size_t MAX_TYPE_DEPTH = 64;

typedef enum { KIND_SCALAR, KIND_VECTOR, KIND_ARRAY, KIND_STRUCT, KIND_UNION } TypeKind;

typedef struct ElementType ElementType;

/* A field of a struct or union, a component of a vector, or an element of an array. The last has no name. */
typedef struct {
  const char *name;
  size_t name_length, offset;
  const ElementType *type;
} Member;

/* A type is immutable once it has been built. Only one thread may use a type that is not built in. */
struct ElementType {
  const char *name;
  TypeKind kind;
  size_t size, alignment, member_count;
  /* A homogeneous type is `scalar_count` consecutive values of type `scalar`, and then any padding. For all other
   * types, `scalar_count` is 0. */
  Type scalar;
  size_t scalar_count;
  const ElementType *element; /* This is null except for a vector or an array. */
  Member *fields;             /* This is null except for a struct or a union. */
  bool has_overlapping_fields;
  size_t depth, reference_count; /* A built-in type has a count of 0, and is never freed. */
};

extern const ElementType SCALAR_TYPES[];
static inline const ElementType *get_scalar_type(Type scalar) { return &SCALAR_TYPES[scalar]; }

/* Returns the scalar or vector type with this name, in any letter case and with an optional "cl_", or null. */
[[nodiscard]] const ElementType *find_built_in_type(const char *name, size_t length);

/* These return a type with one reference, or null if there is no memory. `name` may be null for an array. */
[[nodiscard]] ElementType *new_array_type(const char *name, const ElementType *element, size_t length);
[[nodiscard]] ElementType *new_struct_type(const char *name, bool is_union, size_t size, size_t alignment);

/* Appends a field, which must lie within the struct. Returns false if there is no memory. */
[[nodiscard]] bool add_struct_field(ElementType *type, Member field);

static inline const ElementType *retain_type(const ElementType *type) {
  if (type->reference_count) ((ElementType *)type)->reference_count++;
  return type;
}

void release_type(const ElementType *type);

/* Whether both have the same layout and field names. The names of the types themselves are ignored. */
bool are_types_equal(const ElementType *a, const ElementType *b);

/* `index` counts from 0, and is below `member_count`. */
Member get_member(const ElementType *type, size_t index);

/* Returns the index of a field, or of a vector's component (x, r or s0), or SIZE_MAX. */
[[nodiscard]] size_t find_member_index(const ElementType *type, const char *name, size_t length);

/* Appends a member to a path such as "particles[3].position.x". Indices are shown from 1, as in Lua. */
void append_member_path(StringBuffer *path, const ElementType *type, size_t index);

/* Returns the path of the first scalar that contains the byte at `offset`. For padding, it is the path of the member
 * that the padding is in, which may be empty. */
StringBuffer format_path_at_offset(const ElementType *type, size_t offset);

/* `part` has a homogeneous type, and its offset counts from the start of the element. False ends the traversal. */
typedef bool PartVisitor(void *context, Member part, const char *path);

/* These visit every scalar of a type, or every largest homogeneous part, in order of declaration. They include all
 * members of a union, and return false if `visit` did. */
bool visit_scalars(const ElementType *type, PartVisitor *visit, void *context);
bool visit_homogeneous_parts(const ElementType *type, PartVisitor *visit, void *context);

/* Visits the parts that a summary lists: each scalar, except that a long homogeneous array is one part. */
bool visit_summary_fields(const ElementType *type, PartVisitor *visit, void *context);

#endif
