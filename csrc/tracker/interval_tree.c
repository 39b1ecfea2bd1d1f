#include "tracker/interval_tree.h"

static uint64_t get_priority(const IntervalNode *interval) {
  uint64_t hash = interval->serial * 0x9E3779B97F4A7C15U;
  return (hash ^ (hash >> 32)) * 0xD6E8FEB86659FD93U;
}

// NOLINTBEGIN(clang-analyzer-core.NullDereference): a node is removed only from the tree that contains it
static bool is_before(const IntervalNode *a, const IntervalNode *b) {
  return a->range.start != b->range.start ? a->range.start < b->range.start : a->serial < b->serial;
}
// NOLINTEND(clang-analyzer-core.NullDereference)

static IntervalNode *update_subtree_end(IntervalNode *node) {
  node->subtree_end = node->range.end;
  if (node->left) node->subtree_end = max_size(node->subtree_end, node->left->subtree_end);
  if (node->right) node->subtree_end = max_size(node->subtree_end, node->right->subtree_end);
  return node;
}

static IntervalNode *join_trees(IntervalNode *left, IntervalNode *right) {
  if (!left || !right) return left ? left : right;
  if (get_priority(left) > get_priority(right)) {
    left->right = join_trees(left->right, right);
    return update_subtree_end(left);
  }
  right->left = join_trees(left, right->left);
  return update_subtree_end(right);
}

static void split_tree(IntervalNode *node, const IntervalNode *pivot, IntervalNode **before, IntervalNode **rest) {
  if (!node) {
    *before = *rest = nullptr;
    return;
  }
  if (is_before(node, pivot)) {
    *before = node;
    split_tree(node->right, pivot, &node->right, rest);
  } else {
    *rest = node;
    split_tree(node->left, pivot, before, &node->left);
  }
  update_subtree_end(node);
}

void interval_tree_insert(IntervalTree *tree, IntervalNode *interval, Range range) {
  *interval = (IntervalNode){.range = range, .subtree_end = range.end, .serial = ++tree->inserted};
  if (!tree->root) {
    tree->root = interval;
    return;
  }
  IntervalNode *before, *rest;
  split_tree(tree->root, interval, &before, &rest);
  tree->root = join_trees(join_trees(before, interval), rest);
}

static IntervalNode *remove_node(IntervalNode *node, const IntervalNode *interval) {
  if (node == interval) return join_trees(node->left, node->right);
  IntervalNode **side = is_before(interval, node) ? &node->left : &node->right;
  *side = remove_node(*side, interval);
  return update_subtree_end(node);
}

void interval_tree_remove(IntervalTree *tree, IntervalNode *interval) {
  tree->root = remove_node(tree->root, interval);
}

static IntervalNode *find_first_overlap(IntervalNode *node, Range range, const IntervalNode *after) {
  for (; node && node->subtree_end > range.start; node = node->right) {
    if (!after || is_before(after, node)) {
      IntervalNode *found = find_first_overlap(node->left, range, after);
      if (found) return found;
      if (ranges_overlap(node->range, range)) return node;
    }
    if (node->range.start >= range.end) break;
  }
  return nullptr;
}

IntervalNode *interval_tree_find_next(const IntervalTree *tree, Range range, const IntervalNode *after) {
  return find_first_overlap(tree->root, range, after);
}
