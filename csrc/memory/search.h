/* Finds the scalars of any element type that meet a condition. Padding is never examined. */
#ifndef CLBUF_MEMORY_SEARCH_H
#define CLBUF_MEMORY_SEARCH_H

#include "memory/element_type.h"
#include "memory/strided.h"

/* A scalar has changed if its bits differ from those in the array `old`. */
typedef enum { CONDITION_NAN, CONDITION_INFINITE, CONDITION_NONZERO, CONDITION_CHANGED } Condition;

/* `offset` is the scalar's within `part`. */
typedef struct {
  size_t element_index, offset;
  Member part;
  const char *part_path;
} ScalarMatch;

typedef struct Search Search;
struct Search {
  const ElementType *type;
  StridedArray array, old;
  Condition condition;
  bool (*on_match)(Search *search, const ScalarMatch *match); /* False ends the search. */
  void *context;
};

/* Reports the matches in one homogeneous part of all elements, then those in the next part, and so on. */
void search_scalars(Search *search);

/* Returns the path, within its element, of the scalar at `offset` in the part at `part_path`. */
StringBuffer format_scalar_path(const char *part_path, const ElementType *part_type, size_t offset);

#endif
