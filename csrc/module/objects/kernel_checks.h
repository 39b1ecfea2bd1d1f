/* Which launches are checked, and the findings that the script has yet to get. */
#ifndef CLBUF_OBJECTS_KERNEL_CHECKS_H
#define CLBUF_OBJECTS_KERNEL_CHECKS_H

#include "module/objects/context.h"

/* The layer must see only the script's own calls, and `clbuf check` checks its kernels itself. */
static inline bool is_under_layer(void) { return getenv("CLBUF_TOOL"); }

/* Sets whether a new context checks its kernels. `option` is its own, and CHECKS_UNSPECIFIED takes the default. */
void context_set_kernel_checks(Context *context, CheckSetting option);

static inline bool should_check_launch(const Context *context) {
  CheckMode mode = context->object.registry->kernel_checks.mode;
  return context->checks.setting == CHECKS_ON ? mode == CHECK_MODE_DEFAULT || mode == CHECK_MODE_FORCED
                                              : mode == CHECK_MODE_FORCED && context->checks.setting != CHECKS_OFF;
}

/* Creates the context's checker at the first call. */
KernelChecker *get_kernel_checker(Context *context);

/* Appends to context->checks.findings, unless it has the same access of the same line of the script. */
void add_kernel_finding(Context *context, const KernelFinding *finding);
void collect_context_findings(Context *context, CollectionScope scope);

/* Prints "file:line: warning: NAME: cause; hint" on standard error, unless the same text has been printed. */
void print_warning(Registry *registry, SourceLocation location, const char *name, const char *cause, const char *hint);

/* Prints a possible finding as a warning, once for each line of the script and of the kernel. */
void print_possible_finding(Registry *registry, const KernelFinding *finding);

/* Prints the findings of complete launches that no call has raised, for a context that is released or still open at
 * exit. */
void print_remaining_findings(Context *context);

void context_free_kernel_checks(Context *context);

#endif
