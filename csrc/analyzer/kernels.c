#include "analyzer/kernels.h"

#include "analyzer/barriers.h"
#include "analyzer/kernel_abi.h"

static bool is_shared_variable(const Node *node) {
  return node->variable && node->variable->declaration.kind == CXCursor_VarDecl &&
         node->type.kind != CXType_OCLSampler && get_address_space(node->type) != ADDRESS_SPACE_PRIVATE;
}

static const char *find_unchecked_reason(const Kernel *kernel, FunctionList functions) {
  if (kernel->pointers.count > CLBUF_MAX_POINTER_COUNT)
    return FORMAT_TEXT("it has %zu pointer parameters; the limit is %d", kernel->pointers.count,
                       CLBUF_MAX_POINTER_COUNT);
  FOR_EACH (Function, function, functions) {
    if (function->error) return function->error;
    if (!function->is_kernel || function == kernel->function) continue;
    FOR_EACH (Node, node, function->nodes)
      if (node->kind == CXCursor_VarDecl && is_shared_variable(node))
        return FORMAT_TEXT("it calls the kernel %s, which declares a local or constant variable", function->name);
  }
  return nullptr;
}

static void mark_partly_checked(Kernel *kernel, const Node *node, const char *cause) {
  if (kernel->status != KERNEL_CHECKED) return;
  kernel->status = KERNEL_PARTLY_CHECKED;
  kernel->reason = FORMAT_TEXT("%s %s", format_location(node), cause);
}

static void analyze_access(Kernel *kernel, Access *access) {
  if (access->form == FORM_PIXEL) return;
  OriginSet origins = evaluate_origin(find_access_origin(access));
  merge_origins(&access->origins, origins);
  uint64_t parameters = origins.parameters;
  FOR_EACH (Node, pointer, kernel->pointers)
    if (origins.has_unknown && (access->space == ADDRESS_SPACE_GENERIC || access->space == get_pointee_space(pointer)))
      parameters |= UINT64_C(1) << pointer_index;
  if (access->mode & ACCESS_BIT_READ) kernel->may_read |= parameters;
  if (access->mode & ACCESS_BIT_WRITE) kernel->may_write |= parameters;
  if (access->form == FORM_OPAQUE && origins.has_checked) {
    mark_partly_checked(
        kernel, access->expression,
        access->expression->kind == CXCursor_CallExpr
            ? FORMAT("passes a pointer to %s, whose accesses are unknown", get_name(access->expression->cursor))
            : "uses memory in a way that cannot be checked");
  } else if (origins.has_unknown) {
    kernel->searches_objects = true;
    mark_partly_checked(kernel, access->expression,
                        "uses a pointer from memory or from an integer, which is checked only by its address");
  }
}

/* Inline assembly, and a function that the source does not define, can get an address in these ways too. */
static bool may_expose_address(const Node *node) {
  if (node->kind == CXCursor_GCCAsmStmt) return true;
  if (node->kind != CXCursor_CallExpr || !node->callee || node->callee->definition) return false;
  return !node->last_barrier;
}

static bool has_pointer_operand(const Node *node) {
  FOR_EACH (Node, child, node->children)
    if (is_pointer(child) ? contains_pointer(get_pointee_type(child)) ||
                                (node->kind == CXCursor_GCCAsmStmt && is_shared_pointer(child))
                          : contains_pointer(child->type))
      return true;
  return false;
}

static void analyze_accesses(Kernel *kernel, FunctionList functions) {
  const Node *opaque_code = nullptr;
  bool has_integer_address = false, has_exposed_pointer = false;
  FOR_EACH (Function, function, functions) {
    function->is_called |= function != kernel->function;
    FOR_EACH (Variable, variable, function->variables) variable->has_object |= variable->origins.has_checked;
    FOR_EACH (Node, node, function->nodes) {
      if (node->is_unevaluated) continue;
      for (Access *access = node->access; access; access = access->next) analyze_access(kernel, access);
      has_integer_address |= is_cast(node) && is_shared_pointer(get_last_child(node)) && !is_pointer(node);
      if (!may_expose_address(node) || has_exposed_pointer) continue;
      opaque_code = node;
      has_exposed_pointer = has_pointer_operand(node);
    }
  }
  if (opaque_code && (has_exposed_pointer || has_integer_address)) {
    kernel->may_read = kernel->may_write = UINT64_MAX;
    mark_partly_checked(kernel, opaque_code,
                        opaque_code->callee ? FORMAT("calls %s, whose accesses are unknown", opaque_code->callee->name)
                                            : "has inline assembly, whose accesses are unknown");
  }
}

