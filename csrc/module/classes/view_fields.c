/* The methods that select a field of every element, or convert the elements. */
#include "memory/bulk.h"
#include "module/binding/collector.h"
#include "module/classes/view_methods.h"

/* Returns the length of the next name or index in the path, which starts at `*path` after this call. */
static size_t find_path_component(const char **path) {
  *path += strspn(*path, ".[] \t\r\n");
  return strcspn(*path, ".[] \t\r\n");
}

/* Returns the field that the path at `index` names, with its offset from the start of the element. */
static Member check_field_path(lua_State *L, int index, const ElementType *type) {
  const char *path = check_string(L, index, "the field path");
  /* The name of a field in a NumPy file may contain any character. */
  size_t member_index = find_member_index(type, path, strlen(path));
  if (member_index != SIZE_MAX) return get_member(type, member_index);
  Member field = {.type = type};
  size_t length = find_path_component(&path);
  do {
    member_index = find_member_index(field.type, path, length);
    if (member_index == SIZE_MAX && strspn(path, "0123456789") == length) member_index = strtoul(path, nullptr, 10) - 1;
    if (member_index >= field.type->member_count)
      raise_cl_error(L, CL_INVALID_VALUE,
                     FORMAT("%s has no field \"%.*s\"", field.type->name, (int)min_size(length, 60), path),
                     format_member_hint(field.type).text);
    Member member = get_member(field.type, member_index);
    field = (Member){.type = member.type, .offset = field.offset + member.offset};
    path += length;
  } while ((length = find_path_component(&path)));
  return field;
}

static int select_field(lua_State *L) {
  check_argument_count(L, 2);
  const View *source = check_live_view(L, 1);
  View *view = view_derive(L, 1, source->layout ? max_size(source->layout->rank, 1) : 1);
  Member field = check_field_path(L, 2, source->type);
  if (!field.type->size) raise_argument_error(L, CL_INVALID_VALUE, 2, "the field path", "a field with size >= 1");
  set_view_type(view, field.type);
  Dimension storage;
  if (has_view_shape(source))
    set_view_shape(view, source->data + (source->count ? field.offset : 0), source->layout->dimensions,
                   source->layout->rank);
  else set_view_elements(view, select_bytes(get_view_array(source), field.offset, field.type->size, &storage));
  return 1;
}

/* Returns the length and stride of the fields at `offset`. The last struct counts if it holds the field, even where its
 * padding is missing. */
static Dimension check_field_dimension(lua_State *L, const View *view, const ElementType *type, size_t offset) {
  size_t stride = check_size(L, 4, "the stride"), size = view_get_size(view);
  if (!is_within_bounds(offset, type->size, stride))
    raise_error(L, "out_of_range",
                FORMAT("the %s at offset %zu does not fit a struct of %zu bytes", type->name, offset, stride),
                "give the field's offset and then the struct's size");
  if (!is_within_bounds(offset, type->size, size))
    raise_error(L, "out_of_range",
                FORMAT("the %s at offset %zu goes past the view's %zu bytes", type->name, offset, size),
                "offsets are bytes from 0");
  return (Dimension){(size - offset - type->size) / stride + 1, stride};
}

static StridedArray make_field_array(char *data, const ElementType *type, const Dimension *fields) {
  return (StridedArray){data, type->size, fields->length, 0, fields->stride != type->size, fields};
}

/* Returns the size from the start of the first field to the end of the last. */
static size_t get_field_span(const ElementType *type, Dimension fields) {
  return fields.length ? (fields.length - 1) * fields.stride + type->size : 0;
}

/* Offsets leave out the padding of a view, so one with padding is first replaced with a contiguous copy. */
static const View *make_contiguous(lua_State *L) {
  if (!is_view_contiguous(check_strided_view(L, 1))) {
    push_snapshot(L);
    lua_replace(L, 1);
  }
  return lua_touserdata(L, 1);
}

static int gather_field(lua_State *L) {
  check_argument_count(L, 4);
  collect_if_over_threshold(L);
  View *result = push_view(L);
  const View *view = make_contiguous(L);
  const ElementType *type = check_element_type(L, 2);
  size_t offset = check_size(L, 3, "the offset");
  Dimension fields = check_field_dimension(L, view, type, offset);
  view_attach_host_memory(L, result, type, fields.length * type->size,
                          &(AllocationOptions){.alignment = get_page_size(), .is_overwritten = true});
  view_validate_access(L, 1, ACCESS_READ, offset, get_field_span(type, fields));
  copy_array(L, get_view_array(result), make_field_array(view->data + offset, type, &fields), view_get_size(result));
  return 1;
}

