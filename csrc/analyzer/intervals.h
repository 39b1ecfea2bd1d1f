/* Proves that an index is in range. A compiler would remove its check too, but often only after it has decided not to
 * unroll the loop, and so to keep the array in memory. */
#ifndef CLBUF_ANALYZER_INTERVALS_H
#define CLBUF_ANALYZER_INTERVALS_H

#include "analyzer/program.h"

/* Whether `index` is always from 0 to `count` - 1. It uses `assignments` and `is_aliased` of the variables. */
bool is_index_in_range(const Node *index, long long count);

#endif
