#include "instrumentation/device_block.h"

#include <sys/mman.h>

/* On these drivers a side queue would also have to wait for the threads that run the program's kernels. */
static bool works_on_host_memory(const Device *device) {
  return (device->type & CL_DEVICE_TYPE_CPU) && !(device->driver_kinds & DRIVER_POCL_REMOTE) &&
         (device->driver_kinds & (DRIVER_POCL | DRIVER_INTEL_CPU | DRIVER_OCLGRIND));
}

DeviceChannel *device_channel_new(cl_context context, const Device *device) {
  /* Shadows take little enough that the program's own allocations hardly ever fail because of them. */
  constexpr uint64_t MEMORY_PER_SHADOW_BYTE = 32;
  constexpr uint64_t MAX_SHADOW_SIZE = SIZE_MAX > UINT32_MAX ? 1024 * MIB : 64 * MIB;
  DeviceChannel *channel = malloc(sizeof *channel);
  if (!channel) return nullptr;
  uint64_t share = device->memory / MEMORY_PER_SHADOW_BYTE;
  *channel = (DeviceChannel){.context = context,
                             .device = device->id,
                             .has_fill = device->version >= 120,
                             .max_shadow_size = (size_t)(share < MAX_SHADOW_SIZE ? share : MAX_SHADOW_SIZE)};
  if (works_on_host_memory(device) ||
      (channel->side_queue = driver.clCreateCommandQueue(context, device->id, 0, nullptr)))
    return channel;
  free(channel);
  return nullptr;
}

void device_channel_free(DeviceChannel *channel) {
  if (channel->side_queue) driver.clReleaseCommandQueue(channel->side_queue);
  free(channel);
}

/* The first page of `mapping` holds its size. */
static void CL_CALLBACK unmap_host_memory(cl_mem, void *mapping) { munmap(mapping, *(size_t *)mapping); }

/* Whole pages satisfy each driver's conditions for using host memory in place, and are committed only when written. */
[[nodiscard]] static bool create_on_host(DeviceBlock *block, size_t size) {
  size_t page_size = get_page_size(), mapped_size = align_down_to_page(size + page_size - 1) + page_size;
  unsigned char *mapping = mmap(nullptr, mapped_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return false;
  *(size_t *)mapping = mapped_size;
  block->host = mapping + page_size;
  block->handle = driver.clCreateBuffer(block->channel->context, CL_MEM_USE_HOST_PTR, mapped_size - page_size,
                                        block->host, nullptr);
  if (block->handle && !driver.clSetMemObjectDestructorCallback(block->handle, unmap_host_memory, mapping)) return true;
  device_block_release(block);
  munmap(mapping, mapped_size);
  return false;
}

bool device_block_create(DeviceBlock *block, const DeviceChannel *channel, size_t size) {
  *block = (DeviceBlock){.channel = channel};
  if (!channel->side_queue) return create_on_host(block, size);
  block->handle = driver.clCreateBuffer(channel->context, CL_MEM_READ_WRITE, size, nullptr, nullptr);
  if (block->handle && device_block_fill(block, (Range){0, size}, 0)) return true;
  device_block_release(block);
  return false;
}

void device_block_release(DeviceBlock *block) {
  if (block->handle) driver.clReleaseMemObject(block->handle);
  *block = (DeviceBlock){};
}

bool device_block_read(const DeviceBlock *block, Range bytes, void *output) {
  size_t size = bytes.end - bytes.start;
  if (block->host) return memcpy(output, block->host + bytes.start, size);
  return !driver.clEnqueueReadBuffer(block->channel->side_queue, block->handle, CL_TRUE, bytes.start, size, output, 0,
                                     nullptr, nullptr);
}

bool device_block_fill(const DeviceBlock *block, Range bytes, unsigned char value) {
  size_t size = bytes.end - bytes.start;
  if (block->host) return memset(block->host + bytes.start, value, size);
  cl_command_queue queue = block->channel->side_queue;
  /* A GPU runs a fill as a kernel, which may have to wait for the program's. A write uses its copy engine. */
  if (size > 4 * MIB && block->channel->has_fill)
    return !driver.clEnqueueFillBuffer(queue, block->handle, &value, 1, bytes.start, size, 0, nullptr, nullptr) &&
           !driver.clFinish(queue);
  void *source = malloc(size);
  bool succeeded = source && !driver.clEnqueueWriteBuffer(queue, block->handle, CL_TRUE, bytes.start, size,
                                                          memset(source, value, size), 0, nullptr, nullptr);
  free(source);
  return succeeded && !driver.clFinish(queue);
}
