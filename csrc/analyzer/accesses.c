#include "analyzer/accesses.h"

#include <ctype.h>

#include "analyzer/intervals.h"

constexpr unsigned READ_WRITE = ACCESS_BIT_READ | ACCESS_BIT_WRITE;
constexpr size_t MAX_COMPONENT_COUNT = 16;

typedef struct {
  size_t count, indices[MAX_COMPONENT_COUNT];
} Components;

/* An opaque type, such as event_t, cannot be copied as the checks do. */
static bool is_data_type(CXType type) {
  return (type.kind >= CXType_Bool && type.kind <= CXType_Half) || is_vector_type(type) || type.kind == CXType_Record ||
         type.kind == CXType_Enum || type.kind == CXType_Pointer;
}

static void add_access(Access access) {
  if (access.space == ADDRESS_SPACE_PRIVATE && (access.form == FORM_OPAQUE || !is_data_type(access.type))) return;
  Access **link = &access.expression->access;
  while (*link) link = &(*link)->next;
  *link = copy_to_heap(&access, sizeof access);
}

static size_t get_size(CXType type) { return (size_t)llabs(clang_Type_getSizeOf(type)); }

/* Returns the components that a swizzle such as "xz", "s0f" or "odd" selects. */
static Components select_components(Components from, const char *name) {
  Components selected = {};
  size_t half = (from.count + 1) / 2;
  bool is_half = is_listed(name, "lo hi even odd"), is_numeric = tolower(*name) == 's';
  const char *letters = is_numeric ? "0123456789abcdef" : strchr("xyzw", *name) ? "xyzw" : "rgba";
  for (size_t i = 0; i < min_size(is_half ? half : strlen(name) - is_numeric, MAX_COMPONENT_COUNT); i++) {
    size_t index = !is_half       ? (size_t)(strchrnul(letters, tolower(name[i + is_numeric])) - letters)
                   : *name == 'l' ? i
                   : *name == 'h' ? half + i
                                  : 2 * i + (*name == 'o');
    selected.indices[selected.count++] = from.indices[min_size(index, from.count - 1) % MAX_COMPONENT_COUNT];
  }
  return selected;
}

/* Returns the name of the components that `node` selects from a vector or through a pointer, or nullptr. */
static const char *find_swizzle(const Node *node) {
  if (node->kind != CXCursor_UnexposedExpr || node->children.count != 1 || is_implicit_cast(node)) return nullptr;
  const char *suffix = skip_spaces(get_child(node, 0)->end);
  if (suffix >= node->end || (*suffix != '.' && !has_prefix(suffix, "->"))) return nullptr;
  suffix = skip_spaces(suffix + (*suffix == '.' ? 1 : 2));
  return FORMAT_TEXT("%.*s", (int)get_identifier_length(suffix), suffix);
}

/* Narrows an access of a vector to the components that are used. Returns the outermost expression that selects them. */
static Node *narrow_to_components(Access *access) {
  Node *node = include_parentheses(access->target);
  Components components = {.count = (size_t)clang_getNumElements(access->type)};
  for (size_t i = 0; i < MAX_COMPONENT_COUNT; i++) components.indices[i] = i;
  size_t component_size = get_component_size(access->type);
  for (const char *name; (name = find_swizzle(node->parent)); node = include_parentheses(node->parent)) {
    components = select_components(components, name);
    access->swizzle = FORMAT_TEXT("%s.%s", access->swizzle, name);
  }
  if (node->parent->kind == CXCursor_ArraySubscriptExpr) {
    /* A subscript of a swizzle counts as an access of all its components. */
    access->index = get_child(node->parent, 1);
    access->stride = *access->swizzle ? 0 : component_size;
    if (access->stride) components.count = 1;
    node = include_parentheses(node->parent);
  }
  size_t first = SIZE_MAX, last = 0;
  for (size_t i = 0; i < components.count; i++) {
    first = min_size(first, components.indices[i]);
    last = max_size(last, components.indices[i]);
  }
  access->offset = first * component_size;
  access->size = (last - first + 1) * component_size;
  access->has_gaps = last - first >= components.count;
  return node;
}

/* Returns the array or the struct that `lvalue` is directly a part of, or nullptr. */
static Node *get_enclosing_lvalue(const Node *lvalue) {
  if (!lvalue->children.count) return nullptr;
  Node *base = strip_parentheses(get_child(lvalue, 0));
  if (lvalue->kind == CXCursor_MemberRefExpr) return is_pointer(base) ? nullptr : base;
  return is_implicit_cast(base) && is_array(get_child(base, 0)) ? strip_parentheses(get_child(base, 0)) : nullptr;
}

