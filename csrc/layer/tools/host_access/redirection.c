#include "layer/tools/host_access/redirection.h"

enum { SOURCE, DESTINATION };

static _Thread_local void *next_pointers[2] __attribute__((tls_model("initial-exec")));

void redirect_next_transfer(void *source, void *destination) {
  next_pointers[SOURCE] = source;
  next_pointers[DESTINATION] = destination;
}

static void *select_pointer(int side, const void *program_pointer) {
  void *pointer = next_pointers[side];
  next_pointers[side] = nullptr;
  return pointer ? pointer : (void *)program_pointer;
}

#define DEFINE_OVERRIDES(verb, Verb, side, Pointer)                                                                    \
  static cl_int CL_API_CALL verb##_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,      \
                                          size_t size, Pointer pointer, EVENT_PARAMETERS) {                            \
    return host_access_tool.next.clEnqueue##Verb##Buffer(queue, buffer, blocking, offset, size,                        \
                                                         select_pointer(side, pointer), wait_count, waits, event);     \
  }                                                                                                                    \
  static cl_int CL_API_CALL verb##_rectangle(                                                                          \
      cl_command_queue queue, cl_mem buffer, cl_bool blocking, const size_t *buffer_origin, const size_t *host_origin, \
      const size_t *region, size_t buffer_row_pitch, size_t buffer_slice_pitch, size_t host_row_pitch,                 \
      size_t host_slice_pitch, Pointer pointer, EVENT_PARAMETERS) {                                                    \
    return host_access_tool.next.clEnqueue##Verb##BufferRect(                                                          \
        queue, buffer, blocking, buffer_origin, host_origin, region, buffer_row_pitch, buffer_slice_pitch,             \
        host_row_pitch, host_slice_pitch, select_pointer(side, pointer), wait_count, waits, event);                    \
  }                                                                                                                    \
  static cl_int CL_API_CALL verb##_image(cl_command_queue queue, cl_mem image, cl_bool blocking, const size_t *origin, \
                                         const size_t *region, size_t row_pitch, size_t slice_pitch, Pointer pointer,  \
                                         EVENT_PARAMETERS) {                                                           \
    return host_access_tool.next.clEnqueue##Verb##Image(queue, image, blocking, origin, region, row_pitch,             \
                                                        slice_pitch, select_pointer(side, pointer), wait_count, waits, \
                                                        event);                                                        \
  }
DEFINE_OVERRIDES(read, Read, DESTINATION, void *)
DEFINE_OVERRIDES(write, Write, SOURCE, const void *)

static cl_int CL_API_CALL copy_svm(cl_command_queue queue, cl_bool blocking, void *destination, const void *source,
                                   size_t size, EVENT_PARAMETERS) {
  return host_access_tool.next.clEnqueueSVMMemcpy(queue, blocking, select_pointer(DESTINATION, destination),
                                                  select_pointer(SOURCE, source), size, wait_count, waits, event);
}

const cl_icd_dispatch REDIRECTION_OVERRIDES = {.clEnqueueReadBuffer = read_buffer,
                                               .clEnqueueReadBufferRect = read_rectangle,
                                               .clEnqueueReadImage = read_image,
                                               .clEnqueueWriteBuffer = write_buffer,
                                               .clEnqueueWriteBufferRect = write_rectangle,
                                               .clEnqueueWriteImage = write_image,
                                               .clEnqueueSVMMemcpy = copy_svm};
