#include "model/type_tree.h"

static const char *read_column(char **line) { return *line ? strsep(line, "\t") : ""; }
static size_t read_number(char **line) { return (size_t)strtol(read_column(line), nullptr, 10); }

[[nodiscard]] static bool add_record(TypeTree *tree, char *line) {
  const char *tag = read_column(&line);
  if (strcmp(tag, "error") == 0) tree->failure = read_column(&line);
  size_t position = read_number(&line);
  const char *name = read_column(&line);
  if (strcmp(tag, "macro") == 0) return VECTOR_PUSH(tree->macros, (Macro){position, name, read_column(&line)});
  if (strcmp(tag, "type") != 0) return true;
  size_t parent = read_number(&line);
  TypeNodeKind kind = (TypeNodeKind)*read_column(&line);
  return VECTOR_PUSH(tree->nodes, (TypeNode){position, parent, kind, name, read_column(&line)});
}

bool query_type_tree(TypeTree *tree, const AnalyzerRequest *request, ValidationError *error) {
  type_tree_free(tree);
  if (!(tree->text = run_analyzer(request, error))) return false;
  for (char *rest = tree->text, *line; (line = strsep(&rest, "\n"));)
    if (!add_record(tree, line)) return set_out_of_memory_error(error);
  return true;
}

void type_tree_free(TypeTree *tree) {
  free(tree->text);
  free(tree->nodes.items);
  free(tree->macros.items);
  *tree = (TypeTree){};
}

/* Returns the first node whose name, or tag, is also that of `macro`, or nullptr. */
static const TypeNode *find_shadowed_node(const TypeTree *tree, const Macro *macro) {
  for (const TypeNode *node = tree->nodes.items; node < tree->nodes.items + tree->nodes.count; node++) {
    const char *space = strchr(node->name, ' ');
    if (strcmp(space ? space + 1 : node->name, macro->name) == 0) return node;
  }
  return nullptr;
}

void write_macro_saves(FILE *out, const TypeTree *tree) {
  for (size_t i = 0; i < tree->macros.count; i++)
    if (find_shadowed_node(tree, &tree->macros.items[i]))
      fprintf(out, "#pragma push_macro(\"%s\")\n", tree->macros.items[i].name);
}

/* The analyzer reports names after macro expansion, so the source's macros must not expand them again. But the driver's
 * macros must: PoCL renames built-in functions such as `length` by macro, and with them the fields of that name. */
static void write_macro_restores(FILE *out, const TypeTree *tree) {
  for (size_t i = tree->macros.count; i-- > 0;) {
    const Macro *macro = &tree->macros.items[i];
    const TypeNode *node = find_shadowed_node(tree, macro);
    if (node)
      fprintf(out, macro->position < node->position ? "#undef %s\n" : "#pragma pop_macro(\"%s\")\n", macro->name);
  }
}

static bool is_leaf(TypeNodeKind kind) {
  return kind == NODE_SIGNED || kind == NODE_UNSIGNED || kind == NODE_FLOAT || kind == NODE_VECTOR;
}

void write_layout_queries(FILE *out, const TypeTree *tree) {
  write_macro_restores(out, tree);
  for (size_t i = 0; i < tree->nodes.count; i++) {
    const TypeNode *node = &tree->nodes.items[i];
    if (node->kind == NODE_ERROR) {
      fputs("clbuf_out++;\n", out);
      continue;
    }
    bool is_root = node->parent == NO_NODE, is_field = !is_root && *node->name;
    if (is_root) fprintf(out, "typedef %s", node->name);
    else if (is_field) fprintf(out, "typedef __typeof__(((clbuf_type_%zu *)0)->%s)", node->parent, node->name);
    else fprintf(out, "typedef __typeof__((*(clbuf_type_%zu *)0)[0])", node->parent);
    fprintf(out, " clbuf_type_%zu; CLBUF_WRITE_%s(", i, is_leaf(node->kind) ? "RESULT" : "SIZE");
    if (is_field) fprintf(out, "__builtin_offsetof(clbuf_type_%zu, %s)", node->parent, node->name);
    else fputc('0', out);
    fprintf(out, ", clbuf_type_%zu)\n", i);
  }
}

bool have_same_queries(const TypeTree *a, const TypeTree *b) {
  if (a->nodes.count != b->nodes.count) return false;
  for (size_t i = 0; i < a->nodes.count; i++) {
    const TypeNode *x = &a->nodes.items[i], *y = &b->nodes.items[i];
    if (x->parent != y->parent || strcmp(x->name, y->name) != 0 ||
        (x->kind != y->kind && !(is_leaf(x->kind) && is_leaf(y->kind))))
      return false;
  }
  return true;
}
