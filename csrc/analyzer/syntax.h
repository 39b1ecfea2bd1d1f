/* The syntax tree of a function, copied from libclang, with the annotations that the later passes add. */
#ifndef CLBUF_ANALYZER_SYNTAX_H
#define CLBUF_ANALYZER_SYNTAX_H

#include "analyzer/allocation.h"
#include "analyzer/protocol.h"
#include "analyzer/unit.h"

typedef struct Node Node;
typedef VECTOR(Node *) NodeList;

struct Node {
  CXCursor cursor;
  enum CXCursorKind kind;
  CXType type;             /* This is canonical. */
  const char *start, *end; /* The node's text. */
  Node *parent;
  NodeList children;   /* These are in source order. Only those from a macro of OpenCL C can overlap. */
  bool is_unevaluated; /* It is in an operand of sizeof or typeof, or in a constant initializer. */
  bool contains_label; /* A goto, or a switch outside it, can jump into it. */

  struct Variable *variable; /* The variable that it declares or names. */
  struct Function *callee;   /* The called function, if the source declares it. */
  const Node *last_barrier;  /* The last call in it that is or contains a barrier. */
  struct Access *access;     /* The first of the accesses that this expression performs. */
};

/* Returns the tree of `cursor`, whose source is `text`, and appends its nodes to `nodes` in preorder. */
Node *build_tree(CXCursor cursor, const char *text, NodeList *nodes);

static inline Node *get_child(const Node *node, size_t index) { return node->children.items[index]; }
static inline Node *get_last_child(const Node *node) { return get_child(node, node->children.count - 1); }
static inline int get_text_length(const Node *node) { return (int)(node->end - node->start); }

/* The extent of an expression statement, or of a jump, omits its semicolon. This includes it. */
const char *get_statement_end(const Node *statement);

const char *get_name(CXCursor cursor);
const char *skip_spaces(const char *text);
size_t get_identifier_length(const char *text);
bool has_prefix(const char *text, const char *prefix);

/* Whether `word` is one of the space-separated `words`. */
bool is_listed(const char *word, const char *words);

/* As in "blur.cl:12". */
const char *format_location(const Node *node);

bool is_unary_operator(const Node *node, const char *spelling);
bool is_binary_operator(const Node *node, const char *spelling);
bool is_increment_or_decrement(const Node *node);
bool is_implicit_cast(const Node *node);
bool is_cast(const Node *node);
bool is_loop(const Node *node);
bool is_zero_literal(const Node *node);

Node *get_loop_body(const Node *loop);
Node *strip_parentheses(Node *node);

/* Returns the outermost parentheses around `node`, or `node` itself. */
Node *include_parentheses(Node *node);

/* Returns the initializer of a variable's declaration, or nullptr. */
Node *get_initializer(const Node *declaration);

bool is_array_type(CXType type);
bool is_vector_type(CXType type);
size_t get_component_size(CXType vector);
AddressSpace get_address_space(CXType type);

/* libclang gives an array parameter, and the expressions on it, the array's type. These treat them as pointers. */
bool is_array(const Node *node);
bool is_pointer(const Node *node);
CXType get_pointee_type(const Node *pointer);
AddressSpace get_pointee_space(const Node *pointer);

/* Whether it is a pointer to memory that is, or can be, other than private. */
bool is_shared_pointer(const Node *node);

#endif
