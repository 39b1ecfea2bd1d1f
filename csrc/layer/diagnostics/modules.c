#include "layer/diagnostics/modules.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "base/modification_stamp.h"
#include "layer/support/layout.h"

constexpr size_t MAX_PATH_SIZE = 1024;
constexpr size_t MODULE_CACHE_SIZE = 256;

/* The command symbolizes a module only if its file still has this modification time. */
typedef struct {
  EntryId path;
  uint32_t modification_stamp;
} ModuleInfo;

static const char *c_library_name;

[[gnu::constructor]] static void find_c_library(void) {
  struct dl_find_object object;
  if (_dl_find_object((void *)gnu_get_libc_version(), &object) == 0) c_library_name = object.dlfo_link_map->l_name;
}

bool publish_module_layout(void) {
  static const LayoutField FIELDS[] = {
      INTEGER_FIELD(ModuleInfo, path), INTEGER_FIELD(ModuleInfo, modification_stamp), {}};
  return publish_layout("module", sizeof(ModuleInfo), FIELDS);
}

const char *get_module_path(EntryId module) {
  return store_get_text(((const ModuleInfo *)store_get_entry(module)->bytes)->path);
}

/* A module that replaces an unloaded one often gets the same addresses, so the name counts too. */
static uintptr_t compute_fingerprint(const struct dl_find_object *object) {
  uintptr_t hash = (uintptr_t)object->dlfo_map_end * 31 + (uintptr_t)object->dlfo_eh_frame;
  for (const char *name = object->dlfo_link_map->l_name; *name; name++) hash = hash * 33 + (uint8_t)*name;
  return hash ? hash : 1;
}

uintptr_t get_module_fingerprint(const void *address) {
  struct dl_find_object object;
  if (_dl_find_object((void *)address, &object) != 0) return 0;
  const char *name = object.dlfo_link_map->l_name;
  return !name[0] || name == c_library_name ? 0 : compute_fingerprint(&object);
}

/* `line` is from /proc/self/maps. Returns its path if its range contains `address`, and otherwise nullptr. */
static const char *match_mapping(const char *line, uintptr_t address) {
  char *separator;
  if (address < strtoul(line, &separator, 16) || address >= strtoul(separator + 1, nullptr, 16)) return nullptr;
  return strchr(line, '/');
}

/* Only the kernel has the absolute path of the executable when ld.so starts it, or of a library after a chdir. */
[[nodiscard]] static EntryId intern_mapped_path(const void *address) {
  int file = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  char chunk[512], line[MAX_PATH_SIZE];
  const char *path = nullptr;
  size_t length = 0;
  for (ssize_t count; !path && (count = read(file, chunk, sizeof chunk)) > 0;)
    for (ssize_t i = 0; i < count && !path; i++) {
      if (chunk[i] != '\n') {
        if (length < sizeof line - 1) line[length++] = chunk[i];
        continue;
      }
      line[length] = '\0';
      length = 0;
      path = match_mapping(line, (uintptr_t)address);
    }
  close(file);
  return path ? store_intern_text(path, PRIORITY_LOW) : 0;
}

[[nodiscard]] static EntryId intern_module(const struct dl_find_object *object) {
  const char *name = object->dlfo_link_map->l_name;
  ModuleInfo module = {.path = name[0] == '/' ? store_intern_text(name, PRIORITY_LOW)
                                              : intern_mapped_path(object->dlfo_map_start)};
  if (!module.path) return 0;
  struct stat status;
  if (stat(store_get_text(module.path), &status) == 0) module.modification_stamp = get_modification_stamp(&status);
  return store_intern(&module, sizeof module, PRIORITY_LOW);
}

bool resolve_native_frame(const void *return_address, Frame *frame) {
  /* Each entry has 32 bits of a fingerprint above an EntryId. */
  static _Atomic uint64_t cache[MODULE_CACHE_SIZE];
  /* The byte before a return address is part of the call instruction. */
  char *address = (char *)return_address - 1;
  struct dl_find_object object;
  if (_dl_find_object(address, &object) != 0) return false;
  uint64_t hash = compute_fingerprint(&object) * 0x9E3779B97F4A7C15U, tag = hash >> 32 << 32;
  _Atomic uint64_t *slot = &cache[(hash >> 48) % MODULE_CACHE_SIZE];
  uint64_t entry = *slot;
  if (entry >> 32 != hash >> 32) *slot = entry = tag | intern_module(&object);
  *frame = (Frame){.module = (EntryId)entry, .position = (uint32_t)((uintptr_t)address - object.dlfo_link_map->l_addr)};
  return frame->module != 0;
}
