/* The commands on images, to which a queue's methods dispatch. */
#ifndef CLBUF_COMMANDS_IMAGES_H
#define CLBUF_COMMANDS_IMAGES_H

#include "module/commands/operands.h"

/* Sets the operand's origin from the option at `origin`. */
void read_image_origin(lua_State *L, int origin, Operand *operand);

/* Sets `region` from the option at `index`. Omitted dimensions extend to the end of the operand's image. */
void read_image_region(lua_State *L, int index, const Operand *operand, size_t region[3]);

[[nodiscard]] bool transfer_image(Command *command, const Target *image, bool to_device, bool uses_fastest_strategy);
[[nodiscard]] bool copy_with_image(Command *command, const Target *from, const Target *to);
[[nodiscard]] bool fill_image(Command *command, const Target *image);

/* One side of a copy as the driver gets it. A buffer has only an offset, in origin[0]. */
typedef struct {
  cl_mem handle;
  const ImageShape *image;
  size_t origin[3];
} CopySide;

CopySide get_copy_side(Command *command, const Buffer *buffer, const Operand *operand);

/* At least one side must be an image. */
[[nodiscard]] cl_int enqueue_copy_region(Command *command, const CopySide *from, const CopySide *to,
                                         const size_t region[3]);

/* `pitches` are the script's own, since validation has replaced those of the call. */
[[nodiscard]] cl_int enqueue_image_transfer(Command *command, const Buffer *image, const HostSide *host,
                                            Layout pitches);
[[nodiscard]] cl_int enqueue_image_fill(Command *command, const Buffer *image, const void *colour);

/* Gives a new view of the packed pixels of `region` the image's format, and the shape that a mapping of it has. The
 * view needs storage for 3 dimensions, and stays flat unless its type divides a row. */
void set_packed_image_shape(View *view, const ImageShape *image, const size_t region[3]);

#endif
