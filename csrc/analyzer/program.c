#include "analyzer/program.h"

#include "analyzer/preprocessor.h"

/* These let libclang accept what older compilers and vendors' compilers do. */
static const char *const LENIENT_ARGUMENTS[] = {"-Wno-everything", "-Dasm=__asm__", "-fbracket-depth=1024"};

static void write_variadic_declaration(FILE *stream, const char *result_type, const char *name) {
  fprintf(stream, "#undef %s\n%s __attribute__((overloadable)) %s(...);\n", name, result_type, name);
}

/* The as_type operators are macros, whose operands have no usable extents. They are parsed as functions instead. */
static void write_reinterpretation_declarations(FILE *stream) {
  static const char *const SCALARS[] = {"char", "uchar", "short", "ushort", "int", "uint",
                                        "long", "ulong", "float", "double", "half"};
  static const char *const WIDTHS[] = {"", "2", "3", "4", "8", "16"};
  static const char *const OTHERS[] = {"size_t", "ptrdiff_t", "intptr_t", "uintptr_t"};
  fputs("#pragma OPENCL EXTENSION __cl_clang_variadic_functions : enable\n"
        "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n",
        stream);
  for (size_t i = 0; i < COUNT_OF(SCALARS) * COUNT_OF(WIDTHS); i++) {
    StringBuffer type = format_string("%s%s", SCALARS[i / COUNT_OF(WIDTHS)], WIDTHS[i % COUNT_OF(WIDTHS)]);
    write_variadic_declaration(stream, type.text, FORMAT("as_%s", type.text));
  }
  for (size_t i = 0; i < COUNT_OF(OTHERS); i++)
    write_variadic_declaration(stream, OTHERS[i], FORMAT("as_%s", OTHERS[i]));
}

/* Declares the undeclared functions, which are the vendor's built-ins. An int converts to any scalar or vector, and the
 * instrumented source takes its types from the device's compiler. Returns whether there were any. */
static bool write_vendor_declarations(FILE *stream, const Unit *unit, const char *text) {
  bool has_declarations = false;
  for (const SourceError *error = unit->errors; error < unit->errors + unit->error_count; error++) {
    const char *name = text + error->position;
    int length = (int)get_identifier_length(name);
    if (!length || *skip_spaces(name + length) != '(' ||
        (!strstr(error->message.text, "undeclared") && !strstr(error->message.text, "implicit declaration")))
      continue;
    write_variadic_declaration(stream, "int", FORMAT("%.*s", length, name));
    has_declarations = true;
  }
  return has_declarations;
}

/* Returns the parsed text, which is `source` after declarations that only libclang needs, or nullptr. */
[[nodiscard]] static char *parse_source(Unit *unit, const Request *request, const char *source) {
  Request parse_request = {};
  FOR_EACH (const char, argument, request->arguments)
    if (!is_macro_argument(argument)) APPEND(parse_request.arguments, argument);
  for (size_t i = 0; i < COUNT_OF(LENIENT_ARGUMENTS); i++) APPEND(parse_request.arguments, LENIENT_ARGUMENTS[i]);
  char *preamble, *text;
  size_t length;
  FILE *stream = open_memstream(&preamble, &length);
  require_allocation(stream);
  write_reinterpretation_declarations(stream);
  bool is_retry = false;
  do {
    require_allocation(fflush(stream) == 0);
    parse_request.source = text = FORMAT_TEXT("%s%s", preamble, source);
    if (!unit_parse(unit, &parse_request, CXTranslationUnit_None)) return nullptr;
    is_retry = !is_retry;
  } while (is_retry && write_vendor_declarations(stream, unit, text));
  return text;
}

static Function *find_function(const Program *program, CXCursor cursor) {
  CXCursor declaration = clang_getCanonicalCursor(cursor);
  FOR_EACH (Function, function, program->functions)
    if (clang_equalCursors(function->declaration, declaration)) return function;
  return nullptr;
}

static Variable *get_variable(Program *program, Function *function, CXCursor cursor) {
  CXCursor declaration = clang_getCanonicalCursor(cursor);
  bool is_file_scope = clang_getCursorSemanticParent(declaration).kind == CXCursor_TranslationUnit;
  VariableList *list = is_file_scope ? &program->file_variables : &function->variables;
  for (size_t i = list->count; i-- > 0;)
    if (list->items[i]->declaration.data[0] == declaration.data[0]) return list->items[i];
  APPEND(*list, NEW(Variable, .declaration = declaration, .type = clang_getCanonicalType(clang_getCursorType(cursor)),
                    .index = program->variable_count++, .is_file_scope = is_file_scope));
  return list->items[list->count - 1];
}

