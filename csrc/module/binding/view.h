/* A typed array over memory. Scripts access memory only through views. */
#ifndef CLBUF_BINDING_VIEW_H
#define CLBUF_BINDING_VIEW_H

#include "memory/strided.h"
#include "module/binding/handle.h"
#include "module/binding/types.h"
#include "module/binding/values.h"
#include "module/objects/host_memory.h"

/* The shape and strides of a view. This follows the view in its userdata. */
typedef struct {
  char *base;
  size_t first, rank;
  bool is_slice; /* The view is flat, and has the elements of these dimensions from `first` on. */
  Dimension dimensions[];
} ViewLayout;

/* In place of a rank, this asks for a view that can only be flat and contiguous. */
constexpr size_t NO_LAYOUT = SIZE_MAX;

typedef struct {
  Handle handle;
  char *data; /* The address of the first element. */
  size_t count;
  size_t scalar_count; /* This is `count` for contiguous scalars, else 0, so that v[i] needs one test for all three. */
  Type scalar;         /* This copy of `type->scalar` saves v[i] a load. */
  bool has_padding;
  bool was_indexed;        /* A key other than a string has been read. */
  const ElementType *type; /* The view holds a reference to this. */
  ViewLayout *layout;      /* This is null for a flat, contiguous view. */
  /* These are the generations in which the whole view was last validated as readable and writable, so that an element
   * then costs one comparison. */
  uint64_t validated_generation[2];
  const uint64_t *generation;
} View;

static inline Backing *view_get_backing(const View *view) { return (Backing *)view->handle.object; }
static inline size_t view_get_size(const View *view) { return view->count * view->type->size; }
static inline bool view_is_live(const View *view) {
  return view->handle.object && view->handle.object->state == OBJECT_OPEN;
}

static inline bool is_view_contiguous(const View *view) { return !view->has_padding; }
static inline bool has_view_shape(const View *view) { return view->layout && !view->layout->is_slice; }

/* The array of a contiguous view has no dimensions, whatever the view's shape. */
static inline StridedArray get_view_array(const View *view) {
  if (is_view_contiguous(view) || !view->layout)
    return make_contiguous_array(view->data, view->type->size, view->count);
  const ViewLayout *layout = view->layout;
  return (StridedArray){layout->base, view->type->size, view->count, layout->first, layout->rank, layout->dimensions};
}

MemoryRegion get_strided_view_region(const View *view);

/* The bytes from the first element to the last, including any padding. */
static inline MemoryRegion view_get_memory_region(const View *view) {
  if (!is_view_contiguous(view)) return get_strided_view_region(view);
  Memory *memory = view_get_backing(view)->memory;
  return (MemoryRegion){memory, (size_t)(view->data - memory->host), view_get_size(view)};
}

/* Pushes a view without memory, with storage for `max_rank` dimensions. Its user value is the event of the command that
 * created it, if any. Call set_view_shape or set_view_elements on one that has such storage. */
View *push_view_with_layout(lua_State *L, size_t max_rank);
static inline View *push_view(lua_State *L) { return push_view_with_layout(L, NO_LAYOUT); }

void set_view_type(View *view, const ElementType *type);

/* Gives the view a shape, with its first element at `data`. Set the view's type first. */
void set_view_shape(View *view, char *data, const Dimension *dimensions, size_t rank);

/* Makes the view a flat list of the array's elements. */
void set_view_elements(View *view, StridedArray array);

/* Makes the view cover all of `backing`, and transfers the caller's reference to it. */
void view_attach(View *view, Backing *backing, const ElementType *type);

/* Allocates host memory for the view. This may collect garbage. */
void view_attach_host_memory(lua_State *L, View *view, const ElementType *type, size_t size,
                             const AllocationOptions *allocation);

/* Pushes a view that shares this one's memory, lifetime and type, and has no elements yet. */
View *view_derive(lua_State *L, int index, size_t max_rank);

/* The first returns a view that is open, the second one whose memory is also safe to access, and the third one
 * that is also contiguous. */
View *check_live_view(lua_State *L, int index);
View *check_strided_view(lua_State *L, int index);
View *check_view(lua_State *L, int index);
[[noreturn]] void raise_closed_view(lua_State *L, const View *view);

/* The offsets and sizes of the next three functions count the bytes of the elements, and leave out padding. */

/* Returns the offset of element `index`, counted from 1, or raises. */
size_t view_get_element_offset(lua_State *L, const View *view, lua_Integer index);

/* Whether an access to these bytes now would be a hazard. The report's origin is left empty. */
bool view_has_hazard(const View *view, AccessMode access_mode, size_t offset, size_t size, HazardReport *report);

/* Returns why these bytes cannot be printed now, or an empty text. */
StringBuffer format_unreadable_reason(const View *view, size_t offset, size_t size);

/* Raises unless the script may now access these bytes. This may collect garbage, and returns true if it did. */
bool view_validate_access(lua_State *L, int index, AccessMode access_mode, size_t offset, size_t size);

/* Raises if `bytes`, which are offsets from the view's address, include padding between its elements. */
void check_no_padding(lua_State *L, const View *view, Range bytes, const char *hint);

[[noreturn]] void raise_out_of_host_memory(lua_State *L, size_t size);

#endif
