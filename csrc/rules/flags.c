#include "rules/flags.h"

#include <ctype.h>

static const Flag BUFFER_FLAGS[] = {
    {"read_write", CL_MEM_READ_WRITE, "Kernels may read and write it. This is the default.", EXTENSION_NONE},
    {"write_only", CL_MEM_WRITE_ONLY,
     "A kernel that reads it is undefined. Copies, fills and the host are not affected.", EXTENSION_NONE},
    {"read_only", CL_MEM_READ_ONLY,
     "A kernel that writes it is undefined. Copies, fills and the host are not affected.", EXTENSION_NONE},
    {"use_host_ptr", CL_MEM_USE_HOST_PTR,
     "Your memory backs it, but the driver may use a copy: access it only through a map.", EXTENSION_NONE},
    {"alloc_host_ptr", CL_MEM_ALLOC_HOST_PTR,
     "The driver provides memory that the host can map. It may still reside on the device.", EXTENSION_NONE},
    {"copy_host_ptr", CL_MEM_COPY_HOST_PTR, "It starts as a copy of your memory, which you may reuse immediately.",
     EXTENSION_NONE},
    {"host_write_only", CL_MEM_HOST_WRITE_ONLY, "The host may not read it, or map it for reading.", EXTENSION_NONE},
    {"host_read_only", CL_MEM_HOST_READ_ONLY, "The host may not write it, or map it for writing.", EXTENSION_NONE},
    {"host_no_access", CL_MEM_HOST_NO_ACCESS,
     "The host may not read, write or map it. Kernels, copies and fills still may.", EXTENSION_NONE},
    {"use_persistent_mem_amd", FLAG_PERSISTENT_AMD,
     "On AMD, it is device memory that the host writes quickly and reads very slowly.", EXTENSION_AMD_MEMORY_FLAGS},
    {"immutable_ext", FLAG_IMMUTABLE,
     "Nothing may write it after it is made. Its contents come from a host pointer or a parent.", EXTENSION_IMMUTABLE},
    {"location_host_nv", FLAG_LOCATION_HOST_NV,
     "On NVIDIA, it resides on the host, and kernels access it over the bus.", EXTENSION_NV_CREATE_BUFFER},
    {"pinned_nv", FLAG_PINNED_NV, "On NVIDIA, it resides on the device, and has pinned memory for its maps.",
     EXTENSION_NV_CREATE_BUFFER},
    {"force_host_memory_intel", FLAG_FORCE_HOST_MEMORY_INTEL, "The buffer is allocated in host memory.",
     EXTENSION_INTEL_FORCE_HOST_MEMORY},
    {"no_access_intel", FLAG_NO_ACCESS_INTEL, "Kernels neither read nor write the image.", EXTENSION_INTEL_PLANAR_YUV},
    {"access_flags_unrestricted_intel", FLAG_UNRESTRICTED_INTEL,
     "An image created from this object may have any access flags.", EXTENSION_INTEL_PLANAR_YUV},
    {"use_uncached_cpu_memory_img", FLAG_UNCACHED_IMG, "Host accesses bypass the CPU's cache.",
     EXTENSION_IMG_CACHED_ALLOCATIONS},
    {"use_cached_cpu_memory_img", FLAG_CACHED_IMG, "Host accesses use the CPU's cache.",
     EXTENSION_IMG_CACHED_ALLOCATIONS},
    {"use_gralloc_ptr_img", FLAG_GRALLOC_IMG, "The host pointer is an Android buffer handle. Scripts cannot use it.",
     EXTENSION_IMG_GRALLOC},
    {"ext_host_ptr_qcom", FLAG_HOST_POINTER_QCOM,
     "The host pointer is a cl_mem_ext_host_ptr descriptor. Scripts cannot use it.", EXTENSION_QCOM_HOST_POINTER},
    {"protected_alloc_arm", FLAG_PROTECTED_ARM, "It is allocated in protected memory, which implies host_no_access.",
     EXTENSION_ARM_PROTECTED_MEMORY},
    {"kernel_read_and_write", CL_MEM_KERNEL_READ_AND_WRITE,
     "In ctx:image_formats, it selects the formats that one kernel can both read and write.", EXTENSION_NONE},
    {"svm_fine_grain_buffer", CL_MEM_SVM_FINE_GRAIN_BUFFER, nullptr, EXTENSION_NONE},
    {"svm_atomics", CL_MEM_SVM_ATOMICS, nullptr, EXTENSION_NONE},
    {0}};

