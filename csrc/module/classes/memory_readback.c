/* Reads a buffer or an image as a debugger would. The read is not one of the script's commands: it is not recorded, and
 * synchronizes nothing with the host, so that inspecting memory neither hides nor causes a hazard. */
#include "module/binding/collector.h"
#include "module/binding/waiting.h"
#include "module/classes/inspection.h"
#include "module/commands/images.h"
#include "module/objects/image.h"

static bool is_used_by(const Buffer *buffer, const Event *event) {
  for (size_t i = 0; i < event->retained_count; i++)
    if (event->retained[i]->vtable == buffer->object.vtable && ((Buffer *)event->retained[i])->root == buffer->root)
      return true;
  return false;
}

static void check_no_write_mapping(lua_State *L, const Buffer *buffer, Range bytes) {
  FOR_EACH (Mapping, mapping, &buffer->root->mappings.open, link) {
    const MappedRange *range = &mapping->state.range;
    if (range->writes && ranges_overlap(range->bytes.bounds, bytes))
      raise_error(L, "use_while_mapped",
                  FORMAT("%s is mapped for writing at %s", format_label(&buffer->memory.label).text,
                         format_location(range->location).text),
                  "inspect the mapped view, or unmap it first");
  }
}

/* A driver may order the read after a blocked command that uses the same memory, so that is a deadlock. */
static void wait_for_commands(lua_State *L, const Buffer *buffer) {
  Context *context = buffer->object.context;
  for (Event *event = nullptr; (event = find_next_event_in_flight(context->object.registry, event));) {
    if (event->object.context != context || event->failed) continue;
    const Event *user_event = event_find_pending_user_event(event);
    if (!user_event) wait_for_event_interruptibly(L, event, nullptr);
    else if (is_used_by(buffer, event))
      raise_error(L, "deadlock",
                  FORMAT("the %s at %s uses this memory, and waits for the user event made at %s",
                         event->operation_name, format_location(event->object.location).text,
                         format_location(user_event->object.location).text),
                  "call that event's :complete() first");
  }
  context_drain(context);
}

/* Memory that the host may not read is first copied to a buffer that it may. */
[[nodiscard]] static cl_int read_bytes(const Buffer *buffer, size_t offset, size_t size, char *to) {
  static const size_t ZERO_ORIGIN[3] = {};
  Context *context = buffer->object.context;
  cl_int status = context_create_service_queue(context);
  if (status) return status;
  cl_command_queue queue = context->service_queue;
  const ImageShape *image = buffer->memory.image;
  cl_mem source = image ? buffer->handle : buffer->root->handle;
  offset += buffer->memory.origin;
  if (!(buffer->memory.flags & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY)))
    return image ? driver.clEnqueueReadImage(queue, source, CL_TRUE, ZERO_ORIGIN, image->sizes, 0, 0, to, 0, nullptr,
                                             nullptr)
                 : driver.clEnqueueReadBuffer(queue, source, CL_TRUE, offset, size, to, 0, nullptr, nullptr);
  cl_mem copy = buffer_create_handle(context, 0, size, nullptr, &status);
  if (status) return status;
  status =
      image ? driver.clEnqueueCopyImageToBuffer(queue, source, copy, ZERO_ORIGIN, image->sizes, 0, 0, nullptr, nullptr)
            : driver.clEnqueueCopyBuffer(queue, source, copy, offset, 0, size, 0, nullptr, nullptr);
  if (!status) status = driver.clEnqueueReadBuffer(queue, copy, CL_TRUE, 0, size, to, 0, nullptr, nullptr);
  driver.clReleaseMemObject(copy);
  return status;
}

/* The pixel of an image is a vector, so that coordinates count pixels. A 3-vector is larger than three channels. */
static const ElementType *get_default_type(const ImageShape *image) {
  if (!image) return get_scalar_type(TYPE_UCHAR);
  const ElementType *channel = get_scalar_type(get_image_element_type(image->format));
  StringBuffer name = format_string("%s%zu", channel->name, image->pixel_size / channel->size);
  const ElementType *pixel = find_built_in_type(name.text, strlen(name.text));
  return pixel && pixel->size == image->pixel_size ? pixel : channel;
}

int read_memory_object(lua_State *L) {
  check_argument_count(L, 4);
  collect_if_over_threshold(L);
  ClassId class = handle_test(L, 1, CLASS_IMAGE) ? CLASS_IMAGE : CLASS_BUFFER;
  View *view = push_view_with_layout(L, class == CLASS_IMAGE ? 3 : NO_LAYOUT);
  const Buffer *buffer = check_object(L, 1, class);
  const ImageShape *image = buffer->memory.image;
  const ElementType *type = lua_isnil(L, 2) ? get_default_type(image) : check_element_type(L, 2);
  size_t offset = image ? 0 : check_optional_size(L, 3, "the offset", 0);
  size_t size = image ? get_packed_image_size(image) : check_optional_size(L, 4, "the size", buffer->memory.size);
  RAISE_IF_INVALID(L, image || check_range(offset, size, buffer->memory.size, &buffer->memory.label, &error));
  check_whole_elements(L, "snapshot", size, type);
  view_attach_host_memory(L, view, type, size,
                          &(AllocationOptions){.alignment = get_page_size(), .is_overwritten = true});
  /* That allocation may have run a finalizer that released the buffer. */
  check_object(L, 1, class);
  if (image) set_packed_image_shape(view, image, image->sizes);
  size_t start = buffer->memory.base + offset;
  check_no_write_mapping(L, buffer, (Range){start, start + (image ? buffer->memory.size : size)});
  wait_for_commands(L, buffer);
  check_driver_status(L, read_bytes(buffer, offset, size, view->data), "read");
  return 1;
}
