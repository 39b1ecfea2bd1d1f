#include "analyzer/origins.h"

static enum CXVisitorResult find_array_field(CXCursor field, CXClientData has_array) {
  CXType type = clang_getCanonicalType(clang_getCursorType(field));
  *(bool *)has_array |= is_array_type(type);
  if (type.kind == CXType_Record) clang_Type_visitFields(type, find_array_field, has_array);
  return CXVisit_Continue;
}

bool is_private_array(const Node *node) {
  if (!node->variable || get_address_space(node->type) != ADDRESS_SPACE_PRIVATE) return false;
  bool has_array = is_array(node);
  if (node->type.kind == CXType_Record) clang_Type_visitFields(node->type, find_array_field, &has_array);
  return has_array;
}

/* Private memory is not searched by address, since that would keep its arrays out of registers. */
static Origin get_untraced_origin(Node *node, AddressSpace space) {
  return (Origin){space == ADDRESS_SPACE_PRIVATE ? ORIGIN_UNCHECKED : ORIGIN_UNKNOWN, node};
}

static Origin find_lvalue_origin(Node *lvalue) {
  lvalue = strip_parentheses(lvalue);
  AddressSpace space = get_address_space(lvalue->type);
  if (lvalue->kind == CXCursor_StringLiteral) return (Origin){ORIGIN_UNCHECKED, lvalue};
  if (lvalue->kind == CXCursor_DeclRefExpr && lvalue->variable && clang_Type_getSizeOf(lvalue->type) > 0 &&
      (space != ADDRESS_SPACE_PRIVATE || is_private_array(lvalue)))
    return (Origin){ORIGIN_VARIABLE, lvalue};
  if (lvalue->kind != CXCursor_ArraySubscriptExpr && lvalue->kind != CXCursor_MemberRefExpr &&
      !is_unary_operator(lvalue, "*"))
    return get_untraced_origin(lvalue, space);
  FOR_EACH (Node, operand, lvalue->children)
    if (is_pointer(operand)) return find_pointer_origin(operand);
  return lvalue->children.count ? find_lvalue_origin(get_child(lvalue, 0)) : get_untraced_origin(lvalue, space);
}

static Origin find_call_origin(Node *call) {
  if (call->callee && call->callee->definition) return (Origin){ORIGIN_TEMPORARY, call};
  if (is_listed(get_name(call->cursor), "to_global to_local")) return find_pointer_origin(get_last_child(call));
  return get_untraced_origin(call, get_pointee_space(call));
}

Origin find_pointer_origin(Node *pointer) {
  pointer = strip_parentheses(pointer);
  if (is_zero_literal(pointer)) return (Origin){ORIGIN_NULL, pointer};
  if (is_array(pointer)) return find_lvalue_origin(pointer);
  if (!is_pointer(pointer)) return (Origin){ORIGIN_UNKNOWN, pointer};
  if (is_cast(pointer) && !is_shared_pointer(pointer)) {
    const Node *operand = get_last_child(pointer);
    if (is_shared_pointer(operand) || (!is_pointer(operand) && !is_array(operand)))
      return (Origin){ORIGIN_UNCHECKED, pointer};
  }
  if (is_cast(pointer) || is_binary_operator(pointer, ",")) return find_pointer_origin(get_last_child(pointer));
  if (is_unary_operator(pointer, "&")) return find_lvalue_origin(get_child(pointer, 0));
  if (is_binary_operator(pointer, "=")) return find_pointer_origin(get_child(pointer, !find_assigned_pointer(pointer)));
  if (pointer->kind == CXCursor_BinaryOperator)
    return find_pointer_origin(get_child(pointer, !is_pointer(get_child(pointer, 0))));
  if (pointer->kind == CXCursor_CompoundAssignOperator || is_increment_or_decrement(pointer))
    return find_pointer_origin(get_child(pointer, 0));
  if (pointer->kind == CXCursor_ConditionalOperator) return (Origin){ORIGIN_TEMPORARY, pointer};
  if (pointer->kind == CXCursor_CallExpr) return find_call_origin(pointer);
  bool is_tracked = pointer->kind == CXCursor_DeclRefExpr && pointer->variable && !pointer->variable->is_aliased;
  return is_tracked ? (Origin){ORIGIN_POINTER_VARIABLE, pointer}
                    : get_untraced_origin(pointer, get_pointee_space(pointer));
}

Origin find_access_origin(const Access *access) {
  return access->is_pointer_target ? find_pointer_origin(access->target) : find_lvalue_origin(access->target);
}

Variable *find_assigned_pointer(const Node *node) {
  const Node *target = node->kind == CXCursor_VarDecl && get_initializer(node) ? node
                       : is_binary_operator(node, "=")                         ? strip_parentheses(get_child(node, 0))
                                                                               : nullptr;
  return target && target->variable && !target->variable->is_aliased && is_pointer(target) ? target->variable : nullptr;
}

bool merge_origins(OriginSet *set, OriginSet addition) {
  OriginSet old = *set;
  *set = (OriginSet){old.parameters | addition.parameters, old.has_checked || addition.has_checked,
                     old.has_unknown || addition.has_unknown};
  return set->parameters != old.parameters || set->has_checked != old.has_checked ||
         set->has_unknown != old.has_unknown;
}

