#include "driver/device.h"

#include <pthread.h>
#include <stdio.h>

#include "base/string_buffer.h"

constexpr cl_uint MAX_PLATFORMS = 32;
constexpr cl_uint MAX_DEVICES = 256;

/* The loader and PoCL initialize at their first use, and crash if two threads do that concurrently. */
static pthread_mutex_t initialization_lock = PTHREAD_MUTEX_INITIALIZER;

static void reset_lock_after_fork(void) { pthread_mutex_init(&initialization_lock, nullptr); }
[[gnu::constructor]] static void register_fork_handlers(void) {
  pthread_atfork(nullptr, nullptr, reset_lock_after_fork);
}

#define QUERY_VALUE(name, value) RETRY_ONCE(driver.clGetDeviceInfo(device->id, name, sizeof(value), &(value), nullptr))
#define QUERY_STRING(get_info, object, name, field)                                                                    \
  store_trimmed_string(RETRY_ONCE(get_info(object, name, sizeof result - 1, result, nullptr)), result, field,          \
                       sizeof(field))

[[nodiscard]] static cl_int store_trimmed_string(cl_int status, const char *result, char *field, size_t size) {
  size_t length = status == CL_SUCCESS ? strlen(result) : 0;
  result = trim_whitespace(result, &length);
  snprintf(field, size, "%.*s", (int)length, result);
  return status;
}

static int parse_version(const char *text) {
  char *dot;
  long major = strtol(text + strcspn(text, "0123456789"), &dot, 10);
  return (int)(100 * major + (*dot == '.' ? 10 * strtol(dot + 1, nullptr, 10) : 0));
}

static unsigned find_driver_kinds(const Device *device) {
  if (strstr(device->platform_name, "Oclgrind")) return DRIVER_OCLGRIND;
  if (strstr(device->platform_name, "NVIDIA")) return DRIVER_NVIDIA;
  if (strcmp(device->platform_name, "Intel(R) OpenCL") == 0) return DRIVER_INTEL_CPU;
  const char *pocl = strcasestr(device->platform_version, "pocl ");
  if (!pocl) return 0;
  return DRIVER_POCL | (parse_version(pocl) < 700 ? DRIVER_POCL_BEFORE_7 : 0) |
         (strncmp(device->name, "basic", 5) == 0 ? DRIVER_POCL_BASIC : 0) |
         (strstr(device->version_text, "pocl-remote") ? DRIVER_POCL_REMOTE : 0);
}

[[nodiscard]] static cl_int query_driver_info(Device *device) {
  char result[4 * KIB] = "";
  cl_int status = QUERY_VALUE(CL_DEVICE_PLATFORM, device->platform);
  if (!status) status = QUERY_STRING(driver.clGetDeviceInfo, device->id, CL_DEVICE_NAME, device->name);
  if (!status) status = QUERY_STRING(driver.clGetDeviceInfo, device->id, CL_DEVICE_VERSION, device->version_text);
  if (!status)
    status = QUERY_STRING(driver.clGetPlatformInfo, device->platform, CL_PLATFORM_NAME, device->platform_name);
  if (!status)
    status = QUERY_STRING(driver.clGetPlatformInfo, device->platform, CL_PLATFORM_VERSION, device->platform_version);
  if (status) return status;
  (void)QUERY_STRING(driver.clGetDeviceInfo, device->id, CL_DEVICE_VENDOR, device->vendor);
  (void)QUERY_STRING(driver.clGetDeviceInfo, device->id, CL_DRIVER_VERSION, device->driver_version);
  const int versions[] = {parse_version(device->platform_version), parse_version(device->version_text)};
  device->version = get_dispatch_table_version();
  for (size_t i = 0; i < COUNT_OF(versions); i++)
    if (versions[i] < device->version) device->version = versions[i];
  device->driver_kinds = find_driver_kinds(device);
  return CL_SUCCESS;
}

