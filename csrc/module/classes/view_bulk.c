/* The methods that work on a whole view. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/uio.h>

#include "memory/bulk.h"
#include "memory/loops.h"

#include "module/classes/classes.h"
#include "module/classes/view_methods.h"

static int fill_view(lua_State *L) {
  check_argument_count(L, 2);
  ElementBuffer buffer;
  const char *element = encode_value(L, 2, check_strided_view(L, 1)->type, &buffer);
  StridedArray array = get_view_array(check_whole_view(L, ACCESS_WRITE));
  bulk_fill_array(&array, element);
  return return_view(L);
}

static Scalar check_optional_scalar(lua_State *L, int index, const char *name, Type type, int default_value) {
  Scalar scalar = type_is_float(type) ? (Scalar){.real = default_value} : (Scalar){.integer = (uint64_t)default_value};
  Type widest = type_is_float(type) ? TYPE_DOUBLE : TYPE_LONG;
  if (!lua_isnoneornil(L, index) && !store_element(L, index, widest, (char *)&scalar, 0))
    raise_element_error(L, CL_INVALID_VALUE, index, name, type);
  return scalar;
}

static int fill_sequence(lua_State *L) {
  check_argument_count(L, 3);
  const ElementType *element_type = check_homogeneous_type(L, "iota");
  Type type = element_type->scalar;
  Scalar first = check_optional_scalar(L, 2, "the first value", type, 0),
         step = check_optional_scalar(L, 3, "the step", type, 1);
  Dimension storage;
  StridedArray array = select_scalars(get_view_array(check_whole_view(L, ACCESS_WRITE)), element_type, &storage);
  bulk_fill_sequence(type, &array, first, step);
  return return_view(L);
}

static int fill_random(lua_State *L) {
  check_argument_count(L, 3);
  const ElementType *type = check_homogeneous_type(L, "random");
  lua_Integer seed = lua_isnoneornil(L, 2) ? 0 : check_integer(L, 2, "the seed");
  char set_bits = 0;
  if (!lua_isnoneornil(L, 3) && !store_element(L, 3, TYPE_UCHAR, &set_bits, 0))
    raise_element_error(L, CL_INVALID_VALUE, 3, "the mask", TYPE_UCHAR);
  Dimension storage;
  StridedArray array = select_scalars(get_view_array(check_whole_view(L, ACCESS_WRITE)), type, &storage);
  bulk_fill_random(type->scalar, &array, (uint64_t)seed, (uint8_t)set_bits);
  return return_view(L);
}

static size_t check_destination_range(lua_State *L, const View *view, size_t count) {
  lua_Integer first = lua_isnoneornil(L, 3) ? 1 : check_integer(L, 3, "the first index");
  if (first < 1 || (lua_Unsigned)first - 1 > view->count || !is_within_bounds((size_t)first - 1, count, view->count))
    raise_error(L, "out_of_range",
                FORMAT("%zu elements from index %lld go past a view of %zu", count, first, view->count),
                "give fewer, or an earlier index");
  return (size_t)(first - 1) * view->type->size;
}

/* The elements are converted into a temporary buffer, so that an invalid one leaves the view unchanged. */
static void set_from_table(lua_State *L, const View *view) {
  check_one_based_list(L, 2);
  size_t count = lua_rawlen(L, 2), offset = check_destination_range(L, view, count), size = count * view->type->size;
  HazardReport report;
  /* Validation may mark the bytes dirty, so a write without a hazard is validated only after it has succeeded. */
  bool is_validated = view_has_hazard(view, ACCESS_WRITE, offset, size, &report);
  if (is_validated) view_validate_access(L, 1, ACCESS_WRITE, offset, size);
  luaL_checkstack(L, 2 * LUA_MINSTACK, nullptr);
  char stack_buffer[BLOCK_BYTES], *copy = size <= sizeof stack_buffer ? stack_buffer : malloc(size);
  if (!copy) raise_out_of_host_memory(L, size);
  size_t stored = store_table(L, 2, view->scalar, copy, count);
  StridedArray array = get_view_array(view);
  if (stored == count && array.rank) unpack_elements(&array, offset, copy, size);
  else if (stored == count) bulk_copy(view->data + offset, copy, size);
  if (copy != stack_buffer) free(copy);
  if (stored < count) raise_table_element_error(L, 2, view->scalar, stored);
  if (!is_validated) view_validate_access(L, 1, ACCESS_WRITE, offset, size);
}

