/* Runs the commands in its arguments on the disk cache, and prints the result of each load.
 *
 *   store KEY VALUE    load KEY    churn KEY LETTER */
#include <stdio.h>

#include "instrumentation/disk_cache.h"

static const char KIND[] = "test";

/* Alternately stores a value that repeats `letter`, and loads one. Returns how many loads missed or were mixed. */
static int churn_entry(Bytes key, char letter) {
  static char value[256 * KIB];
  int failure_count = 0;
  memset(value, letter, sizeof value);
  for (int i = 0; i < 50; i++) {
    disk_cache_store(KIND, key, (Bytes){value, sizeof value});
    size_t size;
    char *loaded = disk_cache_load(KIND, key, &size);
    failure_count += !loaded || size != sizeof value || memcmp(loaded, loaded + 1, size - 1) != 0;
    free(loaded);
  }
  return failure_count;
}

int main(int, char **arguments) {
  for (const char *command; (command = *++arguments);) {
    Bytes key = get_string_bytes(*++arguments);
    if (strcmp(command, "store") == 0) disk_cache_store(KIND, key, get_string_bytes(*++arguments));
    else if (strcmp(command, "churn") == 0) printf("%d failures\n", churn_entry(key, **++arguments));
    else {
      char *value = disk_cache_load(KIND, key, nullptr);
      puts(value ? value : "miss");
      free(value);
    }
  }
}
