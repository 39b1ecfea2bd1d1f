/* ctx:image, ctx:image_formats, and the fields of an image. */
#include "module/objects/image.h"

#include "module/binding/fields.h"
#include "module/binding/hazards.h"
#include "module/classes/classes.h"
#include "module/classes/memory_objects.h"
#include "module/workarounds/memory_creation.h"

DEFINE_OPTIONS(ImageOptions, read_image_options, order, type, width, height, depth, layers, flags, host, buffer, pitch,
               name)

constexpr size_t MAX_FORMAT_COUNT = 1024;

typedef struct {
  cl_image_format items[MAX_FORMAT_COUNT];
  size_t count;
} Formats;

/* A vendor's own formats are left out, since the size of their pixels is not known. */
static void query_formats(lua_State *L, const Context *context, cl_mem_flags flags, cl_mem_object_type type,
                          Formats *formats) {
  cl_uint count = 0;
  cl_mem_flags access = flags & (DEVICE_ACCESS_FLAGS | CL_MEM_KERNEL_READ_AND_WRITE);
  /* Conflicting flags have been reported already, and a script may suppress that error. */
  ValidationError error;
  if (!access || !check_format_query_flags(access, &error)) access = CL_MEM_READ_WRITE;
  check_driver_status(L,
                      driver.clGetSupportedImageFormats(context->handle, encode_driver_flags(access), type,
                                                        MAX_FORMAT_COUNT, formats->items, &count),
                      "query of the image formats");
  formats->count = 0;
  for (const cl_image_format *format = formats->items; format < formats->items + min_size(count, MAX_FORMAT_COUNT);
       format++)
    if (get_pixel_size(*format) && !is_format_hidden(context, *format)) formats->items[formats->count++] = *format;
}

static cl_image_format read_format(lua_State *L, ImageOptions options) {
  const char *orders[CHANNEL_ORDER_COUNT + 1] = {}, *types[CHANNEL_TYPE_COUNT + 1] = {};
  for (size_t i = 0; i < CHANNEL_ORDER_COUNT; i++) orders[i] = CHANNEL_ORDERS[i].name;
  for (size_t i = 0; i < CHANNEL_TYPE_COUNT; i++) types[i] = CHANNEL_TYPES[i].name;
  if (lua_isnil(L, options.order) || lua_isnil(L, options.type))
    raise_cl_error(L, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "an image needs an order and a type",
                   "give both, as in order = \"rgba\", type = \"unorm_int8\"");
  return (cl_image_format){CHANNEL_ORDERS[check_enum(L, options.order, "order", orders)].code,
                           CHANNEL_TYPES[check_enum(L, options.type, "type", types)].code};
}

static cl_mem_object_type read_kind(lua_State *L, ImageOptions options) {
  bool has_height = !lua_isnil(L, options.height), has_layers = !lua_isnil(L, options.layers);
  if (!lua_isnil(L, options.depth)) {
    if (has_layers || !has_height)
      raise_cl_error(L, CL_INVALID_IMAGE_DESCRIPTOR, "depth is only for a 3d image",
                     "pass height as well, and omit layers");
    return CL_MEM_OBJECT_IMAGE3D;
  }
  if (has_layers) return has_height ? CL_MEM_OBJECT_IMAGE2D_ARRAY : CL_MEM_OBJECT_IMAGE1D_ARRAY;
  if (has_height) return CL_MEM_OBJECT_IMAGE2D;
  return lua_isnil(L, options.buffer) ? CL_MEM_OBJECT_IMAGE1D : CL_MEM_OBJECT_IMAGE1D_BUFFER;
}

static size_t read_dimension(lua_State *L, int index, const char *option_name) {
  return lua_isnil(L, index) ? 0 : check_size_with_code(L, index, option_name, CL_INVALID_IMAGE_SIZE);
}

static cl_image_desc read_description(lua_State *L, ImageOptions options) {
  cl_mem_object_type type = read_kind(L, options);
  size_t pitches[2] = {};
  read_sizes(L, options.pitch, "the pitch", pitches, image_has_slice_pitch(type) ? 2 : 1, CL_INVALID_IMAGE_DESCRIPTOR);
  return (cl_image_desc){.image_type = type,
                         .image_width = check_size_with_code(L, options.width, "the width", CL_INVALID_IMAGE_SIZE),
                         .image_height = read_dimension(L, options.height, "the height"),
                         .image_depth = read_dimension(L, options.depth, "the depth"),
                         .image_array_size = read_dimension(L, options.layers, "the number of layers"),
                         .image_row_pitch = pitches[0],
                         .image_slice_pitch = pitches[1]};
}