static int set_elements(lua_State *L) {
  check_argument_count(L, 3);
  const View *view = check_strided_view(L, 1);
  if (lua_istable(L, 2) && view->type->kind != KIND_SCALAR) {
    pack_list(L, 2, view->type);
  } else if (lua_istable(L, 2)) {
    set_from_table(L, view);
    return return_view(L);
  }
  Bytes source = check_bytes(L, 2, "a table, a string or a view");
  size_t element = view->type->size;
  if (source.view && !are_types_equal(source.view->type, view->type) && element > 1 && source.view->type->size > 1)
    raise_cl_error(
        L, CL_INVALID_VALUE, FORMAT("the source holds %s and the view %s", source.view->type->name, view->type->name),
        view->type->kind > KIND_VECTOR
            ? "use source:as(v.type) for the same bits, or source:totable() for the same values"
            : FORMAT("use source:as(\"%s\") for the same bits, or source:convert(\"%s\") for the same values",
                     view->type->name, view->type->name));
  if (source.size % element)
    raise_cl_error(L, CL_INVALID_VALUE, FORMAT("%zu bytes are no whole number of %s", source.size, view->type->name),
                   "set them through :as(\"uchar\")");
  size_t offset = check_destination_range(L, view, source.size / element);
  validate_view_pair(L, ACCESS_WRITE, offset, source.size, &source, source.size);
  copy_array(L, slice_array(get_view_array(view), offset / element, source.size / element), source.array, source.size);
  return return_view(L);
}

static const char *push_view_bytes(lua_State *L) {
  const View *view = check_whole_view(L, ACCESS_READ);
  size_t size = view_get_size(view);
  if (is_view_contiguous(view)) return lua_pushlstring(L, view->data, size);
  luaL_Buffer result;
  char *packed = luaL_buffinitsize(L, &result, size);
  copy_array(L, make_contiguous_array(packed, 1, size), get_view_array(check_strided_view(L, 1)), size);
  luaL_pushresultsize(&result, size);
  return lua_tostring(L, -1);
}

/* Creating a table may run a finalizer that releases the view, so this reads from a copy. */
static void fill_table_with_composites(lua_State *L, const ElementType *type, size_t count) {
  const char *bytes = push_view_bytes(L);
  for (size_t i = 0; i < count; i++) {
    push_value(L, type, bytes + i * type->size);
    lua_rawseti(L, -3, (lua_Integer)i + 1);
  }
  lua_pop(L, 1);
}

static int convert_to_table(lua_State *L) {
  check_argument_count(L, 1);
  size_t count = check_whole_view(L, ACCESS_READ)->count;
  if (count > INT_MAX / 4)
    raise_cl_error(L, CL_OUT_OF_HOST_MEMORY, FORMAT("%zu elements are too many for a table", count), "take a slice");
  lua_createtable(L, (int)count, 0);
  const View *view = check_whole_view(L, ACCESS_READ);
  if (view->type->kind != KIND_SCALAR) {
    fill_table_with_composites(L, view->type, count);
    return 1;
  }
  StridedArray array = get_view_array(view);
  char buffer[BLOCK_BYTES];
  for (size_t done = 0, part; done < count; done += part) {
    part = min_size(count - done, sizeof buffer / array.element_size);
    fill_table(L, done, view->scalar,
               read_elements(&array, done * array.element_size, part * array.element_size, buffer), part);
  }
  return 1;
}

static int convert_to_string(lua_State *L) {
  check_argument_count(L, 1);
  push_view_bytes(L);
  return 1;
}

static int take_snapshot(lua_State *L) {
  check_argument_count(L, 1);
  push_snapshot(L);
  return 1;
}

static int sum_elements(lua_State *L) {
  check_argument_count(L, 1);
  const View *view = check_whole_view(L, ACCESS_READ);
  const ElementType *type = view->type->scalar_count ? view->type : check_homogeneous_type(L, "sum");
  Dimension storage;
  StridedArray array = select_scalars(get_view_array(view), type, &storage);
  Scalar total = bulk_sum(type->scalar, &array);
  push_element(L, type_is_float(type->scalar) ? TYPE_DOUBLE : TYPE_LONG, (char *)&total, 0);
  return 1;
}

