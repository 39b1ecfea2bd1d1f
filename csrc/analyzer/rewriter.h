/* Writes statements and expressions with their checks. prelude.cl defines the names that the output uses. */
#ifndef CLBUF_ANALYZER_REWRITER_H
#define CLBUF_ANALYZER_REWRITER_H

#include "analyzer/kernels.h"

typedef struct {
  FILE *output;
  const Plan *plan;
  const Function *function;
  bool is_kernel_body; /* A return statement jumps to the label clbuf_exit. */
  bool omits_checks;   /* The text is only for its type. */
  const Access *store; /* The target of this access is replaced by a private copy. */
} Rewriter;

/* A kernel that another one calls has a second definition, whose name has this prefix. */
#define CALLED_KERNEL_PREFIX "clbuf_called_"

void write_node(Rewriter rewriter, Node *node);

/* Writes the declarations of the objects that the function's body assigns to. */
void write_object_declarations(Rewriter rewriter);

/* Writes a statement that enters `variable` in the table of objects, if it is searched by address. */
void write_table_entry(Rewriter rewriter, const Variable *variable);

/* Writes the hidden parameters of a function that needs the state, for one of its declarations. */
void write_helper_parameters(FILE *output, const Function *function);

const char *get_address_macro(AddressSpace space);

/* For the file that writes accesses. */
void write_range(Rewriter rewriter, const Node *node, const char *start, const char *end);
void write_origin(Rewriter rewriter, Origin origin);
void write_value_type(Rewriter rewriter, Node *expression);

#endif
