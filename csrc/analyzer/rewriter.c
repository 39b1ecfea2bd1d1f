#include "analyzer/rewriter.h"

#include "analyzer/barriers.h"
#include "analyzer/checks.h"

const char *get_address_macro(AddressSpace space) {
  return space == ADDRESS_SPACE_CONSTANT ? "CLBUF_CONSTANT_ADDRESS" : "CLBUF_ADDRESS";
}

static void write_variable_object(FILE *output, const Variable *variable) {
  const char *name = get_name(variable->declaration);
  AddressSpace space = get_address_space(variable->type);
  fprintf(output, "clbuf_make_object(%u, '%c', %s(&%s), sizeof %s)", variable->object, space, get_address_macro(space),
          name, name);
}

void write_table_entry(Rewriter rewriter, const Variable *variable) {
  if (!variable->table_index) return;
  fprintf(rewriter.output,
          " clbuf_state->table[%zu] = ", rewriter.plan->table_parameter_count + variable->table_index - 1);
  write_variable_object(rewriter.output, variable);
  fputc(';', rewriter.output);
}

/* Whether the object of the expression is stored in a variable of its own as the expression is evaluated. */
static bool has_temporary_object(Node *node) {
  return (node->kind == CXCursor_ConditionalOperator || node->kind == CXCursor_CallExpr) && !node->is_unevaluated &&
         find_pointer_origin(node).kind == ORIGIN_TEMPORARY && find_pointer_origin(node).node == node;
}

static StringBuffer format_temporary(Rewriter rewriter, const Node *node) {
  const char *base = rewriter.function->definition->start;
  return format_string("clbuf_temporary%td_%td", node->start - base, node->end - base);
}

/* The expression is valid once the pointer has been evaluated. */
void write_origin(Rewriter rewriter, Origin origin) {
  const Variable *variable = origin.node->variable;
  if (origin.kind == ORIGIN_POINTER_VARIABLE && variable->has_object)
    fprintf(rewriter.output, "clbuf_object%zu", variable->index);
  else if (origin.kind == ORIGIN_VARIABLE) write_variable_object(rewriter.output, variable);
  else if (origin.kind == ORIGIN_TEMPORARY) fputs(format_temporary(rewriter, origin.node).text, rewriter.output);
  else
    fputs(origin.kind == ORIGIN_NULL      ? "CLBUF_NULL"
          : origin.kind == ORIGIN_UNKNOWN ? "CLBUF_UNKNOWN"
                                          : "CLBUF_UNCHECKED",
          rewriter.output);
}

void write_object_declarations(Rewriter rewriter) {
  FOR_EACH (Variable, variable, rewriter.function->variables)
    if (variable->has_object && variable->declaration.kind == CXCursor_VarDecl)
      fprintf(rewriter.output, " ClbufObject clbuf_object%zu = CLBUF_NULL;", variable->index);
  FOR_EACH (Node, node, rewriter.function->nodes)
    if (has_temporary_object(node)) fprintf(rewriter.output, " ClbufObject %s;", format_temporary(rewriter, node).text);
}

void write_helper_parameters(FILE *output, const Function *function) {
  fputs("__private ClbufState *clbuf_state", output);
  FOR_EACH (Node, parameter, function->parameters)
    if (parameter->variable->has_object) fprintf(output, ", ClbufObject clbuf_object%zu", parameter->variable->index);
}

static void write_text(Rewriter rewriter, const char *start, const char *end) {
  if (start < end) fwrite(start, 1, (size_t)(end - start), rewriter.output);
}

static bool may_load(const Node *node) {
  FOR_EACH (Node, child, node->children)
    if (may_load(child)) return true;
  return find_checked_access(node) || (node->callee && node->callee->needs_state);
}

/* Whether a suppressed load could keep the loop from ending, and a work-item can leave it without the others. A loop
 * with a counter is exempt, so that the compiler can still unroll it. */
