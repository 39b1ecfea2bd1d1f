/* A mapping. An unreferenced one stays mapped until its buffer is closed, so that hazard detection does not depend on
 * the collector. */
#ifndef CLBUF_OBJECTS_MAPPING_H
#define CLBUF_OBJECTS_MAPPING_H

#include "module/objects/backing.h"
#include "module/objects/event.h"

/* The mappings of a buffer with its sub-buffers, or of a block of SVM. */
typedef struct {
  ListNode open;
  ListNode unfinished; /* Mappings whose map command may be pending, even if they have been unmapped since. */
} MappingList;

static inline void mapping_list_init(MappingList *list) {
  list_init(&list->open);
  list_init(&list->unfinished);
}

/* The mapped object, with its driver handle and its list of mappings. */
typedef struct {
  Object *object, *root;
  MappingList *list;
  cl_mem handle; /* This is nullptr for SVM. */
} MapTarget;

/* The size of a mapped part of an image, with its width in bytes. */
typedef struct {
  size_t region[3];
} MappedImageRegion;

typedef struct Mapping {
  Backing backing;
  MappingState state;
  MapTarget target;
  Queue *queue;
  Event *event;
  ListNode link, unfinished;
  bool is_mapped_in_driver;
  MappedImageRegion image_region; /* This is zeroed unless the target is an image. */
} Mapping;

/* For a map that the driver has accepted. Call mapping_set_pointer once its command has been recorded. */
Mapping *mapping_new(MapTarget target, Queue *queue, SourceLocation location);
void mapping_set_pointer(Mapping *mapping, Event *event, char *pointer, size_t size);

/* Invalidates the script's views. If there was no unmap, one is enqueued once no command uses `mapping`. */
void mapping_invalidate(Mapping *mapping);
void mapping_list_invalidate(MappingList *list);

/* A driver identifies a mapping only by its address. Iterates over the other mappings of that address whose maps are in
 * flight. */
Mapping *mapping_find_next_alias(const Mapping *mapping, const Mapping *after);

[[nodiscard]] cl_int mapping_enqueue_unmap(const Mapping *mapping, cl_command_queue queue, cl_uint wait_count,
                                           const cl_event *waits, cl_event *event);

/* The same, without the hook retry_unmap. */
[[nodiscard]] cl_int mapping_call_driver_unmap(const Mapping *mapping, cl_command_queue queue, cl_uint wait_count,
                                               const cl_event *waits, cl_event *event);

#endif
