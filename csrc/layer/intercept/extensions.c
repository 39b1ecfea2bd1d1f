/* An extension's functions go straight to the driver, and the layer sees only their look-up. Many programs look up
 * functions that they never call, so those that could touch memory or order commands get a trampoline, which records
 * the first real call and then passes it on. */
#include <stdatomic.h>

#include "layer/intercept/commands.h"

/* Every parameter in OpenCL is an integer or a pointer, and passing more words than a function takes does no harm. */
typedef uintptr_t Word;
#define WORDS(type)                                                                                                    \
  type a, type b, type c, type d, type e, type f, type g, type h, type i, type j, type k, type l, type m, type n,      \
      type o, type p
typedef Word(CL_API_CALL *ExtensionFunction)(WORDS(Word));

constexpr size_t MAX_TRAMPOLINES = 64;

static struct {
  ExtensionFunction _Atomic real;
  const char *_Atomic notice;
  atomic_bool sets_argument; /* Its first two parameters are then those of clSetKernelArg. */
} extensions[MAX_TRAMPOLINES];

static ExtensionFunction record_extension_call(size_t number, Word first, Word second) {
  mark_order_unknown(extensions[number].notice);
  layer_lock();
  RUN_HOOKS(untracked_access, UNTRACKED_EXTENSION);
  if (extensions[number].sets_argument) RUN_HOOKS(argument_set_by_extension, (cl_kernel)first, (cl_uint)second);
  layer_unlock();
  return extensions[number].real;
}

// clang-format off
#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define EACH_IN_OCTAL(X) EIGHT(X, 00) EIGHT(X, 01) EIGHT(X, 02) EIGHT(X, 03) EIGHT(X, 04) EIGHT(X, 05) EIGHT(X, 06) EIGHT(X, 07)
// clang-format on
#define DEFINE_TRAMPOLINE(number)                                                                                      \
  static Word CL_API_CALL trampoline_##number(WORDS(Word)) { return record_extension_call(number, a, b)(WORDS()); }
#define TRAMPOLINE_NAME(number) trampoline_##number,

EACH_IN_OCTAL(DEFINE_TRAMPOLINE)
static const ExtensionFunction TRAMPOLINES[MAX_TRAMPOLINES] = {EACH_IN_OCTAL(TRAMPOLINE_NAME)};

static void *wrap_extension_function(const char *name, void *real) {
  if (!real) return nullptr;
  if (strcmp(name, "clCreateBufferNV") == 0) return intercept_create_buffer_nv(real);
  bool sets_argument = strncmp(name, "clSetKernelArg", strlen("clSetKernelArg")) == 0;
  if (strncmp(name, "clEnqueue", strlen("clEnqueue")) != 0 && !sets_argument && !strstr(name, "BlockingFree"))
    return real;
  const char *notice = intern_string(format_string("Calls of %.80s, which is an extension.", name).text);
  for (size_t i = 0; i < MAX_TRAMPOLINES; i++) {
    ExtensionFunction found = nullptr;
    if (!atomic_compare_exchange_strong(&extensions[i].real, &found, (ExtensionFunction)real) &&
        found != (ExtensionFunction)real)
      continue;
    extensions[i].notice = notice;
    extensions[i].sets_argument = sets_argument;
    return (void *)TRAMPOLINES[i];
  }
  mark_order_unknown(notice);
  return real;
}

static void *CL_API_CALL get_extension_address(const char *name) {
  return wrap_extension_function(name, downstream.clGetExtensionFunctionAddress(name));
}

static void *CL_API_CALL get_platform_extension_address(cl_platform_id platform, const char *name) {
  return wrap_extension_function(name, downstream.clGetExtensionFunctionAddressForPlatform(platform, name));
}

void intercept_extensions(cl_icd_dispatch *table) {
  table->clGetExtensionFunctionAddress = get_extension_address;
  table->clGetExtensionFunctionAddressForPlatform = get_platform_extension_address;
}
