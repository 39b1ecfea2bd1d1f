#include "module/objects/kernel_checks.h"

#include <stdio.h>

#include "module/objects/kernel_fault.h"

void context_set_kernel_checks(Context *context, CheckSetting option) {
  KernelCheckState *state = &context->object.registry->kernel_checks;
  if (option == CHECKS_ON && is_under_layer()) {
    option = CHECKS_OFF;
    print_warning(
        context->object.registry, context->object.location, "unchecked_kernel",
        "check_kernels = true is ignored under clbuf's layer, which would see the checks as the script's calls",
        "use `clbuf run`, or `clbuf check`, which checks kernels itself");
  }
  context->checks.setting = option == CHECKS_UNSPECIFIED ? state->default_setting : option;
  state->is_used |= context->checks.setting == CHECKS_ON;
}

KernelChecker *get_kernel_checker(Context *context) {
  if (!context->checks.checker) context->checks.checker = kernel_checker_new(context->handle);
  require_memory(context->checks.checker);
  return context->checks.checker;
}

static bool is_same_access(const KernelFinding *a, const KernelFinding *b) {
  return a->hazard == b->hazard && a->is_write == b->is_write && a->line == b->line &&
         a->parameter_index == b->parameter_index && a->origin.operation_name == b->origin.operation_name &&
         locations_equal(a->origin.location, b->origin.location) && strcmp(a->file, b->file) == 0;
}

void add_kernel_finding(Context *context, const KernelFinding *finding) {
  KernelFindingList *findings = &context->checks.findings;
  for (size_t i = 0; i < findings->count; i++)
    if (is_same_access(&findings->items[i], finding)) return;
  require_memory(VECTOR_PUSH(*findings, *finding));
}

void collect_context_findings(Context *context, CollectionScope scope) {
  ContextChecks *checks = &context->checks;
  if (!checks->checker || !has_uncollected_launches(checks->checker)) return;
  KernelFindingList collected = {};
  collect_kernel_findings(checks->checker, scope, &collected);
  for (size_t i = 0; i < collected.count; i++) add_kernel_finding(context, &collected.items[i]);
  free(collected.items);
  if (!has_uncollected_launches(checks->checker)) checks->uncollected_count = 0;
}

/* Returns true the first time that it gets `key`. */
static bool add_warning_key(Registry *registry, const char *key) {
  StringSet *keys = &registry->kernel_checks.printed_warnings;
  if (string_set_contains(keys, key)) return false;
  require_memory(string_set_intern(keys, key));
  fflush(stdout);
  return true;
}

void print_warning(Registry *registry, SourceLocation location, const char *name, const char *cause, const char *hint) {
  if (add_warning_key(registry, cause))
    fprintf(stderr, "%s:%d: warning: %s: %s%s%s\n", location.file, location.line, name, cause, *hint ? "; " : "", hint);
}

static void print_finding(const KernelFinding *finding) {
  HazardMessage message = format_kernel_finding(finding, nullptr);
  fprintf(stderr, "%s:%d: %s%s: " HAZARD_MESSAGE_FORMAT "\n", finding->origin.location.file,
          finding->origin.location.line, finding->is_certain ? "" : "warning: ", get_hazard_name(finding->hazard),
          message.cause, message.details, message.hint.text);
}

void print_possible_finding(Registry *registry, const KernelFinding *finding) {
  const AccessOrigin *origin = &finding->origin;
  if (add_warning_key(registry, FORMAT("%d %d %d %d %s %s", finding->hazard, finding->line, finding->parameter_index,
                                       origin->location.line, origin->operation_name, origin->location.file)))
    print_finding(finding);
}

void print_remaining_findings(Context *context) {
  Registry *registry = context->object.registry;
  KernelFindingList *findings = &context->checks.findings;
  if (has_kernel_fault(registry, &context->common)) return;
  collect_context_findings(context, COLLECT_COMPLETE);
  if (findings->count) fflush(stdout);
  for (const KernelFinding *finding = findings->items; finding < findings->items + findings->count; finding++) {
    registry->kernel_checks.unraised_count += finding->is_certain;
    if (finding->is_certain) print_finding(finding);
    else print_possible_finding(registry, finding);
  }
  findings->count = 0;
}

void context_free_kernel_checks(Context *context) {
  if (context->checks.checker) kernel_checker_free(context->checks.checker);
  free(context->checks.findings.items);
}
