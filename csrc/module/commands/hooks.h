/* The points at which a workaround changes a command, in the order of its path. A null hook leaves the plain path. */
#ifndef CLBUF_COMMANDS_HOOKS_H
#define CLBUF_COMMANDS_HOOKS_H

#include "module/binding/view.h"
#include "module/objects/buffer.h"
#include "module/objects/kernel.h"

typedef struct Command Command;
typedef struct HostSide HostSide;
typedef struct RectangleSide RectangleSide;

typedef struct CommandHooks {
  /* While the arguments are read. The validate hooks may raise. */
  void (*validate_wait)(Command *command, const Event *event);
  void (*validate_allocation)(Command *command, Buffer *root);
  void (*validate_image_argument)(Command *command, const Kernel *kernel, const Parameter *parameter,
                                  cl_image_format format);
  bool (*should_recreate_kernel)(Command *command, const Kernel *kernel);
  /* Returns the offset at which the driver puts `size` bytes of local memory, after `used_size` bytes. */
  uint64_t (*align_local_memory)(Command *command, uint64_t used_size, uint64_t size);
  /* Whether the driver gets a sub-buffer's root in its place. */
  bool (*should_use_root)(Command *command, bool is_rectangle_copy);

  /* After hazard detection. */
  void (*route_out_of_order)(Command *command);
  void (*reduce_wait_list)(Command *command);
  void (*before_host_read)(Command *command, const View *source);
  void (*before_buffer_map)(Command *command, const Buffer *buffer);
  bool avoids_blocking_behind_user_event;

  /* Each of these overrides the plain function of the same name. */
  cl_int (*enqueue_launch)(Command *command, Kernel *kernel);
  cl_int (*enqueue_rectangle)(Command *command, const RectangleSide *from, const RectangleSide *to, char *data);
  cl_int (*enqueue_image_transfer)(Command *command, const Buffer *image, const HostSide *host, Layout pitches);
  cl_int (*enqueue_image_copy)(Command *command, const Buffer *from, const Buffer *to);
  cl_int (*enqueue_image_fill)(Command *command, const Buffer *image, const void *colour);
  void (*submit_unmap)(Command *command, Mapping *mapping);

  /* After the driver has accepted the command. */
  void (*after_enqueue)(Command *command);
  void (*correct_mapped_layout)(Command *command, Layout *layout, const size_t region[3]);
  void (*record_side_queue_command)(Command *command, const Event *event);
} CommandHooks;

#define CALL_HOOK(name, command, ...)                                                                                  \
  ((command)->hooks->name ? (command)->hooks->name(command __VA_OPT__(, ) __VA_ARGS__) : (void)0)
#define TEST_HOOK(name, command, ...) ((command)->hooks->name && (command)->hooks->name(command, __VA_ARGS__))
#define CALL_OVERRIDABLE(name, command, ...)                                                                           \
  ((command)->hooks->name ? (command)->hooks->name(command, __VA_ARGS__) : name(command, __VA_ARGS__))

#endif