const char *const EXTENSION_NAMES[EXTENSION_COUNT] = {
    [EXTENSION_IMMUTABLE] = "cl_ext_immutable_memory_objects",
    [EXTENSION_AMD_MEMORY_FLAGS] = "cl_amd_device_memory_flags",
    [EXTENSION_ARM_PROTECTED_MEMORY] = "cl_arm_protected_memory_allocation",
    [EXTENSION_IMG_CACHED_ALLOCATIONS] = "cl_img_cached_allocations",
    [EXTENSION_IMG_GRALLOC] = "cl_img_use_gralloc_ptr",
    [EXTENSION_INTEL_FORCE_HOST_MEMORY] = "cl_intel_mem_force_host_memory",
    [EXTENSION_INTEL_PLANAR_YUV] = "cl_intel_planar_yuv",
    [EXTENSION_NV_CREATE_BUFFER] = "cl_nv_create_buffer",
    [EXTENSION_QCOM_HOST_POINTER] = "cl_qcom_ext_host_ptr",
};

static void detect_flag_extensions(Device *device) {
  bool *has = device->has_extension;
  has[EXTENSION_NONE] = true;
  for (Extension extension = EXTENSION_NONE + 1; extension < EXTENSION_COUNT; extension++)
    has[extension] = strstr(device->extensions, EXTENSION_NAMES[extension]) != nullptr;
  if (device->version < 120) has[EXTENSION_NV_CREATE_BUFFER] = false;
  /* AMD's drivers accept their flag without listing its extension. It shares bit 6 with CL_MEM_IMMUTABLE_EXT. */
  if (strstr(device->extensions, "cl_amd_device_attribute_query")) has[EXTENSION_AMD_MEMORY_FLAGS] = true;
  if (has[EXTENSION_IMMUTABLE]) has[EXTENSION_AMD_MEMORY_FLAGS] = false;
}

[[nodiscard]] static cl_int query_extensions(Device *device) {
  size_t size = 0;
  (void)RETRY_ONCE(driver.clGetDeviceInfo(device->id, CL_DEVICE_EXTENSIONS, 0, nullptr, &size));
  char *extensions = device->extensions = calloc(size + 1, 1);
  if (!extensions) return CL_OUT_OF_HOST_MEMORY;
  if (size) (void)RETRY_ONCE(driver.clGetDeviceInfo(device->id, CL_DEVICE_EXTENSIONS, size, extensions, nullptr));
  size = strlen(extensions);
  const char *trimmed = trim_whitespace(extensions, &size);
  memmove(extensions, trimmed, size);
  extensions[size] = '\0';
  detect_flag_extensions(device);
  return CL_SUCCESS;
}

static void query_bus_address(Device *device) {
  /* Older headers lack the names of Khronos's and NVIDIA's queries, so they are given by their registered numbers. */
  enum { PCI_BUS_INFO_KHR = 0x410F, PCI_BUS_ID_NV = 0x4008, PCI_SLOT_ID_NV = 0x4009, PCI_DOMAIN_ID_NV = 0x400A };
  cl_uint address[4] = {};
  bool is_known = strstr(device->extensions, "cl_khr_pci_bus_info")
                      ? !QUERY_VALUE(PCI_BUS_INFO_KHR, address)
                      : strstr(device->extensions, "cl_nv_device_attribute_query") &&
                            !QUERY_VALUE(PCI_DOMAIN_ID_NV, address[0]) && !QUERY_VALUE(PCI_BUS_ID_NV, address[1]) &&
                            !QUERY_VALUE(PCI_SLOT_ID_NV, address[2]);
  if (is_known)
    snprintf(device->bus_address, sizeof device->bus_address, "%04x:%02x:%02x.%x", address[0], address[1], address[2],
             address[3]);
}

