/* Traces a pointer back to the object that it is derived from. */
#ifndef CLBUF_ANALYZER_ORIGINS_H
#define CLBUF_ANALYZER_ORIGINS_H

#include "analyzer/accesses.h"

typedef enum {
  ORIGIN_POINTER_VARIABLE, /* The node names a pointer variable. */
  ORIGIN_VARIABLE,         /* The node names the variable that is the object. */
  ORIGIN_TEMPORARY,        /* The node is a conditional expression, or a call of a function of the program. */
  ORIGIN_NULL,
  ORIGIN_UNCHECKED, /* A string literal, or private memory that cannot be traced to an array. */
  ORIGIN_UNKNOWN,   /* It was loaded from memory or converted from an integer. */
} OriginKind;

typedef struct {
  OriginKind kind;
  Node *node;
} Origin;

/* Whether `node` names or declares a private variable that is or contains an array. */
bool is_private_array(const Node *node);

Origin find_pointer_origin(Node *pointer);
Origin find_access_origin(const Access *access);

/* Returns the variable that an assignment or a declaration stores a pointer in, if its origin is tracked. */
Variable *find_assigned_pointer(const Node *node);

/* Computes the `origins` of the variables of `functions`, which are `kernel` and its callees. */
void propagate_origins(const Function *kernel, FunctionList functions);

/* Uses the results of the last propagate_origins. */
OriginSet evaluate_origin(Origin origin);

/* Returns whether `*set` has changed. */
bool merge_origins(OriginSet *set, OriginSet addition);

bool contains_pointer(CXType type);

/* Whether `functions` may get a pointer that is derived from none of the kernel's parameters and variables. */
bool has_foreign_pointers(const Function *kernel, FunctionList functions);

#endif
