/* Counts the live objects of each creation stack in a shared file, so that the counts survive _exit and signals.
 * lua/clbuf/cli/tools/leaks.lua reports what remains. Hold the lock for the functions that take an object. */
#include <stdatomic.h>

#include "layer/support/layout.h"
#include "layer/support/shared_file.h"
#include "layer/support/table.h"
#include "layer/tools/lifetimes/checks.h"

constexpr uint32_t MAX_COUNTERS = 65536;

/* Only the process with the number `process` modifies a counter. */
typedef struct {
  uint32_t count, process, kind;
  EntryId stack;
} ObjectCounter;

typedef struct {
  _Atomic uint32_t counter_count, process_count;
  ObjectCounter counters[MAX_COUNTERS];
} ObjectCounts;

static ObjectCounts *counts;
static uint32_t process_number;
static Table counters_by_stack[OBJECT_EVENT + 1];

[[nodiscard]] static bool publish_layouts(void) {
  StringBuffer kind_names = {""};
  for (ObjectKind kind = OBJECT_NONE + 1; kind <= OBJECT_EVENT; kind++)
    string_append_item(&kind_names, ",", get_object_kind_name(kind));
  const LayoutField counter_fields[] = {INTEGER_FIELD(ObjectCounter, count),
                                        INTEGER_FIELD(ObjectCounter, process),
                                        ENUM_FIELD(ObjectCounter, kind, kind_names.text),
                                        INTEGER_FIELD(ObjectCounter, stack),
                                        {}};
  const LayoutField header_fields[] = {INTEGER_FIELD(ObjectCounts, counter_count), {}};
  return publish_layout("object_counts", offsetof(ObjectCounts, counters), header_fields) &&
         publish_layout("object_counter", sizeof(ObjectCounter), counter_fields);
}

void open_object_counts(void) {
  counts = publish_layouts() ? shared_file_map("objects", 0, sizeof *counts) : nullptr;
  if (counts) process_number = ++counts->process_count;
  else if (getenv("CLBUF_DIRECTORY")) record_unchecked("Leaks, for lack of space in $TMPDIR.");
}

void reset_object_counts(void) {
  if (counts) process_number = ++counts->process_count;
}

static ObjectCounter *find_or_add_counter(const ObjectRecord *object) {
  Table *table = &counters_by_stack[object->kind];
  const void *key = object->creation.file ? (const void *)object->creation.file : table;
  ObjectCounter *counter = table_get(table, key);
  if (counter && counter->process == process_number) return counter;
  uint32_t index = counts->counter_count < MAX_COUNTERS ? counts->counter_count++ : MAX_COUNTERS;
  if (index >= MAX_COUNTERS || !table_put(table, key, &counts->counters[index])) {
    record_unchecked("Leaks from some stacks, since the table of counters is full.");
    return nullptr;
  }
  counts->counters[index] = (ObjectCounter){0, process_number, object->kind, get_stack_id(object->creation)};
  return &counts->counters[index];
}

void count_created_object(ObjectRecord *object, size_t slot) {
  ObjectCounter *counter = counts && !object->is_adopted ? find_or_add_counter(object) : nullptr;
  object->slots[slot] = counter;
  if (counter) counter->count++;
}

void count_destroyed_object(const ObjectRecord *object, size_t slot) {
  ObjectCounter *counter = object->slots[slot];
  if (counter && counter->process == process_number) counter->count--;
}