/* These are the three ways in which a C program copies, on one thread, for experiments that compare them. */
static int copy_single_threaded(lua_State *L) {
  check_argument_count(L, 3);
  const View *view = check_view(L, 1);
  Bytes source = check_bytes(L, 2, "a view or a string");
  const char *source_data = source.view ? check_view(L, 2)->data : source.array.base;
  enum { BY_MEMMOVE, BY_LOOP, BY_STREAM };
  size_t method =
      lua_isnoneornil(L, 3) ? BY_MEMMOVE : check_enum(L, 3, "way to copy", NAMES("memmove", "loop", "stream"));
  if (source.size > view_get_size(view))
    raise_error(L, "out_of_range", FORMAT("%zu bytes go past a view of %zu", source.size, view_get_size(view)),
                "give a slice");
  validate_view_pair(L, ACCESS_WRITE, 0, source.size, &source, source.size);
  uintptr_t to = (uintptr_t)view->data, from = (uintptr_t)source_data;
  if (method == BY_MEMMOVE || ranges_overlap((Range){to, to + source.size}, (Range){from, from + source.size})) {
    memmove(view->data, source_data, source.size);
  } else if (method == BY_STREAM) {
    get_loops()->stream(view->data, source_data, source.size);
    get_loops()->fence();
  } else {
    typedef UNALIGNED(uint32_t) Word;
    volatile Word *words = (Word *)view->data;
    size_t count = source.size / sizeof(Word), done = count * sizeof(Word);
    for (size_t i = 0; i < count; i++) words[i] = ((const Word *)source_data)[i];
    memcpy(view->data + done, source_data + done, source.size - done);
  }
  return 0;
}

/* Writes a header and then the view to one of Lua's files. It returns as file:write does, so the caller can clean up.
 */
static int write_view(lua_State *L) {
  check_argument_count(L, 3);
  FILE *file = ((luaL_Stream *)luaL_checkudata(L, 2, LUA_FILEHANDLE))->f;
  size_t header_size;
  const char *header = luaL_checklstring(L, 3, &header_size);
  const View *view = check_whole_view(L, ACCESS_READ);
  size_t size = view_get_size(view);
  /* Reserving the blocks first makes the write faster. If that fails, the write itself reports the error. */
  fallocate(fileno(file), FALLOC_FL_KEEP_SIZE, 0, (off_t)header_size + (off_t)size);
  StridedArray array = get_view_array(view);
  /* One system call replaces stdio's three. stdio writes whatever remains, and so reports any error. */
  struct iovec parts[] = {{(char *)header, header_size}, {array.base, array.rank ? 0 : size}};
  ssize_t result = fflush(file) == 0 ? writev(fileno(file), parts, COUNT_OF(parts)) : 0;
  size_t written_size = result > 0 ? (size_t)result : 0, header_done = min_size(written_size, header_size);
  bool is_written = fwrite(header + header_done, 1, header_size - header_done, file) == header_size - header_done;
  char buffer[16 * BLOCK_BYTES];
  for (size_t done = written_size - header_done, part; done < size && is_written; done += part) {
    part = array.rank ? min_size(size - done, sizeof buffer) : size - done;
    is_written = fwrite(read_elements(&array, done, part, buffer), 1, part, file) == part;
  }
  return luaL_fileresult(L, is_written, nullptr);
}

/* Takes a type and a value of it. */
static int format_typed_value(lua_State *L) {
  check_argument_count(L, 2);
  const ElementType *type = check_element_type(L, 1);
  ElementBuffer buffer;
  const char *element = encode_value(L, 2, type, &buffer);
  TextStream stream;
  write_element(open_text_stream(L, &stream), type, element);
  push_text_stream(L, &stream);
  return 1;
}

const luaL_Reg BULK_METHODS[] = {
    {"fill", fill_view},           {"iota", fill_sequence},      {"random", fill_random}, {"set", set_elements},
    {"totable", convert_to_table}, {"bytes", convert_to_string}, {"sum", sum_elements},   {}};

const luaL_Reg BULK_FUNCTIONS[] = {{"copy", copy_single_threaded},
                                   {"write_view", write_view},
                                   {"take_snapshot", take_snapshot},
                                   {"transpose", transpose_view},
                                   {"swap_bytes", swap_view_bytes},
                                   {"format_value", format_typed_value},
                                   {}};
