/* The elements, lifetime and properties of a view. */
#include "module/binding/view.h"

#include "module/classes/classes.h"
#include "module/classes/view_methods.h"
#include "module/commands/unmap.h"

constexpr size_t MAX_SHOWN_ELEMENTS = 8;

/* Returns the element whose index is argument 2, or raises. */
static Reference check_element(lua_State *L) {
  const View *view = check_strided_view(L, 1);
  int is_integer;
  lua_Integer index = lua_tointegerx(L, 2, &is_integer);
  if (!is_integer)
    raise_error(L, "out_of_range", FORMAT("%s is not a valid index of a view", format_value(L, 2).text),
                FORMAT("give a whole number from 1 to %zu", view->count));
  size_t offset = view_get_element_offset(L, view, index);
  StridedArray array = get_view_array(view);
  return (Reference){view, view->type, get_element_address(&array, (size_t)index - 1), offset, 0};
}

/* A reference accesses no memory until one of its scalars is read or written. */
[[gnu::noinline]] static int index_view_slowly(lua_State *L, const View *view, lua_Unsigned position) {
  if (position + 1 == 0 && lua_type(L, 2) == LUA_TSTRING) return index_member(L);
  bool is_live = view_is_live(view);
  if (position == view->count && is_live) return 0;
  size_t offset = (size_t)position * view->type->size;
  bool is_direct = position < view->count && is_live && is_view_contiguous(view);
  Reference element = is_direct ? (Reference){view, view->type, view->data + offset, offset, 0} : check_element(L);
  if (view->type->kind != KIND_SCALAR) {
    push_reference(L, 1, &element);
    return 1;
  }
  if (view->validated_generation[ACCESS_READ] != *view->generation)
    view_validate_access(L, 1, ACCESS_READ, offset, view->type->size);
  push_element(L, view->scalar, element.data, 0);
  return 1;
}

/* Pushes the member that argument 2 names, or returns false. lua_tointegerx tries to parse a string, which costs as
 * much as a small method does, but testing the key's type first would slow v[i]. So this runs only until the first
 * v[i]. */
[[nodiscard, gnu::noinline]] static bool push_member(lua_State *L, View *view) {
  view->was_indexed = lua_type(L, 2) != LUA_TSTRING;
  return !view->was_indexed && index_member(L) && !lua_isnil(L, -1);
}

static int index_view(lua_State *L) {
  View *view = lua_touserdata(L, 1);
  if (__builtin_expect(!view->was_indexed, 0) && push_member(L, view)) return 1;
  lua_Unsigned position = (lua_Unsigned)lua_tointegerx(L, 2, nullptr) - 1;
  if (__builtin_expect(position >= view->scalar_count || view->validated_generation[ACCESS_READ] != *view->generation,
                       0))
    return index_view_slowly(L, view, position);
  push_element(L, view->scalar, view->data, (size_t)position);
  return 1;
}

[[gnu::noinline]] static void assign_element_slowly(lua_State *L) {
  Reference element = check_element(L);
  assign_value(L, 1, &element);
}

static int assign_element(lua_State *L) {
  const View *view = lua_touserdata(L, 1);
  lua_Unsigned position = (lua_Unsigned)lua_tointegerx(L, 2, nullptr) - 1;
  if (__builtin_expect(position >= view->scalar_count ||
                           view->validated_generation[ACCESS_WRITE] != *view->generation ||
                           !store_element(L, 3, view->scalar, view->data, (size_t)position),
                       0))
    assign_element_slowly(L);
  return 0;
}

static int get_length(lua_State *L) {
  const View *view = lua_touserdata(L, 1);
  if (!view_is_live(view)) raise_closed_view(L, view);
  lua_pushinteger(L, (lua_Integer)view->count);
  return 1;
}

static int collect_view(lua_State *L) {
  View *view = lua_touserdata(L, 1);
  view->validated_generation[ACCESS_READ] = view->validated_generation[ACCESS_WRITE] = 0;
  /* Another finalizer may still print the view, so it must keep a valid type. */
  if (view->type && view->type->reference_count) set_view_type(view, get_scalar_type(TYPE_UCHAR));
  return handle_collect(L);
}

/* As __close, this also gets the pending error, which a hazard found here must not replace. */
static int close_view(lua_State *L) {
  const View *view = (View *)handle_check(L, 1, CLASS_VIEW);
  if (!view_is_live(view)) return 0;
  Backing *backing = view_get_backing(view);
  if (backing->kind == BACKING_MAPPING) {
    mapping_close(L, (Mapping *)backing, lua_isnoneornil(L, 2));
    return 0;
  }
  backing->ended = get_script_location(L);
  backing->object.registry->generation++;
  object_close(&backing->object);
  return 0;
}

static int release_view(lua_State *L) {
  check_argument_count(L, 1);
  return close_view(L);
}

static const char *get_state_name(const View *view) {
  static const char *const LIVE[] = {"host", "file", "pinned", "svm", "mapped"};
  const Backing *backing = view_get_backing(view);
  if (view_is_live(view)) return LIVE[backing->kind];
  return backing && backing->kind == BACKING_MAPPING ? "unmapped" : "released";
}

static int get_state(lua_State *L) {
  lua_pushstring(L, get_state_name(lua_touserdata(L, 1)));
  return 1;
}

