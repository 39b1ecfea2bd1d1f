#include "model/conditionals.h"

#include "model/source_text.h"

[[nodiscard]] static bool find_condition(const char *from, Directive *directive) {
  for (; find_directive(from, directive); from = directive->end)
    if (is_if_directive(directive->name) || is_elif_directive(directive->name)) return true;
  return false;
}

size_t count_branches(const char *source) {
  size_t count = 0;
  for (Directive directive; find_condition(source, &directive); source = directive.end) count++;
  return count;
}

void write_marked_source(ProbeSource *probe, const char *source) {
  size_t index = 0;
  for (Directive directive; find_condition(source, &directive); index++) {
    probe_source_copy(probe, &source, directive.end);
    fprintf(probe->stream, "\n#define CLBUF_BRANCH_%zu", index);
  }
  fputs(source, probe->stream);
}

void write_branch_queries(ProbeSource *probe, size_t branch_count) {
  for (size_t i = 0; i < branch_count; i++)
    fprintf(probe->stream, "#ifdef CLBUF_BRANCH_%zu\nCLBUF_WRITE_VALUES(1, 0, 0, 0)\n#else\nclbuf_out++;\n#endif\n", i);
}

void write_resolved_source(ProbeSource *probe, const char *source, const ProbeResult *results) {
  for (Directive directive; find_condition(source, &directive); results++) {
    probe_source_copy(probe, &source, directive.start);
    fprintf(probe->stream, "#%s %u", is_if_directive(directive.name) ? "if" : "elif", results->tag);
    for (; source < directive.end; source++)
      if (*source == '\n') fputc('\n', probe->stream);
  }
  fputs(source, probe->stream);
}

/* The results of query_branches are encoded in kernel names, as "clbuf_INDEX_DIGITS". PoCL uses those as file names. */
constexpr size_t BRANCHES_PER_KERNEL = 64;
#define KERNEL_PREFIX "clbuf_"
#define KERNEL_SUFFIX "(__global int *clbuf_out) {}\n"

static bool affects_conditions(const Directive *directive) {
  static const char *const NAMES[] = {"define", "undef", "else", "endif"};
  for (size_t i = 0; i < COUNT_OF(NAMES); i++)
    if (token_is(directive->name, NAMES[i])) return true;
  return token_is(directive->operand, "push_macro") || token_is(directive->operand, "pop_macro");
}

static void write_branch_probe(FILE *out, const char *source) {
  size_t count = 0, line = 1;
  for (Directive directive; find_directive(source, &directive);) {
    bool is_branch = is_if_directive(directive.name) || is_elif_directive(directive.name);
    for (; source < directive.start; source++) line += *source == '\n';
    /* A condition may use __LINE__. */
    if (is_branch) fprintf(out, "#line %zu\n", max_size(line, 1));
    for (; source < directive.end; source++) line += *source == '\n';
    if (token_is(directive.name, "line")) line = strtoul(directive.operand.start, nullptr, 10) - 1;
    if (is_branch || affects_conditions(&directive))
      fprintf(out, "%.*s\n", (int)(directive.end - directive.start), directive.start);
    if (is_branch) fprintf(out, "#define CLBUF_BRANCH_%zu 1\n", count++);
  }
  for (size_t i = 0; i < count; i++)
    fprintf(out, "#ifndef CLBUF_BRANCH_%zu\n#define CLBUF_BRANCH_%zu 0\n#endif\n", i, i);
  fputs("#define CLBUF_PASTE(a, b) a##b\n#define CLBUF_JOIN(a, b) CLBUF_PASTE(a, b)\n"
        "__kernel void CLBUF_JOIN(" KERNEL_PREFIX "0_, __OPENCL_C_VERSION__)" KERNEL_SUFFIX,
        out);
  for (size_t first = 0; first < count; first += BRANCHES_PER_KERNEL) {
    size_t end = min_size(first + BRANCHES_PER_KERNEL, count);
    fputs("__kernel void ", out);
    for (size_t i = first; i < end; i++) fputs("CLBUF_JOIN(", out);
    fprintf(out, KERNEL_PREFIX "%zu_", first + 1);
    for (size_t i = first; i < end; i++) fprintf(out, ", CLBUF_BRANCH_%zu)", i);
    fputs(KERNEL_SUFFIX, out);
  }
}

[[nodiscard]] static cl_int decode_kernel_name(cl_kernel kernel, ProbeResult *results, size_t result_count) {
  char name[2 * BRANCHES_PER_KERNEL] = "", *digits;
  cl_int status = driver.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name - 2, name, nullptr);
  size_t index = strtoul(name + strlen(KERNEL_PREFIX), &digits, 10);
  if (!index) results->tag = (cl_uint)strtoul(digits + 1, nullptr, 10);
  while (index && index < result_count && *++digits) results[index++].tag = *digits == '1';
  return status;
}

cl_int query_branches(const ProgramState *program, cl_context context, cl_device_id device, ProbeResult **results) {
  ProbeSource probe;
  if (!probe_source_open(&probe)) return CL_OUT_OF_HOST_MEMORY;
  write_branch_probe(probe.stream, program->snapshot);
  char *source = probe_source_close(&probe);
  size_t branch_count = count_branches(program->snapshot);
  cl_uint kernel_count = (cl_uint)(1 + (branch_count + BRANCHES_PER_KERNEL - 1) / BRANCHES_PER_KERNEL);
  cl_kernel *kernels = (cl_kernel *)calloc(kernel_count, sizeof(cl_kernel));
  *results = calloc(1 + branch_count, sizeof **results);
  cl_program built = nullptr;
  cl_int status =
      kernels && *results ? probe_build_program(source, program, context, device, &built) : CL_OUT_OF_HOST_MEMORY;
  if (!status) status = driver.clCreateKernelsInProgram(built, kernel_count, kernels, nullptr);
  for (size_t i = 0; kernels && i < kernel_count && kernels[i]; i++) {
    if (!status) status = decode_kernel_name(kernels[i], *results, 1 + branch_count);
    driver.clReleaseKernel(kernels[i]);
  }
  if (built) driver.clReleaseProgram(built);
  if (status) free(*results);
  free((void *)kernels);
  free(source);
  return status;
}
