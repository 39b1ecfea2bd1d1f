#include "driver/opencl.h"

#include <dlfcn.h>
#include <pthread.h>

#include "driver/functions.h"

cl_icd_dispatch driver;

/* A preloaded library, as under the oclgrind command, takes precedence over the loader. */
static void *find_function(void *loader, const char *name) {
  void *function = dlsym(RTLD_DEFAULT, name);
  return function || !loader ? function : dlsym(loader, name);
}

static void load_dispatch_table(void) {
  void *loader = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
#define LOAD_FUNCTION(name) driver.name = (typeof(driver.name))find_function(loader, #name);
  OPENCL_FUNCTIONS(LOAD_FUNCTION)
}

bool driver_load(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load_dispatch_table);
  return driver.clGetPlatformIDs != nullptr;
}

int get_dispatch_table_version(void) { return driver.clSVMAlloc ? 310 : driver.clEnqueueFillBuffer ? 120 : 110; }