static int get_view_type(lua_State *L) {
  const ElementType *type = ((View *)lua_touserdata(L, 1))->type;
  if (type->kind <= KIND_VECTOR) lua_pushstring(L, type->name);
  else push_type(L, type);
  return 1;
}

static int get_size(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)view_get_size(check_strided_view(L, 1)));
  return 1;
}

static int get_address(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)(uintptr_t)check_strided_view(L, 1)->data);
  return 1;
}

static int get_event(lua_State *L) {
  lua_getiuservalue(L, 1, 1);
  return 1;
}

static int get_is_contiguous(lua_State *L) {
  lua_pushboolean(L, is_view_contiguous(check_live_view(L, 1)));
  return 1;
}

static bool has_rows(const View *view) { return has_view_shape(view) && view->layout->rank > 1; }

/* Writes the first elements of the first rows, each row on a line. */
static void write_leading_rows(FILE *out, const View *view) {
  const ViewLayout *layout = view->layout;
  size_t width = layout->dimensions[layout->rank - 1].length, row_count = view->count / width;
  size_t shown_count = min_size(width, MAX_SHOWN_ELEMENTS / (view->type->kind == KIND_SCALAR ? 1 : 2));
  StridedArray array = get_view_array(view);
  for (size_t row = 0; row < min_size(row_count, MAX_SHOWN_ELEMENTS); row++) {
    fputs("\n  [", out);
    write_coordinates(out, layout->dimensions, layout->rank, row * width, 1);
    StringBuffer reason =
        format_unreadable_reason(view, row * width * view->type->size, shown_count * view->type->size);
    fprintf(out, "] %s", reason.text);
    if (*reason.text) return;
    for (size_t i = 0; i < shown_count; i++) {
      if (i) fputs(", ", out);
      write_element(out, view->type, get_element_address(&array, row * width + i));
    }
    if (shown_count < width) fputs(", ...", out);
  }
  if (row_count > MAX_SHOWN_ELEMENTS) fputs("\n  ...", out);
}

/* Each struct or array gets a line of its own. */
static void write_leading_elements(FILE *out, const View *view) {
  size_t shown_count = min_size(view->count, MAX_SHOWN_ELEMENTS);
  StringBuffer reason = format_unreadable_reason(view, 0, shown_count * view->type->size);
  if (*reason.text || !shown_count) {
    fprintf(out, " %s", *reason.text ? reason.text : "empty");
    return;
  }
  bool is_one_line = view->type->kind <= KIND_VECTOR;
  if (is_one_line && has_rows(view)) {
    write_leading_rows(out, view);
    return;
  }
  StridedArray array = get_view_array(view);
  for (size_t i = 0; i < shown_count; i++) {
    if (is_one_line) {
      fputs(i ? ", " : " ", out);
    } else if (has_rows(view)) {
      fputs("\n  [", out);
      write_coordinates(out, view->layout->dimensions, view->layout->rank, i, 0);
      fputs("] ", out);
    } else {
      fprintf(out, "\n  [%zu] ", i + 1);
    }
    write_element(out, view->type, get_element_address(&array, i));
  }
  if (shown_count < view->count) fputs(is_one_line ? ", ..." : "\n  ...", out);
}

static int format_view(lua_State *L) {
  const View *view = lua_touserdata(L, 1);
  TextStream stream;
  FILE *out = open_text_stream(L, &stream);
  fprintf(out, "view %s", view->type->name);
  for (size_t i = 0; i < (has_rows(view) ? view->layout->rank : 1); i++)
    fprintf(out, "[%zu]", has_rows(view) ? view->layout->dimensions[i].length : view->count);
  fprintf(out, " (%s", get_state_name(view));
  if (view_is_live(view) && view_get_backing(view)->kind == BACKING_MAPPING)
    fprintf(out, " for %s", format_flags(((Mapping *)view_get_backing(view))->state.access, FLAGS_MAP).text);
  fputs(view_is_live(view) ? "):" : ")", out);
  if (view_is_live(view)) write_leading_elements(out, view);
  push_text_stream(L, &stream);
  return 1;
}

static const luaL_Reg VIEW_METHODS[] = {{"release", release_view}, {}};

const Class VIEW_CLASS = {
    .id = CLASS_VIEW,
    .name = "view",
    .invalid = CL_INVALID_VALUE,
    .methods = METHODS(VIEW_METHODS, BULK_METHODS, COMPARE_METHODS, FIELD_METHODS, UNMAP_METHODS, POINTER_METHODS,
                       SHAPE_METHODS),
    .properties = (luaL_Reg[]){{"size", get_size},
                               {"address", get_address},
                               {"type", get_view_type},
                               {"state", get_state},
                               {"event", get_event},
                               {"shape", get_view_shape},
                               {"is_contiguous", get_is_contiguous},
                               {"pitch", get_view_pitch},
                               {"slice_pitch", get_view_slice_pitch},
                               {}},
    .metamethods = (luaL_Reg[]){{"__index", index_view},
                                {"__newindex", assign_element},
                                {"__len", get_length},
                                {"__gc", collect_view},
                                {"__close", close_view},
                                {"__tostring", format_view},
                                {}},
};
