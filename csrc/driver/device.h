/* A device's capabilities and driver kind. */
#ifndef CLBUF_DRIVER_DEVICE_H
#define CLBUF_DRIVER_DEVICE_H

#include "driver/opencl.h"

/* The drivers that clbuf distinguishes. One driver may have several of these bits. */
typedef enum {
  DRIVER_POCL = 1,
  DRIVER_POCL_BEFORE_7 = 2,
  DRIVER_POCL_BASIC = 4,
  DRIVER_POCL_REMOTE = 8,
  DRIVER_OCLGRIND = 16,
  DRIVER_NVIDIA = 32,
  DRIVER_INTEL_CPU = 64,
} DriverKind;

/* The extensions that define memory flags. */
typedef enum {
  EXTENSION_NONE,
  EXTENSION_IMMUTABLE,
  EXTENSION_AMD_MEMORY_FLAGS,
  EXTENSION_ARM_PROTECTED_MEMORY,
  EXTENSION_IMG_CACHED_ALLOCATIONS,
  EXTENSION_IMG_GRALLOC,
  EXTENSION_INTEL_FORCE_HOST_MEMORY,
  EXTENSION_INTEL_PLANAR_YUV,
  EXTENSION_NV_CREATE_BUFFER,
  EXTENSION_QCOM_HOST_POINTER,
  EXTENSION_COUNT
} Extension;

extern const char *const EXTENSION_NAMES[EXTENSION_COUNT];

typedef enum {
  LIMIT_2D_WIDTH,
  LIMIT_2D_HEIGHT,
  LIMIT_3D_WIDTH,
  LIMIT_3D_HEIGHT,
  LIMIT_3D_DEPTH,
  LIMIT_LAYERS,
  LIMIT_BUFFER_WIDTH,
  LIMIT_PITCH_ALIGNMENT, /* This is 0 if the device cannot make a 2D image over a buffer. */
  LIMIT_BASE_ALIGNMENT,
  IMAGE_LIMIT_COUNT
} ImageLimit;

typedef struct {
  cl_device_info code;
  const char *name;
} DeviceQuery;

extern const DeviceQuery IMAGE_LIMIT_QUERIES[IMAGE_LIMIT_COUNT];

typedef struct {
  cl_platform_id platform;
  cl_device_id id;
  int number; /* 1-based over all platforms, or 0 for a device that was not enumerated. */
  char name[256], platform_name[256], vendor[256], driver_version[256], version_text[256], platform_version[256];
  char *extensions;
  char bus_address[32];
  int version; /* This is 120 for OpenCL 1.2: the oldest of the loader's, the platform's and the device's. */
  unsigned driver_kinds;
  cl_device_type type;
  cl_uint compute_units;
  cl_bool unified;
  cl_ulong memory, cache, max_allocation, local_memory;
  cl_device_svm_capabilities svm;
  size_t alignment, max_items[3];
  bool out_of_order, non_uniform_groups, has_images;
  bool has_extension[EXTENSION_COUNT];
  size_t image_limits[IMAGE_LIMIT_COUNT]; /* These count pixels. */
} Device;

/* OpenCL 1.1 has only two types of image. */
static inline bool device_has_image_type(const Device *device, cl_mem_object_type type) {
  return device->has_images &&
         (device->version >= 120 || type == CL_MEM_OBJECT_IMAGE2D || type == CL_MEM_OBJECT_IMAGE3D);
}

/* Returns the driver's status if a required query fails. A failed optional query leaves its field zero. */
[[nodiscard]] cl_int device_query_info(cl_device_id id, Device *device);
void device_free(Device *device);

/* Merges another device of a context into `common`, which began as a copy of the first. OpenCL creates an object if at
 * least one device supports it, so capabilities are united and limits are the least restrictive. The version is the
 * minimum, since it selects the entry points to call. */
void device_merge_capabilities(Device *common, const Device *other);

typedef struct {
  Device *items;
  size_t count;
} DeviceList;

/* Lists every device whose required queries succeed. Thread-safe. */
[[nodiscard]] cl_int enumerate_devices(DeviceList *devices);
void device_list_free(DeviceList *devices);

/* Creates a context. Thread-safe. */
[[nodiscard]] cl_context driver_create_context(cl_platform_id platform, const cl_device_id *ids, size_t count,
                                               cl_int *status);

#endif
