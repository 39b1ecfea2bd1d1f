/* An intrusive, circular, doubly linked list. */
#ifndef CLBUF_BASE_LIST_H
#define CLBUF_BASE_LIST_H

#include "base/base.h"

/* Either a node or the list's head. */
typedef struct ListNode {
  struct ListNode *previous, *next;
} ListNode;

static inline void list_init(ListNode *head) { head->previous = head->next = head; }
static inline bool list_is_empty(const ListNode *head) { return head->next == head; }

static inline void list_append(ListNode *head, ListNode *node) {
  *node = (ListNode){head->previous, head};
  head->previous->next = node;
  head->previous = node;
}

/* Idempotent. */
static inline void list_remove(ListNode *node) {
  node->previous->next = node->next;
  node->next->previous = node->previous;
  list_init(node);
}

/* Runs a statement for each `item` of the list. The statement may remove that item, but no other. */
#define FOR_EACH(type, item, head, member)                                                                             \
  for (type *item = CONTAINER_OF((head)->next, type, member), *after_##item;                                           \
       &item->member != (head) && (after_##item = CONTAINER_OF(item->member.next, type, member)); item = after_##item)

#endif
