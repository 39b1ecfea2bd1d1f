/* The operands of commands: a buffer, an image or SVM on the device's side, and a view or a string on the host's. */
#ifndef CLBUF_COMMANDS_OPERANDS_H
#define CLBUF_COMMANDS_OPERANDS_H

#include "module/commands/command.h"
#include "module/objects/buffer.h"

typedef struct {
  Buffer *buffer; /* One of these two is set. */
  Svm *svm;
  MemoryRegion memory_region;
} Target;

/* These retain the target for `command`. */
Target check_target(Command *command, int index);
Target retain_buffer_target(Command *command, Buffer *buffer);

static inline Target check_buffer_target(Command *command, int index) {
  return retain_buffer_target(command, check_object(command->L, index, CLASS_BUFFER));
}

static inline Target check_buffer_or_image(Command *command, int index) {
  ClassId class = handle_test(command->L, index, CLASS_IMAGE) ? CLASS_IMAGE : CLASS_BUFFER;
  return retain_buffer_target(command, check_object(command->L, index, class));
}

static inline bool is_image(const Target *target) { return target->memory_region.memory->image; }

static inline char *get_svm_address(const Target *target, size_t offset) {
  return target->memory_region.memory->host + target->memory_region.start + offset;
}

/* The size of `target` from `offset`, or 0 if `offset` is beyond its end. */
static inline size_t get_remaining_size(const Target *target, size_t offset) {
  return target->memory_region.size - min_size(offset, target->memory_region.size);
}

/* A buffer as the driver gets it: a handle, and the buffer's offset within that handle. */
typedef struct {
  cl_mem handle;
  size_t start;
} DriverBuffer;

static inline DriverBuffer get_root_driver_buffer(const Buffer *buffer) {
  return (DriverBuffer){buffer->root->handle, buffer->memory.origin};
}

static inline bool is_sub_buffer(const Buffer *buffer) { return buffer->parent && !buffer->memory.image; }

static inline DriverBuffer get_driver_buffer(Command *command, const Buffer *buffer) {
  if (is_sub_buffer(buffer) && TEST_HOOK(should_use_root, command, false)) return get_root_driver_buffer(buffer);
  return (DriverBuffer){buffer->handle, 0};
}

/* A copy to or from an image is a rectangle copy too. */
static inline DriverBuffer get_rectangle_copy_buffer(Command *command, const Buffer *buffer) {
  if (is_sub_buffer(buffer) && TEST_HOOK(should_use_root, command, true)) return get_root_driver_buffer(buffer);
  return (DriverBuffer){buffer->handle, 0};
}

/* Reads the option at `index`, which is a row pitch or a list of that and a slice pitch. */
void read_pitches(lua_State *L, int index, Layout *layout);

struct HostSide {
  const View *view; /* This is nullptr for a string. */
  char *data;
  size_t size;
};

/* Reads the host's side of a transfer, and sets both operands of the call, all but their layouts. */
HostSide check_host_side(Command *command, int index, const Target *target, bool to_device);

/* Returns the host pointer for a prepared transfer. Call it immediately before the driver. */
char *get_host_side_pointer(Command *command, const HostSide *host);

#endif
