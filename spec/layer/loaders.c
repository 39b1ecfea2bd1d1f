/* Opens each loader that the arguments name, and makes one invalid call through it. "close" closes the previous one. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LOOK_UP(name) ((__typeof__(name) *)dlsym(loader, #name))

int main(int argc, char **argv) {
  void *loader = NULL;
  for (int i = 1; i < argc; i++) {
    if (strcmp(argv[i], "close") == 0) {
      if (loader) dlclose(loader);
      continue;
    }
    cl_platform_id platform;
    loader = dlopen(argv[i], RTLD_NOW);
    if (!loader || LOOK_UP(clGetPlatformIDs)(1, &platform, NULL)) return 3;
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
    cl_context context = LOOK_UP(clCreateContextFromType)(properties, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL);
    if (!context || LOOK_UP(clCreateBuffer)(context, 0, 0, NULL, NULL)) return 4;
    LOOK_UP(clReleaseContext)(context);
    puts(getenv("OPENCL_LAYERS"));
  }
  return 0;
}
