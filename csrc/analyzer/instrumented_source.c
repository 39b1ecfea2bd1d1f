#include "analyzer/instrumented_source.h"

#include "analyzer/kernel_abi.h"
#include "analyzer/preprocessor.h"
#include "analyzer/rewriter.h"

/* GCC 13 has no #embed. The paths are relative to the directory in which make runs. */
__asm__(".pushsection .rodata\n"
        ".globl DEVICE_CODE\n.hidden DEVICE_CODE\nDEVICE_CODE:\n"
        ".incbin \"csrc/analyzer/kernel_abi.h\"\n"
        ".incbin \"csrc/analyzer/prelude.cl\"\n"
        ".byte 0\n.popsection");
extern const char DEVICE_CODE[];

static void write_prelude(FILE *output, const Request *request, const Plan *plan) {
  fputs("#pragma clang diagnostic ignored \"-Weverything\"\n", output);
  /* The source is already preprocessed, and the driver gets the same options. */
  FOR_EACH (const char, argument, request->arguments)
    if (has_prefix(argument, "-D") && !has_prefix(argument, "-D__OPENCL_VERSION__"))
      fprintf(output, "#undef %.*s\n", (int)get_identifier_length(argument + 2), argument + 2);
  fprintf(output,
          "#define CLBUF_DEVICE_CODE\n"
          "#define CLBUF_HAS_GENERIC_SITE %d\n#define CLBUF_TABLE_SIZE %zu\n%s"
          "CLBUF_INLINE void clbuf_add_file_variables(__private ClbufState *clbuf_state);\n",
          plan->has_generic_site, plan->table_size, DEVICE_CODE);
}

/* Returns the parenthesis that closes the one at `open`. */
static const char *find_closing_parenthesis(const char *open) {
  for (int depth = 0; *open; open++)
    if (!(depth += (*open == '(') - (*open == ')'))) break;
  return open;
}

/* Writes the text from `start` to the end of the declaration's own parameters, with a comma if there are any. Returns
 * the parenthesis that ends them. */
static const char *write_own_parameters(FILE *output, const Declaration *declaration, const char *start) {
  const char *open = strchr(declaration->name, '('), *close = find_closing_parenthesis(open);
  bool has_parameters = declaration->function->parameters.count;
  fprintf(output, "%.*s%s", (int)((has_parameters ? close : open + 1) - start), start, has_parameters ? ", " : "");
  return close;
}

static void write_kernel_parameters(FILE *output, const Kernel *kernel) {
  fputs("__global ClbufLog *clbuf_logs, uint clbuf_log_index", output);
  for (size_t i = 0; i < kernel->pointers.count; i++)
    fprintf(output, ", ulong4 clbuf_bounds%zu, __global uchar *clbuf_shadow%zu", i, i);
}

static void write_kernel_entry(FILE *output, const Kernel *kernel) {
  fputs(" ClbufState clbuf_kernel_state = {clbuf_logs + clbuf_log_index}; __private ClbufState *const clbuf_state = "
        "&clbuf_kernel_state;\n",
        output);
  FOR_EACH (Node, pointer, kernel->pointers) {
    const char *name = get_name(pointer->cursor);
    AddressSpace space = get_pointee_space(pointer);
    fprintf(output,
            "const ClbufObject clbuf_parameter%zu = clbuf_make_parameter(%zu, '%c', %s(%s), clbuf_bounds%zu, "
            "clbuf_shadow%zu); ClbufObject clbuf_object%zu = clbuf_parameter%zu;\n",
            pointer_index, pointer_index, space, *name ? get_address_macro(space) : "", *name ? name : "0",
            pointer_index, pointer_index, pointer->variable->index, pointer_index);
    if (kernel->searches_objects)
      fprintf(output, "clbuf_state->table[%zu] = clbuf_parameter%zu;\n", pointer_index, pointer_index);
  }
  if (kernel->searches_objects)
    fprintf(output, "clbuf_state->has_foreign_pointers = %d; clbuf_add_file_variables(clbuf_state);\n",
            kernel->has_foreign_pointers);
}

