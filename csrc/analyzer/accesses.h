/* Finds the expressions that access memory through a pointer, a subscript or image coordinates. */
#ifndef CLBUF_ANALYZER_ACCESSES_H
#define CLBUF_ANALYZER_ACCESSES_H

#include "analyzer/program.h"

typedef enum {
  FORM_LOAD,
  FORM_STORE,      /* An assignment, an increment or a decrement. */
  FORM_CALL,       /* A built-in function accesses a fixed number of bytes. */
  FORM_ASYNC_COPY, /* The size is that of one element. */
  FORM_PIXEL,      /* The target is an image, and the index its coordinates. */
  FORM_OPAQUE,     /* The bytes are unknown, so it cannot be checked. */
} AccessForm;

typedef struct Access {
  AccessForm form;
  unsigned mode; /* These are AccessBits. */
  AddressSpace space;
  Node *expression;
  Node *target; /* The lvalue without its vector components, or else a pointer to what is accessed. */
  bool is_pointer_target;
  CXType type; /* That of the lvalue, or the one that is pointed to. */
  size_t offset, size, alignment;
  Node *index; /* The offset increases by this subscript or argument times `stride`. It may be nullptr. */
  size_t stride;
  const char *swizzle; /* The text that selects components, such as ".lo.x". */
  bool has_gaps;       /* Some of its bytes are padding, or components that it skips. */
  bool is_packed;      /* The address is less aligned than the target's type. */
  bool is_exchange;    /* It writes a value that does not depend on the one that it reads. */
  struct Access *next; /* Another access of the same expression. */

  OriginSet origins; /* These are for all the checked kernels. */
  size_t site;
} Access;

/* Sets `access` in the function's nodes, and `is_aliased` and `assignments` in its variables. */
void find_accesses(Function *function);

#endif
