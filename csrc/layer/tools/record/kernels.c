#include "layer/tools/record/kernels.h"

#include "layer/diagnostics/locations.h"
#include "layer/objects/kernels.h"
#include "layer/support/table.h"
#include "layer/support/thread.h"
#include "layer/tools/record/journal.h"
#include "model/compiler.h"

static Table recorded_signatures;

static bool needs_compiler(const Signature *signature) {
  for (const Parameter *parameter = signature->parameters; parameter < signature->parameters + signature->count;
       parameter++)
    if (parameter->kind == PARAMETER_UNKNOWN || (parameter->kind == PARAMETER_VALUE && !parameter->type.size))
      return true;
  return false;
}

/* A script gives numbers and not bytes, so it must know what a name such as `real` stands for. The probe goes to a
 * copy of the program's state, since other threads may be using the layer's own. */
static const Signature *query_types(ProgramState *copy, cl_program program, cl_kernel kernel) {
  ValidationError error;
  Signature *signature = signature_query(copy, kernel, &error);
  if (signature) program_add_signature(signature);
  return signature && query_parameter_types(signature, program, &error) ? signature : nullptr;
}

/* Returns the binary for the first device that has one, or nullptr. */
[[nodiscard]] static unsigned char *query_binary(cl_program program, size_t *size) {
  constexpr size_t MAX_DEVICES = 64;
  size_t sizes[MAX_DEVICES] = {}, first = 0, used = 0;
  unsigned char *binaries[MAX_DEVICES] = {};
  if (driver.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes, &used)) return nullptr;
  while (first < MAX_DEVICES - 1 && !sizes[first]) first++;
  /* Some drivers do not skip the entries that are nullptr. */
  bool is_allocated = true;
  for (size_t i = 0; i < used / sizeof *sizes; i++) is_allocated &= (binaries[i] = malloc(sizes[i] + 1)) != nullptr;
  bool is_read =
      is_allocated && sizes[first] && !driver.clGetProgramInfo(program, CL_PROGRAM_BINARIES, used, binaries, nullptr);
  for (size_t i = 0; i < MAX_DEVICES; i++)
    if (i != first || !is_read) free(binaries[i]);
  *size = sizes[first];
  return is_read ? binaries[first] : nullptr;
}

static void write_parameter(const Parameter *parameter) {
  static const char *const KINDS[] = {"unknown", "value", "pointer", "local", "image", "sampler", "other"};
  entry_begin("parameter", (SourceLocation){});
  entry_add_text("role", KINDS[parameter->kind]);
  entry_add_text("name", parameter->name);
  if (parameter->kind == PARAMETER_VALUE && parameter->type.components) {
    entry_add_text("type", get_type_name(parameter->type.element));
    entry_add_number("components", parameter->type.components);
  }
  entry_end();
}

static void write_kernel(const Signature *key, const Signature *signature, const void *binary, size_t binary_size,
                         SourceLocation location) {
  ProgramState *program = key->program;
  if (!program->source && !binary)
    return journal_abort(location, "this kernel's program has neither source nor a binary");
  if (!table_put(&recorded_signatures, key, program)) return journal_abort_out_of_memory();
  /* This keeps the signature's address from being reused. */
  program->ref_counted.references++;
  entry_begin("kernel", location);
  entry_add_handle("signature", key);
  entry_add_text("name", signature->name);
  entry_add_text("options", program->options);
  /* The snapshot contains the included files, so the replay does not need them. */
  const char *source = program->snapshot ? program->snapshot : program->source;
  if (source) entry_add_bytes("source", source, strlen(source));
  else entry_add_bytes("binary", binary, binary_size);
  entry_end();
  for (size_t i = 0; i < signature->count; i++) write_parameter(&signature->parameters[i]);
}

void record_kernel(cl_kernel kernel, const Signature *signature, SourceLocation location) {
  layer_lock();
  bool is_new = journal_is_open() && !table_get(&recorded_signatures, signature);
  layer_unlock();
  cl_program program;
  if (!is_new || driver.clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof program, &program, nullptr)) return;
  const ProgramState *state = signature->program;
  ProgramState *copy = state->source && needs_compiler(signature) ? program_state_copy(state) : nullptr;
  const Signature *requested = copy ? query_types(copy, program, kernel) : nullptr;
  size_t binary_size = 0;
  unsigned char *binary = state->source ? nullptr : query_binary(program, &binary_size);
  layer_lock();
  if (journal_is_open() && !table_get(&recorded_signatures, signature))
    write_kernel(signature, requested ? requested : signature, binary, binary_size, location);
  layer_unlock();
  free(binary);
  if (copy) ref_counted_unref(&copy->ref_counted);
}

void entry_add_memory_arguments(cl_kernel kernel, SourceLocation location) {
  const KernelRecord *record = find_kernel_record(kernel);
  if (record->stored_pointers.count) return journal_abort(location, SVM_HOLDS_POINTERS);
  for (size_t i = 0; i < record->signature->count; i++) {
    const KernelArgument *argument = &record->arguments[i];
    if (argument->record)
      entry_add_numbers(format_string("memory_%zu", i).text,
                        (size_t[]){(uintptr_t)argument->record->memory, argument->start}, 2);
  }
}

void record_argument(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
  layer_lock();
  if (journal_is_open()) {
    entry_begin("argument", (SourceLocation){});
    entry_add_handle("kernel", kernel);
    entry_add_number("index", index);
    entry_add_number("size", size);
    if (value) entry_add_bytes("value", value, size);
    entry_end();
  }
  layer_unlock();
}

void record_clone(cl_kernel kernel, cl_kernel original) {
  layer_lock();
  if (journal_is_open()) {
    entry_begin("clone", (SourceLocation){});
    entry_add_handle("kernel", kernel);
    entry_add_handle("original", original);
    entry_end();
  }
  layer_unlock();
}

void record_sampler(cl_sampler sampler, SourceLocation location) {
  static const char *const ADDRESSINGS[] = {"none", "clamp_to_edge", "clamp", "repeat", "mirrored_repeat"};
  cl_bool normalized = CL_FALSE;
  cl_addressing_mode addressing = CL_ADDRESS_NONE;
  cl_filter_mode filter = CL_FILTER_NEAREST;
  driver.clGetSamplerInfo(sampler, CL_SAMPLER_NORMALIZED_COORDS, sizeof normalized, &normalized, nullptr);
  driver.clGetSamplerInfo(sampler, CL_SAMPLER_ADDRESSING_MODE, sizeof addressing, &addressing, nullptr);
  driver.clGetSamplerInfo(sampler, CL_SAMPLER_FILTER_MODE, sizeof filter, &filter, nullptr);
  layer_lock();
  if (addressing - CL_ADDRESS_NONE >= COUNT_OF(ADDRESSINGS)) {
    journal_abort(location, "this sampler's addressing is an extension's");
  } else if (journal_is_open()) {
    entry_begin("sampler", location);
    entry_add_handle("sampler", sampler);
    entry_add_number("normalized", normalized);
    entry_add_text("addressing", ADDRESSINGS[addressing - CL_ADDRESS_NONE]);
    entry_add_text("filter", filter == CL_FILTER_LINEAR ? "linear" : "nearest");
    entry_end();
  }
  layer_unlock();
}