static bool needs_loop_exit(const Node *loop) {
  if (loop->kind == CXCursor_DoStmt && is_zero_literal(get_last_child(loop))) return false;
  if (loop->kind == CXCursor_ForStmt && loop->children.count > 2) {
    const Node *condition = get_child(loop, loop->children.count - 3),
               *step = get_child(loop, loop->children.count - 2);
    const char *separator = skip_spaces(condition->end);
    if (*separator == ';' && skip_spaces(separator + 1) == step->start && *skip_spaces(step->end) == ')' &&
        !may_load(condition) && !may_load(step))
      return false;
  }
  return !loop->last_barrier;
}

/* Returns the end of the text that has been written. */
static const char *write_child(Rewriter rewriter, Node *child) {
  const Node *parent = child->parent;
  bool is_rewritten = !rewriter.omits_checks && !child->is_unevaluated;
  bool has_exit = is_rewritten && rewriter.function->needs_state && is_loop(parent) && child == get_loop_body(parent) &&
                  needs_loop_exit(parent);
  bool has_join = is_rewritten && rewriter.function->needs_joins && needs_join(child);
  if (has_exit || has_join)
    fputs(has_exit ? "{ if (clbuf_should_leave_loop(clbuf_state)) break;\n" : "{\n", rewriter.output);
  write_node(rewriter, child);
  if (is_rewritten && rewriter.function->needs_joins && needs_fence(child)) fputs("; CLBUF_FENCE;", rewriter.output);
  if (!has_exit && !has_join) return child->end;
  fputs(has_join ? "; CLBUF_JOIN; }" : "; }", rewriter.output);
  return get_statement_end(child);
}

/* Copies a part of the text of `node`, with its children in that part rewritten. */
void write_range(Rewriter rewriter, const Node *node, const char *start, const char *end) {
  FOR_EACH (Node, child, node->children) {
    if (child->start < start || child->end > end) continue;
    write_text(rewriter, start, child->start);
    start = write_child(rewriter, child);
  }
  write_text(rewriter, start, end);
}

void write_value_type(Rewriter rewriter, Node *expression) {
  rewriter.omits_checks = true;
  fputs("CLBUF_VALUE_TYPE((", rewriter.output);
  write_node(rewriter, expression);
  fputs("))", rewriter.output);
}

/* Writes `pointer` so that evaluating it also stores its object in `destination`. */
static void write_with_object(Rewriter rewriter, Node *pointer, const char *destination) {
  fputs("({ ", rewriter.output);
  write_value_type(rewriter, pointer);
  fputs(" clbuf_pointer = (", rewriter.output);
  write_node(rewriter, pointer);
  fprintf(rewriter.output, "); %s = ", destination);
  write_origin(rewriter, find_pointer_origin(pointer));
  fputs("; clbuf_pointer; })", rewriter.output);
}

/* Writes `node`, so that each of its children from `first_index` stores its object in `destination`. A null pointer
 * constant would lose its meaning in a statement expression, so its object must be stored in some other way. */
static void write_with_child_objects(Rewriter rewriter, const Node *node, size_t first_index, const char *destination) {
  const char *cursor = node->start;
  for (size_t i = first_index; i < node->children.count; i++) {
    Node *child = get_child(node, i);
    if (is_zero_literal(child)) continue;
    write_range(rewriter, node, cursor, child->start);
    write_with_object(rewriter, child, destination);
    cursor = child->end;
  }
  write_range(rewriter, node, cursor, node->end);
}

static void write_pointer_store(Rewriter rewriter, Node *node, const char *destination) {
  Node *value = get_last_child(node);
  if (!is_zero_literal(value)) {
    write_with_child_objects(rewriter, node, node->children.count - 1, destination);
    return;
  }
  write_range(rewriter, node, node->start, value->start);
  const Variable *variable = find_assigned_pointer(node);
  fprintf(rewriter.output, "(%s = CLBUF_NULL, (CLBUF_VALUE_TYPE(%s))0)", destination, get_name(variable->declaration));
}

