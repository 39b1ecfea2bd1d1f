#include "analyzer/type_list.h"

#include <stdio.h>

#include "analyzer/protocol.h"

/* The node that is about to be written. */
typedef struct {
  const Unit *unit;
  long *node_count;
  long parent;
  unsigned position;
  const char *name;
} Node;

/* Returns a template for the node's children. */
static Node write_node(Node node, TypeNodeKind kind, const char *detail) {
  printf("type\t%u\t%s\t%ld\t%c\t%s\n", node.position, node.name, node.parent, kind, detail);
  node.parent = (*node.node_count)++;
  node.name = "";
  return node;
}

static bool is_record_declaration(CXCursor cursor) {
  return cursor.kind == CXCursor_StructDecl || cursor.kind == CXCursor_UnionDecl;
}

/* Returns the name by which the source refers to a declared type, such as "Particle" or "struct node". It is empty for
 * an untagged type, and for a type of the compiler's header. */
static StringBuffer get_declared_name(const Unit *unit, CXCursor declaration) {
  if (!unit_contains(unit, clang_getCursorLocation(clang_getCanonicalCursor(declaration)))) return (StringBuffer){};
  if (declaration.kind == CXCursor_TypedefDecl) return copy_and_dispose(clang_getCursorSpelling(declaration));
  if (!is_record_declaration(declaration) && declaration.kind != CXCursor_EnumDecl) return (StringBuffer){};
  /* An untagged type is spelled with its location, or as its typedef. */
  StringBuffer name = copy_and_dispose(clang_getTypeSpelling(clang_getCursorType(declaration)));
  return !clang_Cursor_isAnonymous(declaration) && strchr(name.text, ' ') ? name : (StringBuffer){};
}

static TypeNodeKind get_leaf_kind(CXType type) {
  if (type.kind == CXType_Atomic) return get_leaf_kind(clang_getCanonicalType(clang_Type_getValueType(type)));
  if (type.kind == CXType_Vector || type.kind == CXType_ExtVector) return NODE_VECTOR;
  if (type.kind == CXType_Half || type.kind == CXType_Float || type.kind == CXType_Double) return NODE_FLOAT;
  if (type.kind == CXType_Pointer || (type.kind >= CXType_Bool && type.kind <= CXType_ULong)) return NODE_UNSIGNED;
  if (type.kind == CXType_Enum || (type.kind >= CXType_Char_S && type.kind <= CXType_Long)) return NODE_SIGNED;
  return NODE_ERROR;
}

static const char *find_unsupported_reason(CXType canonical) {
  long long size = clang_Type_getSizeOf(canonical);
  if (size < 0 || size > INT32_MAX) return size < 0 ? "it is an incomplete type" : "its size is 2 GiB or more";
  bool is_aggregate = canonical.kind == CXType_Record || canonical.kind == CXType_ConstantArray;
  return is_aggregate || get_leaf_kind(canonical) != NODE_ERROR ? nullptr : "it is an opaque type";
}

static void write_type(Node node, CXType type);

static enum CXVisitorResult write_field(CXCursor field, CXClientData data) {
  Node node = *(Node *)data;
  CXType type = clang_getCursorType(field);
  StringBuffer name = copy_and_dispose(clang_getCursorSpelling(field));
  node.name = name.text;
  node.position = get_position(clang_getCursorLocation(field));
  if (clang_Cursor_isAnonymousRecordDecl(clang_getTypeDeclaration(type)))
    clang_Type_visitFields(clang_getCanonicalType(type), write_field, data);
  else if (clang_Cursor_isBitField(field)) write_node(node, NODE_ERROR, "bit-fields are not supported");
  /* A flexible array member occupies no bytes. */
  else if (clang_getCanonicalType(type).kind != CXType_IncompleteArray) write_type(node, type);
  return CXVisit_Continue;
}