static bool is_in_packed_record(const Node *lvalue, size_t alignment) {
  for (; lvalue; lvalue = get_enclosing_lvalue(lvalue)) {
    if (lvalue->kind != CXCursor_MemberRefExpr || !lvalue->children.count) continue;
    const Node *base = get_child(lvalue, 0);
    CXType record = is_pointer(base) ? get_pointee_type(base) : base->type;
    long long bit_offset = clang_Type_getOffsetOf(record, get_name(lvalue->cursor));
    if (clang_Type_getAlignOf(record) < (long long)alignment || (bit_offset > 0 && bit_offset / 8 % alignment))
      return true;
  }
  return false;
}

/* Whether it is a variable or a member of one, and so cannot be out of range. */
static bool is_named_lvalue(const Node *lvalue) {
  while (lvalue && lvalue->kind == CXCursor_MemberRefExpr) lvalue = get_enclosing_lvalue(lvalue);
  return lvalue && lvalue->kind == CXCursor_DeclRefExpr;
}

/* Whether it is a part of a variable, and each subscript is always within its array. */
static bool is_bounded_element(const Node *lvalue) {
  for (const Node *enclosing; lvalue->kind != CXCursor_DeclRefExpr; lvalue = enclosing) {
    bool is_subscript = lvalue->kind == CXCursor_ArraySubscriptExpr;
    if ((!is_subscript && lvalue->kind != CXCursor_MemberRefExpr) || !(enclosing = get_enclosing_lvalue(lvalue)))
      return false;
    if (is_subscript && !is_index_in_range(get_child(lvalue, 1), clang_getArraySize(enclosing->type))) return false;
  }
  return true;
}

/* Returns the AccessBits with which the parent of `lvalue` reads or modifies it. */
static unsigned get_use(const Node *lvalue) {
  const Node *parent = lvalue->parent;
  if (is_implicit_cast(parent)) return ACCESS_BIT_READ;
  if (get_child(parent, 0) != lvalue) return 0;
  if (is_binary_operator(parent, "=")) return ACCESS_BIT_WRITE;
  return parent->kind == CXCursor_CompoundAssignOperator || is_increment_or_decrement(parent) ? READ_WRITE : 0;
}

static void find_direct_access(Node *target, bool is_pointer_target) {
  CXType type = is_pointer_target ? get_pointee_type(target) : target->type;
  Access access = {.target = target,
                   .is_pointer_target = is_pointer_target,
                   .type = type,
                   .swizzle = "",
                   .space = is_pointer_target ? get_pointee_space(target) : get_address_space(type),
                   .size = get_size(type),
                   .has_gaps = type.kind == CXType_Record};
  if (is_array_type(type) || type.kind == CXType_Void) return;
  Node *outermost = is_vector_type(type) ? narrow_to_components(&access) : include_parentheses(target);
  if (outermost->parent->kind == CXCursor_MemberRefExpr || is_unary_operator(outermost->parent, "&")) return;
  if (access.space == ADDRESS_SPACE_PRIVATE && !is_pointer_target && !access.index && is_bounded_element(target))
    return;
  /* A typedef can lower the alignment of the canonical type. */
  CXType written_type = clang_getCursorType(target->cursor);
  if (is_pointer_target) written_type = clang_getPointeeType(written_type);
  size_t alignment = min_size((size_t)clang_Type_getAlignOf(written_type), (size_t)clang_Type_getAlignOf(type));
  access.is_packed = !is_pointer_target && is_in_packed_record(target, alignment);
  access.alignment = access.is_packed                ? 1
                     : access.index || access.offset ? min_size(alignment, get_component_size(type))
                                                     : alignment;
  access.mode = get_use(outermost);
  access.form = access.mode & ACCESS_BIT_WRITE ? FORM_STORE : access.mode ? FORM_LOAD : FORM_OPAQUE;
  access.expression = access.form == FORM_STORE ? outermost->parent : outermost;
  if (access.form == FORM_OPAQUE) access.mode = READ_WRITE;
  add_access(access);
}

/* Describes the access of vloadn, vstoren or one of their variants for half. */
static void describe_vector_transfer(Access *access, const char *name) {
  size_t width = max_size(strtoul(name + strcspn(name, "123456789"), nullptr, 10), 1), element_size = access->size;
  bool is_aligned = strstr(name, "a_half");
  access->mode = has_prefix(name, "vload") ? ACCESS_BIT_READ : ACCESS_BIT_WRITE;
  access->index = get_child(access->expression, access->expression->children.count - 2);
  access->size = width * element_size;
  access->stride = (is_aligned && width == 3 ? 4 : width) * element_size;
  if (is_aligned) access->alignment = access->stride;
}