static const Flag MAP_FLAGS[] = {
    {"read", CL_MAP_READ, "The mapping holds the current bytes, and the host may read them.", EXTENSION_NONE},
    {"write", CL_MAP_WRITE, "The mapping holds the current bytes, and the unmap delivers what the host writes.",
     EXTENSION_NONE},
    {"write_invalidate_region", CL_MAP_WRITE_INVALIDATE_REGION,
     "The host will write every mapped byte, so the driver need not fetch the current ones.", EXTENSION_NONE},
    {0}};

static const Flag SVM_FLAGS[] = {
    {"read_write", CL_MEM_READ_WRITE, nullptr, EXTENSION_NONE},
    {"write_only", CL_MEM_WRITE_ONLY, nullptr, EXTENSION_NONE},
    {"read_only", CL_MEM_READ_ONLY, nullptr, EXTENSION_NONE},
    {"svm_fine_grain_buffer", CL_MEM_SVM_FINE_GRAIN_BUFFER, "The host may use this SVM without a map.", EXTENSION_NONE},
    {"svm_atomics", CL_MEM_SVM_ATOMICS, "The host and kernels may use this SVM at the same time, through atomics.",
     EXTENSION_NONE},
    {0}};

static const Flag MIGRATE_FLAGS[] = {{"host", CL_MIGRATE_MEM_OBJECT_HOST,
                                      "The migration goes to the host, and not to the queue's device.", EXTENSION_NONE},
                                     {"content_undefined", CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED,
                                      "The migration need not keep the contents.", EXTENSION_NONE},
                                     {0}};

static const struct {
  const char *c_prefix;
  const Flag *flags;
} FAMILIES[] = {[FLAGS_BUFFER] = {"cl_mem_", BUFFER_FLAGS},
                [FLAGS_MAP] = {"cl_map_", MAP_FLAGS},
                [FLAGS_SVM] = {"cl_mem_", SVM_FLAGS},
                [FLAGS_MIGRATE] = {"cl_migrate_mem_object_", MIGRATE_FLAGS}};

const Flag *get_family_flags(FlagFamily family) { return FAMILIES[family].flags; }

cl_mem_flags decode_driver_flags(cl_mem_flags flags, const Device *device) {
  if (!(flags & FLAG_BIT_6)) return flags;
  return (flags & ~FLAG_BIT_6) |
         (device && device->has_extension[EXTENSION_IMMUTABLE] ? FLAG_IMMUTABLE : FLAG_PERSISTENT_AMD);
}

cl_mem_flags encode_driver_flags(cl_mem_flags flags) {
  const cl_mem_flags sharing_bit_6 = FLAG_IMMUTABLE | FLAG_PERSISTENT_AMD;
  return (flags & ~sharing_bit_6) | (flags & sharing_bit_6 ? FLAG_BIT_6 : 0);
}

static StringBuffer join_flag_names(cl_bitfield flags, FlagFamily family, const char *separator) {
  StringBuffer text = {""};
  for (const Flag *flag = FAMILIES[family].flags; flag->name; flag++) {
    if (!(flags & flag->bit)) continue;
    StringBuffer name = format_string("%s%s", select_by_language("", FAMILIES[family].c_prefix), flag->name);
    for (char *cursor = name.text; MESSAGE_LANGUAGE == LANGUAGE_C && *cursor; cursor++)
      *cursor = (char)toupper((unsigned char)*cursor);
    string_append_item(&text, separator, name.text);
  }
  return text;
}

static StringBuffer format_valid_names(FlagFamily family) {
  if (family != FLAGS_BUFFER) return join_flag_names(~(cl_bitfield)0, family, ", ");
  cl_mem_flags portable = KERNEL_ACCESS_FLAGS | HOST_ACCESS_FLAGS | HOST_POINTER_FLAGS | CL_MEM_ALLOC_HOST_PTR;
  return format_string("%s, and %s", join_flag_names(portable, family, ", ").text,
                       select_by_language("the others in help \"flags\"", "those of extensions"));
}

