#include "analyzer/instrument.h"

#include "analyzer/instrumented_source.h"
#include "analyzer/kernel_abi.h"

/* prelude.cl reserves the indices just below CLBUF_NO_OBJECT. */
constexpr size_t MAX_OBJECT_COUNT = CLBUF_NO_OBJECT - 2 - CLBUF_FIRST_ARRAY;

static CXType get_innermost_element(CXType type) {
  while (is_array_type(type)) type = clang_getArrayElementType(type);
  return type;
}

static long long get_element_size(CXType type) {
  long long size = clang_Type_getSizeOf(get_innermost_element(type));
  return size > 0 ? size : 1;
}

static const char *get_scalar_name(CXType type) {
  static const char *const NAMES[] = {[CXType_Char_S] = "char",  [CXType_SChar] = "char",    [CXType_UChar] = "uchar",
                                      [CXType_Short] = "short",  [CXType_UShort] = "ushort", [CXType_Int] = "int",
                                      [CXType_UInt] = "uint",    [CXType_Long] = "long",     [CXType_ULong] = "ulong",
                                      [CXType_Half] = "half",    [CXType_Float] = "float",   [CXType_Double] = "double",
                                      [CXType_Record] = "struct"};
  type = get_innermost_element(type);
  if (is_vector_type(type)) type = clang_getElementType(type);
  return type.kind < COUNT_OF(NAMES) && NAMES[type.kind] ? NAMES[type.kind] : "";
}

static void write_kernel(const Kernel *kernel) {
  const Function *function = kernel->function;
  printf("kernel\t%s\t%c\t%zu\t%c\t%s\n", function->name, kernel->status, function->parameters.count, kernel->barriers,
         kernel->reason);
  size_t pointer_count = 0;
  FOR_EACH (Node, parameter, function->parameters) {
    if (!is_shared_pointer(parameter)) continue;
    AddressSpace space = get_pointee_space(parameter);
    unsigned mode = ACCESS_BIT_READ | ACCESS_BIT_WRITE;
    if (kernel->status != KERNEL_UNCHECKED)
      mode = (kernel->may_read >> pointer_count & 1) * ACCESS_BIT_READ |
             (kernel->may_write >> pointer_count & 1) * ACCESS_BIT_WRITE;
    if (space == ADDRESS_SPACE_CONSTANT) mode &= ACCESS_BIT_READ;
    pointer_count++;
    CXType type = get_pointee_type(parameter);
    printf("parameter\t%zu\t%s\t%c\t%u\t%lld\t%s\n", parameter_index, get_name(parameter->cursor), space, mode,
           get_element_size(type), get_scalar_name(type));
  }
}

static void write_site(const Access *access) {
  constexpr size_t MAX_TEXT_LENGTH = 100;
  const Node *node = access->form == FORM_STORE ? get_child(access->expression, 0) : access->expression;
  const char *location = format_location(node), *colon = strrchr(location, ':');
  printf("site\t%.*s\t%s\t%u\t%zu\t", (int)(colon - location), location, colon + 1, access->mode, access->size);
  const char *cursor = node->start;
  for (size_t length = 0; cursor < node->end && length < MAX_TEXT_LENGTH; length++) {
    bool is_space = skip_spaces(cursor) != cursor;
    putchar(is_space ? ' ' : *cursor);
    cursor = is_space ? skip_spaces(cursor) : cursor + 1;
  }
  puts(cursor < node->end ? "..." : "");
}

void write_instrumentation(const Request *request) {
  Program program;
  if (!parse_program(&program, request)) return;
  Plan plan = plan_checks(&program);
  if (plan.objects.count > MAX_OBJECT_COUNT) {
    write_error(
        FORMAT("the program has %zu variables to check; the limit is %zu", plan.objects.count, MAX_OBJECT_COUNT));
    return;
  }
  FOR_EACH (Kernel, kernel, plan.kernels) write_kernel(kernel);
  FOR_EACH (Variable, variable, plan.objects)
    printf("array\t%s\t%c\t%lld\n", get_name(variable->declaration), get_address_space(variable->type),
           get_element_size(variable->type));
  FOR_EACH (Access, access, plan.sites) write_site(access);
  char *source;
  FILE *output = open_memstream(&source, &(size_t){0});
  require_allocation(output);
  write_instrumented_source(output, request, &program, &plan);
  require_allocation(fclose(output) == 0);
  for (const char *line; (line = strsep(&source, "\n"));)
    if (*skip_spaces(line)) printf("source\t%s\n", line);
}
