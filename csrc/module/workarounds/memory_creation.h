/* Workarounds for the creation of buffers and images, which the classes call directly. */
#ifndef CLBUF_WORKAROUNDS_MEMORY_CREATION_H
#define CLBUF_WORKAROUNDS_MEMORY_CREATION_H

#include "module/binding/errors.h"
#include "module/objects/image.h"

/* Whether the driver lists this format but cannot hold its pixels. */
bool is_format_hidden(const Context *context, cl_image_format format);

/* Raises if the driver would get wrong bytes from a use_host_ptr image of this shape. */
void check_host_image_pitches(lua_State *L, Context *context, const ImageShape *shape);

constexpr cl_mem_flags COPY_OR_ALLOC = CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR;

/* Whether the driver must get neither COPY_OR_ALLOC nor pitches. write_initial_contents then sends any contents. */
bool is_created_without_host_memory(Context *context, const ImageShape *shape, cl_mem_flags flags,
                                    SourceLocation location);
[[nodiscard]] cl_int write_initial_contents(const Image *image, char *host);

/* Applies WORKAROUND_ARRAY_PITCHES_EQUALIZED to the pitch arguments of a call on an image of this `type`. */
void equalize_array_pitches(Context *context, cl_mem_object_type type, size_t *row_pitch, size_t *slice_pitch,
                            SourceLocation location);

/* Sends the contents of a new `buffer` to the device, if a second queue could otherwise overtake them. */
[[nodiscard]] cl_int flush_initial_contents(const Buffer *buffer);

#endif
