#include "model/probe_kernel.h"

/* A built-in type is encoded as (element + 1) * CODES_PER_ELEMENT + component count. */
constexpr int CODES_PER_ELEMENT = 32;
static const unsigned WIDTHS[] = {1, 2, 3, 4, 8, 16};

static const char *get_support_condition(Type element) {
  if (element == TYPE_HALF) return "defined(cl_khr_fp16)";
  if (element == TYPE_DOUBLE) return "defined(cl_khr_fp64)";
  return element == TYPE_LONG || element == TYPE_ULONG ? "!defined(__EMBEDDED_PROFILE__) || defined(cles_khr_int64)"
                                                       : "1";
}

void write_probe_preamble(FILE *out) {
  fputs("#ifdef cl_khr_fp16\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#endif\n"
        "#ifdef cl_khr_fp64\n#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#endif\n"
        "typedef uint clbuf_uint;\ntypedef uint4 clbuf_result;\n"
        "typedef signed char clbuf_byte;\nstruct clbuf_absent;\n",
        out);
  for (Type element = 0; element < OPENCL_TYPE_COUNT; element++)
    for (size_t i = 0; i < COUNT_OF(WIDTHS); i++) {
      unsigned code = (element + 1) * CODES_PER_ELEMENT + WIDTHS[i];
      fprintf(out, "#if %s\ntypedef %s%.0u clbuf_%u;\n#else\ntypedef struct clbuf_absent clbuf_%u;\n#endif\n",
              get_support_condition(element), get_type_name(element), i ? WIDTHS[i] : 0, code, code);
    }
  fprintf(out, "#define CLBUF_BUILT_IN(T) (__builtin_types_compatible_p(T, clbuf_byte) ? %d :", CODES_PER_ELEMENT + 1);
  for (Type element = 0; element < OPENCL_TYPE_COUNT; element++)
    for (size_t i = 0; i < COUNT_OF(WIDTHS); i++) {
      unsigned code = (element + 1) * CODES_PER_ELEMENT + WIDTHS[i];
      fprintf(out, " __builtin_types_compatible_p(T, clbuf_%u) && sizeof(T) == %zu ? %u :", code,
              get_vector_type_info(element, WIDTHS[i]).size, code);
    }
  fputs(" 0)\n#define CLBUF_WRITE_VALUES(a, b, c, d) "
        "*clbuf_out++ = (clbuf_result)((clbuf_uint)(a), (clbuf_uint)(b), (clbuf_uint)(c), (clbuf_uint)(d));\n"
        "#define CLBUF_WRITE_RESULT(tag, T) CLBUF_WRITE_VALUES(tag, CLBUF_BUILT_IN(T), sizeof(T), __alignof__(T))\n"
        "#define CLBUF_WRITE_SIZE(tag, T) CLBUF_WRITE_VALUES(tag, 0, sizeof(T), __alignof__(T))\n",
        out);
}

[[nodiscard]] static cl_int run_on_device(const ProgramState *program, cl_device_id device, cl_kernel kernel,
                                          ProbeResult *results, size_t size) {
  cl_int status;
  cl_command_queue queue = driver.clCreateCommandQueue(program->context, device, 0, &status);
  if (status) return status;
  cl_mem out = driver.clCreateBuffer(program->context, CL_MEM_COPY_HOST_PTR, size, results, &status);
  if (!status) status = driver.clSetKernelArg(kernel, 0, sizeof out, &out);
  if (!status)
    status = driver.clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &(size_t){1}, nullptr, 0, nullptr, nullptr);
  if (!status) status = driver.clEnqueueReadBuffer(queue, out, CL_TRUE, 0, size, results, 0, nullptr, nullptr);
  (void)RETRY_ONCE(driver.clFinish(queue));
  if (out) driver.clReleaseMemObject(out);
  driver.clReleaseCommandQueue(queue);
  return status;
}

cl_int run_probe_kernel(ProbeSource *probe, const ProgramState *program, size_t max_count, ProbeResult **results) {
  size_t count = max_count + 1;
  char *source = probe_source_close(probe);
  ProbeResult *first = calloc(count * program->device_count, sizeof *first);
  cl_int status = first ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
  for (size_t i = 0; !status && i < program->device_count; i++) {
    cl_kernel kernel = nullptr;
    ProbeResult *current = first + i * count;
    status = probe_build(source, program, program->context, program->devices[i], PROBE_NAME, &kernel);
    if (status) break;
    status = run_on_device(program, program->devices[i], kernel, current, count * sizeof *current);
    driver.clReleaseKernel(kernel);
    for (size_t j = 0; j < count; j++)
      if (memcmp(&first[j], &current[j], sizeof *first) != 0) first[j].built_in = DEVICE_DEPENDENT;
  }
  free(source);
  if (status) free(first);
  else *results = first;
  return status;
}

TypeInfo decode_type_info(const ProbeResult *result) {
  Type element = result->built_in ? result->built_in / CODES_PER_ELEMENT - 1 : TYPE_CHAR;
  return (TypeInfo){element, result->built_in % CODES_PER_ELEMENT, result->size, result->alignment};
}