static void add_object(Plan *plan, Variable *variable) {
  if (variable->object) return;
  variable->object = CLBUF_FIRST_ARRAY + (unsigned)plan->objects.count;
  APPEND(plan->objects, variable);
}

static void list_objects(Plan *plan, Kernel *kernel, FunctionList functions) {
  FOR_EACH (Function, function, functions)
    FOR_EACH (Node, node, function->nodes) {
      if ((!is_shared_variable(node) && !is_private_array(node)) || clang_Type_getSizeOf(node->type) <= 0) continue;
      bool is_listed_already = false;
      FOR_EACH (Variable, variable, kernel->variables) is_listed_already |= variable == node->variable;
      if (is_listed_already) continue;
      node->variable->type = node->type;
      APPEND(kernel->variables, node->variable);
      add_object(plan, node->variable);
      if (kernel->searches_objects && is_shared_variable(node) && !node->variable->table_index)
        node->variable->table_index = (unsigned)++plan->table_variable_count;
    }
}

static Kernel *analyze_kernel(Plan *plan, Function *function) {
  Kernel *kernel =
      NEW(Kernel, .function = function, .status = KERNEL_CHECKED, .reason = "", .barriers = BARRIERS_IRREGULAR);
  FOR_EACH (Node, parameter, function->parameters)
    if (is_shared_pointer(parameter)) APPEND(kernel->pointers, parameter);
  FunctionList functions = list_reachable_functions(function);
  const char *reason = find_unchecked_reason(kernel, functions);
  if (reason) {
    kernel->status = KERNEL_UNCHECKED;
    kernel->reason = reason;
    return kernel;
  }
  kernel->barriers = find_barriers(functions);
  propagate_origins(function, functions);
  analyze_accesses(kernel, functions);
  list_objects(plan, kernel, functions);
  if (kernel->searches_objects) {
    kernel->has_foreign_pointers = has_foreign_pointers(function, functions);
    plan->table_parameter_count = max_size(plan->table_parameter_count, kernel->pointers.count);
  }
  if (kernel->searches_objects)
    plan->table_size = max_size(plan->table_parameter_count + plan->table_variable_count, 1);
  function->kernel = kernel;
  return kernel;
}

static bool uses_state(const Function *function) {
  FOR_EACH (Node, node, function->nodes) {
    if (node->is_unevaluated) continue;
    if (node->callee && node->callee->needs_state) return true;
    if (node->kind == CXCursor_ReturnStmt && node->children.count && is_pointer(get_child(node, 0))) return true;
    if (find_checked_access(node)) return true;
  }
  return function->is_kernel && function->definition;
}

Plan plan_checks(Program *program) {
  Plan plan = {};
  /* The client must know of each writable variable, since the instrumented program has its own copy. */
  FOR_EACH (Variable, variable, program->file_variables)
    if (get_address_space(variable->type) == ADDRESS_SPACE_GLOBAL) add_object(&plan, variable);
  FOR_EACH (Function, function, program->functions)
    if (!function->error) find_accesses(function);
  FOR_EACH (Function, function, program->functions)
    if (function->is_kernel && function->definition) APPEND(plan.kernels, analyze_kernel(&plan, function));
  FOR_EACH (Function, function, program->functions)
    FOR_EACH (Node, node, function->nodes)
      for (Access *access = node->access; access; access = access->next) {
        if (!is_checked_access(access)) continue;
        access->site = plan.sites.count;
        APPEND(plan.sites, access);
        plan.has_generic_site |= access->space == ADDRESS_SPACE_GENERIC;
      }
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    FOR_EACH (Function, function, program->functions)
      if (!function->needs_state && (function->is_called || function->kernel) && uses_state(function))
        has_changed = function->needs_state = true;
  }
  return plan;
}
