/* The value of an entry is the build options, a zero byte, and the snapshot of the source. */
#include "layer/objects/binaries.h"

#include <stdio.h>

#include "base/hash.h"
#include "instrumentation/disk_cache.h"
#include "layer/objects/kernels.h"
#include "layer/support/thread.h"

static const char CACHE_KIND[] = "source";

/* A binary may have many megabytes, so it is identified by hashes. */
typedef struct {
  uint64_t size, forward_hash, backward_hash;
} BinaryKey;

static BinaryKey make_binary_key(const unsigned char *binary, size_t size) {
  BinaryKey key = {.size = size};
  for (size_t i = 0; i < size; i++) {
    key.forward_hash = mix_hash(key.forward_hash, binary[i]);
    key.backward_hash = mix_hash(key.backward_hash, binary[size - 1 - i]);
  }
  return key;
}

static size_t get_value_size(const char *value) {
  size_t options_size = strlen(value) + 1;
  return options_size + strlen(value + options_size);
}

/* Returns nullptr if the source of `program` is unknown. */
[[nodiscard]] static char *format_value(cl_program program) {
  char *value = nullptr;
  layer_lock();
  const ProgramRecord *record = find_program_record(program);
  if (!record || !record->state->snapshot ||
      asprintf(&value, "%s%c%s", record->state->options, '\0', record->state->snapshot) < 0)
    value = nullptr;
  layer_unlock();
  return value;
}

void store_binary_sources(cl_program program, const unsigned char *const *binaries) {
  char *value = format_value(program);
  cl_uint count = 0;
  if (!value || driver.clGetProgramInfo(program, CL_PROGRAM_NUM_DEVICES, sizeof count, &count, nullptr)) count = 0;
  size_t *sizes = count ? calloc(count, sizeof *sizes) : nullptr;
  if (!sizes || driver.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, count * sizeof *sizes, sizes, nullptr))
    count = 0;
  for (size_t i = 0; i < count; i++) {
    if (!binaries[i] || !sizes[i]) continue;
    BinaryKey key = make_binary_key(binaries[i], sizes[i]);
    disk_cache_store(CACHE_KIND, (Bytes){&key, sizeof key}, (Bytes){value, get_value_size(value)});
  }
  free(sizes);
  free(value);
}

char *load_binary_source(size_t count, const size_t *sizes, const unsigned char *const *binaries) {
  char *first = nullptr;
  for (size_t i = 0; i < count; i++) {
    BinaryKey key = make_binary_key(binaries[i], sizes[i]);
    size_t size = 0;
    char *value = disk_cache_load(CACHE_KIND, (Bytes){&key, sizeof key}, &size);
    bool is_same =
        value && strlen(value) < size && (!first || (size == get_value_size(first) && memcmp(first, value, size) == 0));
    free(first);
    first = value;
    if (is_same) continue;
    free(value);
    return nullptr;
  }
  return first;
}

ProgramState *restore_program_state(const char *binary_source, cl_context context, const Device *device) {
  const char *snapshot = binary_source + strlen(binary_source) + 1;
  ProgramState *state = program_state_new(context, device, snapshot, binary_source);
  if (state) state->snapshot = strdup(snapshot);
  return state;
}
