#include "layer/objects/devices.h"

#include <dlfcn.h>
#include <stdatomic.h>

constexpr size_t MAX_CONTEXT_DEVICES = 64;

/* The list is append-only, so it needs no lock. If two threads add one device, lookups return the older node. */
typedef struct CacheNode {
  struct CacheNode *next;
  Device device;
  const void *library;
} CacheNode;

static CacheNode *_Atomic cached_devices;

static const void *find_library_base(const void *address) {
  Dl_info info;
  return dladdr(address, &info) ? info.dli_fbase : nullptr;
}

static const Device *find_device(cl_device_id id) {
  const Device *oldest = nullptr;
  for (const CacheNode *node = cached_devices; node; node = node->next)
    if (node->device.id == id) oldest = &node->device;
  return oldest;
}

const Device *get_device(cl_device_id id) {
  if (find_device(id)) return find_device(id);
  CacheNode *node = malloc(sizeof *node);
  if (!node || device_query_info(id, &node->device) != CL_SUCCESS) {
    free(node);
    return nullptr;
  }
  /* Every handle begins with a pointer to its driver's dispatch table. */
  node->library = find_library_base((const void *)(*(cl_icd_dispatch **)id)->clFinish);
  node->next = cached_devices;
  do node->device.number = node->next ? node->next->device.number + 1 : 1;
  while (!atomic_compare_exchange_weak(&cached_devices, &node->next, node));
  return find_device(id);
}

const Device *query_context_devices(cl_context context, Device *common) {
  cl_device_id ids[MAX_CONTEXT_DEVICES];
  size_t size = 0;
  if (!context || driver.clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof ids, ids, &size) || !size) return nullptr;
  const Device *first = get_device(ids[0]);
  if (first && common) *common = *first;
  for (size_t i = 1; first && common && i < size / sizeof *ids; i++) {
    const Device *other = get_device(ids[i]);
    if (!other) return nullptr;
    device_merge_capabilities(common, other);
  }
  return first;
}

bool is_driver_code(void *address) {
  const void *library = find_library_base(address);
  for (const CacheNode *node = cached_devices; library && node; node = node->next)
    if (node->library == library) return true;
  return false;
}
