/* A hidden buffer, such as a log or a shadow, that the host accesses without waiting for any command of the program.
 * These functions call the driver. */
#ifndef CLBUF_INSTRUMENTATION_DEVICE_BLOCK_H
#define CLBUF_INSTRUMENTATION_DEVICE_BLOCK_H

#include "base/extent.h"
#include "driver/device.h"

/* How the host reaches the blocks of one device. */
typedef struct DeviceChannel {
  struct DeviceChannel *next;
  cl_context context;
  cl_device_id device;
  cl_command_queue side_queue; /* This is nullptr if the device works directly on host memory. */
  bool has_fill;
  size_t max_shadow_size; /* For all shadows together. */
} DeviceChannel;

/* Returns nullptr on failure. */
[[nodiscard]] DeviceChannel *device_channel_new(cl_context context, const Device *device);
void device_channel_free(DeviceChannel *channel);

typedef struct {
  const DeviceChannel *channel;
  cl_mem handle;
  unsigned char *host; /* The contents, if the channel has no side queue. */
} DeviceBlock;

/* The block is zeroed. */
[[nodiscard]] bool device_block_create(DeviceBlock *block, const DeviceChannel *channel, size_t size);

/* Commands in flight may still use the block. */
void device_block_release(DeviceBlock *block);

[[nodiscard]] bool device_block_read(const DeviceBlock *block, Range bytes, void *output);
[[nodiscard]] bool device_block_fill(const DeviceBlock *block, Range bytes, unsigned char value);

#endif
