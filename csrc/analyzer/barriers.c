#include "analyzer/barriers.h"

static bool is_barrier(const Node *node) {
  if (node->kind != CXCursor_CallExpr || node->is_unevaluated) return false;
  if (node->callee && node->callee->definition) return node->callee->definition->last_barrier;
  const char *name = get_name(node->cursor);
  return is_listed(name, "barrier wait_group_events") || strstr(name, "work_group_") ||
         has_prefix(name, "sub_group_") || has_prefix(name, "intel_sub_group_");
}

/* Returns whether the function has gained its first barrier. */
static bool mark_barriers(const Function *function) {
  if (!function->definition) return false;
  bool had_barrier = function->definition->last_barrier;
  FOR_EACH (Node, node, function->nodes)
    for (Node *ancestor = is_barrier(node) ? node : nullptr; ancestor; ancestor = ancestor->parent)
      ancestor->last_barrier = node;
  return !had_barrier && function->definition->last_barrier;
}

static bool is_branch(const Node *node) {
  return node->parent && node->parent->kind == CXCursor_IfStmt && node != get_child(node->parent, 0);
}

/* Whether some work-items may take the jump out of a branch that has a barrier, while others do not. All or none take
 * one that skips a barrier, including that of a loop's next iteration. */
static bool is_divergent_exit(const Node *jump) {
  bool leaves_branch = false;
  for (const Node *node = jump; node; node = node->parent) {
    if (is_loop(node) && jump->kind == CXCursor_ContinueStmt) break;
    if (node->last_barrier && (is_loop(node) || (!leaves_branch && node->last_barrier->start > jump->start)))
      return false;
    leaves_branch |= node->last_barrier && is_branch(node);
  }
  return leaves_branch;
}

static bool is_irregular(const Function *function, const Node *node, bool is_callee) {
  const Node *last_barrier = function->definition->last_barrier;
  if (node->kind == CXCursor_GotoStmt) return last_barrier;
  if (node->kind == CXCursor_ReturnStmt && is_callee && last_barrier && last_barrier->start > node->end) return true;
  if (node->kind == CXCursor_ReturnStmt || node->kind == CXCursor_ContinueStmt) return is_divergent_exit(node);
  return node->last_barrier && (node->kind == CXCursor_SwitchStmt || node->kind == CXCursor_ConditionalOperator ||
                                (node->kind == CXCursor_IfStmt && node->children.count > 2) ||
                                is_binary_operator(node, "&&") || is_binary_operator(node, "||"));
}

BarrierUse find_barriers(FunctionList functions) {
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    FOR_EACH (Function, function, functions) has_changed |= mark_barriers(function);
  }
  if (!functions.items[0]->definition->last_barrier) return BARRIERS_NONE;
  BarrierUse use = BARRIERS_REGULAR;
  FOR_EACH (Function, function, functions) {
    function->needs_joins = true;
    FOR_EACH (Node, node, function->nodes)
      if (is_irregular(function, node, function_index > 0)) use = BARRIERS_IRREGULAR;
  }
  return use;
}

/* PoCL also adds barriers to the loops of a kernel that has any. */
static bool may_contain_loop(const Node *node) {
  FOR_EACH (Node, child, node->children)
    if (may_contain_loop(child)) return true;
  return is_loop(node) || node->callee;
}

/* Then PoCL would run a loop over the work-items just for the join. */
static bool ends_with_barrier(const Node *body) {
  return body->kind == CXCursor_CompoundStmt && body->last_barrier == get_last_child(body) &&
         !body->last_barrier->callee;
}

/* PoCL puts a barrier before the condition of such a loop, if that is the same for all work-items. */
static bool is_repeating_do_loop(const Node *loop) {
  return loop->kind == CXCursor_DoStmt && !is_zero_literal(get_last_child(loop));
}

bool needs_join(const Node *statement) {
  const Node *parent = statement->parent;
  if (parent && is_loop(parent))
    return statement == get_loop_body(parent) &&
           (statement->last_barrier ? !ends_with_barrier(statement) : is_repeating_do_loop(parent));
  return is_branch(statement) && (statement->last_barrier || may_contain_loop(statement));
}

bool needs_fence(const Node *statement) {
  return statement->last_barrier && statement->parent->kind == CXCursor_CompoundStmt &&
         clang_isStatement(statement->kind) && statement->kind != CXCursor_CompoundStmt;
}
