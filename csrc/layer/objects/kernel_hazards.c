#include "layer/objects/kernel_hazards.h"

#include "layer/diagnostics/findings.h"

/* Each resolution visits all deferred hazards, so further ones are reported at once, as possible. */
constexpr size_t MAX_KERNEL_HAZARDS = 1024;

typedef struct {
  HazardReport report;
  FindingCounter *provisional_count;
  KernelAccess *own;             /* nullptr unless the reported command is a launch. */
  VECTOR(KernelAccess *) priors; /* The latest first. Empty unless the prior access is a kernel's. */
  Extent bytes;                  /* Those of the reported access. */
  bool writes;
  bool has_unlisted_priors;
  bool is_wholly_stale; /* For a stale read: the host has received no byte that the first of `priors` can reach. */
} KernelHazard;

static VECTOR(KernelHazard) hazards;

/* The host reads its own copy of bytes that a kernel may have written, whether or not that kernel is complete. */
static bool is_stale_read(const HazardResult *result) {
  return result->hazard == HAZARD_UNMAPPED_HOST_ACCESS && result->is_prior_kernel && !result->depends_on_order;
}

static bool may_conflict(const KernelHazard *hazard, const LaunchRecord *launch, const HappensBeforeSet *predecessors) {
  const HazardResult *result = &hazard->report.result;
  bool is_own = hazard->own && hazard->own->launch == launch;
  if (is_stale_read(result)) return launch->epoch.timeline && (!hazard->priors.count || !launch->is_final);
  if (!result->depends_on_order) return is_own;
  if (is_own || !launch->epoch.timeline) return false;
  return predecessors ? !happens_before(predecessors, launch->epoch) : !is_host_synchronized(launch->epoch);
}

/* The tracker names one prior access, but any other unordered launch would conflict in its place. */
[[nodiscard]] static bool list_priors(KernelHazard *hazard, const ResourceUsage *usage,
                                      const HappensBeforeSet *predecessors) {
  const HazardResult *result = &hazard->report.result;
  Range range = result->depends_on_bytes || is_stale_read(result) ? usage->access.bytes.bounds : usage->access.scope;
  bool has_named_prior = !result->depends_on_order;
  LaunchRecord *launch;
  for (size_t age = 0; (launch = get_recent_launch(age)); age++) {
    if (!may_conflict(hazard, launch, predecessors)) continue;
    hazard->has_unlisted_priors = age == MAX_RECENT_LAUNCHES - 1;
    has_named_prior |=
        launch->epoch.timeline == result->prior_epoch.timeline && launch->epoch.number == result->prior_epoch.number;
    for (KernelAccess *access = launch->accesses; access < launch->accesses + launch->access_count; access++)
      if (access != hazard->own && access->root->memory->allocation == usage->allocation &&
          (access->may_write || hazard->writes) && ranges_overlap(access->bytes, range) &&
          !VECTOR_PUSH(hazard->priors, access))
        return false;
  }
  return has_named_prior && hazard->priors.count;
}

static bool is_wholly_stale(const KernelAccess *access) {
  const Memory *memory = access->root->memory;
  const CachedHostRange *range = memory->allocation->svm_cached_range ?: memory->cached_range;
  return is_memory_alive(access->root) && range && last_writer_map_covers(&range->stale, access->bytes);
}

/* An access that is not known is taken to do all that it may. */
static ObservedAccess get_kernel_access(const KernelAccess *access) {
  return access->observed.is_known ? access->observed : (ObservedAccess){false, true, access->may_write};
}

static bool accesses_conflict(ObservedAccess a, ObservedAccess b) {
  return (a.has_written && (b.has_read || b.has_written)) || (b.has_written && a.has_read);
}

/* `prior` is nullptr unless the prior access is a kernel's. */
static bool is_conflict_certain(const KernelHazard *hazard, const KernelAccess *prior) {
  const HazardResult *result = &hazard->report.result;
  if (is_stale_read(result) && !(hazard->is_wholly_stale && prior == hazard->priors.items[0])) return false;
  if (!is_stale_read(result) && !result->depends_on_bytes) return true;
  if (!prior) return range_contains(result->prior_bytes, hazard->own->bytes);
  return !hazard->own && extent_contains(&hazard->bytes, &(Extent){.bounds = prior->bytes});
}

static void report_observed_conflict(const KernelHazard *hazard, const KernelAccess *prior) {
  HazardReport report = hazard->report;
  report.result.may_write = nullptr;
  report.result.depends_on_bytes = !is_conflict_certain(hazard, prior);
  if (hazard->own) report.verb = hazard->own->observed.has_written ? "writes" : "reads";
  if (prior && !(hazard->own && hazard->own->launch == prior->launch))
    report.result.prior_access = prior->launch->origin;
  if (report.is_prior_parameter) report.parameter[0] = '\0';
  report.is_prior_parameter = false;
  report_hazard(&report);
}

