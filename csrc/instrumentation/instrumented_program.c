#include "instrumentation/instrumented_program.h"

#include "driver/quiet_build.h"
#include "model/build_options.h"
#include "model/compiler.h"

static const char CACHE_KIND[] = "binary";

static cl_program load_binary(const char *key, const ProgramState *original, cl_context context, const Device *device) {
  size_t size;
  char *binary = disk_cache_load(CACHE_KIND, get_string_bytes(key), &size);
  char *options = binary ? copy_probe_options(original->options) : nullptr;
  cl_program program = options ? driver.clCreateProgramWithBinary(context, 1, &device->id, &size,
                                                                  (const unsigned char **)&binary, nullptr, nullptr)
                               : nullptr;
  if (program && driver_build_quietly(program, device->id, device->driver_kinds, options) != CL_SUCCESS) {
    driver.clReleaseProgram(program);
    program = nullptr;
  }
  free(options);
  free(binary);
  return program;
}

/* A program has a binary for each device of its context, and all but one are empty. */
static void store_binary(const char *key, cl_program program) {
  constexpr size_t MAX_DEVICE_COUNT = 64;
  size_t sizes[MAX_DEVICE_COUNT] = {}, list_size = 0, index = 0;
  void *binaries[MAX_DEVICE_COUNT] = {};
  if (driver.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes, &list_size)) return;
  while (index < MAX_DEVICE_COUNT && !sizes[index]) index++;
  if (index == MAX_DEVICE_COUNT || !(binaries[index] = malloc(sizes[index]))) return;
  if (!driver.clGetProgramInfo(program, CL_PROGRAM_BINARIES, list_size, (void *)binaries, nullptr))
    disk_cache_store(CACHE_KIND, get_string_bytes(key), (Bytes){binaries[index], sizes[index]});
  free(binaries[index]);
}

static StringBuffer format_build_failure(cl_program program, cl_device_id device, cl_int status) {
  StringBuffer reason = format_string("the driver did not build its instrumented source (%s)", get_status_name(status));
  size_t size;
  char *log = program && !driver.clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size)
                  ? calloc(size + 1, 1)
                  : nullptr;
  const char *message = log && !driver.clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log, nullptr)
                            ? strcasestr(log, "error")
                            : nullptr;
  if (message) string_append(&reason, ": %.*s", (int)min_size(strcspn(message, "\n"), 300), message);
  free(log);
  return reason;
}

static void build_program(InstrumentedProgram *program, cl_context context, const Device *device) {
  /* PoCL and NVIDIA's driver cache their own builds. */
  ValidationError error;
  char *key = device->driver_kinds & (DRIVER_POCL | DRIVER_NVIDIA)
                  ? nullptr
                  : format_cache_key(program->original, device, &error);
  if (!key || !(program->handle = load_binary(key, program->original, context, device))) {
    cl_program built;
    cl_int status = probe_build_program(program->analysis->source, program->original, context, device->id, &built);
    if (status) set_unchecked(&program->failure, format_build_failure(built, device->id, status).text, "");
    else program->handle = built;
    if (status && built) driver.clReleaseProgram(built);
    if (!status && key) store_binary(key, built);
  }
  free(key);
}

/* A sub-device runs the programs of its parent. */
static bool is_built_for_device(const ProgramState *program, cl_device_id device) {
  do
    for (size_t i = 0; i < program->device_count; i++)
      if (program->devices[i] == device) return true;
  while (!driver.clGetDeviceInfo(device, CL_DEVICE_PARENT_DEVICE, sizeof device, (void *)&device, nullptr) && device);
  return false;
}

[[nodiscard]] static bool check_source(const ProgramState *program, cl_device_id device, Coverage *coverage) {
  if (SIZE_MAX == UINT32_MAX && (program->device->driver_kinds & DRIVER_POCL))
    return set_unchecked(coverage, "32-bit PoCL can miscompile its instrumented copy", "check it in a 64-bit process");
  if (!program->source && !program->snapshot)
    return set_unchecked(coverage,
                         "its program comes from a binary, from IL or from clLinkProgram, so its source is unknown",
                         "build it from source with clBuildProgram; if the binary is cached, clear that cache once, or "
                         "set PYOPENCL_NO_CACHE=1 or OPENCV_OPENCL_CACHE_ENABLE=0");
  if (program->has_unresolved_includes)
    return set_unchecked(
        coverage, "its program has an `#include MACRO`, which this driver cannot resolve without printing an error",
        "give the header's name in the directive, or check it on another driver");
  if (!program->snapshot)
    return set_unchecked(coverage, "an included file changed during its build", "build the program again");
  return is_built_for_device(program, device) ||
         set_unchecked(coverage, "its program is not built for the queue's device", "");
}

