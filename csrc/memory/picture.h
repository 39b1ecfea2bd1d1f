/* Converts a 2D array of values to 8-bit pixels. */
#ifndef CLBUF_MEMORY_PICTURE_H
#define CLBUF_MEMORY_PICTURE_H

#include "memory/element.h"
#include "memory/strided.h"

/* A larger value takes precedence where several pixels are reduced to one. */
typedef enum { PIXEL_FINITE, PIXEL_INFINITE, PIXEL_NAN } PixelClass;

typedef struct {
  uint8_t rgba[4], class;
} Pixel;

typedef struct {
  StridedArray scalars;
  Type type;
  size_t width, height;
  /* This has a letter for each channel of a pixel: r, g, b, a, l for grey, or x for an unused one. */
  const char *channels;
  /* If the first is not 0, a pixel is one scalar, and these are its channels' widths, from the lowest bits up. */
  uint8_t bit_widths[4];
  double low, high; /* These values become 0 and 255. */
} Picture;

/* Sets `low` and `high`: to the type's range for uchar and ushort, else to 0 and 1 if all finite colour values lie
 * between those, else to their minimum and maximum. */
void choose_picture_range(Picture *picture);

/* Reduces each square of `factor` by `factor` source pixels in one row of such squares to its mean. NaN is magenta, and
 * an infinity cyan. Returns false if there is no memory. */
[[nodiscard]] bool render_picture_row(const Picture *picture, size_t factor, size_t row, Pixel *pixels);

#endif
