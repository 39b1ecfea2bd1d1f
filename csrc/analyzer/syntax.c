#include "analyzer/syntax.h"

#include <ctype.h>

typedef struct {
  const char *text;
  NodeList *nodes;
  Node *parent;
} TreeBuilder;

static Node *build_node(CXCursor cursor, TreeBuilder builder);

static enum CXChildVisitResult add_child(CXCursor cursor, CXCursor, CXClientData data) {
  const TreeBuilder *builder = data;
  /* libclang visits the first operand of `a ?: b` three times, and a struct both before and in its variable. */
  bool is_repeated = builder->parent->kind == CXCursor_UnexposedExpr && builder->parent->children.count &&
                     builder->text + get_position(clang_getRangeStart(clang_getCursorExtent(cursor))) ==
                         get_last_child(builder->parent)->start;
  bool is_tag =
      cursor.kind == CXCursor_StructDecl || cursor.kind == CXCursor_UnionDecl || cursor.kind == CXCursor_EnumDecl;
  if (!is_repeated && !is_tag &&
      (clang_isExpression(cursor.kind) || clang_isStatement(cursor.kind) || clang_isDeclaration(cursor.kind))) {
    Node *child = build_node(cursor, *builder);
    NodeList *siblings = &builder->parent->children;
    APPEND(*siblings, child);
    size_t index = siblings->count - 1;
    for (; index > 0 && siblings->items[index - 1]->start > child->start; index--)
      siblings->items[index] = siblings->items[index - 1];
    siblings->items[index] = child;
  }
  return CXChildVisit_Continue;
}

/* The extent of a vector literal with one operand, such as `(float4)(x)`, omits its last parenthesis. So does that of
 * every node that ends with it. */
static void extend_over_vector_literal(Node *node) {
  const Node *last = get_last_child(node);
  const char *end = last->end;
  if (node->kind == CXCursor_CStyleCastExpr) {
    const char *previous = last->start - 1;
    while (isspace((unsigned char)*previous)) previous--;
    if (*previous == '(') end = skip_spaces(end) + 1;
  }
  if (end > node->end) node->end = end;
}

static Node *build_node(CXCursor cursor, TreeBuilder builder) {
  CXSourceRange extent = clang_getCursorExtent(cursor);
  Node *node = NEW(Node, .cursor = cursor, .kind = cursor.kind, .parent = builder.parent,
                   .type = clang_getCanonicalType(clang_getCursorType(cursor)),
                   .start = builder.text + get_position(clang_getRangeStart(extent)),
                   .end = builder.text + get_position(clang_getRangeEnd(extent)));
  APPEND(*builder.nodes, node);
  builder.parent = node;
  clang_visitChildren(cursor, add_child, &builder);
  bool is_case = node->kind == CXCursor_CaseStmt || node->kind == CXCursor_DefaultStmt;
  for (Node *outer = is_case || node->kind == CXCursor_LabelStmt ? node : nullptr;
       outer && !(is_case && outer->kind == CXCursor_SwitchStmt); outer = outer->parent)
    outer->contains_label = true;
  if (node->children.count) extend_over_vector_literal(node);
  /* A statement that ends with another one must contain all of that one. */
  if (clang_isStatement(node->kind) && node->kind != CXCursor_ReturnStmt && node->children.count &&
      get_last_child(node)->end >= node->end)
    node->end = get_statement_end(get_last_child(node));
  return node;
}

static bool is_unevaluated_operand(const Node *node) {
  const Node *parent = node->parent;
  switch (parent->kind) {
  case CXCursor_FunctionDecl:
  case CXCursor_CStyleCastExpr:
  case CXCursor_CompoundLiteralExpr:
  case CXCursor_CaseStmt:
    return node != get_last_child(parent);
  case CXCursor_VarDecl:
    return node != get_initializer(parent) || get_address_space(parent->type) != ADDRESS_SPACE_PRIVATE;
  default:
    return parent->kind == CXCursor_UnaryExpr || clang_isDeclaration(parent->kind);
  }
}

Node *build_tree(CXCursor cursor, const char *text, NodeList *nodes) {
  Node *root = build_node(cursor, (TreeBuilder){text, nodes, nullptr});
  FOR_EACH (Node, node, *nodes)
    node->is_unevaluated = node->parent && (node->parent->is_unevaluated || is_unevaluated_operand(node));
  return root;
}

const char *get_statement_end(const Node *statement) {
  const char *next = skip_spaces(statement->end);
  return *next == ';' && statement->end[-1] != ';' ? next + 1 : statement->end;
}

const char *get_name(CXCursor cursor) { return clang_getCString(clang_getCursorSpelling(cursor)); }

const char *skip_spaces(const char *text) { return text + strspn(text, " \t\n"); }

size_t get_identifier_length(const char *text) {
  size_t length = 0;
  while (isalnum((unsigned char)text[length]) || text[length] == '_') length++;
  return length;
}

bool has_prefix(const char *text, const char *prefix) { return strncmp(text, prefix, strlen(prefix)) == 0; }

bool is_listed(const char *word, const char *words) {
  size_t length = strlen(word);
  for (const char *match = words; length && (match = strstr(match, word)); match++)
    if ((match == words || match[-1] == ' ') && (match[length] == ' ' || !match[length])) return true;
  return false;
}