[[nodiscard]] static cl_int query_memory_info(Device *device) {
  cl_uint alignment_bits = 0;
  (void)QUERY_VALUE(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE, device->cache);
  (void)QUERY_VALUE(CL_DEVICE_HOST_UNIFIED_MEMORY, device->unified);
  if (device->version >= 200) (void)QUERY_VALUE(CL_DEVICE_SVM_CAPABILITIES, device->svm);
  cl_int status = QUERY_VALUE(CL_DEVICE_MEM_BASE_ADDR_ALIGN, alignment_bits);
  if (!status) status = QUERY_VALUE(CL_DEVICE_GLOBAL_MEM_SIZE, device->memory);
  if (!status) status = QUERY_VALUE(CL_DEVICE_MAX_MEM_ALLOC_SIZE, device->max_allocation);
  if (!status) status = QUERY_VALUE(CL_DEVICE_LOCAL_MEM_SIZE, device->local_memory);
  device->alignment = max_size(alignment_bits / 8, 1);
  return status;
}

#define QUERY(name) {name, #name}
const DeviceQuery IMAGE_LIMIT_QUERIES[IMAGE_LIMIT_COUNT] = {
    [LIMIT_2D_WIDTH] = QUERY(CL_DEVICE_IMAGE2D_MAX_WIDTH),
    [LIMIT_2D_HEIGHT] = QUERY(CL_DEVICE_IMAGE2D_MAX_HEIGHT),
    [LIMIT_3D_WIDTH] = QUERY(CL_DEVICE_IMAGE3D_MAX_WIDTH),
    [LIMIT_3D_HEIGHT] = QUERY(CL_DEVICE_IMAGE3D_MAX_HEIGHT),
    [LIMIT_3D_DEPTH] = QUERY(CL_DEVICE_IMAGE3D_MAX_DEPTH),
    [LIMIT_LAYERS] = QUERY(CL_DEVICE_IMAGE_MAX_ARRAY_SIZE),
    [LIMIT_BUFFER_WIDTH] = QUERY(CL_DEVICE_IMAGE_MAX_BUFFER_SIZE),
    [LIMIT_PITCH_ALIGNMENT] = QUERY(CL_DEVICE_IMAGE_PITCH_ALIGNMENT),
    [LIMIT_BASE_ALIGNMENT] = QUERY(CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT),
};

static void query_image_limits(Device *device) {
  cl_bool has_images = CL_FALSE;
  (void)QUERY_VALUE(CL_DEVICE_IMAGE_SUPPORT, has_images);
  device->has_images = has_images;
  if (!has_images) return;
  for (ImageLimit limit = 0; limit < (device->version < 120 ? LIMIT_LAYERS : LIMIT_PITCH_ALIGNMENT); limit++)
    (void)QUERY_VALUE(IMAGE_LIMIT_QUERIES[limit].code, device->image_limits[limit]);
  bool is_2_x = device->version >= 200 && device->version < 300;
  if (device->version < 120 || (!is_2_x && !strstr(device->extensions, "cl_khr_image2d_from_buffer"))) return;
  for (ImageLimit limit = LIMIT_PITCH_ALIGNMENT; limit < IMAGE_LIMIT_COUNT; limit++) {
    cl_uint pixels = 0;
    (void)QUERY_VALUE(IMAGE_LIMIT_QUERIES[limit].code, pixels);
    device->image_limits[limit] = pixels;
  }
}

[[nodiscard]] static cl_int query_execution_info(Device *device) {
  cl_command_queue_properties queue_properties = 0;
  cl_bool non_uniform = device->version >= 200 && device->version < 300;
  size_t items[16] = {};
  (void)QUERY_VALUE(CL_DEVICE_MAX_COMPUTE_UNITS, device->compute_units);
  (void)QUERY_VALUE(CL_DEVICE_QUEUE_PROPERTIES, queue_properties);
  if (device->version >= 300) (void)QUERY_VALUE(CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT, non_uniform);
  cl_int status = QUERY_VALUE(CL_DEVICE_TYPE, device->type);
  if (!status) status = QUERY_VALUE(CL_DEVICE_MAX_WORK_ITEM_SIZES, items);
  memcpy(device->max_items, items, sizeof device->max_items);
  device->out_of_order = queue_properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
  device->non_uniform_groups =
      non_uniform || (device->extensions && strstr(device->extensions, "cl_arm_non_uniform_work_group_size"));
  /* A simulator claims to be every type of device at once. */
  if (device->type & CL_DEVICE_TYPE_CPU) device->type = CL_DEVICE_TYPE_CPU;
  return status;
}

