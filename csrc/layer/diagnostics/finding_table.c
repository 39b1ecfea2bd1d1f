#include "layer/diagnostics/finding_table.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>

#include "layer/support/environment.h"
#include "layer/support/layout.h"
#include "layer/support/shared_file.h"

constexpr uint32_t MAX_FINDINGS = 10000;

typedef enum { VERDICT_PENDING, VERDICT_REPORTED, VERDICT_SUPPRESSED } Verdict;

/* An entry of the store, whose counter is the finding's count. */
typedef struct {
  uint32_t kind;
  EntryId name, stack, prior_stack, detail;
} FindingKey;

typedef struct {
  _Atomic uint32_t kind;    /* Written last. */
  _Atomic uint32_t verdict; /* Written by the command. */
  EntryId key, name, detail, message, stack, prior_description, prior_stack, creation_description, creation_stack;
} FindingRecord;

typedef struct {
  _Atomic uint64_t commands;
  _Atomic uint64_t dropped_certain_count, dropped_possible_count; /* The occurrences for which there was no space. */
  _Atomic uint64_t uncollected_launch_count;
  _Atomic uint32_t processes, record_count;
  FindingRecord records[MAX_FINDINGS];
} FindingTable;

static FindingTable *finding_table;
static bool prints_findings, aborts_on_error;
static pid_t summary_process;

/* Control characters from file names must not reach the terminal. */
static void print_line(const char *prefix, const char *text) {
  char line[4 * KIB];
  snprintf(line, sizeof line - 1, "%s%s", prefix, text);
  size_t length = 0;
  for (; line[length]; length++)
    if ((uint8_t)line[length] < ' ' && line[length] != '\n') line[length] = ' ';
  line[length++] = '\n';
  (void)!write(STDERR_FILENO, line, length);
}

[[gnu::noinline]] static void print_finding(const Finding *finding) {
  const char *suffix = finding->kind == FINDING_POSSIBLE ? " (possible)" : "";
  print_line(FORMAT("clbuf: %.400s: %s%s: ", format_location(finding->location).text, finding->name, suffix),
             finding->message);
  size_t count;
  const Frame *frames = get_stack_frames(get_stack_id(finding->location), &count);
  for (size_t i = 0; i < count; i++) print_line(FORMAT("    #%zu ", i), format_frame(&frames[i]).text);
}

static void print_summary(void) {
  if (getpid() != summary_process) return;
  unsigned counts[FINDING_KIND_COUNT] = {};
  for (size_t i = 0; i < min_size(finding_table->record_count, MAX_FINDINGS); i++) {
    const FindingRecord *record = &finding_table->records[i];
    counts[record->kind]++;
    if (record->kind == FINDING_UNCHECKED) print_line("clbuf: not watched: ", store_get_text(record->name));
    if (record->kind == FINDING_UNCHECKED_KERNEL)
      print_line(
          FORMAT("clbuf: not watched: the accesses inside kernel '%.200s', because ", store_get_text(record->name)),
          FORMAT("%s; %s.", store_get_text(record->detail), store_get_text(record->message)));
  }
  print_line("clbuf: ", FORMAT("%u certain and %u possible findings in %llu commands.", counts[FINDING_CERTAIN],
                               counts[FINDING_POSSIBLE], (unsigned long long)finding_table->commands));
}

[[nodiscard]] static bool publish_layouts(void) {
  static const LayoutField HEADER_FIELDS[] = {INTEGER_FIELD(FindingTable, commands),
                                              INTEGER_FIELD(FindingTable, dropped_certain_count),
                                              INTEGER_FIELD(FindingTable, dropped_possible_count),
                                              INTEGER_FIELD(FindingTable, uncollected_launch_count),
                                              INTEGER_FIELD(FindingTable, processes),
                                              INTEGER_FIELD(FindingTable, record_count),
                                              {}};
  static const LayoutField RECORD_FIELDS[] = {
      ENUM_FIELD(FindingRecord, kind, "certain,possible,unwatched,provisional,checked,partly_checked,unchecked"),
      ENUM_FIELD(FindingRecord, verdict, "reported,suppressed"),
      INTEGER_FIELD(FindingRecord, key),
      INTEGER_FIELD(FindingRecord, name),
      INTEGER_FIELD(FindingRecord, detail),
      INTEGER_FIELD(FindingRecord, message),
      INTEGER_FIELD(FindingRecord, stack),
      INTEGER_FIELD(FindingRecord, prior_description),
      INTEGER_FIELD(FindingRecord, prior_stack),
      INTEGER_FIELD(FindingRecord, creation_description),
      INTEGER_FIELD(FindingRecord, creation_stack),
      {},
  };
  return publish_layout("finding_table", offsetof(FindingTable, records), HEADER_FIELDS) &&
         publish_layout("finding_record", sizeof(FindingRecord), RECORD_FIELDS);
}

