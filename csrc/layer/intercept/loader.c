/* The entry points by which OpenCL's loader puts the layer between a program and its driver. */
#include "layer/intercept/loader.h"

#include <dlfcn.h>
#include <pthread.h>

#include "layer/intercept/decoders.h"
#include "layer/intercept/second_loader.h"
#include "layer/support/analyzer_connection.h"

/* These are the layer interface's own numbers. Not every system has its header. */
enum { LAYER_API_VERSION = 0x4240, LAYER_NAME = 0x4241, LAYER_API_VERSION_100 = 100 };

static cl_icd_dispatch intercepting;

EXPORTED cl_int CL_API_CALL clGetLayerInfo(cl_uint name, size_t size, void *value, size_t *size_returned) {
  static const cl_uint VERSION = LAYER_API_VERSION_100;
  static const char NAME[] = "clbuf";
  size_t needed = name == LAYER_NAME ? sizeof NAME : sizeof VERSION;
  if ((name != LAYER_API_VERSION && name != LAYER_NAME) || (value && size < needed)) return CL_INVALID_VALUE;
  if (value) memcpy(value, name == LAYER_NAME ? (const void *)NAME : &VERSION, needed);
  if (size_returned) *size_returned = needed;
  return CL_SUCCESS;
}

/* Keeps the library that contains `address` loaded, since the layer continues to call it after a dlclose. */
static void pin_library(const void *address) {
  Dl_info info;
  if (dladdr(address, &info)) dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

static bool has_suffix(const char *text, const char *suffix) {
  return strlen(suffix) <= strlen(text) && strcmp(text + strlen(text) - strlen(suffix), suffix) == 0;
}

/* ocl-icd splits $OPENCL_LAYERS in place, so child processes and other loaders would see only its first entry. This
 * restores the separators before the layer's own entry, which the command puts last. */
static void restore_layer_list(void) {
  char *list = getenv("OPENCL_LAYERS"), *entry = list;
  Dl_info self;
  if (!list || !dladdr(&intercepting, &self) || strchr(list, ':')) return;
  for (; !*entry || !has_suffix(self.dli_fname, entry); entry += strlen(entry) + 1)
    if (!*entry || strchr(entry, '=')) return;
  for (; list < entry; list++)
    if (!*list) *list = ':';
}

static void start_layer(const cl_icd_dispatch *next, size_t entry_count) {
  memcpy(&driver, next, entry_count * sizeof(void *));
  route_platform_calls(&driver);
  locations_start();
  finding_table_open();
  use_analyzer_server();
  start_tools();
  if (!(active_tools.needs & NEEDS_LOCATIONS)) locations_disable();
  install_entry_points(&intercepting);
}

static cl_int attach_loader(const void *caller, cl_uint entry_count, const cl_icd_dispatch *next,
                            cl_uint *entry_count_returned, const cl_icd_dispatch **table) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  size_t shared_count = min_size(entry_count, sizeof driver / sizeof(void *));
  if (!next || !table || !entry_count_returned) return CL_INVALID_VALUE;
  pin_library(caller);
  pin_library((const void *)next->clFinish);
  restore_layer_list();
  pthread_mutex_lock(&mutex);
  bool is_first = !intercepting.clFinish;
  /* If the layer is named twice, it must not become its own successor. */
  bool is_recursive = !is_first && next->clFinish == intercepting.clFinish;
  if (is_first) start_layer(next, shared_count);
  if (!is_recursive) *table = is_first ? &intercepting : attach_second_loader(&intercepting, next);
  pthread_mutex_unlock(&mutex);
  *entry_count_returned = (cl_uint)shared_count;
  return is_recursive ? CL_INVALID_VALUE : CL_SUCCESS;
}

EXPORTED cl_int CL_API_CALL clInitLayer(cl_uint entry_count, const cl_icd_dispatch *next, cl_uint *entry_count_returned,
                                        const cl_icd_dispatch **table) {
  return attach_loader(__builtin_return_address(0), entry_count, next, entry_count_returned, table);
}

/* The newest loaders skip a layer that lacks these two. */
EXPORTED cl_int CL_API_CALL clInitLayerWithProperties(cl_uint entry_count, const cl_icd_dispatch *next,
                                                      cl_uint *entry_count_returned, const cl_icd_dispatch **table,
                                                      const cl_ulong *) {
  return attach_loader(__builtin_return_address(0), entry_count, next, entry_count_returned, table);
}

EXPORTED cl_int CL_API_CALL clDeinitLayer(void) { return CL_SUCCESS; }
