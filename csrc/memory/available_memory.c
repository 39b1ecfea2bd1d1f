#include "memory/available_memory.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>

/* The file and key names of one version of cgroups. */
typedef struct {
  const char *file_system, *controller; /* Version 2 has one hierarchy, and so names no controller. */
  const char *limits[2], *usage, *cached[2];
} CgroupVersion;

static const CgroupVersion VERSIONS[] = {
    {"cgroup",
     "memory",
     {"memory.limit_in_bytes"},
     "memory.usage_in_bytes",
     {"total_active_file ", "total_inactive_file "}},
    {"cgroup2", "", {"memory.max", "memory.high"}, "memory.current", {"active_file ", "inactive_file "}},
};

static uint64_t min_uint64(uint64_t a, uint64_t b) { return a < b ? a : b; }

[[nodiscard]] static FILE *open_in_directory(const char *directory, const char *name) {
  char path[PATH_MAX];
  return name && snprintf(path, sizeof path, "%s/%s", directory, name) < PATH_MAX ? fopen(path, "re") : nullptr;
}

/* The number that follows `key` at the start of a line. */
static uint64_t read_keyed_number(const char *directory, const char *name, const char *key, uint64_t default_value) {
  FILE *file = open_in_directory(directory, name);
  if (!file) return default_value;
  char line[256], *start = line + strlen(key), *end = start;
  uint64_t number = 0;
  while (end == start && fgets(line, sizeof line, file))
    if (strncmp(line, key, strlen(key)) == 0) number = strtoull(start, &end, 10);
  fclose(file);
  return end == start ? default_value : number;
}

/* The kernel evicts the page cache on demand, so it does not count as used. */
static uint64_t get_cgroup_available_memory(const char *directory, const CgroupVersion *version) {
  uint64_t limit = UINT64_MAX;
  for (size_t i = 0; i < COUNT_OF(version->limits); i++)
    limit = min_uint64(limit, read_keyed_number(directory, version->limits[i], "", UINT64_MAX));
  if (limit == UINT64_MAX) return limit;
  uint64_t used = read_keyed_number(directory, version->usage, "", 0);
  for (size_t i = 0; i < COUNT_OF(version->cached); i++)
    used -= min_uint64(used, read_keyed_number(directory, "memory.stat", version->cached[i], 0));
  return limit - min_uint64(limit, used);
}

/* This modifies `list`. */
static bool list_contains(char *list, const char *token) {
  for (const char *item; (item = strsep(&list, ","));)
    if (strcmp(item, token) == 0) return true;
  return false;
}

/* Stores the process's cgroup path, with a trailing slash. Each line has the form "number:controllers:group". */
[[nodiscard]] static bool find_cgroup_path(const char *root, const CgroupVersion *version, char group[PATH_MAX]) {
  FILE *file = open_in_directory(root, "proc/self/cgroup");
  if (!file) return false;
  bool is_found = false;
  for (char line[PATH_MAX]; !is_found && fgets(line, sizeof line, file);) {
    char *rest = line;
    strsep(&rest, ":");
    char *controllers = strsep(&rest, ":");
    is_found = rest && list_contains(controllers, version->controller);
    if (is_found) snprintf(group, PATH_MAX, "%.*s/", (int)strcspn(rest, "\n"), rest);
  }
  fclose(file);
  return is_found;
}

/* In the list of mounts, a space in a path is written as \040. */
static char *unescape_path(char *path) {
  char *to = path;
  for (const char *from = path; *from; to++) {
    bool is_escape = *from == '\\' && strspn(from + 1, "01234567") >= 3;
    *to = (char)(is_escape ? (from[1] - '0') * 64 + (from[2] - '0') * 8 + from[3] - '0' : *from);
    from += is_escape ? 4 : 1;
  }
  *to = '\0';
  return path;
}

/* The limit of every ancestor also applies, so this returns the minimum. */
static uint64_t get_mount_available_memory(const char *root, char *line, const char *group,
                                           const CgroupVersion *version) {
  char *rest = strstr(line, " - "), *fields[5];
  if (!rest) return UINT64_MAX;
  rest += strlen(" - ");
  const char *file_system = strsep(&rest, " ");
  strsep(&rest, " ");
  if (strcmp(file_system, version->file_system) != 0 ||
      (*version->controller && !list_contains(strsep(&rest, "\n"), version->controller)))
    return UINT64_MAX;
  for (size_t i = 0; i < COUNT_OF(fields); i++) fields[i] = strsep(&line, " ");
  if (!line) return UINT64_MAX;
  /* In a container, a mount shows only the part of the hierarchy below `mount_root`. */
  const char *mount_root = unescape_path(fields[3]), *mount = unescape_path(fields[4]);
  size_t prefix_length = strcmp(mount_root, "/") == 0 ? 0 : strlen(mount_root);
  if (strncmp(group, mount_root, prefix_length) != 0 || group[prefix_length] != '/') return UINT64_MAX;
  uint64_t minimum = UINT64_MAX;
  for (const char *relative_path = group + prefix_length, *end = relative_path; end; end = strchr(end + 1, '/')) {
    char directory[PATH_MAX];
    if (snprintf(directory, sizeof directory, "%s%s%.*s", root, mount, (int)(end - relative_path), relative_path) <
        PATH_MAX)
      minimum = min_uint64(minimum, get_cgroup_available_memory(directory, version));
  }
  return minimum;
}

static uint64_t get_hierarchy_available_memory(const char *root, const CgroupVersion *version) {
  char group[PATH_MAX], *line = nullptr;
  FILE *mounts = find_cgroup_path(root, version, group) ? open_in_directory(root, "proc/self/mountinfo") : nullptr;
  if (!mounts) return UINT64_MAX;
  uint64_t minimum = UINT64_MAX;
  for (size_t capacity = 0; getline(&line, &capacity, mounts) > 0;)
    minimum = min_uint64(minimum, get_mount_available_memory(root, line, group, version));
  free(line);
  fclose(mounts);
  return minimum;
}

uint64_t get_available_memory(const char *root) {
  uint64_t minimum = KIB * read_keyed_number(root, "proc/meminfo", "MemAvailable:", INT64_MAX / KIB);
  for (size_t i = 0; i < COUNT_OF(VERSIONS); i++)
    minimum = min_uint64(minimum, get_hierarchy_available_memory(root, &VERSIONS[i]));
  return minimum;
}

bool is_memory_available(size_t size) {
  /* RESERVE bytes stay free for the rest of the process, so that many may be allocated before the first query. */
  constexpr size_t RESERVE = 16 * MIB;
  constexpr size_t MAX_UNCHECKED_SIZE = 64 * MIB;
  constexpr size_t BYTES_PER_PAGE_TABLE_BYTE = 512;
  static atomic_size_t unchecked_size = RESERVE;
  for (size_t remaining = unchecked_size; size <= remaining;)
    if (atomic_compare_exchange_weak(&unchecked_size, &remaining, remaining - size)) return true;
  uint64_t available = get_available_memory(""), overhead = size / BYTES_PER_PAGE_TABLE_BYTE + RESERVE;
  if (size > available || overhead > available - size) return false;
  unchecked_size = (size_t)min_uint64(MAX_UNCHECKED_SIZE, (available - size - overhead) / 2);
  return true;
}
