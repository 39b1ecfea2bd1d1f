/* Stores findings as data, in memory that all processes of the run share with the command, so that neither a crash nor
 * a fork loses a finding or counts one twice. The command prints them. Without a command, the layer does. */
#ifndef CLBUF_LAYER_DIAGNOSTICS_FINDING_TABLE_H
#define CLBUF_LAYER_DIAGNOSTICS_FINDING_TABLE_H

#include "layer/diagnostics/locations.h"

typedef enum {
  FINDING_INCOMPLETE,
  FINDING_CERTAIN,
  FINDING_POSSIBLE,
  FINDING_UNCHECKED,
  FINDING_PROVISIONAL, /* A possible finding, unless its counter is decremented again before the run ends. */
  /* These count the launches of the kernel `name`. Their `detail` is the reason, and their `message` the remedy. */
  FINDING_CHECKED_KERNEL,
  FINDING_PARTLY_CHECKED_KERNEL,
  FINDING_UNCHECKED_KERNEL,
  FINDING_KIND_COUNT,
} FindingKind;

typedef struct {
  const char *description;
  SourceLocation location; /* Empty if there is no such call. */
} RelatedCall;

typedef _Atomic uint64_t FindingCounter;

/* Findings with the same kind, name, detail, location and location of `prior` are one finding. */
typedef struct {
  FindingKind kind;
  const char *name, *message;
  const char *detail; /* This may be nullptr. */
  SourceLocation location;
  RelatedCall prior, creation;
} Finding;

/* Call this after locations_start. */
void finding_table_open(void);

void finding_table_count_command(void);

/* Adds `change` to the number of checked launches whose logs have not been read. */
void count_uncollected_launches(int change);

/* Counts a repeat of a stored finding. Returns nullptr if there is none, and the caller must then store it. */
[[nodiscard]] FindingCounter *count_repeated_finding(FindingKind kind, const char *name, SourceLocation location,
                                                     SourceLocation prior);

/* With $CLBUF_ABORT_ON_ERROR, these two abort the process at a certain finding that the command does not suppress.
 * The result is nullptr if the table is full. */
FindingCounter *store_finding(const Finding *finding);
void record_finding(FindingKind kind, const char *name, SourceLocation location, SourceLocation prior,
                    const char *message);

/* Counts something that the layer could not check, for the summary. */
void record_unchecked(const char *description);

#endif
