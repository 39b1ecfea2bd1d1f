#include "instrumentation/program_analysis.h"

#include "base/modification_stamp.h"
#include "model/conditionals.h"

/* The name under which a snapshot refers to the program's own source text. */
#define MAIN_FILE_NAME "source"
static const char CACHE_KIND[] = "analysis";

static const char *get_variable_or_empty(const char *name) {
  const char *value = getenv(name);
  return value ? value : "";
}

char *format_cache_key(const ProgramState *program, const Device *device, ValidationError *error) {
  char path[PATH_MAX], *key;
  struct stat status;
  get_analyzer_path(path);
  if (stat(path, &status) < 0) {
    set_missing_analyzer_error(error);
    return nullptr;
  }
  /* PoCL and Oclgrind add options from the environment to every build. */
  if (asprintf(&key, "%x %zu\n%s\n%s\n%s\n%s\n%s\n%s\n%s\n%zu %s\n%s", get_modification_stamp(&status), sizeof(void *),
               device->platform_version, device->name, device->version_text, device->driver_version,
               device->extensions ? device->extensions : "", get_variable_or_empty("POCL_EXTRA_BUILD_FLAGS"),
               get_variable_or_empty("OCLGRIND_BUILD_OPTIONS"), strlen(program->options), program->options,
               program->snapshot) >= 0)
    return key;
  set_out_of_memory_error(error);
  return nullptr;
}

[[nodiscard]] static bool probe_branches(const ProgramState *program, cl_context context, const Device *device,
                                         ProbeResult **results, ValidationError *error) {
  cl_int status = CL_SUCCESS;
  cl_context temporary_context = context ? nullptr : driver_create_context(device->platform, &device->id, 1, &status);
  if (!status) status = query_branches(program, context ? context : temporary_context, device->id, results);
  if (temporary_context) driver.clReleaseContext(temporary_context);
  return !status || set_driver_error(error, status, "probe of the program's #if conditions");
}

/* `results` is that of query_branches, or nullptr for a source without conditions. */
[[nodiscard]] static char *request_records(const ProgramState *program, const Device *device,
                                           const ProbeResult *results, Cancellation cancellation,
                                           ValidationError *error) {
  AnalyzerRequest request = {.command = COMMAND_INSTRUMENT,
                             .build_options = program->options,
                             .language_version = results && results->tag ? results->tag : 120,
                             .device_version = (unsigned)device->version,
                             .cancellation = cancellation};
  driver.clGetDeviceInfo(device->id, CL_DEVICE_ADDRESS_BITS, sizeof request.address_bits, &request.address_bits,
                         nullptr);
  ProbeSource source;
  char *text = nullptr;
  if (probe_source_open(&source)) {
    fputs("#line 1 \"" MAIN_FILE_NAME "\"\n", source.stream);
    write_resolved_source(&source, program->snapshot, results ? results + 1 : nullptr);
    request.source = text = probe_source_close(&source);
  }
  if (!text) set_out_of_memory_error(error);
  char *records = text ? run_analyzer(&request, error) : nullptr;
  free(text);
  return records;
}

static bool is_rejection(const char *records) { return strncmp(records, "error\t", strlen("error\t")) == 0; }

/* A source without conditions needs a probe only if the driver's default version of the language accepts more. */
[[nodiscard]] static char *generate_records(const ProgramState *program, cl_context context, const Device *device,
                                            Cancellation cancellation, ValidationError *error) {
  char *records = nullptr;
  if (!count_branches(program->snapshot)) {
    records = request_records(program, device, nullptr, cancellation, error);
    if (!records || !is_rejection(records)) return records;
  }
  free(records);
  ProbeResult *results = nullptr;
  if (!probe_branches(program, context, device, &results, error)) return nullptr;
  records = request_records(program, device, results, cancellation, error);
  free(results);
  return records;
}

static const char *read_column(char **line) { return *line ? strsep(line, "\t") : ""; }
static size_t read_number(char **line) { return strtoul(read_column(line), nullptr, 10); }

[[nodiscard]] static bool add_kernel(ProgramAnalysis *analysis, char *line) {
  AnalyzedKernel kernel = {.name = read_column(&line), .first_pointer = analysis->pointers.count};
  kernel.status = (KernelStatus)*read_column(&line);
  kernel.argument_count = read_number(&line);
  kernel.barriers = (BarrierUse)*read_column(&line);
  kernel.reason = read_column(&line);
  return VECTOR_PUSH(analysis->kernels, kernel);
}

