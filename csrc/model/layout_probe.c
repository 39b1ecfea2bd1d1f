#include "model/layout_probe.h"

#include "model/conditionals.h"
#include "model/named_types.h"
#include "model/source_text.h"

typedef struct {
  const ProgramState *program;
  AnalyzerRequest request;
  size_t branch_count;
  TypeTree tree;
  /* The language version, the branches, and then the layouts of the tree that was probed. */
  ProbeResult *results;
} LayoutQuery;

/* `branch_results` is nullptr if libclang is to evaluate the conditions itself. */
[[nodiscard]] static bool analyze_source(LayoutQuery *query, const ProbeResult *branch_results, TypeTree *tree,
                                         ValidationError *error) {
  ProbeSource source;
  if (!probe_source_open(&source)) return set_out_of_memory_error(error);
  /* Some drivers enable these by default. */
  fputs("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#line 1\n",
        source.stream);
  if (branch_results) write_resolved_source(&source, query->program->snapshot, branch_results);
  else fputs(query->program->snapshot, source.stream);
  char *text = probe_source_close(&source);
  query->request.source = text;
  bool succeeded = text ? query_type_tree(tree, &query->request, error) : set_out_of_memory_error(error);
  free(text);
  return succeeded;
}

/* Returns a copy of `source` whose kernels are inline. The compiler generates no code for an unused inline function,
 * which is most of the time of a build. Intel's compiler needs the GNU form for that. */
[[nodiscard]] static char *copy_with_inline_kernels(const char *source) {
  ProbeSource copy;
  if (!probe_source_open(&copy)) return nullptr;
  for (Token token = get_next_token(source), next; token.length; token = next) {
    next = get_next_token(get_token_end(token));
    if (!(token_is(token, "kernel") || token_is(token, "__kernel")) ||
        !(token_is(next, "void") || token_is(next, "__attribute__")))
      continue;
    probe_source_copy(&copy, &source, token.start);
    fputs("extern __inline__ __attribute__((gnu_inline)) ", copy.stream);
  }
  fputs(source, copy.stream);
  return probe_source_close(&copy);
}

/* Replaces query->results. Without `marks_branches` the line numbers are exact, and no branch appears active. */
[[nodiscard]] static cl_int run_layout_probe(LayoutQuery *query, const char *source, bool marks_branches) {
  ProbeSource probe;
  if (!source || !probe_source_open(&probe)) return CL_OUT_OF_HOST_MEMORY;
  write_probe_preamble(probe.stream);
  write_macro_saves(probe.stream, &query->tree);
  fputs("#line 1\n", probe.stream);
  if (marks_branches) write_marked_source(&probe, source);
  else fputs(source, probe.stream);
  fputs("\n\n" PROBE_DECLARATOR "#ifdef __OPENCL_C_VERSION__\nCLBUF_WRITE_VALUES(__OPENCL_C_VERSION__, 0, 0, 0)\n"
        "#else\nclbuf_out++;\n#endif\n",
        probe.stream);
  write_branch_queries(&probe, query->branch_count);
  write_layout_queries(probe.stream, &query->tree);
  fputs("}\n", probe.stream);
  free(query->results);
  query->results = nullptr;
  return run_probe_kernel(&probe, query->program, 1 + query->branch_count + query->tree.nodes.count, &query->results);
}

static bool check_probe_status(cl_int status, ValidationError *error) {
  return !status || set_driver_error(error, status, "probe of a program's types");
}

/* A build costs several times as much as an analysis. So the first probe queries both the branches and the tree that
 * libclang finds with its own macros, and another is needed only if the device's branches yield a different tree. */
[[nodiscard]] static bool query_layouts(LayoutQuery *query, ValidationError *error) {
  const char *snapshot = query->program->snapshot;
  if (!analyze_source(query, nullptr, &query->tree, error)) return false;
  char *source = copy_with_inline_kernels(snapshot);
  cl_int status = run_layout_probe(query, source, true);
  free(source);
  bool is_rejected = status == CL_BUILD_PROGRAM_FAILURE;
  if (is_rejected) {
    type_tree_free(&query->tree);
    status = run_layout_probe(query, snapshot, true);
  }
  if (!check_probe_status(status, error)) return false;
  unsigned version = query->results[0].tag ? query->results[0].tag : query->request.language_version;
  if (!is_rejected && !query->branch_count && version == query->request.language_version) return true;
  query->request.language_version = version;
  TypeTree probed = query->tree;
  query->tree = (TypeTree){};
  bool succeeded =
      analyze_source(query, query->results + 1, &query->tree, error) &&
      (have_same_queries(&probed, &query->tree) || check_probe_status(run_layout_probe(query, snapshot, false), error));
  type_tree_free(&probed);
  return succeeded;
}

bool query_named_types(ProgramState *program, Cancellation cancellation, ValidationError *error) {
  if (program->named_types) return true;
  if (!program->snapshot || !program->device_count)
    return set_validation_error(error, CL_INVALID_PROGRAM_EXECUTABLE,
                                "an included file changed during the build, so the program's types are unknown",
                                "build the program again");
  LayoutQuery query = {.program = program,
                       .request = {.command = COMMAND_LIST_TYPES,
                                   .build_options = program->options,
                                   .language_version = 120,
                                   .device_version = (unsigned)program->device->version,
                                   .cancellation = cancellation},
                       .branch_count = count_branches(program->snapshot)};
  cl_int status = driver.clGetDeviceInfo(program->device->id, CL_DEVICE_ADDRESS_BITS, sizeof query.request.address_bits,
                                         &query.request.address_bits, nullptr);
  bool succeeded = check_probe_status(status, error) && query_layouts(&query, error) &&
                   store_named_types(program, &query.tree, query.results + 1 + query.branch_count, error);
  type_tree_free(&query.tree);
  free(query.results);
  return succeeded;
}
