#include "layer/diagnostics/findings.h"

#include <stdatomic.h>
#include <stdio.h>

static atomic_bool order_is_unknown;

void mark_order_unknown(const char *reason) {
  order_is_unknown = true;
  record_unchecked(reason);
}

bool is_order_unknown(void) { return order_is_unknown; }

static bool depends_on_order(const HazardResult *finding) {
  return finding->depends_on_order || finding->hazard == HAZARD_MAP_PENDING;
}

static FindingCounter *store_hazard(const HazardReport *report, FindingKind kind) {
  const HazardResult *finding = &report->result;
  bool is_certain = kind == FINDING_CERTAIN;
  const char *name = get_hazard_name(finding->hazard);
  FindingCounter *counter = count_repeated_finding(kind, name, report->origin.location, finding->prior_access.location);
  if (counter) return counter;
  HazardMessage message = format_report(report);
  const char *condition = finding->may_write          ? "the kernel does write through that parameter"
                          : finding->condition        ? finding->condition
                          : finding->depends_on_bytes ? "the bytes in question are really used"
                                                      : "nothing that clbuf cannot see has put the two in order";
  char text[sizeof message + sizeof(StringBuffer)];
  snprintf(text, sizeof text, HAZARD_MESSAGE_FORMAT "%s%s", message.cause, message.details, message.hint.text,
           is_certain ? "" : "\n  possible: this is a mistake only if ", is_certain ? "" : condition);
  const char *prior_name = finding->prior_access.operation_name;
  return store_finding(&(Finding){
      .kind = kind,
      .name = name,
      .message = text,
      .location = report->origin.location,
      .prior = {FORMAT("the conflicting %s", prior_name ? prior_name : "call"), finding->prior_access.location},
      .creation = {FORMAT("the creation of the %s", report->label.kind), report->label.location}});
}

void report_hazard(const HazardReport *report) {
  bool is_certain = hazard_is_certain(&report->result) && !(order_is_unknown && depends_on_order(&report->result));
  store_hazard(report, is_certain ? FINDING_CERTAIN : FINDING_POSSIBLE);
}

FindingCounter *report_provisional_hazard(const HazardReport *report) {
  return store_hazard(report, FINDING_PROVISIONAL);
}

void report_kernel_finding(const KernelFinding *finding) {
  /* The command that made the order unknown may also have written any buffer. */
  if (finding->hazard == HAZARD_UNINITIALIZED_READ && order_is_unknown) return;
  HazardMessage message = format_kernel_finding(finding, nullptr);
  char text[sizeof message + sizeof(StringBuffer)];
  snprintf(text, sizeof text, HAZARD_MESSAGE_FORMAT "%s", message.cause, message.details, message.hint.text,
           finding->is_certain ? "" : "\n  possible: this is a mistake only if the bytes in question are really used");
  SourceLocation location = finding->origin.location;
  if (!finding->is_readback)
    location = prepend_frame(location, *finding->file ? finding->file : "<kernel source>", finding->line,
                             finding->kernel_name);
  store_finding(&(Finding){
      .kind = finding->is_certain ? FINDING_CERTAIN : FINDING_POSSIBLE,
      .name = get_hazard_name(finding->hazard),
      .message = text,
      .detail =
          finding->is_readback ? nullptr : FORMAT("%s %s", finding->is_write ? "write" : "read", finding->parameter),
      .location = location,
      .creation = {FORMAT("the creation of the %s", finding->label.kind ? finding->label.kind : "memory"),
                   finding->label.location}});
}

FindingCounter *record_kernel_coverage(const char *kernel_name, const Coverage *coverage) {
  if (coverage->level == COVERAGE_FULL)
    return store_finding(&(Finding){.kind = FINDING_CHECKED_KERNEL, .name = kernel_name});
  return store_finding(
      &(Finding){.kind = coverage->level == COVERAGE_PARTIAL ? FINDING_PARTLY_CHECKED_KERNEL : FINDING_UNCHECKED_KERNEL,
                 .name = kernel_name,
                 .message = *coverage->hint.text ? coverage->hint.text : nullptr,
                 .detail = coverage->reason.text});
}

void report_access_hazard(Hazard hazard, bool is_certain, AccessOrigin subject, const char *verb, const Label *label,
                          const char *detail, AccessOrigin prior) {
  report_hazard(&(HazardReport){
      .result = {.hazard = hazard, .detail = detail, .prior_access = prior, .depends_on_bytes = !is_certain},
      .origin = subject,
      .label = *label,
      .verb = verb});
}

void report_rule_violation(const AccessOrigin *call, const ValidationError *error) {
  /* Whether misaligned memory does any harm depends on how the kernel loads from it. */
  FindingKind kind = error->code == CL_INVALID_ARG_VALUE ? FINDING_POSSIBLE : FINDING_CERTAIN;
  const char *name = get_status_name(error->code);
  if (count_repeated_finding(kind, name, call->location, (SourceLocation){})) return;
  char text[3 * sizeof(StringBuffer)];
  snprintf(text, sizeof text, "the %s breaks a rule: %s; %s", call->operation_name, error->cause.text,
           error->hint.text);
  record_finding(kind, name, call->location, (SourceLocation){}, text);
}

void report_driver_error(const AccessOrigin *call, cl_int status) {
  const char *name = get_status_name(status), *meaning = get_status_description(status);
  if (count_repeated_finding(FINDING_POSSIBLE, name, call->location, (SourceLocation){})) return;
  record_finding(
      FINDING_POSSIBLE, name, call->location, (SourceLocation){},
      format_string(
          "the driver refused the %s with code %d. %s\n  possible: this is no mistake if the program expects the error",
          call->operation_name, status, meaning ? meaning : "")
          .text);
}