[[nodiscard]] static bool add_object(ProgramAnalysis *analysis, char *line, bool is_parameter) {
  AnalyzedObject object = {.argument_index = is_parameter ? read_number(&line) : 0};
  object.name = read_column(&line);
  object.space = (AddressSpace)*read_column(&line);
  if (is_parameter) object.access = (unsigned)read_number(&line);
  object.element_size = max_size(read_number(&line), 1);
  if (!is_parameter) return VECTOR_PUSH(analysis->arrays, object);
  if (analysis->kernels.count) analysis->kernels.items[analysis->kernels.count - 1].pointer_count++;
  return VECTOR_PUSH(analysis->pointers, object);
}

[[nodiscard]] static bool add_site(ProgramAnalysis *analysis, char *line) {
  AccessSite site = {.file = read_column(&line)};
  if (strcmp(site.file, MAIN_FILE_NAME) == 0) site.file = "";
  site.line = (int)read_number(&line);
  site.access = (unsigned)read_number(&line);
  site.size = read_number(&line);
  site.expression = read_column(&line);
  return VECTOR_PUSH(analysis->sites, site);
}

/* The `source` records come last, and are joined in place. */
[[nodiscard]] static bool parse_records(ProgramAnalysis *analysis) {
  char *source_end = nullptr;
  bool succeeded = true;
  for (char *rest = analysis->records, *line; succeeded && (line = strsep(&rest, "\n"));) {
    char *tag = strsep(&line, "\t");
    if (!line) continue;
    if (strcmp(tag, "source") == 0) {
      if (!source_end) analysis->source = source_end = tag;
      size_t length = strlen(line);
      source_end = (char *)memmove(source_end, line, length) + length;
      *source_end++ = '\n';
      *source_end = '\0';
    } else if (strcmp(tag, "error") == 0) {
      analysis->failure = read_column(&line);
      analysis->failure_hint = read_column(&line);
    } else if (strcmp(tag, "kernel") == 0) succeeded = add_kernel(analysis, line);
    else if (strcmp(tag, "parameter") == 0) succeeded = add_object(analysis, line, true);
    else if (strcmp(tag, "array") == 0) succeeded = add_object(analysis, line, false);
    else if (strcmp(tag, "site") == 0) succeeded = add_site(analysis, line);
  }
  return succeeded;
}

static void destroy_analysis(RefCounted *ref_counted) {
  ProgramAnalysis *analysis = (ProgramAnalysis *)ref_counted;
  free(analysis->records);
  free(analysis->kernels.items);
  free(analysis->pointers.items);
  free(analysis->arrays.items);
  free(analysis->sites.items);
  free(analysis);
}

/* A rejection is not stored, since its cause may be a missing program that the user then installs. */
[[nodiscard]] static char *load_records(const ProgramState *program, cl_context context, const Device *device,
                                        Cancellation cancellation, ValidationError *error) {
  char *key = format_cache_key(program, device, error);
  if (!key) return nullptr;
  char *records = disk_cache_load(CACHE_KIND, get_string_bytes(key), nullptr);
  if (!records && (records = generate_records(program, context, device, cancellation, error)) && !is_rejection(records))
    disk_cache_store(CACHE_KIND, get_string_bytes(key), get_string_bytes(records));
  free(key);
  return records;
}

ProgramAnalysis *analyze_program(const ProgramState *program, cl_context context, const Device *device,
                                 Cancellation cancellation, ValidationError *error) {
  ProgramAnalysis *analysis = malloc(sizeof *analysis);
  if (analysis) {
    *analysis = (ProgramAnalysis){.ref_counted = {1, destroy_analysis},
                                  .records = load_records(program, context, device, cancellation, error),
                                  .source = ""};
    bool has_records = analysis->records;
    if (has_records && parse_records(analysis)) return analysis;
    destroy_analysis(&analysis->ref_counted);
    if (!has_records) return nullptr;
  }
  set_out_of_memory_error(error);
  return nullptr;
}

const AnalyzedKernel *find_analyzed_kernel(const ProgramAnalysis *analysis, const Signature *signature) {
  for (size_t i = 0; !analysis->failure && i < analysis->kernels.count; i++) {
    const AnalyzedKernel *kernel = &analysis->kernels.items[i];
    if (strcmp(kernel->name, signature->name) == 0 && kernel->argument_count == signature->count) return kernel;
  }
  return nullptr;
}