/* Describes what the built-in function `name` does with its pointer argument at `position`, counted from 1. */
static void describe_built_in(Access *access, const char *name, size_t position) {
  if (has_prefix(name, "vload") || has_prefix(name, "vstore")) {
    describe_vector_transfer(access, name);
  } else if (is_listed(name, "async_work_group_copy async_work_group_strided_copy")) {
    access->form = FORM_ASYNC_COPY;
    access->mode = position == 1 ? ACCESS_BIT_WRITE : ACCESS_BIT_READ;
  } else if (is_listed(name, "fract frexp lgamma_r modf remquo sincos")) {
    access->mode = ACCESS_BIT_WRITE;
    if (is_vector_type(access->type))
      access->size = (size_t)clang_getNumElements(access->type) * get_component_size(access->type);
  } else if (has_prefix(name, "atomic_") || has_prefix(name, "atom_")) {
    if (strstr(name, "_load")) access->mode = ACCESS_BIT_READ;
    if (strstr(name, "_store") || strstr(name, "_init") || strstr(name, "_clear")) access->mode = ACCESS_BIT_WRITE;
    access->is_exchange = strstr(name, "_xchg") || has_prefix(name, "atomic_exchange");
  } else {
    access->form = FORM_OPAQUE;
  }
}

/* A call with a further argument has a sampler, which may define reads outside the image, or a mipmap level. */
static void find_pixel_access(Node *call, const char *name) {
  bool is_write = has_prefix(name, "write_image");
  if ((!is_write && !has_prefix(name, "read_image")) || call->children.count != 3U + is_write) return;
  /* PoCL 3.1 lacks get_image_width for this type, and aborts the process at the launch. */
  if (strstr(clang_getCString(clang_getTypeSpelling(get_child(call, 1)->type)), "image1d_buffer_t")) return;
  add_access((Access){.form = FORM_PIXEL,
                      .mode = is_write ? ACCESS_BIT_WRITE : ACCESS_BIT_READ,
                      .space = ADDRESS_SPACE_GLOBAL,
                      .expression = call,
                      .target = get_child(call, 1),
                      .index = get_child(call, 2),
                      .origins.has_checked = true});
}

static void find_call_accesses(Node *call) {
  bool is_call = call->kind == CXCursor_CallExpr;
  const char *name = is_call ? get_name(call->cursor) : "";
  if (is_listed(name, "printf prefetch get_fence to_global to_local to_private") || has_prefix(name, "as_")) return;
  find_pixel_access(call, name);
  for (size_t i = is_call; i < call->children.count; i++) {
    Node *argument = get_child(call, i);
    if (!is_pointer(argument)) continue;
    /* The conversion to a generic parameter would hide the address space. */
    Node *original = argument;
    while (is_implicit_cast(original) && is_pointer(get_child(original, 0))) original = get_child(original, 0);
    size_t size = get_size(get_pointee_type(argument));
    Access access = {.form = FORM_CALL,
                     .mode = READ_WRITE,
                     .space = get_pointee_space(original),
                     .expression = call,
                     .target = argument,
                     .is_pointer_target = true,
                     .type = get_pointee_type(argument),
                     .size = size,
                     .alignment = size};
    describe_built_in(&access, name, i);
    add_access(access);
  }
}

static bool is_indirect_lvalue(const Node *node) {
  if (node->kind == CXCursor_ArraySubscriptExpr) return !is_vector_type(get_child(node, 0)->type);
  return node->kind == CXCursor_MemberRefExpr ? !is_named_lvalue(node) : is_unary_operator(node, "*");
}

/* libclang exposes a built-in such as __atomic_load_n, which has its own syntax, as no particular kind. */
static bool is_built_in_call(const Node *node) {
  if (node->kind == CXCursor_CallExpr) return !node->callee || !node->callee->definition;
  return node->kind == CXCursor_UnexposedExpr && node->children.count > 1 && has_prefix(node->start, "__");
}

static bool is_aliasing_use(Node *node) {
  if (node->type.kind == CXType_Pointer && get_address_space(node->type) != ADDRESS_SPACE_PRIVATE) return true;
  if (node->kind == CXCursor_DeclRefExpr) return !get_use(include_parentheses(node));
  return get_initializer(node) && get_initializer(node)->kind == CXCursor_InitListExpr;
}

static void record_variable_use(Node *node) {
  Variable *variable = node->variable;
  variable->is_aliased |= is_aliasing_use(node);
  if (node->kind == CXCursor_VarDecl && get_initializer(node)) APPEND(variable->assignments, node);
  else if (node->kind == CXCursor_DeclRefExpr && (get_use(include_parentheses(node)) & ACCESS_BIT_WRITE))
    APPEND(variable->assignments, include_parentheses(node)->parent);
}

void find_accesses(Function *function) {
  FOR_EACH (Node, node, function->nodes)
    if (node->variable && !node->is_unevaluated) record_variable_use(node);
  FOR_EACH (Node, node, function->nodes) {
    if (node->is_unevaluated) continue;
    if (is_indirect_lvalue(node)) find_direct_access(node, false);
    else if (find_swizzle(node) && is_pointer(get_child(node, 0))) find_direct_access(get_child(node, 0), true);
    else if (is_built_in_call(node)) find_call_accesses(node);
  }
}
