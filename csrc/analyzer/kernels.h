/* Decides what can be checked in each kernel, and what the checks need at run time. */
#ifndef CLBUF_ANALYZER_KERNELS_H
#define CLBUF_ANALYZER_KERNELS_H

#include "analyzer/origins.h"

typedef struct Kernel {
  Function *function;
  KernelStatus status;
  const char *reason;
  BarrierUse barriers;
  NodeList pointers;            /* The pointer parameters. */
  uint64_t may_read, may_write; /* Bit i stands for pointers.items[i]. */
  VariableList variables;       /* Those that it uses and that have an object index. */
  bool searches_objects;        /* It has an access whose object is found by address. */
  bool has_foreign_pointers;
} Kernel;

typedef struct {
  VECTOR(Kernel *) kernels;
  VariableList objects; /* Item i has the object index CLBUF_FIRST_ARRAY + i. */
  VECTOR(Access *) sites;
  /* The objects that are searched by address are a kernel's pointer parameters, followed by variables. */
  size_t table_parameter_count, table_variable_count, table_size;
  bool has_generic_site;
} Plan;

/* Also completes the annotations of the program's functions, variables and nodes. */
Plan plan_checks(Program *program);

static inline bool is_checked_access(const Access *access) {
  return access->form != FORM_OPAQUE && access->origins.has_checked;
}

/* Returns the first checked access of an expression, or nullptr. */
static inline const Access *find_checked_access(const Node *node) {
  const Access *access = node->access;
  while (access && !is_checked_access(access)) access = access->next;
  return access;
}

#endif