static StringBuffer format_buffer_flags(cl_mem_flags flags) { return format_flags(flags, FLAGS_BUFFER); }

static cl_bitfield get_unknown_bits(cl_bitfield flags, FlagFamily family) {
  for (const Flag *flag = FAMILIES[family].flags; flags && flag->name; flag++) flags &= ~flag->bit;
  return flags;
}

StringBuffer format_flags(cl_bitfield flags, FlagFamily family) {
  StringBuffer text = join_flag_names(flags, family, "|");
  cl_bitfield unknown = get_unknown_bits(flags, family);
  if (unknown) string_append_item(&text, "|", format_string("0x%llx", (unsigned long long)unknown).text);
  if (!flags) string_append(&text, "%s", select_by_language("none", "0"));
  return text;
}

[[nodiscard]] static bool parse_flag_token(const char *token, size_t length, FlagFamily family, cl_bitfield *flags) {
  const char *prefix = FAMILIES[family].c_prefix;
  size_t prefix_length = strlen(prefix);
  if (length <= prefix_length || !equals_ignoring_case(token, prefix_length, prefix)) prefix_length = 0;
  for (const Flag *flag = FAMILIES[family].flags; flag->name; flag++) {
    if (!equals_ignoring_case(token + prefix_length, length - prefix_length, flag->name)) continue;
    *flags |= flag->bit;
    return true;
  }
  char *end;
  *flags |= strtoull(token, &end, 0);
  return end == token + length || equals_ignoring_case(token, length, "none");
}

bool parse_flags(const char *text, FlagFamily family, cl_bitfield *flags, ValidationError *error) {
  /* Fast path for the most common input: one lowercase name. */
  for (const Flag *flag = FAMILIES[family].flags; flag->name; flag++) {
    *flags = flag->bit;
    if (*text == *flag->name && strcmp(text, flag->name) == 0) return true;
  }
  *flags = 0;
  for (const char *token = text; *token;) {
    size_t length = strcspn(token, "|,() \t\r\n");
    if (length && !parse_flag_token(token, length, family, flags))
      return set_validation_error(error, CL_INVALID_VALUE,
                                  FORMAT("unknown flag \"%.*s\"", (int)min_size(length, 60), token),
                                  FORMAT("the valid flags are %s", format_valid_names(family).text));
    token += max_size(length, 1);
  }
  return true;
}

cl_mem_flags inherit_flags(cl_mem_flags flags, cl_mem_flags parent) {
  /* An immutable parent stays immutable through every object over it, whatever that object's own flags. */
  cl_mem_flags replaced = (flags & DEVICE_ACCESS_FLAGS ? DEVICE_ACCESS_FLAGS & ~FLAG_IMMUTABLE : 0) |
                          (flags & HOST_ACCESS_FLAGS ? HOST_ACCESS_FLAGS : 0);
  return flags | (parent & ~replaced);
}

cl_mem_flags get_host_resident_flags(const Device *device) {
  if (device->has_extension[EXTENSION_NV_CREATE_BUFFER]) return FLAG_LOCATION_HOST_NV;
  return device->unified || device->has_extension[EXTENSION_AMD_MEMORY_FLAGS] ? CL_MEM_ALLOC_HOST_PTR : 0;
}

bool check_version(const Device *device, int version, const char *feature, ValidationError *error) {
  if (device->version >= version) return true;
  return set_validation_error(error, CL_INVALID_OPERATION,
                              FORMAT("%s needs OpenCL %d.%d, and the driver of %s has %d.%d", feature, version / 100,
                                     version / 10 % 10, device->name, device->version / 100, device->version / 10 % 10),
                              "avoid this feature, or use another device");
}

bool check_known_flags(cl_bitfield flags, FlagFamily family, ValidationError *error) {
  cl_bitfield unknown = get_unknown_bits(flags, family);
  if (unknown)
    return set_validation_error(error, CL_INVALID_VALUE,
                                FORMAT("unknown flag bits 0x%llx", (unsigned long long)unknown),
                                FORMAT("the valid flags are %s", format_valid_names(family).text));
  return true;
}