static void resolve_names(Program *program, Function *function) {
  FOR_EACH (Node, node, function->nodes) {
    if (node->kind == CXCursor_BlockExpr) function->error = FORMAT_TEXT("%s has a block", format_location(node));
    if (node->kind != CXCursor_DeclRefExpr && node->kind != CXCursor_CallExpr && !clang_isDeclaration(node->kind))
      continue;
    CXCursor target = clang_getCursorReferenced(node->cursor);
    if (target.kind == CXCursor_VarDecl || target.kind == CXCursor_ParmDecl)
      node->variable = get_variable(program, function, target);
    else if (target.kind == CXCursor_FunctionDecl && node->kind == CXCursor_CallExpr)
      node->callee = find_function(program, target);
    else if (node->kind == CXCursor_FunctionDecl && node->parent && find_function(program, target))
      function->error = FORMAT_TEXT("%s declares a function inside a function", format_location(node));
    if (node->kind == CXCursor_ParmDecl && node->parent == function->definition) APPEND(function->parameters, node);
  }
}

typedef struct {
  Program *program;
  const Unit *unit;
  const char *text;
  VECTOR(CXCursor) variables;
} Scan;

static bool has_kernel_qualifier(const Node *declaration, const char *text) {
  const char *name = text + get_position(clang_getCursorLocation(declaration->cursor));
  for (const char *word = declaration->start; word < name; word += max_size(get_identifier_length(word), 1))
    if (is_listed(FORMAT("%.*s", (int)get_identifier_length(word), word), "kernel __kernel kernel_exec __kernel_exec"))
      return true;
  return false;
}

static enum CXChildVisitResult add_declaration(CXCursor cursor, CXCursor, CXClientData data) {
  Scan *scan = data;
  Program *program = scan->program;
  CXSourceLocation location = clang_getCursorLocation(cursor);
  if (!unit_contains(scan->unit, location) || scan->text + get_position(location) < program->text)
    return CXChildVisit_Continue;
  if (cursor.kind == CXCursor_VarDecl && !clang_isInvalidDeclaration(cursor)) APPEND(scan->variables, cursor);
  if (cursor.kind != CXCursor_FunctionDecl) return CXChildVisit_Continue;
  Function *function = find_function(program, cursor);
  if (!function) {
    function = NEW(Function, .declaration = clang_getCanonicalCursor(cursor), .name = get_name(cursor));
    APPEND(program->functions, function);
  }
  NodeList nodes = {};
  Node *declaration = build_tree(cursor, scan->text, &nodes);
  APPEND(program->declarations, NEW(Declaration, declaration, function, scan->text + get_position(location)));
  function->is_kernel |= has_kernel_qualifier(declaration, scan->text);
  if (!function->error) function->error = unit_find_error(scan->unit, cursor);
  if (declaration->children.count && get_last_child(declaration)->kind == CXCursor_CompoundStmt) {
    function->definition = declaration;
    function->nodes = nodes;
  }
  return CXChildVisit_Continue;
}

/* libclang silently drops an expression that uses an invalid declaration, so such an error affects other functions. */
static void propagate_errors(const Scan *scan) {
  const Program *program = scan->program;
  for (const SourceError *error = scan->unit->errors; error < scan->unit->errors + scan->unit->error_count; error++) {
    const char *position = scan->text + error->position, *invalid_name = "";
    bool is_confined = false;
    for (size_t i = 0; i < scan->variables.count; i++)
      is_confined |= unit_find_error(scan->unit, scan->variables.items[i]) == error->message.text;
    FOR_EACH (Declaration, declaration, program->declarations) {
      if (position < declaration->node->start || position > declaration->node->end) continue;
      if (clang_isInvalidDeclaration(declaration->node->cursor)) invalid_name = declaration->function->name;
      else is_confined = true;
    }
    FOR_EACH (Function, function, program->functions) {
      const Node *definition = function->definition;
      if (!is_confined && definition && !function->error &&
          memmem(definition->start, (size_t)get_text_length(definition), invalid_name, strlen(invalid_name)))
        function->error = error->message.text;
    }
  }
}

bool parse_program(Program *program, const Request *request) {
  Unit unit;
  char *source = preprocess_source(request), *text = source ? parse_source(&unit, request, source) : nullptr;
  if (!text) return false;
  *program = (Program){.text = text + strlen(text) - strlen(source)};
  erase_line_markers(text);
  Scan scan = {.program = program, .unit = &unit, .text = text};
  clang_visitChildren(clang_getTranslationUnitCursor(unit.handle), add_declaration, &scan);
  propagate_errors(&scan);
  FOR_EACH (Function, function, program->functions) resolve_names(program, function);
  return true;
}

FunctionList list_reachable_functions(Function *function) {
  FunctionList list = {};
  APPEND(list, function);
  FOR_EACH (Function, caller, list)
    FOR_EACH (Node, node, caller->nodes) {
      if (node->kind != CXCursor_CallExpr || !node->callee || node->is_unevaluated) continue;
      bool is_known = false;
      FOR_EACH (Function, known, list) is_known |= known == node->callee;
      if (!is_known) APPEND(list, node->callee);
    }
  return list;
}
