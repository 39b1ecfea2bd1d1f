#include "module/classes/view_methods.h"

#include "memory/bulk.h"
#include "module/binding/collector.h"

constexpr size_t MAX_VECTOR_SIZE = 128;

const ElementType *check_homogeneous_type(lua_State *L, const char *method) {
  const ElementType *type = check_strided_view(L, 1)->type;
  if (type->scalar_count) return type;
  StringBuffer path = format_path_at_offset(type, type->fields && type->member_count ? type->fields[0].offset : 0);
  raise_cl_error(L, CL_INVALID_VALUE,
                 FORMAT("%s needs a view of scalars or vectors, and this one holds %s", method, type->name),
                 FORMAT("use v:select_field(\"%s\"):%s; %s", path.text, method, format_member_hint(type).text));
}

View *push_result_view(lua_State *L, const ElementType *type) {
  const View *source = check_strided_view(L, 1);
  collect_if_over_threshold(L);
  View *result = push_view_with_layout(L, has_view_shape(source) ? source->layout->rank : NO_LAYOUT);
  size_t size = multiply_add(source->count, type->size, 0);
  /* Padding a small conversion to a page would cost more than converting it. */
  size_t alignment = type != source->type && size < KIB ? MAX_VECTOR_SIZE : get_page_size();
  view_attach_host_memory(L, result, type, max_size(size, 1),
                          &(AllocationOptions){.alignment = alignment, .is_overwritten = true});
  StridedArray packed = make_contiguous_array(result->data, type->size, source->count);
  set_view_elements(result, packed);
  const cl_image_format *format = find_view_image_format(check_strided_view(L, 1));
  if (format) view_get_backing(result)->image_format = *format;
  if (has_view_shape(source)) {
    Dimension dimensions[MAX_RANK];
    size_t rank = source->layout->rank;
    memcpy(dimensions, source->layout->dimensions, rank * sizeof *dimensions);
    if (compute_strides(&packed, dimensions, rank)) set_view_shape(result, result->data, dimensions, rank);
  }
  return result;
}

View *push_snapshot(lua_State *L) {
  View *copy = push_result_view(L, check_strided_view(L, 1)->type);
  copy_array(L, get_view_array(copy), get_view_array(check_whole_view(L, ACCESS_READ)), view_get_size(copy));
  return copy;
}

Bytes check_bytes(lua_State *L, int index, const char *expected) {
  Bytes bytes = {};
  if (lua_type(L, index) == LUA_TSTRING) {
    const char *data = lua_tolstring(L, index, &bytes.size);
    bytes.array = make_contiguous_array(data, 1, bytes.size);
    return bytes;
  }
  if (!handle_test(L, index, CLASS_VIEW)) raise_argument_error(L, CL_INVALID_VALUE, index, "the source", expected);
  bytes.view = check_strided_view(L, index);
  return (Bytes){get_view_array(bytes.view), view_get_size(bytes.view), bytes.view};
}

/* Validating the second may collect garbage, and a finalizer may then have released the first. */
void validate_view_pair(lua_State *L, AccessMode access_mode, size_t offset, size_t size, const Bytes *other,
                        size_t other_size) {
  view_validate_access(L, 1, access_mode, offset, size);
  if (other->view && view_validate_access(L, 2, ACCESS_READ, 0, other_size)) check_strided_view(L, 1);
}

void copy_array(lua_State *L, StridedArray to, StridedArray from, size_t size) {
  if (!bulk_copy_array(&to, &from, size)) raise_out_of_host_memory(L, size);
}

void check_one_based_list(lua_State *L, int index) {
  if (lua_rawgeti(L, index, 0) != LUA_TNIL)
    raise_cl_error(L, CL_INVALID_VALUE, "the table has an element 0, which is not part of a list",
                   "elements count from 1");
  lua_pop(L, 1);
  if (lua_rawlen(L, index) == 0) check_list(L, index, "the table", CL_INVALID_VALUE);
}
