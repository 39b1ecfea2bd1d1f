#include "model/named_types.h"

#include "model/source_text.h"

/* The element type of one node, or the reason why it has none. */
typedef struct {
  const ElementType *type;
  const char *failure;
  size_t failed_node; /* This is the node itself, or one that it depends on. */
  bool is_in_progress;
} ResolvedType;

struct NamedTypes {
  RefCounted ref_counted;
  TypeTree tree;
  ResolvedType resolved[];
};

static const char OUT_OF_MEMORY[] = "out of memory";

static void destroy_named_types(RefCounted *ref_counted) {
  NamedTypes *types = (NamedTypes *)ref_counted;
  for (size_t i = 0; i < types->tree.nodes.count; i++) release_type(types->resolved[i].type);
  type_tree_free(&types->tree);
  free(types);
}

static size_t find_root(const TypeTree *tree, const char *name) {
  for (size_t i = 0; i < tree->nodes.count; i++)
    if (tree->nodes.items[i].parent == NO_NODE && strcmp(tree->nodes.items[i].name, name) == 0) return i;
  return NO_NODE;
}

static const ElementType *get_leaf_type(TypeNodeKind kind, const ProbeResult *result) {
  TypeInfo info = decode_type_info(result);
  if (info.components) {
    StringBuffer name =
        format_string("%s%.0zu", get_type_name(info.element), info.components > 1 ? info.components : 0);
    return find_built_in_type(name.text, strlen(name.text));
  }
  /* The probe does not identify bool, pointers and atomic types, so they become the scalar of the same size. */
  for (Type scalar = 0; scalar < OPENCL_TYPE_COUNT; scalar++) {
    TypeNodeKind scalar_kind = type_is_float(scalar)           ? NODE_FLOAT
                               : *get_type_name(scalar) == 'u' ? NODE_UNSIGNED
                                                               : NODE_SIGNED;
    if (scalar_kind == kind && get_type_size(scalar) == result->size) return get_scalar_type(scalar);
  }
  return nullptr;
}

static ResolvedType make_failure(size_t index, const char *failure) {
  return (ResolvedType){.failure = failure, .failed_node = index};
}

static ResolvedType resolve_node(NamedTypes *types, const ProbeResult *results, size_t index);

static ResolvedType build_record(NamedTypes *types, const ProbeResult *results, size_t index) {
  const TypeNode *nodes = types->tree.nodes.items, *node = &nodes[index];
  bool is_union = node->kind == NODE_UNION;
  ElementType *type = new_struct_type(node->parent == NO_NODE ? node->name
                                      : is_union              ? "union"
                                                              : "struct",
                                      is_union, results[index].size, results[index].alignment);
  ResolvedType field = type ? (ResolvedType){} : make_failure(index, OUT_OF_MEMORY);
  for (size_t i = index + 1; !field.failure && i < types->tree.nodes.count && nodes[i].parent != NO_NODE; i++) {
    if (nodes[i].parent != index || (field = resolve_node(types, results, i)).failure) continue;
    if (!add_struct_field(type, (Member){nodes[i].name, strlen(nodes[i].name), results[i].tag, field.type}))
      field = make_failure(index, OUT_OF_MEMORY);
  }
  if (!field.failure) return (ResolvedType){.type = type};
  release_type(type);
  return field;
}

/* A typedef has its own name, and may have its own alignment. A built-in type keeps its identity. */
[[nodiscard]] static const ElementType *copy_as_typedef(const ElementType *original, const char *name,
                                                        size_t alignment) {
  if (original->kind == KIND_SCALAR || original->kind == KIND_VECTOR) return original;
  ElementType *type = original->kind == KIND_ARRAY
                          ? new_array_type(name, original->element, original->member_count)
                          : new_struct_type(name, original->kind == KIND_UNION, original->size, alignment);
  if (type) type->alignment = alignment;
  for (size_t i = 0; type && original->fields && i < original->member_count; i++)
    if (!add_struct_field(type, original->fields[i])) {
      release_type(type);
      return nullptr;
    }
  return type;
}

static ResolvedType build_node(NamedTypes *types, const ProbeResult *results, size_t index) {
  const TypeNode *node = &types->tree.nodes.items[index];
  const ProbeResult *result = &results[index];
  const char *root_name = node->parent == NO_NODE ? node->name : nullptr;
  if (node->kind == NODE_ERROR) return make_failure(index, node->detail);
  if (result->built_in == DEVICE_DEPENDENT) return make_failure(index, "it differs between the context's devices");
  if (node->kind == NODE_STRUCT || node->kind == NODE_UNION) return build_record(types, results, index);
  if (node->kind != NODE_ARRAY && node->kind != NODE_REFERENCE) {
    const ElementType *leaf = get_leaf_type(node->kind, result);
    return leaf ? (ResolvedType){.type = leaf} : make_failure(index, "it is not a scalar or vector type of OpenCL C");
  }
  size_t dependency = node->kind == NODE_ARRAY ? index + 1 : find_root(&types->tree, node->detail);
  if (dependency >= types->tree.nodes.count) return make_failure(index, "its type is not declared at file scope");
  ResolvedType inner = resolve_node(types, results, dependency);
  if (!inner.type) return inner;
  const ElementType *type;
  if (node->kind == NODE_ARRAY) {
    ElementType *array = new_array_type(root_name, inner.type, inner.type->size ? result->size / inner.type->size : 0);
    if (array) array->alignment = result->alignment;
    type = array;
  } else {
    type = root_name ? copy_as_typedef(inner.type, root_name, result->alignment) : retain_type(inner.type);
  }
  return type ? (ResolvedType){.type = type} : make_failure(index, OUT_OF_MEMORY);
}