cl_int device_query_info(cl_device_id id, Device *device) {
  *device = (Device){.id = id};
  cl_int status = query_driver_info(device);
  if (!status) status = query_extensions(device);
  if (!status) status = query_memory_info(device);
  if (!status) status = query_execution_info(device);
  if (status) {
    device_free(device);
    return status;
  }
  query_bus_address(device);
  query_image_limits(device);
  return CL_SUCCESS;
}

void device_free(Device *device) {
  free(device->extensions);
  device->extensions = nullptr;
}

void device_merge_capabilities(Device *common, const Device *other) {
  if (other->version < common->version) common->version = other->version;
  common->svm |= other->svm;
  for (Extension extension = 0; extension < EXTENSION_COUNT; extension++)
    common->has_extension[extension] |= other->has_extension[extension];
  common->driver_kinds |= other->driver_kinds;
  if (other->max_allocation > common->max_allocation) common->max_allocation = other->max_allocation;
  common->alignment = min_size(common->alignment, other->alignment);
  common->has_images |= other->has_images;
  for (ImageLimit limit = 0; limit < IMAGE_LIMIT_COUNT; limit++)
    common->image_limits[limit] = max_size(common->image_limits[limit], other->image_limits[limit]);
}

/* A platform whose hardware is absent, or a device that fails a query, must not hide the others. */
[[nodiscard]] static cl_int add_platform(DeviceList *devices, cl_platform_id platform) {
  cl_device_id ids[MAX_DEVICES];
  cl_uint count;
  if (RETRY_ONCE(driver.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, ids, &count)) || !count)
    return CL_SUCCESS;
  Device *items = reallocarray(devices->items, devices->count + count, sizeof *items);
  if (!items) return CL_OUT_OF_HOST_MEMORY;
  devices->items = items;
  for (size_t i = 0; i < min_size(count, MAX_DEVICES); i++) {
    Device *device = &items[devices->count];
    if (device_query_info(ids[i], device) == CL_SUCCESS) device->number = (int)++devices->count;
  }
  return CL_SUCCESS;
}

cl_int enumerate_devices(DeviceList *devices) {
  *devices = (DeviceList){};
  if (!driver_load()) return CL_PLATFORM_NOT_FOUND_KHR;
  cl_platform_id platforms[MAX_PLATFORMS];
  cl_uint count = 0;
  pthread_mutex_lock(&initialization_lock);
  cl_int status = driver.clGetPlatformIDs(MAX_PLATFORMS, platforms, &count);
  for (size_t i = 0; !status && i < min_size(count, MAX_PLATFORMS); i++) status = add_platform(devices, platforms[i]);
  pthread_mutex_unlock(&initialization_lock);
  if (!status && !devices->count) status = count ? CL_DEVICE_NOT_FOUND : CL_PLATFORM_NOT_FOUND_KHR;
  if (status) device_list_free(devices);
  return status;
}

void device_list_free(DeviceList *devices) {
  for (size_t i = 0; i < devices->count; i++) device_free(&devices->items[i]);
  free(devices->items);
  *devices = (DeviceList){};
}

cl_context driver_create_context(cl_platform_id platform, const cl_device_id *ids, size_t count, cl_int *status) {
  cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
  pthread_mutex_lock(&initialization_lock);
  cl_context context = driver.clCreateContext(properties, (cl_uint)count, ids, nullptr, nullptr, status);
  pthread_mutex_unlock(&initialization_lock);
  return context;
}
