#include "layer/objects/deferred_hazards.h"

#include "base/vector.h"
#include "layer/diagnostics/findings.h"
#include "layer/objects/queues.h"

/* Every change of a user event visits all deferred hazards, so further ones are reported at once, as possible. */
constexpr size_t MAX_DEFERRED_HAZARDS = 1024;
constexpr size_t MIN_PRUNE_COUNT = 32;

typedef struct {
  HazardReport report;
  VectorTimestamp command;
  VectorTimestamp blocked_prior; /* The prior command if a user event blocks it, or zero. */
  VectorTimestamp prior_end;     /* The command that ends the prior access, or zero while its mapping is open. */
} DeferredHazard;

static VECTOR(DeferredHazard) hazards;
static VECTOR(VectorTimestamp) blocked_commands;

static bool is_blocked(const VectorTimestamp *timestamp) {
  return timestamp->epoch.timeline && timestamp_find_pending_user_event(timestamp);
}

static bool is_complete(const VectorTimestamp *timestamp) {
  return timestamp->epoch.timeline && is_host_synchronized(timestamp->epoch);
}

static void prune_blocked_commands(void) {
  size_t kept_count = 0;
  for (size_t i = 0; i < blocked_commands.count; i++)
    if (is_blocked(&blocked_commands.items[i])) blocked_commands.items[kept_count++] = blocked_commands.items[i];
    else timestamp_free(&blocked_commands.items[i]);
  blocked_commands.count = kept_count;
}

void record_blocked_command(const VectorTimestamp *timestamp) {
  static size_t prune_count;
  if (!is_blocked(timestamp)) return;
  if (blocked_commands.count >= prune_count) {
    prune_blocked_commands();
    prune_count = 2 * blocked_commands.count + MIN_PRUNE_COUNT;
  }
  if (VECTOR_RESERVE(blocked_commands)) blocked_commands.items[blocked_commands.count++] = timestamp_copy(timestamp);
  else mark_order_unknown("Some commands, for lack of memory.");
}

static const VectorTimestamp *find_blocked_command(Epoch epoch) {
  for (size_t i = epoch.timeline ? blocked_commands.count : 0; i-- > 0;) {
    const VectorTimestamp *timestamp = &blocked_commands.items[i];
    if (timestamp->epoch.timeline == epoch.timeline && timestamp->epoch.number == epoch.number)
      return is_blocked(timestamp) ? timestamp : nullptr;
  }
  return nullptr;
}

bool is_command_blocked(Epoch epoch) { return find_blocked_command(epoch) != nullptr; }

static void report_possible_hazard(HazardReport report) {
  report.result.condition = "a user event does not delay one of the commands until the access is valid";
  report_hazard(&report);
}

/* These depend on which copy of the bytes is current, which the model updates in the order of the enqueues. */
static bool depends_on_contents(const HazardResult *result) {
  return result->hazard == HAZARD_UNMAPPED_HOST_ACCESS || result->hazard == HAZARD_SHARED_HOST_MEMORY;
}

void report_or_defer_hazard(const HazardReport *report, const VectorTimestamp *timestamp) {
  const HazardResult *result = &report->result;
  if (!any_user_event_is_unset() || result->hazard == HAZARD_WRITE_TO_READ_MAP) return report_hazard(report);
  if (depends_on_contents(result)) {
    prune_blocked_commands();
    return blocked_commands.count ? report_possible_hazard(*report) : report_hazard(report);
  }
  const VectorTimestamp *prior = find_blocked_command(result->prior_epoch);
  if (!result->prior_epoch.timeline || (!prior && !is_blocked(timestamp))) return report_hazard(report);
  if (hazards.count == MAX_DEFERRED_HAZARDS || !VECTOR_RESERVE(hazards)) return report_possible_hazard(*report);
  DeferredHazard *hazard = &hazards.items[hazards.count++];
  *hazard = (DeferredHazard){*report, .command = timestamp_copy(timestamp)};
  /* To complete before the map, or before the unmap, does not make a use of the mapping legal. */
  if (prior && result->hazard != HAZARD_MAP_PENDING && !result->is_prior_unmap)
    hazard->blocked_prior = timestamp_copy(prior);
  if (result->hazard == HAZARD_MAP_PENDING || (!result->prior_mapping && result->hazard != HAZARD_USE_AFTER_RELEASE))
    hazard->prior_end = timestamp_copy(&(VectorTimestamp){.epoch = result->prior_epoch});
}

void record_mapping_end(const MappedRange *mapping, Epoch unmap) {
  for (DeferredHazard *hazard = hazards.items; hazard < hazards.items + hazards.count; hazard++)
    if (hazard->report.result.prior_mapping == mapping && !hazard->prior_end.epoch.timeline)
      hazard->prior_end = timestamp_copy(&(VectorTimestamp){.epoch = unmap});
}

static void remove_hazard(DeferredHazard *hazard) {
  timestamp_free(&hazard->command);
  timestamp_free(&hazard->blocked_prior);
  timestamp_free(&hazard->prior_end);
  *hazard = hazards.items[--hazards.count];
}

void discard_ordered_hazards(void) {
  for (size_t i = hazards.count; i-- > 0;) {
    DeferredHazard *hazard = &hazards.items[i];
    if ((is_blocked(&hazard->command) && is_complete(&hazard->prior_end)) ||
        (is_blocked(&hazard->blocked_prior) && is_complete(&hazard->command)))
      remove_hazard(hazard);
  }
}

void report_unblocked_hazards(bool has_failed) {
  for (size_t i = hazards.count; i-- > 0;) {
    DeferredHazard *hazard = &hazards.items[i];
    if (is_blocked(&hazard->command) || is_blocked(&hazard->blocked_prior)) continue;
    if (!has_failed) report_hazard(&hazard->report);
    remove_hazard(hazard);
  }
}
