/* One transfer between the host and a device: a contiguous range, a rectangle in a buffer, or a part of an image. */
#ifndef CLBUF_TRANSFER_TRANSFER_H
#define CLBUF_TRANSFER_TRANSFER_H

#include "rules/images.h"

/* Rows of bytes in the host's address space. Both pitches are filled in. */
typedef struct {
  char *first;
  size_t row_pitch, slice_pitch;
} HostRows;

/* The caller has validated it, and it is not empty. */
typedef struct {
  const Device *device;
  cl_command_queue queue;
  cl_mem memory;
  const ImageShape *image; /* This is nullptr for a buffer. */
  bool to_device;
  size_t region[3]; /* The width is in bytes, for an image too. */
  Layout layout;    /* This is the device's side. An image has only an origin, which is in pixels. */
  HostRows host;
  /* A strategy may call this once, when the calling thread would otherwise be idle. It may be nullptr. */
  void (*while_waiting)(void *argument);
  void *argument;
} Transfer;

/* These set the region of a transfer whose other fields are set. `host` is the first byte transferred, and both pitches
 * of `layout` are nonzero. The region of an image is in pixels. */
void transfer_set_contiguous(Transfer *transfer, size_t offset, size_t size, char *host);
void transfer_set_rectangle(Transfer *transfer, const Layout *layout, const size_t region[3], HostRows host);
void transfer_set_image(Transfer *transfer, const ImageShape *image, const size_t origin[3], const size_t region[3],
                        HostRows host);

static inline size_t transfer_get_size(const Transfer *transfer) {
  return transfer->region[0] * transfer->region[1] * transfer->region[2];
}

/* The addresses from the first byte of the host's side to its last. */
static inline Range transfer_get_host_range(const Transfer *transfer) {
  const HostRows *host = &transfer->host;
  uintptr_t last_row = (uintptr_t)host->first + (transfer->region[2] - 1) * host->slice_pitch +
                       (transfer->region[1] - 1) * host->row_pitch;
  return (Range){(uintptr_t)host->first, last_row + transfer->region[0]};
}

static inline HostRows make_packed_rows(char *first, const size_t region[3]) {
  return (HostRows){first, region[0], region[0] * region[1]};
}

/* The bytes of a buffer that `transfer` covers. */
Extent transfer_get_extent(const Transfer *transfer);

/* Returns the largest chunk of at most `max_bytes` that one command can transfer from `start`, which counts packed
 * bytes in row order. The chunk is part of a row, whole rows of one slice, or whole slices. */
Transfer transfer_get_chunk(const Transfer *transfer, size_t start, size_t max_bytes);

/* Enqueues `transfer` as one command. */
[[nodiscard]] cl_int transfer_enqueue(const Transfer *transfer, cl_bool blocking, cl_uint wait_count,
                                      const cl_event *waits, cl_event *event);

/* The same for an image, with the caller's pitch arguments, which must describe `transfer->host`. */
[[nodiscard]] cl_int transfer_enqueue_image(const Transfer *transfer, const Layout *pitches, cl_bool blocking,
                                            cl_uint wait_count, const cl_event *waits, cl_event *event);

/* Copies between `transfer->host` and `other`, in the transfer's direction and on the calling thread. With
 * `bypasses_cache`, call the loops' fence before another thread reads the result. */
void transfer_copy_rows(const Transfer *transfer, HostRows other, bool bypasses_cache);

#endif