/* Tells the command by an empty file, which needs no space. Returns false if there is no command. */
[[nodiscard]] static bool report_lack_of_space(void) {
  int file = shared_file_open("no_space", 0);
  if (file >= 0) close(file);
  return file >= 0;
}

void finding_table_open(void) {
  if (store_is_shared() && publish_layouts()) finding_table = shared_file_map("findings", 0, sizeof *finding_table);
  if (!finding_table) {
    finding_table = map_anonymous_memory(sizeof *finding_table);
    prints_findings = !report_lack_of_space();
    summary_process = getpid();
    if (prints_findings) atexit(print_summary);
  }
  aborts_on_error = is_environment_flag_set("CLBUF_ABORT_ON_ERROR");
  finding_table->processes++;
}

void finding_table_count_command(void) {
  static const char *_Atomic recorded_limitation;
  atomic_fetch_add_explicit(&finding_table->commands, 1, memory_order_relaxed);
  const char *limitation = get_location_limitation();
  if (limitation == recorded_limitation) return;
  recorded_limitation = limitation;
  record_unchecked(limitation);
}

void count_uncollected_launches(int change) { finding_table->uncollected_launch_count += (uint64_t)change; }

static FindingKey make_key(FindingKind kind, const char *name, SourceLocation location, SourceLocation prior) {
  return (FindingKey){kind, store_intern_text(name, PRIORITY_HIGH), get_stack_id(location), get_stack_id(prior), 0};
}

FindingCounter *count_repeated_finding(FindingKind kind, const char *name, SourceLocation location,
                                       SourceLocation prior) {
  FindingKey key = make_key(kind, name, location, prior);
  EntryId id = store_find(&key, sizeof key);
  if (!id || !store_get_entry(id)->counter) return nullptr;
  store_get_entry(id)->counter++;
  return &store_get_entry(id)->counter;
}

static EntryId intern_optional_text(const char *text) { return text ? store_intern_text(text, PRIORITY_HIGH) : 0; }

/* Returns nullptr if the table is full. */
[[nodiscard]] static FindingRecord *append_record(const Finding *finding, const FindingKey *key, EntryId key_id) {
  uint32_t index = finding_table->record_count++;
  if (index >= MAX_FINDINGS) return nullptr;
  FindingRecord *record = &finding_table->records[index];
  record->key = key_id;
  record->name = key->name;
  record->detail = key->detail;
  record->message = intern_optional_text(finding->message);
  record->stack = key->stack;
  record->prior_description = intern_optional_text(finding->prior.description);
  record->prior_stack = key->prior_stack;
  record->creation_description = intern_optional_text(finding->creation.description);
  record->creation_stack = get_stack_id(finding->creation.location);
  record->kind = finding->kind;
  return record;
}

/* Suppressions need symbols, which only the command has. The timeout is for a command that has been killed. */
static bool is_suppressed(const FindingRecord *record) {
  constexpr unsigned POLL_MICROSECONDS = 2000;
  constexpr unsigned MAX_POLL_COUNT = 7500;
  int saved_errno = errno;
  for (unsigned i = 0; i < MAX_POLL_COUNT && record->verdict == VERDICT_PENDING; i++) usleep(POLL_MICROSECONDS);
  errno = saved_errno;
  return record->verdict == VERDICT_SUPPRESSED;
}

FindingCounter *store_finding(const Finding *finding) {
  FindingKey key = make_key(finding->kind, finding->name, finding->location, finding->prior.location);
  key.detail = intern_optional_text(finding->detail);
  EntryId key_id = store_find(&key, sizeof key);
  if (!key_id && finding_table->record_count < MAX_FINDINGS) key_id = store_intern(&key, sizeof key, PRIORITY_HIGH);
  FindingCounter *counter = key_id ? &store_get_entry(key_id)->counter : nullptr;
  if (counter && atomic_fetch_add(counter, 1) > 0) return counter;
  /* A count of 0 would mean that there is no record, so a provisional finding's is one more than its occurrences. */
  if (counter && finding->kind == FINDING_PROVISIONAL) ++*counter;
  const FindingRecord *record = key_id ? append_record(finding, &key, key_id) : nullptr;
  if (!record && finding->kind == FINDING_CERTAIN) finding_table->dropped_certain_count++;
  if (!record && finding->kind == FINDING_POSSIBLE) finding_table->dropped_possible_count++;
  if (record && prints_findings && finding->kind <= FINDING_POSSIBLE) print_finding(finding);
  if (aborts_on_error && finding->kind == FINDING_CERTAIN && (!record || prints_findings || !is_suppressed(record)))
    abort();
  return counter;
}

void record_finding(FindingKind kind, const char *name, SourceLocation location, SourceLocation prior,
                    const char *message) {
  store_finding(&(Finding){
      .kind = kind, .name = name, .message = message, .location = location, .prior = {"the earlier call", prior}});
}

void record_unchecked(const char *description) {
  store_finding(&(Finding){.kind = FINDING_UNCHECKED, .name = description});
}
