#include "layer/tools/profile/queues.h"

#include "layer/support/table.h"
#include "layer/tools/profile/counters.h"

static Table by_handle;
static ProfiledQueue *_Atomic first_queue;

ProfiledQueue *get_first_profiled_queue(void) { return first_queue; }

/* `original_properties` is nullptr unless the queue has profiling that the program did not ask for. */
static cl_command_queue register_queue(cl_command_queue handle, const PropertyList *original_properties) {
  if (!handle) return nullptr;
  layer_lock();
  ProfiledQueue *queue = table_get(&by_handle, handle);
  if (!queue && (queue = allocate_zeroed(sizeof *queue))) {
    queue->next = first_queue;
    first_queue = queue;
    if (!table_put(&by_handle, handle, queue)) record_unchecked("Some queues, for lack of memory.");
  }
  if (queue) {
    queue->number = allocate_queue_number();
    queue->hides_profiling = original_properties != nullptr;
    if (original_properties) queue->original_properties = *original_properties;
  }

  layer_unlock();
  return handle;
}

/* The program's own call is made first, so error codes and query results are the driver's. Either queue may be nullptr.
 */
static cl_command_queue select_queue(cl_command_queue profiled, cl_command_queue plain) {
  if (!profiled) return register_queue(plain, nullptr);
  PropertyList original_properties = {};
  original_properties.status =
      driver.clGetCommandQueueInfo(plain, CL_QUEUE_PROPERTIES_ARRAY, sizeof original_properties.words,
                                   original_properties.words, &original_properties.size);
  profile_tool.next.clReleaseCommandQueue(plain);
  return register_queue(profiled, &original_properties);
}

static cl_command_queue CL_API_CALL create_queue(cl_context context, cl_device_id device,
                                                 cl_command_queue_properties flags, cl_int *code) {
  cl_command_queue plain = profile_tool.next.clCreateCommandQueue(context, device, flags, code);
  if (!plain || (flags & CL_QUEUE_PROFILING_ENABLE)) return register_queue(plain, nullptr);
  return select_queue(
      profile_tool.next.clCreateCommandQueue(context, device, flags | CL_QUEUE_PROFILING_ENABLE, nullptr), plain);
}

/* Copies `requested` to `extended` with profiling enabled. Returns false if `requested` must be used unchanged. */
static bool add_profiling(const cl_queue_properties *requested, cl_queue_properties extended[MAX_PROPERTY_WORDS]) {
  size_t count = 0, flags_index = SIZE_MAX;
  for (; requested && requested[count]; count += 2) {
    if (count + 5 > MAX_PROPERTY_WORDS) return false;
    if (requested[count] == CL_QUEUE_PROPERTIES) flags_index = count;
    extended[count] = requested[count];
    extended[count + 1] = requested[count + 1];
  }
  if (flags_index == SIZE_MAX) extended[flags_index = count] = CL_QUEUE_PROPERTIES;
  if (extended[flags_index + 1] & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE)) return false;
  extended[flags_index + 1] |= CL_QUEUE_PROFILING_ENABLE;
  return true;
}

static cl_command_queue CL_API_CALL create_queue_with_properties(cl_context context, cl_device_id device,
                                                                 const cl_queue_properties *requested, cl_int *code) {
  cl_queue_properties extended[MAX_PROPERTY_WORDS] = {};
  cl_command_queue plain = profile_tool.next.clCreateCommandQueueWithProperties(context, device, requested, code);
  if (!plain || !add_profiling(requested, extended)) return register_queue(plain, nullptr);
  return select_queue(profile_tool.next.clCreateCommandQueueWithProperties(context, device, extended, nullptr), plain);
}

static const ProfiledQueue *find_hiding_queue(cl_command_queue handle) {
  layer_lock();
  const ProfiledQueue *queue = table_get(&by_handle, handle);
  layer_unlock();
  return queue && queue->hides_profiling ? queue : nullptr;
}

static cl_int CL_API_CALL get_queue_info(cl_command_queue handle, cl_command_queue_info name, size_t size, void *value,
                                         size_t *size_returned) {
  const ProfiledQueue *queue = find_hiding_queue(handle);
  if (queue && name == CL_QUEUE_PROPERTIES_ARRAY && queue->original_properties.status == CL_SUCCESS) {
    if (value && size < queue->original_properties.size) return CL_INVALID_VALUE;
    if (value) memcpy(value, queue->original_properties.words, queue->original_properties.size);
    if (size_returned) *size_returned = queue->original_properties.size;
    return CL_SUCCESS;
  }
  cl_int status = profile_tool.next.clGetCommandQueueInfo(handle, name, size, value, size_returned);
  if (queue && !status && value && name == CL_QUEUE_PROPERTIES)
    *(cl_command_queue_properties *)value &= ~(cl_command_queue_properties)CL_QUEUE_PROFILING_ENABLE;
  return status;
}

static cl_int CL_API_CALL get_profiling_info(cl_event event, cl_profiling_info name, size_t size, void *value,
                                             size_t *size_returned) {
  cl_command_queue queue = nullptr;
  driver.clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue), &queue, nullptr);
  if (find_hiding_queue(queue)) return CL_PROFILING_INFO_NOT_AVAILABLE;
  return profile_tool.next.clGetEventProfilingInfo(event, name, size, value, size_returned);
}

void attach_profiled_queue(ObjectRecord *object) {
  if (object->kind != OBJECT_QUEUE) return;
  layer_lock();
  object->slots[profile_tool.slot] = table_get(&by_handle, object->handle);
  layer_unlock();
}

const cl_icd_dispatch PROFILING_OVERRIDES = {
    .clCreateCommandQueue = create_queue,
    .clCreateCommandQueueWithProperties = create_queue_with_properties,
    .clGetCommandQueueInfo = get_queue_info,
    .clGetEventProfilingInfo = get_profiling_info,
};