const char *format_location(const Node *node) {
  CXString file;
  unsigned line;
  clang_getPresumedLocation(clang_getRangeStart(clang_getCursorExtent(node->cursor)), &file, &line, nullptr);
  return FORMAT_TEXT("%s:%u", copy_and_dispose(file).text, line);
}

/* libclang 16 has no operator kinds, so the operator is read from the text between `start` and `end`. */
static bool is_spelled(const char *start, const char *end, const char *spelling) {
  return start < end && has_prefix(start = skip_spaces(start), spelling) &&
         skip_spaces(start + strlen(spelling)) >= end;
}

bool is_unary_operator(const Node *node, const char *spelling) {
  return node->kind == CXCursor_UnaryOperator && (is_spelled(node->start, get_child(node, 0)->start, spelling) ||
                                                  is_spelled(get_child(node, 0)->end, node->end, spelling));
}

bool is_binary_operator(const Node *node, const char *spelling) {
  return node->kind == CXCursor_BinaryOperator &&
         is_spelled(get_child(node, 0)->end, get_child(node, 1)->start, spelling);
}

bool is_increment_or_decrement(const Node *node) {
  return is_unary_operator(node, "++") || is_unary_operator(node, "--");
}

bool is_implicit_cast(const Node *node) {
  return node->kind == CXCursor_UnexposedExpr && node->children.count == 1 &&
         get_child(node, 0)->start == node->start && get_child(node, 0)->end == node->end;
}

bool is_cast(const Node *node) { return node->kind == CXCursor_CStyleCastExpr || is_implicit_cast(node); }

bool is_loop(const Node *node) {
  return node->kind == CXCursor_ForStmt || node->kind == CXCursor_WhileStmt || node->kind == CXCursor_DoStmt;
}

bool is_zero_literal(const Node *node) {
  while (is_cast(node) || node->kind == CXCursor_ParenExpr) node = get_last_child(node);
  return node->kind == CXCursor_IntegerLiteral &&
         clang_EvalResult_getAsLongLong(clang_Cursor_Evaluate(node->cursor)) == 0;
}

Node *get_loop_body(const Node *loop) {
  return loop->kind == CXCursor_DoStmt ? get_child(loop, 0) : get_last_child(loop);
}

Node *strip_parentheses(Node *node) {
  while (node->kind == CXCursor_ParenExpr) node = get_child(node, 0);
  return node;
}

Node *include_parentheses(Node *node) {
  while (node->parent->kind == CXCursor_ParenExpr) node = node->parent;
  return node;
}

Node *get_initializer(const Node *declaration) {
  return clang_Cursor_isNull(clang_Cursor_getVarDeclInitializer(declaration->cursor)) || !declaration->children.count
             ? nullptr
             : get_last_child(declaration);
}

bool is_array_type(CXType type) { return type.kind == CXType_ConstantArray || type.kind == CXType_IncompleteArray; }
bool is_vector_type(CXType type) { return type.kind == CXType_ExtVector || type.kind == CXType_Vector; }

size_t get_component_size(CXType vector) { return (size_t)clang_Type_getSizeOf(clang_getElementType(vector)); }

AddressSpace get_address_space(CXType type) {
  /* The order is that of clang's LangAS. */
  static const AddressSpace SPACES[] = {ADDRESS_SPACE_PRIVATE,  ADDRESS_SPACE_GLOBAL,  ADDRESS_SPACE_LOCAL,
                                        ADDRESS_SPACE_CONSTANT, ADDRESS_SPACE_PRIVATE, ADDRESS_SPACE_GENERIC};
  unsigned index = type.kind == CXType_Invalid ? 0 : clang_getAddressSpace(type);
  return index < COUNT_OF(SPACES) ? SPACES[index] : ADDRESS_SPACE_GLOBAL;
}

bool is_array(const Node *node) {
  if (!is_array_type(node->type)) return false;
  if (node->kind == CXCursor_ParenExpr) return is_array(get_child(node, 0));
  if (node->kind == CXCursor_DeclRefExpr) return clang_getCursorReferenced(node->cursor).kind != CXCursor_ParmDecl;
  if (node->kind == CXCursor_UnaryOperator) return is_unary_operator(node, "*");
  return node->kind != CXCursor_ParmDecl && node->kind != CXCursor_BinaryOperator &&
         node->kind != CXCursor_CompoundAssignOperator && node->kind != CXCursor_ConditionalOperator &&
         node->kind != CXCursor_StmtExpr && !is_cast(node);
}

bool is_pointer(const Node *node) {
  return node->type.kind == CXType_Pointer || (is_array_type(node->type) && !is_array(node));
}

CXType get_pointee_type(const Node *pointer) {
  return is_array_type(pointer->type) ? clang_getArrayElementType(pointer->type) : clang_getPointeeType(pointer->type);
}

AddressSpace get_pointee_space(const Node *pointer) {
  return get_address_space(is_array_type(pointer->type) ? pointer->type : get_pointee_type(pointer));
}

bool is_shared_pointer(const Node *node) {
  return is_pointer(node) && get_pointee_space(node) != ADDRESS_SPACE_PRIVATE;
}