/* The result's type belongs to `types`. */
static ResolvedType resolve_node(NamedTypes *types, const ProbeResult *results, size_t index) {
  ResolvedType *resolved = &types->resolved[index];
  if (resolved->is_in_progress) return make_failure(index, "it contains itself");
  if (resolved->type || resolved->failure) return *resolved;
  resolved->is_in_progress = true;
  *resolved = build_node(types, results, index);
  const ElementType *type = resolved->type;
  if (type && (type->size != results[index].size || type->depth > MAX_TYPE_DEPTH)) {
    *resolved = make_failure(index, type->depth > MAX_TYPE_DEPTH ? "it is nested too deeply"
                                                                 : "libclang and the device's compiler disagree on it");
    release_type(type);
  }
  return *resolved;
}

bool store_named_types(ProgramState *program, TypeTree *tree, const ProbeResult *results, ValidationError *error) {
  NamedTypes *types = calloc(1, sizeof *types + tree->nodes.count * sizeof(ResolvedType));
  if (!types) return set_out_of_memory_error(error);
  types->ref_counted = (RefCounted){1, destroy_named_types};
  types->tree = *tree;
  *tree = (TypeTree){};
  for (size_t i = 0; i < types->tree.nodes.count; i++)
    if (resolve_node(types, results, i).failure == OUT_OF_MEMORY) {
      destroy_named_types(&types->ref_counted);
      return set_out_of_memory_error(error);
    }
  program->named_types = types;
  return true;
}

/* As in "Particle.position". */
static StringBuffer format_node_path(const TypeTree *tree, size_t index) {
  StringBuffer path = {};
  for (; index != NO_NODE; index = tree->nodes.items[index].parent)
    if (*tree->nodes.items[index].name)
      path = format_string("%s%s%s", tree->nodes.items[index].name, *path.text ? "." : "", path.text);
  return path;
}

const char *get_next_type_name(const NamedTypes *types, size_t *index) {
  while (*index < types->tree.nodes.count) {
    size_t i = (*index)++;
    if (types->tree.nodes.items[i].parent == NO_NODE && types->resolved[i].type) return types->tree.nodes.items[i].name;
  }
  return nullptr;
}

static StringBuffer format_type_list(const NamedTypes *types) {
  constexpr size_t MAX_LIST_LENGTH = 500;
  StringBuffer list = {};
  size_t omitted_count = 0;
  size_t index = 0;
  for (const char *name; (name = get_next_type_name(types, &index));) {
    if (strlen(list.text) + strlen(name) > MAX_LIST_LENGTH) omitted_count++;
    else string_append_item(&list, ", ", name);
  }
  if (omitted_count) string_append(&list, " and %zu more", omitted_count);
  return format_string("it declares %s", *list.text ? list.text : "no type at file scope");
}

static size_t find_typedef_or_tag(const TypeTree *tree, const char *name) {
  static const char *const KEYWORDS[] = {"", "struct ", "union ", "enum "};
  size_t index = NO_NODE;
  for (size_t i = 0; index == NO_NODE && i < COUNT_OF(KEYWORDS); i++)
    index = find_root(tree, FORMAT("%s%s", KEYWORDS[i], name));
  return index;
}

static const char *find_last_replacement(const TypeTree *tree, const char *name) {
  for (size_t i = tree->macros.count; i-- > 0;)
    if (strcmp(tree->macros.items[i].name, name) == 0) return tree->macros.items[i].replacement;
  return nullptr;
}

const ElementType *find_named_type(const NamedTypes *types, const char *name, ValidationError *error) {
  constexpr size_t MAX_EXPANSION_COUNT = 16;
  const TypeTree *tree = &types->tree;
  StringBuffer normalized = {};
  for (Token token = get_next_token(name); token.length; token = get_next_token(get_token_end(token)))
    string_append_item(&normalized, " ", FORMAT("%.*s", (int)token.length, token.start));
  const char *expanded = normalized.text, *replacement;
  size_t index;
  for (size_t count = 0; (index = find_typedef_or_tag(tree, expanded)) == NO_NODE && count < MAX_EXPANSION_COUNT &&
                         (replacement = find_last_replacement(tree, expanded));
       count++)
    expanded = replacement;
  const ElementType *type =
      index == NO_NODE ? find_built_in_type(expanded, strlen(expanded)) : types->resolved[index].type;
  /* find_built_in_type ignores letter case, and OpenCL C does not. */
  if (type && (index != NO_NODE || (!tree->failure && strcmp(type->name, expanded) == 0))) return type;
  StringBuffer cause = format_string("the program has no type \"%.100s\"", name), hint = format_type_list(types);
  if (tree->failure || index != NO_NODE) {
    cause = format_string("the layout of \"%.100s\" is unknown: ", name);
    if (tree->failure) string_append(&cause, "%s", tree->failure);
    else
      string_append(&cause, "in %.100s, %s", format_node_path(tree, types->resolved[index].failed_node).text,
                    types->resolved[index].failure);
    hint = format_string("declare it completely, in standard OpenCL C and alike for all devices");
  }
  (void)set_validation_error(error, CL_INVALID_VALUE, cause.text, hint.text);
  return nullptr;
}