static void resolve_kernel_priors(const KernelHazard *hazard, ObservedAccess own) {
  bool is_possible = hazard->has_unlisted_priors && (own.has_read || own.has_written);
  const KernelAccess *observed = nullptr;
  for (size_t i = 0; i < hazard->priors.count; i++) {
    const KernelAccess *prior = hazard->priors.items[i];
    is_possible |= is_stale_read(&hazard->report.result) && prior->root->possible_writer_count;
    if (!accesses_conflict(own, get_kernel_access(prior))) continue;
    is_possible = true;
    if (own.is_known && prior->observed.is_known && !(observed && is_conflict_certain(hazard, observed)))
      observed = prior;
  }
  if (observed) report_observed_conflict(hazard, observed);
  else if (is_possible) report_hazard(&hazard->report);
}

static void resolve_hazard(const KernelHazard *hazard) {
  const HazardResult *result = &hazard->report.result;
  ObservedAccess own = hazard->own ? get_kernel_access(hazard->own) : (ObservedAccess){true, true, hazard->writes};
  if (hazard->report.assumes_no_write && (!own.is_known || own.has_written)) return;
  if (hazard->priors.count) return resolve_kernel_priors(hazard, own);
  if (!own.is_known) return report_hazard(&hazard->report);
  /* The instrumented kernel itself reports an access against the flags. */
  if (result->hazard != HAZARD_ACCESS_AGAINST_FLAGS &&
      accesses_conflict(own, (ObservedAccess){true, true, !result->is_prior_read}))
    report_observed_conflict(hazard, nullptr);
}

static bool is_resolvable(const KernelHazard *hazard) {
  for (size_t i = hazard->priors.count; i-- > 0;)
    if (!hazard->priors.items[i]->launch->is_final) return false;
  return !hazard->own || hazard->own->launch->is_final;
}

static void free_hazard(const KernelHazard *hazard) {
  if (hazard->own) ref_counted_unref(&hazard->own->launch->ref_counted);
  for (size_t i = 0; i < hazard->priors.count; i++) ref_counted_unref(&hazard->priors.items[i]->launch->ref_counted);
  free((void *)hazard->priors.items);
}

bool defer_kernel_hazard(const HazardReport *report, const ResourceUsage *usage, const HappensBeforeSet *predecessors,
                         KernelAccess *own) {
  const HazardResult *result = &report->result;
  if ((hazard_is_certain(result) && !report->assumes_no_write) || (usage->access.kernel_device && !own) ||
      !(own || result->is_prior_kernel) || hazards.count == MAX_KERNEL_HAZARDS || !VECTOR_RESERVE(hazards))
    return false;
  KernelHazard hazard = {*report, .own = own, .bytes = usage->access.bytes,
                         .writes = !is_stale_read(result) && access_is_write(&usage->access)};
  if (result->is_prior_kernel && !list_priors(&hazard, usage, predecessors)) {
    free((void *)hazard.priors.items);
    return false;
  }
  hazard.is_wholly_stale = is_stale_read(result) && is_wholly_stale(hazard.priors.items[0]);
  if (own) own->launch->ref_counted.references++;
  for (size_t i = 0; i < hazard.priors.count; i++) hazard.priors.items[i]->launch->ref_counted.references++;
  if (is_resolvable(&hazard)) {
    resolve_hazard(&hazard);
    free_hazard(&hazard);
    return true;
  }
  if (!report->assumes_no_write) hazard.provisional_count = report_provisional_hazard(report);
  hazards.items[hazards.count++] = hazard;
  return true;
}

void report_or_defer_host_hazard(const HazardReport *report, const ResourceUsage *usage) {
  if (!defer_kernel_hazard(report, usage, nullptr, nullptr)) report_hazard(report);
}

void resolve_kernel_hazards(void) {
  size_t kept_count = 0;
  for (size_t i = 0; i < hazards.count; i++) {
    const KernelHazard *hazard = &hazards.items[i];
    if (!is_resolvable(hazard)) {
      if (kept_count != i) hazards.items[kept_count] = *hazard;
      kept_count++;
      continue;
    }
    if (hazard->provisional_count) --*hazard->provisional_count;
    resolve_hazard(hazard);
    free_hazard(hazard);
  }
  hazards.count = kept_count;
}

void discard_kernel_hazards(void) {
  while (hazards.count) free_hazard(&hazards.items[--hazards.count]);
}
