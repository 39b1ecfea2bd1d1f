/* The interface of the analyzer, an executable that parses OpenCL C with libclang. It is a separate process because
 * drivers load their own LLVM.
 *
 * The request is `analyzer COMMAND COMPILER_ARGUMENT...`, with the source on standard input. The response is
 * RESPONSE_HEADER, one line of tab-separated columns for each record, and RESPONSE_FOOTER. The first column is the
 * record's tag:
 *
 *   error  MESSAGE [HINT]                   The request failed.
 *   macro  POSITION NAME REPLACEMENT        The source or the command line defines this macro.
 *   type   POSITION NAME PARENT KIND DETAIL One node of a type tree, in preorder.
 *
 * POSITION is a byte offset in the source. PARENT is the index of an earlier `type` record, or -1 for a type that the
 * source names. The NAME of a child is its field name, or empty for an array's element.
 * REPLACEMENT is empty unless it could be a type name. */
#ifndef CLBUF_ANALYZER_PROTOCOL_H
#define CLBUF_ANALYZER_PROTOCOL_H

/* Responds with the `macro` and `type` records. It reports no layouts, since only the device's compiler knows those. */
#define COMMAND_LIST_TYPES "list-types"

/* Rewrites the source so that its kernels check their own accesses; kernel_abi.h describes how to launch them. The
 * source must have its includes expanded and its conditions resolved. The records are, in this order:
 *
 *   kernel    NAME STATUS ARGUMENT_COUNT BARRIERS REASON
 *       STATUS is a KernelStatus, and BARRIERS a BarrierUse. REASON says what is not checked. ARGUMENT_COUNT is that of
 *       the original kernel, and so the index of the first hidden parameter.
 *   parameter ARGUMENT_INDEX NAME SPACE ACCESS ELEMENT_SIZE SCALAR_TYPE
 *       A pointer parameter of the preceding kernel, even of an unchecked one. SPACE is an AddressSpace. ACCESS has the
 *       AccessBits of all that any launch may do through it. ELEMENT_SIZE is 1 for void. SCALAR_TYPE is "float" for
 *       float or float4, "struct" for a struct or a union, and otherwise empty.
 *   array     NAME SPACE ELEMENT_SIZE
 *       A variable of a kernel or of the program, which need not be an array.
 *   site      FILE LINE ACCESS SIZE TEXT
 *       An access. SIZE is in bytes, and is that of one element for an asynchronous copy, and 0 for a pixel.
 *       TEXT has macros expanded.
 *   source    LINE
 *       One line of the instrumented source, which may contain tabs. It omits the unchecked kernels. Build it with the
 *       program's options, except -include.
 */
#define COMMAND_INSTRUMENT "instrument"

#define RESPONSE_HEADER "clbuf-analyzer 1\n"
#define RESPONSE_FOOTER "end\n"

constexpr int ANALYZER_TIMEOUT_SECONDS = 30;

typedef enum {
  NODE_STRUCT = 's', /* The children include the fields of anonymous members. */
  NODE_UNION = 'u',
  NODE_ARRAY = 'a',
  NODE_REFERENCE = 'r', /* DETAIL is the name of a root. */
  NODE_SIGNED = 'i',
  NODE_UNSIGNED = 'n', /* This includes bool and pointers. */
  NODE_FLOAT = 'f',
  NODE_VECTOR = 'v',
  NODE_ERROR = 'e', /* DETAIL is the reason why the type is unavailable. */
} TypeNodeKind;

typedef enum {
  KERNEL_CHECKED = 'c',
  KERNEL_PARTLY_CHECKED = 'p', /* It is instrumented, but some of its accesses may go unchecked and unobserved. */
  KERNEL_UNCHECKED = 'u',
} KernelStatus;

/* Work-group functions and asynchronous copies count as barriers. */
typedef enum {
  BARRIERS_NONE = 'n',
  BARRIERS_REGULAR = 'r',
  BARRIERS_IRREGULAR = 'i', /* PoCL may miscompile the instrumented kernel; barriers.h has the cause. */
} BarrierUse;

typedef enum {
  ADDRESS_SPACE_PRIVATE = 'p',
  ADDRESS_SPACE_GLOBAL = 'g',
  ADDRESS_SPACE_CONSTANT = 'c',
  ADDRESS_SPACE_LOCAL = 'l',
  ADDRESS_SPACE_GENERIC = 'a',
} AddressSpace;

/* A set of these is written as a decimal number. */
typedef enum { ACCESS_BIT_READ = 1, ACCESS_BIT_WRITE = 2 } AccessBits;

#endif
