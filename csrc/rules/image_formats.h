/* The channel orders and channel types of images, and the rules for combining them. */
#ifndef CLBUF_RULES_IMAGE_FORMATS_H
#define CLBUF_RULES_IMAGE_FORMATS_H

#include "rules/validation_error.h"

typedef struct {
  const char *name;
  cl_channel_order code;
  size_t channels;   /* A pixel stores this many. */
  size_t components; /* A colour needs this many of red, green, blue and alpha to set them all. */
} ChannelOrder;

/* What a kernel or a fill sees of a channel. */
typedef enum { CHANNEL_UNORM, CHANNEL_SNORM, CHANNEL_SIGNED, CHANNEL_UNSIGNED, CHANNEL_FLOAT } ChannelKind;

typedef struct {
  const char *name;
  cl_channel_type code;
  ChannelKind kind;
  size_t size;
  bool is_packed; /* The size is then that of a whole pixel. */
} ChannelType;

constexpr int CHANNEL_ORDER_COUNT = 19;
constexpr int CHANNEL_TYPE_COUNT = 16;
extern const ChannelOrder CHANNEL_ORDERS[CHANNEL_ORDER_COUNT];
extern const ChannelType CHANNEL_TYPES[CHANNEL_TYPE_COUNT];

/* These return nullptr for a code that core OpenCL does not have. */
const ChannelOrder *find_channel_order(cl_image_format format);
const ChannelType *find_channel_type(cl_image_format format);

/* Returns 0 for a format that core OpenCL does not have. */
size_t get_pixel_size(cl_image_format format);

/* As in "rgba unorm_int8", for a format that has a pixel size. */
StringBuffer format_image_format(cl_image_format format);

static inline bool formats_equal(cl_image_format a, cl_image_format b) {
  return a.image_channel_order == b.image_channel_order && a.image_channel_data_type == b.image_channel_data_type;
}

/* `supported` is the driver's list for this kind of image and these flags. A format in it is accepted even if the
 * specification calls it invalid. `error` names the nearest supported formats. */
[[nodiscard]] bool check_format_supported(cl_image_format format, const cl_image_format *supported, size_t count,
                                          ValidationError *error);

#endif