[[nodiscard]] static bool check_extensions(cl_mem_flags flags, const Device *device, ValidationError *error) {
  for (const Flag *flag = BUFFER_FLAGS; flag->name; flag++)
    if ((flags & flag->bit) && !device->has_extension[flag->extension])
      return set_validation_error(error, CL_INVALID_VALUE,
                                  FORMAT("%s needs %s, which %s lacks", format_buffer_flags(flag->bit).text,
                                         EXTENSION_NAMES[flag->extension], device->name),
                                  "remove the flag, or use another device");
  return true;
}

bool check_flags_supported(cl_mem_flags flags, const Device *device, ValidationError *error) {
  if (device && (flags & HOST_ACCESS_FLAGS) && !check_version(device, 120, "a host access flag", error)) return false;
  if (device && !check_extensions(flags, device, error)) return false;
  if (flags & CL_MEM_KERNEL_READ_AND_WRITE)
    return set_validation_error(
        error, CL_INVALID_VALUE,
        FORMAT("%s is only for a query of image formats", format_buffer_flags(CL_MEM_KERNEL_READ_AND_WRITE).text),
        FORMAT("create the object with %s", format_buffer_flags(CL_MEM_READ_WRITE).text));
  if (flags & DESCRIPTOR_FLAGS)
    return set_validation_error(
        error, CL_INVALID_VALUE,
        FORMAT("%s makes the host pointer a descriptor of an external allocation, which clbuf cannot import",
               format_buffer_flags(flags & DESCRIPTOR_FLAGS).text),
        "remove the flag");
  return true;
}

[[nodiscard]] static bool check_exclusive_flags(cl_mem_flags flags, ValidationError *error) {
  if (flags & (flags - 1))
    return set_validation_error(error, CL_INVALID_VALUE,
                                FORMAT("%s exclude each other", join_flag_names(flags, FLAGS_BUFFER, " and ").text),
                                "keep one of them");
  return true;
}

[[nodiscard]] static bool check_compatible_flags(cl_mem_flags flags, ValidationError *error) {
  static const cl_mem_flags GROUPS[] = {KERNEL_ACCESS_FLAGS | FLAG_NO_ACCESS_INTEL,
                                        HOST_ACCESS_FLAGS,
                                        CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR,
                                        HOST_POINTER_FLAGS,
                                        FLAG_IMMUTABLE | CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY,
                                        FLAG_IMMUTABLE | CL_MEM_HOST_WRITE_ONLY,
                                        FLAG_PROTECTED_ARM | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY};
  for (size_t i = 0; flags && i < COUNT_OF(GROUPS); i++)
    if (!check_exclusive_flags(flags & GROUPS[i], error)) return false;
  cl_mem_flags svm_flags = flags & (CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS);
  if (svm_flags)
    return set_validation_error(error, CL_INVALID_VALUE,
                                FORMAT("%s is only for SVM", format_buffer_flags(svm_flags).text),
                                FORMAT("remove it, or call %s", select_by_language("ctx:svm", "clSVMAlloc")));
  return check_known_flags(flags, FLAGS_BUFFER, error);
}

bool check_format_query_flags(cl_mem_flags flags, ValidationError *error) {
  return check_compatible_flags(flags, error);
}

bool check_buffer_flags(cl_mem_flags flags, bool has_pointer, ValidationError *error) {
  if (!check_compatible_flags(flags, error)) return false;
  cl_mem_flags pointer_flags = flags & HOST_POINTER_FLAGS;
  if (pointer_flags && !has_pointer)
    return set_validation_error(
        error, CL_INVALID_HOST_PTR, FORMAT("%s needs a host pointer", format_buffer_flags(pointer_flags).text),
        select_by_language("pass a view instead of the size", "pass host_ptr, or remove that flag"));
  if (has_pointer && !pointer_flags)
    return set_validation_error(
        error, CL_INVALID_HOST_PTR,
        FORMAT("a host pointer needs %s", join_flag_names(HOST_POINTER_FLAGS, FLAGS_BUFFER, " or ").text),
        FORMAT("add one, or %s", select_by_language("pass a size instead of the view", "pass NULL")));
  if ((flags & FLAG_IMMUTABLE) && !pointer_flags)
    return set_validation_error(error, CL_INVALID_VALUE, "an immutable buffer requires initial contents",
                                FORMAT("add %s", join_flag_names(HOST_POINTER_FLAGS, FLAGS_BUFFER, " or ").text));
  return true;
}