bool check_barriers(const AnalyzedKernel *kernel, const Device *device, Coverage *coverage) {
  if (kernel->status == KERNEL_UNCHECKED || kernel->barriers != BARRIERS_IRREGULAR ||
      !(device->driver_kinds & DRIVER_POCL))
    return true;
  /* A summary groups kernels by their reason, so it has a name only where it can refer to another kernel. */
  StringBuffer barrier = device->driver_kinds & DRIVER_POCL_REMOTE ? format_string("a barrier of '%.80s'", kernel->name)
                                                                   : format_string("a barrier");
  return set_unchecked(
      coverage,
      FORMAT("a jump, an else or a switch makes %s conditional, which PoCL can miscompile with checks", barrier.text),
      "check it on another driver");
}

[[nodiscard]] static bool check_analysis(const ProgramAnalysis *analysis, const Device *device, Coverage *coverage) {
  if (analysis->failure) return set_unchecked(coverage, analysis->failure, analysis->failure_hint);
  /* PoCL-Remote's server compiles every kernel at the build, and can abort on one that is never launched. */
  for (size_t i = 0; (device->driver_kinds & DRIVER_POCL_REMOTE) && i < analysis->kernels.count; i++)
    if (!check_barriers(&analysis->kernels.items[i], device, coverage)) return false;
  for (size_t i = 0; i < analysis->arrays.count; i++)
    if (analysis->arrays.items[i].space == ADDRESS_SPACE_GLOBAL)
      return set_unchecked(
          coverage,
          FORMAT("its program has the global variable `%.80s`, which an instrumented copy would not share",
                 analysis->arrays.items[i].name),
          "pass that state in a buffer");
  return true;
}

static bool has_instrumented_kernel(const ProgramAnalysis *analysis) {
  for (size_t i = 0; i < analysis->kernels.count; i++)
    if (analysis->kernels.items[i].status != KERNEL_UNCHECKED) return true;
  return false;
}

static bool uses_group_functions(const char *source) {
  static const char *const NAMES[] = {"get_local_", "get_group_id", "get_num_groups", "get_enqueued_", "sub_group"};
  for (size_t i = 0; i < COUNT_OF(NAMES); i++)
    if (strstr(source, NAMES[i])) return true;
  return false;
}

static void instrument_program(InstrumentedProgram *program, cl_context context, const Device *device,
                               Cancellation cancellation) {
  if (!check_source(program->original, device->id, &program->failure)) return;
  ValidationError error;
  program->analysis = analyze_program(program->original, context, device, cancellation, &error);
  if (!program->analysis) {
    set_unchecked(&program->failure, error.cause.text, error.hint.text);
    program->failure.is_interrupted = error.code == ANALYZER_INTERRUPTED;
  } else if (check_analysis(program->analysis, device, &program->failure) &&
             has_instrumented_kernel(program->analysis)) {
    program->depends_on_groups = uses_group_functions(program->analysis->source);
    build_program(program, context, device);
  }
}

static void free_programs(ListNode *programs) {
  FOR_EACH (InstrumentedProgram, program, programs, link) {
    if (program->handle) driver.clReleaseProgram(program->handle);
    model_lock();
    if (program->analysis) ref_counted_unref(&program->analysis->ref_counted);
    program->original->instrumented_count--;
    ref_counted_unref(&program->original->ref_counted);
    model_unlock();
    free(program);
  }
}

void free_instrumented_programs(KernelChecker *checker) { free_programs(&checker->programs); }

/* Locked. */
static InstrumentedProgram *find_program(const KernelChecker *checker, const ProgramState *original,
                                         cl_device_id device) {
  FOR_EACH (InstrumentedProgram, program, &checker->programs, link)
    if (program->original == original && program->device == device) return program;
  return nullptr;
}

bool has_instrumented_program(const KernelChecker *checker, const ProgramState *original, const Device *device) {
  return find_program(checker, original, device->id);
}

void release_unused_programs(KernelChecker *checker) {
  ListNode unused;
  list_init(&unused);
  model_lock();
  FOR_EACH (InstrumentedProgram, program, &checker->programs, link) {
    if (program->original->ref_counted.references > program->original->instrumented_count) continue;
    list_remove(&program->link);
    list_append(&unused, &program->link);
  }
  model_unlock();
  free_programs(&unused);
}

const InstrumentedProgram *get_instrumented_program(KernelChecker *checker, ProgramState *original,
                                                    const Device *device, Cancellation cancellation,
                                                    Coverage *coverage) {
  model_lock();
  InstrumentedProgram *program = find_program(checker, original, device->id);
  model_unlock();
  if (program) return program;
  InstrumentedProgram *created = malloc(sizeof *created);
  if (!created) {
    set_unchecked(coverage, "the host is out of memory", "");
    return nullptr;
  }
  *created = (InstrumentedProgram){.original = original, .device = device->id};
  release_unused_programs(checker);
  /* Threads that race here build a copy each, so that none waits for another. */
  instrument_program(created, checker->context, device, cancellation);
  ListNode unused;
  list_init(&unused);
  model_lock();
  original->ref_counted.references++;
  original->instrumented_count++;
  program = find_program(checker, original, device->id);
  if (!program && !created->failure.is_interrupted) program = created;
  list_append(program == created ? &checker->programs : &unused, &created->link);
  model_unlock();
  if (!program) *coverage = created->failure;
  free_programs(&unused);
  return program;
}