static void validate_image_flags(lua_State *L, const Context *context, cl_mem_flags flags, const View *host,
                                 const Buffer *parent, bool has_reported) {
  if (flags & NV_FLAGS)
    raise_cl_error(L, CL_INVALID_VALUE,
                   FORMAT("%s is for buffers only", format_flags(flags & NV_FLAGS, FLAGS_BUFFER).text),
                   "omit that flag");
  RAISE_IF_INVALID(L, check_flags_supported(flags, &context->common, &error));
  if (!host != !(flags & HOST_POINTER_FLAGS) && !parent)
    raise_cl_error(L, CL_INVALID_HOST_PTR, "host memory and one of use_host_ptr and copy_host_ptr go together",
                   FORMAT("give %s", host ? "one of those flags" : "host = view"));
  if (has_reported) return;
  ValidationError error;
  if (parent) validate_child_flags(L, parent, flags);
  else if (!check_buffer_flags(flags, host, &error)) report_validation_error(L, context, &error);
}

static ImageShape check_shape(lua_State *L, const Context *context, cl_image_format format,
                              const cl_image_desc *description, cl_mem_flags flags, const ImageMemory *memory) {
  RAISE_IF_INVALID(L, check_image_description(description, get_pixel_size(format), memory, &context->common, &error));
  Formats formats;
  query_formats(L, context, flags, description->image_type, &formats);
  RAISE_IF_INVALID(L, check_format_supported(format, formats.items, formats.count, &error));
  ImageShape shape = make_image_shape(description, get_pixel_size(format));
  shape.format = format;
  return shape;
}

[[nodiscard]] static bool try_new_image(lua_State *L, Handle *handle, bool has_collected) {
  Context *context = check_context(L, 1);
  const ImageOptions options = read_image_options(L, 2);
  cl_image_format format = read_format(L, options);
  cl_image_desc description = read_description(L, options);
  cl_mem_flags flags = check_memory_flags(L, options.flags, context);
  const View *host = lua_isnil(L, options.host) ? nullptr : check_view(L, options.host);
  Buffer *buffer = lua_isnil(L, options.buffer) ? nullptr : check_object(L, options.buffer, CLASS_BUFFER);
  Label label = check_label(L, options.name, "image");
  if (host && buffer)
    raise_cl_error(L, CL_INVALID_HOST_PTR, "an image over a buffer has that buffer's memory", "omit the option host");
  if (buffer) RAISE_IF_INVALID(L, check_same_context(context, buffer->memory.context, &buffer->memory.label, &error));
  validate_image_flags(L, context, flags, host, buffer, has_collected);

  ImageMemory memory = {};
  if (host) memory = (ImageMemory){view_get_size(host), flags & CL_MEM_USE_HOST_PTR ? (uintptr_t)host->data : 0, false};
  if (buffer) {
    memory = (ImageMemory){buffer->memory.size, (uintptr_t)buffer->memory.host, true};
    description.buffer = buffer->handle;
  }
  ImageShape shape =
      check_shape(L, context, format, &description, buffer ? inherit_flags(flags, buffer->memory.flags) : flags,
                  host || buffer ? &memory : nullptr);
  shape.parent = buffer ? &buffer->memory : nullptr;
  if (flags & CL_MEM_USE_HOST_PTR) check_host_image_pitches(L, context, &shape);
  if (host && !validate_host_memory(L, context, host, get_image_size(&shape), flags, "new image", has_collected))
    return false;
  bool omits_host_memory = is_created_without_host_memory(context, &shape, flags, label.location);
  if (omits_host_memory) description.image_row_pitch = description.image_slice_pitch = 0;
  equalize_array_pitches(context, shape.type, &description.image_row_pitch, &description.image_slice_pitch,
                         label.location);
  cl_int status;
  cl_mem driver_handle = image_create_handle(context, omits_host_memory ? flags & ~COPY_OR_ALLOC : flags, format,
                                             &description, host && !omits_host_memory ? host->data : nullptr, &status);
  if (is_out_of_memory(status) && !has_collected) return false;
  if (status == CL_INVALID_MEM_OBJECT && buffer && buffer->parent)
    raise_cl_error(L, status, "this driver cannot make an image over a sub-buffer", "give it a whole buffer");
  check_driver_status(L, status, "creation of an image");
  handle->object = &image_new(context, driver_handle, &shape, flags, buffer, label)->buffer.object;
  if (host && omits_host_memory)
    check_driver_status(L, write_initial_contents((Image *)handle->object, host->data), "upload of a new image");
  if (host) attach_initial_contents(L, handle, host);
  return true;
}