bool check_sub_buffer_flags(cl_mem_flags flags, cl_mem_flags parent, ValidationError *error) {
  if (!check_compatible_flags(flags, error)) return false;
  cl_mem_flags placement_flags = flags & ~ACCESS_FLAGS;
  if (placement_flags)
    return set_validation_error(error, CL_INVALID_VALUE, "a sub-buffer inherits its parent's allocation flags",
                                FORMAT("remove %s", format_buffer_flags(placement_flags).text));
  if (parent & FLAG_UNRESTRICTED_INTEL) parent &= FLAG_IMMUTABLE;
  cl_mem_flags kernel = parent & (CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY | FLAG_NO_ACCESS_INTEL),
               host = parent & HOST_ACCESS_FLAGS, immutable = parent & FLAG_IMMUTABLE;
  cl_mem_flags excess_flags =
      (kernel ? flags & KERNEL_ACCESS_FLAGS & ~kernel : 0) |
      (host ? flags & (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY) & ~host : 0) |
      (immutable ? flags & (CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_HOST_WRITE_ONLY) : 0);
  if (excess_flags)
    return set_validation_error(error, CL_INVALID_VALUE,
                                FORMAT("%s requests access that the parent's %s denies",
                                       format_buffer_flags(excess_flags).text,
                                       format_buffer_flags(kernel | host | immutable).text),
                                "a sub-buffer may only restrict its parent's access");
  return true;
}

bool check_image_over_buffer_flags(cl_mem_flags flags, cl_mem_flags parent, ValidationError *error) {
  if (!check_sub_buffer_flags(flags, parent, error)) return false;
  if (parent & ~flags & FLAG_IMMUTABLE)
    return set_validation_error(
        error, CL_INVALID_VALUE,
        FORMAT("the buffer has %s, which an image does not inherit", format_buffer_flags(FLAG_IMMUTABLE).text),
        "add it to the image's flags");
  return true;
}

bool check_map_flags(cl_map_flags flags, ValidationError *error) {
  const cl_map_flags preserving_flags = CL_MAP_READ | CL_MAP_WRITE;
  if (!flags)
    return set_validation_error(error, CL_INVALID_VALUE, "the map has no access flags",
                                FORMAT("pass one of %s, or the first two", format_valid_names(FLAGS_MAP).text));
  if ((flags & CL_MAP_WRITE_INVALIDATE_REGION) && (flags & preserving_flags))
    return set_validation_error(error, CL_INVALID_VALUE,
                                FORMAT("%s excludes %s", format_flags(CL_MAP_WRITE_INVALIDATE_REGION, FLAGS_MAP).text,
                                       join_flag_names(preserving_flags, FLAGS_MAP, " and ").text),
                                "use it alone");
  return check_known_flags(flags, FLAGS_MAP, error);
}

bool check_svm_flags(cl_svm_mem_flags flags, const Device *device, ValidationError *error) {
  if (!check_known_flags(flags, FLAGS_SVM, error) || !check_exclusive_flags(flags & KERNEL_ACCESS_FLAGS, error))
    return false;
  bool fine = flags & CL_MEM_SVM_FINE_GRAIN_BUFFER, atomic = flags & CL_MEM_SVM_ATOMICS;
  if (atomic && !fine)
    return set_validation_error(error, CL_INVALID_VALUE,
                                FORMAT("%s needs %s", format_flags(CL_MEM_SVM_ATOMICS, FLAGS_SVM).text,
                                       format_flags(CL_MEM_SVM_FINE_GRAIN_BUFFER, FLAGS_SVM).text),
                                "pass both flags");
  if (!device->svm && !check_version(device, 200, "SVM", error)) return false;
  cl_device_svm_capabilities needed = atomic ? CL_DEVICE_SVM_ATOMICS
                                      : fine ? CL_DEVICE_SVM_FINE_GRAIN_BUFFER
                                             : CL_DEVICE_SVM_COARSE_GRAIN_BUFFER;
  if (device->svm & needed) return true;
  return set_validation_error(error, CL_INVALID_OPERATION,
                              FORMAT("%s has no %s", device->name,
                                     atomic ? "SVM atomics"
                                     : fine ? "fine-grained SVM"
                                            : "SVM"),
                              "`clbuf devices` shows what each device offers");
}