/* Writes the structure of `type`, even if it has a name. */
static void write_definition(Node node, CXType type) {
  CXType canonical = clang_getCanonicalType(type);
  CXCursor declaration = clang_getTypeDeclaration(canonical);
  const char *error = canonical.kind == CXType_Record ? unit_find_error(node.unit, declaration) : nullptr;
  if (!error) error = find_unsupported_reason(canonical);
  if (error) {
    write_node(node, NODE_ERROR, error);
  } else if (canonical.kind == CXType_Record) {
    Node field = write_node(node, declaration.kind == CXCursor_UnionDecl ? NODE_UNION : NODE_STRUCT, "");
    clang_Type_visitFields(canonical, write_field, &field);
  } else if (canonical.kind == CXType_ConstantArray) {
    write_type(write_node(node, NODE_ARRAY, ""),
               clang_getArrayElementType(type.kind == CXType_ConstantArray ? type : canonical));
  } else {
    write_node(node, get_leaf_kind(canonical), "");
  }
}

static void write_type(Node node, CXType type) {
  StringBuffer name = get_declared_name(node.unit, clang_getTypeDeclaration(type));
  if (name.text[0] && !find_unsupported_reason(clang_getCanonicalType(type)))
    write_node(node, NODE_REFERENCE, name.text);
  else write_definition(node, type);
}

static void write_macro(const Unit *unit, CXCursor macro) {
  constexpr unsigned MAX_TOKEN_COUNT = 3; /* As in `T struct node`. */
  CXSourceLocation location = clang_getCursorLocation(macro);
  CXString file;
  clang_getPresumedLocation(location, &file, nullptr, nullptr);
  bool is_in_source = unit_contains(unit, location);
  if (strcmp(copy_and_dispose(file).text, "<command line>") != 0 && !is_in_source) return;
  CXToken *tokens;
  unsigned token_count;
  clang_tokenize(unit->handle, clang_getCursorExtent(macro), &tokens, &token_count);
  StringBuffer replacement = {};
  for (unsigned i = 1; token_count <= MAX_TOKEN_COUNT && i < token_count; i++)
    string_append_item(&replacement, " ", copy_and_dispose(clang_getTokenSpelling(unit->handle, tokens[i])).text);
  clang_disposeTokens(unit->handle, tokens, token_count);
  printf("macro\t%u\t%s\t%s\n", is_in_source ? get_position(location) : 0,
         copy_and_dispose(clang_getCursorSpelling(macro)).text, replacement.text);
}

static enum CXChildVisitResult write_declaration(CXCursor cursor, CXCursor, CXClientData data) {
  Node node = *(Node *)data;
  CXSourceLocation location = clang_getCursorLocation(cursor);
  if (cursor.kind == CXCursor_MacroDefinition) write_macro(node.unit, cursor);
  if (!unit_contains(node.unit, location)) return CXChildVisit_Continue;
  node.position = get_position(location);
  StringBuffer name = get_declared_name(node.unit, cursor);
  node.name = name.text;
  bool is_typedef = cursor.kind == CXCursor_TypedefDecl;
  if (name.text[0] &&
      (is_typedef ? clang_equalCursors(cursor, clang_getCanonicalCursor(cursor)) : clang_isCursorDefinition(cursor))) {
    const char *error = unit_find_error(node.unit, cursor);
    if (error) write_node(node, NODE_ERROR, error);
    else if (is_typedef) write_type(node, clang_getTypedefDeclUnderlyingType(cursor));
    else write_definition(node, clang_getCursorType(cursor));
  }
  /* In C, a tag that is declared inside a struct has file scope. */
  return is_record_declaration(cursor) ? CXChildVisit_Recurse : CXChildVisit_Continue;
}

void write_type_list(const Request *request) {
  Unit unit;
  /* Function bodies declare no type of file scope, and may call built-in functions that only the driver knows. */
  if (!unit_parse(&unit, request, CXTranslationUnit_SkipFunctionBodies | CXTranslationUnit_DetailedPreprocessingRecord))
    return;
  Node root = {.unit = &unit, .node_count = &(long){0}, .parent = -1};
  clang_visitChildren(clang_getTranslationUnitCursor(unit.handle), write_declaration, &root);
}
