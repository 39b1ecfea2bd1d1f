/* A set of possibly overlapping byte ranges with logarithmic search. It is an intrusive interval treap, so no operation
 * allocates. */
#ifndef CLBUF_TRACKER_INTERVAL_TREE_H
#define CLBUF_TRACKER_INTERVAL_TREE_H

#include "base/extent.h"

typedef struct IntervalNode {
  Range range;
  size_t subtree_end;
  uint64_t serial;
  struct IntervalNode *left, *right;
} IntervalNode;

typedef struct {
  IntervalNode *root;
  uint64_t inserted;
} IntervalTree;

void interval_tree_insert(IntervalTree *tree, IntervalNode *interval, Range range);
void interval_tree_remove(IntervalTree *tree, IntervalNode *interval);

/* Returns the next node that overlaps `range`, by start and then insertion order. `after` is nullptr for the first. */
IntervalNode *interval_tree_find_next(const IntervalTree *tree, Range range, const IntervalNode *after);

#endif
