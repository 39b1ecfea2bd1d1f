#include "analyzer/intervals.h"

/* A known interval fits in an int, so the arithmetic on two of them cannot overflow. */
typedef struct {
  long long min, max;
  bool is_known;
} Interval;

/* This bounds the time for generated code, and ends the recursion of `int i = i`. */
constexpr int MAX_VISIT_COUNT = 200;

static Interval find_interval(const Node *node, int *visit_count);

/* Returns the interval between `a` and `b`, which is unknown unless `type` is an integer type that can hold both. */
static Interval make_interval(CXType type, long long a, long long b) {
  bool is_signed = type.kind >= CXType_Char_S && type.kind <= CXType_LongLong;
  if (!is_signed && (type.kind < CXType_Char_U || type.kind > CXType_ULongLong)) return (Interval){};
  long long size = clang_Type_getSizeOf(type), limit = 1LL << (size < 4 ? 8 * size - is_signed : 31);
  Interval interval = {a < b ? a : b, a < b ? b : a, true};
  return interval.min >= (is_signed ? -limit : 0) && interval.max < limit ? interval : (Interval){};
}

static Interval find_operator_interval(const Node *node, int *visit_count) {
  Interval a = find_interval(get_child(node, 0), visit_count), b = find_interval(get_child(node, 1), visit_count);
  if (b.is_known && b.min >= 0 && is_binary_operator(node, "&")) return make_interval(node->type, 0, b.max);
  if (!a.is_known || !b.is_known) return (Interval){};
  if (is_binary_operator(node, "+")) return make_interval(node->type, a.min + b.min, a.max + b.max);
  if (is_binary_operator(node, "-")) return make_interval(node->type, a.min - b.max, a.max - b.min);
  if (a.min < 0 || b.min < 0) return (Interval){};
  if (is_binary_operator(node, "*")) return make_interval(node->type, a.min * b.min, a.max * b.max);
  if (b.min && is_binary_operator(node, "/")) return make_interval(node->type, a.min / b.max, a.max / b.min);
  if (b.min && is_binary_operator(node, "%")) return make_interval(node->type, 0, b.max - 1);
  return (Interval){};
}

static bool is_within(const Node *node, const Node *outer) {
  return node->start >= outer->start && node->end <= outer->end;
}

/* Returns the constant that the expression `step` adds to its variable, or 0. */
static long long find_increment(const Node *step, int *visit_count) {
  if (is_increment_or_decrement(step)) return is_unary_operator(step, "++") ? 1 : -1;
  if (step->kind != CXCursor_CompoundAssignOperator) return 0;
  Interval operand = find_interval(get_child(step, 1), visit_count);
  char symbol = *skip_spaces(get_child(step, 0)->end);
  return operand.min != operand.max ? 0 : symbol == '+' ? operand.min : symbol == '-' ? -operand.min : 0;
}

/* Returns the values of `counter` in the body of a loop such as `for (counter = a; counter < b; counter++)`. */
static Interval find_counter_interval(const Node *loop, const Variable *counter, int *visit_count) {
  const Node *start = get_child(loop, 0), *condition = get_child(loop, 1), *step = get_child(loop, 2);
  if (start->kind == CXCursor_DeclStmt && start->children.count) start = get_child(start, 0);
  size_t header_count = 0;
  FOR_EACH (Node, assignment, counter->assignments) {
    if (assignment == start || assignment == step) header_count++;
    else if (is_within(assignment, loop)) return (Interval){};
  }
  if (header_count != 2 || loop->contains_label || condition->kind != CXCursor_BinaryOperator ||
      (start->kind != CXCursor_VarDecl && !is_binary_operator(start, "=")))
    return (Interval){};
  const Node *operand = get_child(condition, 0);
  while (is_implicit_cast(operand)) operand = get_child(operand, 0);
  long long increment = find_increment(step, visit_count);
  bool is_rising = increment > 0, is_strict = is_binary_operator(condition, is_rising ? "<" : ">");
  if (operand->variable != counter || !increment ||
      !(is_strict || is_binary_operator(condition, is_rising ? "<=" : ">=")))
    return (Interval){};
  Interval first = find_interval(get_last_child(start), visit_count);
  Interval bound = find_interval(get_child(condition, 1), visit_count);
  long long min = is_rising ? first.min : bound.min + is_strict, max = is_rising ? bound.max - is_strict : first.max;
  /* No value, even the one that ends the loop, may wrap around in the counter's type or in that of the comparison. */
  long long lowest = is_rising ? min : min + increment, highest = is_rising ? max + increment : max;
  bool is_monotonic = make_interval(counter->type, lowest, highest).is_known &&
                      make_interval(get_child(condition, 0)->type, lowest, highest).is_known;
  return first.is_known && bound.is_known && is_monotonic ? make_interval(counter->type, min, max) : (Interval){};
}

static Interval find_variable_interval(const Node *name, int *visit_count) {
  const Variable *variable = name->variable;
  if (variable->is_aliased || !variable->assignments.count) return (Interval){};
  const Node *first = variable->assignments.items[0];
  if (variable->assignments.count == 1 && first->kind == CXCursor_VarDecl)
    return find_interval(get_initializer(first), visit_count);
  for (const Node *node = name; node->parent; node = node->parent) {
    const Node *loop = node->parent;
    if (loop->kind != CXCursor_ForStmt || loop->children.count != 4 || node != get_loop_body(loop)) continue;
    Interval interval = find_counter_interval(loop, variable, visit_count);
    if (interval.is_known) return interval;
  }
  return (Interval){};
}

static Interval find_interval(const Node *node, int *visit_count) {
  if (++*visit_count > MAX_VISIT_COUNT) return (Interval){};
  CXEvalResult value = clang_Cursor_Evaluate(node->cursor);
  if (value && clang_EvalResult_getKind(value) == CXEval_Int)
    return make_interval(node->type, clang_EvalResult_getAsLongLong(value), clang_EvalResult_getAsLongLong(value));
  if (node->kind == CXCursor_BinaryOperator) return find_operator_interval(node, visit_count);
  if (node->kind == CXCursor_DeclRefExpr && node->variable && get_address_space(node->type) == ADDRESS_SPACE_PRIVATE)
    return find_variable_interval(node, visit_count);
  if (!is_cast(node) && node->kind != CXCursor_ParenExpr) return (Interval){};
  Interval operand = find_interval(get_last_child(node), visit_count);
  return operand.is_known ? make_interval(node->type, operand.min, operand.max) : operand;
}

bool is_index_in_range(const Node *index, long long count) {
  Interval interval = find_interval(index, &(int){0});
  return interval.is_known && interval.min >= 0 && interval.max < count;
}