/* The offsets leave out the padding of `array`, so a field may straddle two rows. `values` may overlap it. */
static void scatter_across_rows(lua_State *L, const StridedArray *array, size_t offset, Dimension fields,
                                const Bytes *values) {
  StridedArray copy = make_contiguous_array(malloc(max_size(values->size, 1)), 1, values->size);
  if (!copy.base) raise_out_of_host_memory(L, values->size);
  pack_elements(copy.base, &values->array, 0, values->size);
  for (size_t i = 0; i < fields.length; i++) {
    size_t size = values->size / fields.length;
    unpack_elements(array, offset + i * fields.stride, copy.base + i * size, size);
  }
  free(copy.base);
}

static int scatter_field(lua_State *L) {
  check_argument_count(L, 4);
  if (lua_istable(L, 2)) pack_list(L, 2, check_strided_view(L, 1)->type);
  else if (!handle_test(L, 2, CLASS_VIEW))
    raise_argument_error(L, CL_INVALID_VALUE, 2, "the source", "a view or a list");
  const View *view = check_strided_view(L, 1);
  Bytes values = check_bytes(L, 2, "a view or a list");
  const ElementType *type = (values.view ? values.view : view)->type;
  size_t offset = check_size(L, 3, "the offset"), count = values.size / type->size;
  Dimension fields = check_field_dimension(L, view, type, offset);
  if (count > fields.length)
    raise_error(L, "out_of_range", FORMAT("%zu values go past a view of %zu structs", count, fields.length),
                "give fewer, or check the stride");
  fields.length = count;
  validate_view_pair(L, ACCESS_WRITE, offset, get_field_span(type, fields), &values, values.size);
  StridedArray array = get_view_array(view);
  if (array.rank) scatter_across_rows(L, &array, offset, fields, &values);
  else copy_array(L, make_field_array(view->data + offset, type, &fields), values.array, values.size);
  return return_view(L);
}

[[noreturn]] static void raise_conversion_error(lua_State *L, const ElementType *from, const StridedArray *scalars,
                                                size_t index, const ElementType *to) {
  size_t size = get_type_size(from->scalar);
  char value[sizeof(Scalar)];
  pack_elements(value, scalars, index * size, size);
  StringBuffer path = format_path_at_offset(from, index % from->scalar_count * size);
  raise_cl_error(L, CL_INVALID_VALUE,
                 FORMAT("%s%selement %zu is %s, which does not fit the type %s", path.text, *path.text ? " of " : "",
                        index / from->scalar_count + 1, format_scalar(from->scalar, value).text,
                        get_type_name(to->scalar)),
                 "convert to a wider or a floating-point type");
}

static int convert_view(lua_State *L) {
  check_argument_count(L, 2);
  const ElementType *from = check_homogeneous_type(L, "convert"), *to = check_element_type(L, 2);
  if (to->scalar_count != from->scalar_count)
    raise_cl_error(L, CL_INVALID_VALUE, FORMAT("cannot convert %s to %s", from->name, to->name),
                   FORMAT("give a type of %zu scalar%s, or regroup the scalars with :as first", from->scalar_count,
                          from->scalar_count == 1 ? "" : "s"));
  View *result = push_result_view(L, to);
  Dimension storage[2];
  StridedArray source = select_scalars(get_view_array(check_whole_view(L, ACCESS_READ)), from, &storage[0]);
  StridedArray target = select_scalars(get_view_array(result), to, &storage[1]);
  if (target.rank) bulk_fill(TYPE_UCHAR, result->data, view_get_size(result), "");
  size_t failed_index = bulk_convert(to->scalar, &target, from->scalar, &source);
  if (failed_index != SIZE_MAX) raise_conversion_error(L, from, &source, failed_index, to);
  return 1;
}

static bool swap_part_bytes(void *array, Member part, const char *) {
  Dimension storage;
  Type scalar = part.type->scalar;
  StridedArray scalars =
      select_bytes(*(StridedArray *)array, part.offset, part.type->scalar_count * get_type_size(scalar), &storage);
  bulk_swap_bytes(scalar, &scalars);
  return true;
}

int swap_view_bytes(lua_State *L) {
  check_argument_count(L, 1);
  const View *view = check_whole_view(L, ACCESS_WRITE);
  StridedArray array = get_view_array(view);
  if (array.count) visit_homogeneous_parts(view->type, swap_part_bytes, &array);
  return 0;
}

const luaL_Reg FIELD_METHODS[] = {{"select_field", select_field},
                                  {"gather", gather_field},
                                  {"scatter", scatter_field},
                                  {"convert", convert_view},
                                  {}};
