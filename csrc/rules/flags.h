/* The names of OpenCL's flags, and the rules for combining them. */
#ifndef CLBUF_RULES_FLAGS_H
#define CLBUF_RULES_FLAGS_H

#include "driver/device.h"
#include "rules/validation_error.h"

constexpr cl_bitfield KERNEL_ACCESS_FLAGS = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
constexpr cl_bitfield HOST_ACCESS_FLAGS = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
constexpr cl_bitfield HOST_POINTER_FLAGS = CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR;

/* Bit 6 is AMD's flag on some devices and the flag for immutable memory on others, and NVIDIA's flags go in a
 * parameter of their own. Inside clbuf, each of the four has one of the bits that OpenCL leaves free. */
constexpr cl_bitfield FLAG_BIT_6 = (cl_bitfield)1 << 6;
constexpr cl_bitfield FLAG_PERSISTENT_AMD = (cl_bitfield)1 << 58;
constexpr cl_bitfield FLAG_IMMUTABLE = (cl_bitfield)1 << 59;
constexpr int NV_FLAGS_SHIFT = 60;
constexpr cl_bitfield FLAG_LOCATION_HOST_NV = (cl_bitfield)1 << NV_FLAGS_SHIFT;
constexpr cl_bitfield FLAG_PINNED_NV = (cl_bitfield)2 << NV_FLAGS_SHIFT;
constexpr cl_bitfield NV_FLAGS = FLAG_LOCATION_HOST_NV | FLAG_PINNED_NV;

/* Older headers lack these, so they have their values from Khronos's registry. */
constexpr cl_bitfield FLAG_FORCE_HOST_MEMORY_INTEL = (cl_bitfield)1 << 20;
constexpr cl_bitfield FLAG_NO_ACCESS_INTEL = (cl_bitfield)1 << 24;
constexpr cl_bitfield FLAG_UNRESTRICTED_INTEL = (cl_bitfield)1 << 25;
constexpr cl_bitfield FLAG_UNCACHED_IMG = (cl_bitfield)1 << 26;
constexpr cl_bitfield FLAG_CACHED_IMG = (cl_bitfield)1 << 27;
constexpr cl_bitfield FLAG_GRALLOC_IMG = (cl_bitfield)1 << 28;
constexpr cl_bitfield FLAG_HOST_POINTER_QCOM = (cl_bitfield)1 << 29;
constexpr cl_bitfield FLAG_PROTECTED_ARM = (cl_bitfield)1 << 36;

/* With these, host_ptr points to a descriptor of an external allocation, and not to the object's contents. */
constexpr cl_bitfield DESCRIPTOR_FLAGS = FLAG_GRALLOC_IMG | FLAG_HOST_POINTER_QCOM;

/* The flags that specify a kernel's access. A sub-buffer or an image over a buffer may have these and the host's. */
constexpr cl_bitfield DEVICE_ACCESS_FLAGS = KERNEL_ACCESS_FLAGS | FLAG_IMMUTABLE | FLAG_NO_ACCESS_INTEL;
constexpr cl_bitfield ACCESS_FLAGS = DEVICE_ACCESS_FLAGS | HOST_ACCESS_FLAGS | FLAG_UNRESTRICTED_INTEL;

/* These two convert bit 6 to the flag that it means on `device`, and back. Without a device, it is AMD's. */
cl_mem_flags decode_driver_flags(cl_mem_flags flags, const Device *device);
cl_mem_flags encode_driver_flags(cl_mem_flags flags);

typedef enum { FLAGS_BUFFER, FLAGS_MAP, FLAGS_SVM, FLAGS_MIGRATE, FLAG_FAMILY_COUNT } FlagFamily;

typedef struct {
  const char *name;
  cl_bitfield bit;
  const char *meaning; /* This is null if another family has the same flag with a description. */
  Extension extension;
} Flag;

/* The list ends with a flag that has no name. */
const Flag *get_family_flags(FlagFamily family);

/* As in "read_only|alloc_host_ptr", or in the layer "CL_MEM_READ_ONLY|CL_MEM_ALLOC_HOST_PTR". */
StringBuffer format_flags(cl_bitfield flags, FlagFamily family);

/* Reads names or numbers, in either spelling and any letter case, joined by bars, commas or spaces. */
[[nodiscard]] bool parse_flags(const char *text, FlagFamily family, cl_bitfield *flags, ValidationError *error);

/* These return the subset of `flags` that forbids an access, or 0. */
static inline cl_mem_flags get_flags_denying_host(cl_mem_flags flags, bool reads, bool writes) {
  return flags & (CL_MEM_HOST_NO_ACCESS | FLAG_PROTECTED_ARM | (reads ? CL_MEM_HOST_WRITE_ONLY : 0) |
                  (writes ? CL_MEM_HOST_READ_ONLY : 0));
}
static inline cl_mem_flags get_flags_denying_kernel(cl_mem_flags flags, bool writes) {
  return flags & (writes ? CL_MEM_READ_ONLY | FLAG_IMMUTABLE : CL_MEM_WRITE_ONLY);
}

/* The flags of a sub-buffer, or of an image over a buffer, with those that it inherits. */
cl_mem_flags inherit_flags(cl_mem_flags flags, cl_mem_flags parent);

/* The flags for a buffer that stays on the host while kernels use it, or 0 if the device has none. */
cl_mem_flags get_host_resident_flags(const Device *device);

[[nodiscard]] bool check_known_flags(cl_bitfield flags, FlagFamily family, ValidationError *error);

/* Whether clbuf can create a buffer or an image with each of `flags` on `device`, or on some device if that is null. */
[[nodiscard]] bool check_flags_supported(cl_mem_flags flags, const Device *device, ValidationError *error);
[[nodiscard]] bool check_buffer_flags(cl_mem_flags flags, bool has_pointer, ValidationError *error);
[[nodiscard]] bool check_sub_buffer_flags(cl_mem_flags flags, cl_mem_flags parent, ValidationError *error);
[[nodiscard]] bool check_image_over_buffer_flags(cl_mem_flags flags, cl_mem_flags parent, ValidationError *error);
[[nodiscard]] bool check_format_query_flags(cl_mem_flags flags, ValidationError *error);
[[nodiscard]] bool check_map_flags(cl_map_flags flags, ValidationError *error);
[[nodiscard]] bool check_svm_flags(cl_svm_mem_flags flags, const Device *device, ValidationError *error);

/* Checks that `device` supports OpenCL `version`, which `feature` requires. */
[[nodiscard]] bool check_version(const Device *device, int version, const char *feature, ValidationError *error);

#endif