static int new_image(lua_State *L) {
  check_argument_count(L, 2);
  return push_new_memory(L, CLASS_IMAGE, try_new_image);
}

static int list_formats(lua_State *L) {
  check_argument_count(L, 2);
  const Context *context = check_context(L, 1);
  READ_OPTIONS(options, L, 2, kind, flags);
  const char *kinds[IMAGE_KIND_COUNT + 1] = {};
  for (size_t i = 0; i < IMAGE_KIND_COUNT; i++) kinds[i] = IMAGE_KINDS[i].name;
  cl_mem_object_type type =
      lua_isnil(L, options.kind) ? CL_MEM_OBJECT_IMAGE2D : IMAGE_KINDS[check_enum(L, options.kind, "kind", kinds)].type;
  cl_mem_flags flags = check_memory_flags(L, options.flags, context);
  RAISE_IF_INVALID(
      L, check_format_query_flags(flags, &error) &&
             check_flags_supported(flags & ~(cl_mem_flags)CL_MEM_KERNEL_READ_AND_WRITE, &context->common, &error));
  Formats formats = {.count = 0};
  bool has_access = !(flags & CL_MEM_KERNEL_READ_AND_WRITE) || context->common.version >= 200;
  if (has_access && device_has_image_type(&context->common, type)) query_formats(L, context, flags, type, &formats);
  lua_newtable(L);
  for (const cl_image_format *format = formats.items; format < formats.items + formats.count; format++) {
    lua_newtable(L);
    set_string_field(L, "order", find_channel_order(*format)->name);
    set_string_field(L, "type", find_channel_type(*format)->name);
    set_string_field(L, "element", get_type_name(get_image_element_type(*format)));
    set_integer_field(L, "pixel_size", get_pixel_size(*format));
    append_to_list(L);
  }
  return 1;
}

static void describe_image(Object *object, StringBuffer *text) {
  const Image *image = (Image *)object;
  const ImageKind *kind = get_image_kind(&image->shape);
  if (image->buffer.memory.label.name) string_append(text, " \"%.80s\"", image->buffer.memory.label.name);
  for (size_t i = 0; i < 3 && kind->dimensions[i]; i++)
    string_append(text, i ? " x %zu" : " of %zu", image->shape.sizes[i]);
  string_append(text, " (%s, %s)", kind->name, format_image_format(image->shape.format).text);
  if (image->buffer.parent) string_append(text, " over a buffer");
  format_flags_and_mappings(&image->buffer, text);
}

static const ImageShape *check_image_shape(lua_State *L) { return &((Image *)check_object(L, 1, CLASS_IMAGE))->shape; }

/* The key at stack index 2 selects the dimension. One that this kind of image lacks is nil. */
static int get_dimension(lua_State *L) {
  const ImageShape *shape = check_image_shape(L);
  const char *const *dimensions = get_image_kind(shape)->dimensions;
  lua_pushnil(L);
  for (size_t i = 0; i < 3 && dimensions[i]; i++)
    if (strcmp(dimensions[i], lua_tostring(L, 2)) == 0) lua_pushinteger(L, (lua_Integer)shape->sizes[i]);
  return 1;
}

static int get_kind(lua_State *L) {
  lua_pushstring(L, get_image_kind(check_image_shape(L))->name);
  return 1;
}

static int get_order(lua_State *L) {
  lua_pushstring(L, find_channel_order(check_image_shape(L)->format)->name);
  return 1;
}

static int get_type(lua_State *L) {
  lua_pushstring(L, find_channel_type(check_image_shape(L)->format)->name);
  return 1;
}

static int get_image_pixel_size(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)check_image_shape(L)->pixel_size);
  return 1;
}

static int get_size(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)get_packed_image_size(check_image_shape(L)));
  return 1;
}

const luaL_Reg IMAGE_CONSTRUCTORS[] = {{"image", new_image}, {"image_formats", list_formats}, {}};

const Class IMAGE_CLASS = {
    .id = CLASS_IMAGE,
    .name = "image",
    .invalid = CL_INVALID_MEM_OBJECT,
    .methods = METHODS(MEMORY_OBJECT_METHODS),
    .properties = (luaL_Reg[]){{"kind", get_kind},
                               {"order", get_order},
                               {"type", get_type},
                               {"width", get_dimension},
                               {"height", get_dimension},
                               {"depth", get_dimension},
                               {"layers", get_dimension},
                               {"pixel_size", get_image_pixel_size},
                               {"size", get_size},
                               MEMORY_OBJECT_PROPERTIES,
                               {0}},
    .describe = describe_image,
    .release = release_memory_object,
};
