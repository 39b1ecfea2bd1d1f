/* A hazard, with copies of all that is needed to format it after the model has changed. */
#ifndef CLBUF_MODEL_HAZARD_REPORT_H
#define CLBUF_MODEL_HAZARD_REPORT_H

#include "model/program.h"
#include "tracker/hazards.h"

typedef struct {
  HazardResult result;
  AccessOrigin origin;
  Label label;
  const char *verb;
  bool depends_on_cached_range;     /* Releasing another use_host_ptr buffer would remove the hazard. */
  char parameter[DECLARATION_SIZE]; /* Empty unless the hazard concerns one parameter of a kernel. */
  bool is_prior_parameter;          /* `parameter` belongs to the prior command. */
  bool assumes_no_write;            /* It applies only if the kernel reads the argument, and does not write it. */
  size_t usage_index;               /* For a command, the index in HazardCheck.usages. */
  bool lacks_analyzer;              /* Its write analysis could not run. */
} HazardReport;

[[gnu::cold, gnu::noinline]] void report_init(HazardReport *report, const ResourceUsage *usage,
                                              const HazardResult *result);
void report_set_parameter(HazardReport *report, const Parameter *parameter);

const char *get_hazard_name(Hazard hazard);
const char *get_hazard_consequence(Hazard hazard);
const char *get_hazard_hint(Hazard hazard);

/* `details` has lines on the prior access and on what real devices do. `hint` is in the frontend's language. */
typedef struct {
  char cause[3 * sizeof(StringBuffer)], details[2 * sizeof(StringBuffer)];
  StringBuffer hint;
} HazardMessage;

/* Joins the cause, details and hint of a HazardMessage. */
#define HAZARD_MESSAGE_FORMAT "%s\n%s\n  cure: %s"

HazardMessage format_report(const HazardReport *report);

#endif