OriginSet evaluate_origin(Origin origin) {
  if (origin.kind == ORIGIN_POINTER_VARIABLE) return origin.node->variable->origins;
  if (origin.kind != ORIGIN_TEMPORARY)
    return (OriginSet){.has_checked = origin.kind != ORIGIN_UNCHECKED, .has_unknown = origin.kind == ORIGIN_UNKNOWN};
  if (origin.node->callee) return origin.node->callee->result_origins;
  OriginSet set = evaluate_origin(find_pointer_origin(get_child(origin.node, 1)));
  merge_origins(&set, evaluate_origin(find_pointer_origin(get_child(origin.node, 2))));
  return set;
}

static bool merge_pointer(OriginSet *set, Node *pointer) {
  return merge_origins(set, evaluate_origin(find_pointer_origin(pointer)));
}

/* Returns whether any set has changed. */
static bool propagate_through_node(Function *function, Node *node) {
  Variable *variable = find_assigned_pointer(node);
  if (variable) return merge_pointer(&variable->origins, get_last_child(node));
  if (node->kind == CXCursor_ReturnStmt && node->children.count && is_pointer(get_child(node, 0)))
    return merge_pointer(&function->result_origins, get_child(node, 0));
  bool has_changed = false;
  if (node->kind == CXCursor_CallExpr && node->callee)
    FOR_EACH (Node, parameter, node->callee->parameters)
      if (is_pointer(parameter))
        has_changed |= merge_pointer(&parameter->variable->origins, get_child(node, parameter_index + 1));
  return has_changed;
}

void propagate_origins(const Function *kernel, FunctionList functions) {
  FOR_EACH (Function, function, functions) {
    function->result_origins = (OriginSet){};
    FOR_EACH (Variable, variable, function->variables) variable->origins = (OriginSet){};
  }
  unsigned pointer_count = 0;
  FOR_EACH (Node, parameter, kernel->parameters)
    if (is_shared_pointer(parameter))
      parameter->variable->origins = (OriginSet){.parameters = UINT64_C(1) << pointer_count++, .has_checked = true};
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    FOR_EACH (Function, function, functions)
      FOR_EACH (Node, node, function->nodes)
        has_changed |= !node->is_unevaluated && propagate_through_node(function, node);
  }
}

static enum CXVisitorResult visit_field(CXCursor field, CXClientData has_pointer) {
  *(bool *)has_pointer |= contains_pointer(clang_getCanonicalType(clang_getCursorType(field)));
  return CXVisit_Continue;
}

bool contains_pointer(CXType type) {
  if (is_array_type(type)) return contains_pointer(clang_getArrayElementType(type));
  bool has_pointer = type.kind == CXType_Pointer;
  if (type.kind == CXType_Record) clang_Type_visitFields(type, visit_field, &has_pointer);
  return has_pointer;
}

/* Whether a cast to a pointer can produce a pointer from bytes that were not stored as one. */
static bool is_reinterpreting_cast(const Node *cast) {
  const Node *operand = get_last_child(cast);
  if (is_array(operand) || is_zero_literal(operand) || operand->type.kind == CXType_FunctionProto) return false;
  if (!is_pointer(operand)) return true;
  CXType from = get_pointee_type(operand), to = get_pointee_type(cast);
  return (contains_pointer(from) || contains_pointer(to)) &&
         (from.kind != to.kind || !clang_equalCursors(clang_getTypeDeclaration(from), clang_getTypeDeclaration(to)));
}

static bool is_foreign_pointer_source(const Node *node) {
  if (node->kind == CXCursor_GCCAsmStmt || node->kind == CXCursor_StringLiteral) return true;
  if (!clang_isExpression(node->kind)) return false;
  if (is_cast(node) && is_pointer(node) && is_reinterpreting_cast(node)) return true;
  if (node->kind == CXCursor_DeclRefExpr && node->type.kind == CXType_IncompleteArray && is_array(node)) return true;
  if (node->kind == CXCursor_CallExpr && !(node->callee && node->callee->definition))
    return contains_pointer(node->type);
  if (node->kind == CXCursor_MemberRefExpr && contains_pointer(node->type) &&
      clang_getCursorSemanticParent(clang_getCursorReferenced(node->cursor)).kind == CXCursor_UnionDecl)
    return true;
  AddressSpace space = is_pointer(node) ? get_pointee_space(node) : ADDRESS_SPACE_PRIVATE;
  if (space != ADDRESS_SPACE_PRIVATE && space != ADDRESS_SPACE_GENERIC && contains_pointer(get_pointee_type(node)))
    return true;
  space = get_address_space(node->type);
  return space != ADDRESS_SPACE_PRIVATE && space != ADDRESS_SPACE_GENERIC && contains_pointer(node->type);
}

bool has_foreign_pointers(const Function *kernel, FunctionList functions) {
  FOR_EACH (Node, parameter, kernel->parameters)
    if (!is_pointer(parameter) && contains_pointer(parameter->type)) return true;
  FOR_EACH (Function, function, functions)
    FOR_EACH (Node, node, function->nodes)
      if (!node->is_unevaluated && is_foreign_pointer_source(node)) return true;
  return false;
}