static bool is_in_barrier_loop(const Node *node) {
  return node && ((is_loop(node) && node->last_barrier) || is_in_barrier_loop(node->parent));
}

static void write_return(Rewriter rewriter, Node *node) {
  Node *value = node->children.count ? get_child(node, 0) : nullptr;
  if (rewriter.is_kernel_body) {
    fputs("do { ", rewriter.output);
    if (value) write_node(rewriter, value);
    const Node *last_barrier = rewriter.function->definition->last_barrier;
    bool is_after_barriers = last_barrier && last_barrier->start < node->start && !is_in_barrier_loop(node);
    fprintf(rewriter.output, "; goto %s; } while (0)", is_after_barriers ? "clbuf_join" : "clbuf_exit");
  } else if (!value || !is_pointer(value)) {
    write_range(rewriter, node, node->start, node->end);
  } else if (is_zero_literal(value)) {
    fputs("do { clbuf_state->result = CLBUF_NULL; return 0; } while (0)", rewriter.output);
  } else {
    write_with_child_objects(rewriter, node, 0, "clbuf_state->result");
  }
}

static void write_helper_call(Rewriter rewriter, Node *call) {
  const Function *callee = call->callee;
  const char *name = call->start + strspn(call->start, "(* \t\n");
  write_text(rewriter, call->start, name);
  if (callee->is_kernel) fputs(CALLED_KERNEL_PREFIX, rewriter.output);
  write_range(rewriter, call, name, call->end - 1);
  fprintf(rewriter.output, "%s%s", callee->parameters.count ? ", " : "", rewriter.omits_checks ? "0" : "clbuf_state");
  FOR_EACH (Node, parameter, callee->parameters) {
    if (!parameter->variable->has_object) continue;
    fputs(", ", rewriter.output);
    if (rewriter.omits_checks) fputs("CLBUF_NULL", rewriter.output);
    else write_origin(rewriter, find_pointer_origin(get_child(call, parameter_index + 1)));
  }
  fputc(')', rewriter.output);
}

static void write_temporary(Rewriter rewriter, Node *node) {
  StringBuffer name = format_temporary(rewriter, node);
  if (node->kind == CXCursor_ConditionalOperator) {
    fprintf(rewriter.output, "(%s = CLBUF_NULL, ", name.text);
    write_with_child_objects(rewriter, node, 1, name.text);
    fputc(')', rewriter.output);
    return;
  }
  fputs("({ ", rewriter.output);
  write_value_type(rewriter, node);
  fputs(" clbuf_pointer = ", rewriter.output);
  write_helper_call(rewriter, node);
  fprintf(rewriter.output, "; %s = clbuf_state->result; clbuf_pointer; })", name.text);
}

void write_node(Rewriter rewriter, Node *node) {
  rewriter.omits_checks |= node->is_unevaluated;
  bool is_helper_call = node->kind == CXCursor_CallExpr && node->callee && node->callee->needs_state;
  if (rewriter.omits_checks || !rewriter.function->needs_state) {
    if (is_helper_call) write_helper_call(rewriter, node);
    else write_range(rewriter, node, node->start, node->end);
    return;
  }
  const Access *access = find_checked_access(node);
  const Variable *pointer = find_assigned_pointer(node);
  if (rewriter.store && node == get_child(rewriter.store->expression, 0)) write_store_target(rewriter);
  else if (access) write_checked_expression(rewriter, access);
  else if (has_temporary_object(node)) write_temporary(rewriter, node);
  else if (is_helper_call) write_helper_call(rewriter, node);
  else if (pointer && pointer->has_object)
    write_pointer_store(rewriter, node, FORMAT("clbuf_object%zu", pointer->index));
  else if (node->kind == CXCursor_ReturnStmt) write_return(rewriter, node);
  else write_range(rewriter, node, node->start, node->end);
  if (node->kind == CXCursor_DeclStmt)
    FOR_EACH (Node, declaration, node->children)
      if (declaration->variable) write_table_entry(rewriter, declaration->variable);
}
