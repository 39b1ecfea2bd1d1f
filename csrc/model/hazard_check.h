/* Runs a validated call through the tracker:
 *
 *   detect_hazards       orders the call, and finds its hazards
 *   hazard_check_record  adds it to the model if it is enqueued, with or without hazards
 *   hazard_check_reset   releases the references that the check holds
 *
 * A HazardCheck has all the state of one call, so each thread has its own. The model must not change between the first
 * two steps: a multithreaded frontend runs both in one critical section of the model's lock. */
#ifndef CLBUF_MODEL_HAZARD_CHECK_H
#define CLBUF_MODEL_HAZARD_CHECK_H

#include "model/hazard_report.h"
#include "model/usages.h"

/* A zeroed check is valid. Reusing one avoids reallocating its lists. */
typedef struct {
  HappensBeforeSet predecessors;
  ResourceUsageList usages;
  VECTOR(HazardReport) reports;
  /* If set, a report depends on it. Call query_write_analysis without the lock, then detect_hazards again. */
  KernelPointer *pending_probe;
} HazardCheck;

/* Fails only if allocation fails. */
[[nodiscard]] bool detect_hazards(HazardCheck *hazard_check, const Call *call, ValidationError *error);

/* Sets `timestamp`, which the caller frees. If allocation fails, records only a part and returns false. */
[[nodiscard]] bool hazard_check_record(HazardCheck *hazard_check, const Call *call, bool is_complete,
                                       VectorTimestamp *timestamp);

/* Replaces both steps when hazard detection is off, and records only the call's order and mapping. */
[[nodiscard]] bool hazard_check_record_order(HazardCheck *hazard_check, const Call *call, VectorTimestamp *timestamp);

/* Removes the accesses of a recorded call that the driver has rejected. Its memory objects must still exist. */
void hazard_check_roll_back(HazardCheck *hazard_check, const Call *call);

static inline void hazard_check_reset(HazardCheck *hazard_check) {
  happens_before_set_free(&hazard_check->predecessors);
}
void hazard_check_free(HazardCheck *hazard_check);

/* Checks an access by the host, outside any queue. `report` may depend on a pending probe. */
bool detect_host_hazard(const ResourceUsage *usage, HazardReport *report);
[[nodiscard]] bool record_host_usage(const ResourceUsage *usage);

static inline KernelPointer *report_get_pending_probe(const HazardReport *report) {
  KernelPointer *pointer = report->result.may_write;
  return pointer && pointer->write_analysis == WRITE_NOT_ANALYZED ? pointer : nullptr;
}

#endif