static bool has_return(const Function *function) {
  FOR_EACH (Node, node, function->nodes)
    if (node->kind == CXCursor_ReturnStmt) return true;
  return false;
}

/* Writes a declaration or a definition from `start`, with hidden parameters if it needs them. */
static void write_function(Rewriter rewriter, const Declaration *declaration, const char *start) {
  FILE *output = rewriter.output;
  const Function *function = declaration->function;
  const Node *node = declaration->node;
  if (function->needs_state) {
    start = write_own_parameters(output, declaration, start);
    if (rewriter.is_kernel_body) write_kernel_parameters(output, function->kernel);
    else write_helper_parameters(output, function);
  }
  if (node != function->definition) {
    fprintf(output, "%.*s", (int)(node->end - start), start);
    return;
  }
  const Node *body = get_last_child(node);
  fprintf(output, "%.*s", (int)(body->start + 1 - start), start);
  /* A pragma such as FP_CONTRACT must stay first in the body. */
  start = body->start + 1;
  for (const char *pragma;
       has_prefix(pragma = skip_spaces(start), "#pragma") &&
       (strstr(FORMAT("%.40s", pragma), "FP_CONTRACT") || has_prefix(pragma, "#pragma clang fp"));) {
    start = strchrnul(pragma, '\n');
    fprintf(output, "\n%.*s\n", (int)(start - pragma), pragma);
  }
  if (rewriter.is_kernel_body) write_kernel_entry(output, function->kernel);
  if (function->needs_state) write_object_declarations(rewriter);
  write_range(rewriter, body, start, body->end - 1);
  if (rewriter.is_kernel_body && node->last_barrier && has_return(function))
    fputs("\nCLBUF_JOIN; clbuf_join: CLBUF_JOIN;", output);
  if (rewriter.is_kernel_body)
    fprintf(output, "\nclbuf_exit: clbuf_report_accesses(clbuf_state, 0);%s",
            function->kernel->pointers.count > CLBUF_MAX_POINTER_COUNT / 2 ? " clbuf_report_accesses(clbuf_state, 1);"
                                                                           : "");
  fputc('}', output);
}

static void write_declaration(FILE *output, const Plan *plan, const Declaration *declaration) {
  const Function *function = declaration->function;
  const Node *node = declaration->node;
  Rewriter rewriter = {.output = output, .plan = plan, .function = function, .is_kernel_body = function->kernel};
  if (function->kernel || (function->is_called && !function->is_kernel))
    write_function(rewriter, declaration, node->start);
  else if (node == function->definition)
    fprintf(output, "%.*s;", (int)(get_last_child(node)->start - node->start), node->start);
  else fprintf(output, "%.*s", get_text_length(node), node->start);
  if (!function->is_kernel || !function->is_called || !function->definition) return;
  rewriter.is_kernel_body = false;
  fprintf(output, "%s\nvoid " CALLED_KERNEL_PREFIX, node == function->definition ? "" : ";");
  write_function(rewriter, declaration, declaration->name);
}

void write_instrumented_source(FILE *output, const Request *request, const Program *program, const Plan *plan) {
  write_prelude(output, request, plan);
  const char *cursor = program->text;
  FOR_EACH (Declaration, declaration, program->declarations) {
    if (declaration->node->start < cursor) continue;
    fprintf(output, "%.*s", (int)(declaration->node->start - cursor), cursor);
    write_declaration(output, plan, declaration);
    cursor = declaration->node->end;
  }
  fprintf(output, "%s\nCLBUF_INLINE void clbuf_add_file_variables(__private ClbufState *clbuf_state) {", cursor);
  FOR_EACH (Variable, variable, program->file_variables)
    write_table_entry((Rewriter){.output = output, .plan = plan}, variable);
  fputs("}\n", output);
}
