/* Functions that the bulk methods of views share. */
#ifndef CLBUF_CLASSES_VIEW_METHODS_H
#define CLBUF_CLASSES_VIEW_METHODS_H

#include "module/binding/composite_values.h"

extern const luaL_Reg BULK_METHODS[], COMPARE_METHODS[], FIELD_METHODS[], POINTER_METHODS[], SHAPE_METHODS[];

/* Reads the lengths of a shape, and returns its rank. `count` is their product, or SIZE_MAX if that overflows. */
size_t read_shape(lua_State *L, int index, Dimension dimensions[MAX_RANK], size_t *count);
StringBuffer format_axis_name(size_t axis);

int get_view_shape(lua_State *L);

/* These are nil for a view with too few dimensions. */
int get_view_pitch(lua_State *L);
int get_view_slice_pitch(lua_State *L);

/* Returns the first argument, after validating the access to all of it. */
static inline View *check_whole_view(lua_State *L, AccessMode access_mode) {
  View *view = check_strided_view(L, 1);
  if (view->validated_generation[access_mode] != *view->generation)
    view_validate_access(L, 1, access_mode, 0, view_get_size(view));
  return view;
}

static inline int return_view(lua_State *L) {
  lua_settop(L, 1);
  return 1;
}

/* Returns the type of the first argument, or raises unless it is homogeneous. */
const ElementType *check_homogeneous_type(lua_State *L, const char *method);

/* Returns the scalars of elements of a homogeneous type, without a 3-vector's padding. It may point to `storage`. */
static inline StridedArray select_scalars(StridedArray array, const ElementType *type, Dimension *storage) {
  return select_bytes(array, 0, type->scalar_count * get_type_size(type->scalar), storage);
}

/* Pushes a contiguous view of `type` with the shape of the first argument. The caller writes all of its bytes. */
View *push_result_view(lua_State *L, const ElementType *type);

/* Pushes a contiguous copy of the first argument. */
View *push_snapshot(lua_State *L);

int transpose_view(lua_State *L);
int swap_view_bytes(lua_State *L);

/* Returns the format of the image whose rows of pixels the view holds, or null. */
const cl_image_format *find_view_image_format(const View *view);

/* Writes the coordinates of element `index`, counted from 0, as in "x=3, y=7". Axes below `first_axis` are left out. */
void write_coordinates(FILE *out, const Dimension *dimensions, size_t rank, size_t index, size_t first_axis);

/* The contents of a view or of a string. */
typedef struct {
  StridedArray array;
  size_t size;
  const View *view;
} Bytes;

Bytes check_bytes(lua_State *L, int index, const char *expected);

/* Validates the access to `size` bytes of argument 1 from `offset`, and a read of `other_size` bytes of argument 2. */
void validate_view_pair(lua_State *L, AccessMode access_mode, size_t offset, size_t size, const Bytes *other,
                        size_t other_size);

/* Copies the first `size` bytes of the elements. Raises if the two overlap and there is no memory for a copy. */
void copy_array(lua_State *L, StridedArray to, StridedArray from, size_t size);

/* Raises for a table with an element 0, as a loop in the manner of C makes, or with only other keys than those of a
 * list, since those values would be left out. */
void check_one_based_list(lua_State *L, int index);

#endif
