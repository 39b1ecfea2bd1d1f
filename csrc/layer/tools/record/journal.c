#include "layer/tools/record/journal.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/vector.h"
#include "layer/diagnostics/findings.h"
#include "layer/support/table.h"
#include "layer/tools/record/append_file.h"

constexpr size_t MAX_ENTRIES = 1000000;

static pid_t owner;
static AppendFile calls_file = {.name = "calls"}, data_file = {.name = "data"};
static bool has_ended;
static bool order_was_unknown; /* At the last entry, the program had made calls that the layer cannot follow. */
static uint64_t entry_count;
static VECTOR(char) line;
static const char *entry_error; /* Why the current entry cannot be completed, or nullptr. */
static SourceLocation entry_location;
static Table offsets_by_hash;

RecordLimits record_limits;

/* Reports `reason` through the finding table, which needs no more disk space and which every process shares. */
static void stop_journal(const char *reason) {
  has_ended = true;
  record_unchecked(intern_string(reason));
}

bool journal_is_open(void) {
  if (has_ended) return false;
  if (owner == getpid()) return true;
  if (owner || !append_file_create(&calls_file) || !append_file_create(&data_file))
    stop_journal(owner || errno == EEXIST ? "The calls of a second process."
                                          : "Calls for which no file could be created in $TMPDIR.");
  owner = getpid();
  return !has_ended;
}

static void write_or_stop(AppendFile *file, const char *bytes, size_t size) {
  if (!append_file_write(file, bytes, size))
    stop_journal(format_string("Calls that could not be written to $TMPDIR (%s).", strerror(errno)).text);
}

static void append_text(const char *text) {
  while (*text)
    if (!VECTOR_PUSH(line, *text++)) entry_error = "memory allocation failed";
}

static void append_number(uint64_t value) {
  char digits[24];
  snprintf(digits, sizeof digits, "%lld", (long long)value);
  append_text(digits);
}

static void append_key(const char *key) {
  append_text(" ");
  append_text(key);
  append_text("=");
}

void entry_begin(const char *kind, SourceLocation location) {
  line.count = 0;
  entry_location = location;
  append_text(kind);
  if (location.file) entry_add_text("site", format_location(location).text);
}

void entry_add_number(const char *key, uint64_t value) {
  append_key(key);
  append_number(value);
}

void entry_add_numbers(const char *key, const size_t *values, size_t count) {
  append_key(key);
  for (size_t i = 0; i < count; i++) {
    append_number(values[i]);
    append_text(",");
  }
}

void entry_add_text(const char *key, const char *text) {
  append_key(key);
  append_text("'");
  for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
    char escaped[4] = {(char)*at};
    if (*at <= ' ' || *at > '~' || *at == '%') snprintf(escaped, sizeof escaped, "%%%02x", *at);
    append_text(escaped);
  }
}

static uintptr_t hash_bytes(const char *bytes, size_t size) {
  uint64_t hash = size;
  for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
    uint64_t word = 0;
    if (size - at >= sizeof word) memcpy(&word, bytes + at, sizeof word);
    else memcpy(&word, bytes + at, size - at);
    hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
    hash ^= hash >> 29;
  }
  return (uintptr_t)hash | 1;
}

static uint64_t store_bytes(const char *bytes, size_t size) {
  const void *key = (const void *)hash_bytes(bytes, size);
  /* A table cannot store nullptr, so its values are offset + 1. */
  uint64_t found = (uintptr_t)table_get(&offsets_by_hash, key), offset = data_file.size, limit = record_limits.bytes;
  if (found && append_file_matches(&data_file, found - 1, bytes, size)) return found - 1;
  if (limit && size > limit - data_file.size) {
    entry_error =
        intern_string(format_string("its data passes the limit of %s; keep less with --frames or --commands, or raise "
                                    "--limit",
                                    format_size(limit).text)
                          .text);
  } else {
    write_or_stop(&data_file, bytes, size);
    if (!table_put(&offsets_by_hash, key, (void *)(uintptr_t)(offset + 1))) entry_error = "memory allocation failed";
  }
  return offset;
}

void entry_add_bytes(const char *key, const void *bytes, size_t size) {
  append_key(key);
  append_text("@");
  append_number(has_ended ? 0 : store_bytes(bytes, size));
  append_text("+");
  append_number(size);
}

/* Each entry is written at once, so that a crash loses nothing. */
static void write_line(void) {
  append_text("\n");
  if (!has_ended) write_or_stop(&calls_file, line.items, line.count);
}

void entry_end(void) {
  order_was_unknown = is_order_unknown();
  if (++entry_count > MAX_ENTRIES) entry_error = "it makes over a million calls; keep less with --frames or --commands";
  if (entry_error) journal_abort(entry_location, entry_error);
  else write_line();
}

void journal_truncate(void) {
  entry_begin("cut", (SourceLocation){});
  entry_add_number("is_blind", order_was_unknown);
  entry_end();
  has_ended = true;
}

void journal_abort(SourceLocation location, const char *reason) {
  if (!journal_is_open()) return;
  entry_begin("refusal", location);
  entry_add_text("why", reason);
  write_line();
  has_ended = true;
}

void journal_abort_out_of_memory(void) { journal_abort((SourceLocation){}, "memory allocation failed"); }
