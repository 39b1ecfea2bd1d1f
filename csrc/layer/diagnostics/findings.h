/* Converts hazards, violated rules and driver errors to findings, and decides whether each is certain. */
#ifndef CLBUF_LAYER_DIAGNOSTICS_FINDINGS_H
#define CLBUF_LAYER_DIAGNOSTICS_FINDINGS_H

#include "instrumentation/checker.h"
#include "layer/diagnostics/finding_table.h"

void report_hazard(const HazardReport *report);

/* Stores a possible hazard, which the command reports at the end unless the caller decrements the result. That is
 * nullptr if the table is full. */
[[nodiscard]] FindingCounter *report_provisional_hazard(const HazardReport *report);

/* The stack starts with the kernel's own line, and continues with that of the launch. */
void report_kernel_finding(const KernelFinding *finding);

/* Counts one launch. Returns the counter for further ones with the same `coverage`, or nullptr. */
FindingCounter *record_kernel_coverage(const char *kernel_name, const Coverage *coverage);

/* Reports a hazard that the tracker does not detect. The message reads "the `subject` `verb` `label` `detail`". */
void report_access_hazard(Hazard hazard, bool is_certain, AccessOrigin subject, const char *verb, const Label *label,
                          const char *detail, AccessOrigin prior);

/* `call` violates a rule that has an error code, whether or not this driver returns that code. */
void report_rule_violation(const AccessOrigin *call, const ValidationError *error);

/* The driver returned `status` for a call that passed the layer's validation. */
void report_driver_error(const AccessOrigin *call, cl_int status);

/* The program has ordered or waited for work in a way that the layer cannot track. From now on, no finding that depends
 * on order is certain. `reason` is listed in the summary. */
void mark_order_unknown(const char *reason);
bool is_order_unknown(void);

#endif
