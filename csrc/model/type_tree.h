/* The types that a source declares, as the analyzer reports them: names and structure, without layouts. */
#ifndef CLBUF_MODEL_TYPE_TREE_H
#define CLBUF_MODEL_TYPE_TREE_H

#include "model/analyzer_client.h"
#include "model/compiler.h"

constexpr size_t NO_NODE = SIZE_MAX;

/* These two are the records of analyzer/protocol.h. */
typedef struct {
  size_t position, parent; /* A root's parent is NO_NODE. */
  TypeNodeKind kind;
  const char *name, *detail;
} TypeNode;

typedef struct {
  size_t position;
  const char *name, *replacement;
} Macro;

/* A zeroed tree is empty. */
typedef struct {
  char *text; /* This owns the strings. */
  VECTOR(TypeNode) nodes;
  VECTOR(Macro) macros;
  const char *failure; /* This is an error in the source that may affect any type. There are then no nodes. */
} TypeTree;

/* Runs the analyzer, and replaces the contents of `tree`. The caller frees the tree, also after a failure. */
[[nodiscard]] bool query_type_tree(TypeTree *tree, const AnalyzerRequest *request, ValidationError *error);
void type_tree_free(TypeTree *tree);

/* Writes directives that must precede the user's source in a probe that has the layout queries. */
void write_macro_saves(FILE *out, const TypeTree *tree);

/* Writes statements for a probe kernel. They output one result for each node, whose tag is the offset of a field. */
void write_layout_queries(FILE *out, const TypeTree *tree);

/* Whether the results of one tree's layout queries apply to the other too. */
bool have_same_queries(const TypeTree *a, const TypeTree *b);

#endif
