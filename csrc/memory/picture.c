#include "memory/picture.h"

#include <math.h>

#include "memory/statistics.h"

constexpr size_t MAX_CHANNELS = 4;
constexpr size_t BLOCK_PIXELS = MAX_CONVERTED_ELEMENTS / MAX_CHANNELS;

/* Reads the channels of up to BLOCK_PIXELS pixels. Those of a packed pixel become fractions. */
static void read_pixels(const Picture *picture, size_t first, size_t count, double *values) {
  size_t channel_count = strlen(picture->channels), width = *picture->bit_widths ? 1 : channel_count;
  read_as_doubles(values, picture->type, &picture->scalars, first * width, count * width);
  for (size_t i = count; *picture->bit_widths && i--;) {
    uint32_t bits = (uint32_t)values[i];
    for (size_t channel = 0; channel < channel_count; bits >>= picture->bit_widths[channel++]) {
      uint32_t mask = (1U << picture->bit_widths[channel]) - 1;
      values[i * channel_count + channel] = (double)(bits & mask) / mask;
    }
  }
}

static double get_full_scale(const Picture *picture) {
  if (*picture->bit_widths) return 1;
  return picture->type == TYPE_UCHAR ? UINT8_MAX : picture->type == TYPE_USHORT ? UINT16_MAX : 1;
}

void choose_picture_range(Picture *picture) {
  picture->low = 0;
  picture->high = get_full_scale(picture);
  if (picture->type == TYPE_UCHAR || picture->type == TYPE_USHORT) return;
  size_t channel_count = strlen(picture->channels), pixel_count = picture->width * picture->height;
  double low = INFINITY, high = -INFINITY, values[MAX_CONVERTED_ELEMENTS];
  for (size_t first = 0; first < pixel_count; first += BLOCK_PIXELS) {
    size_t count = min_size(pixel_count - first, BLOCK_PIXELS);
    read_pixels(picture, first, count, values);
    for (size_t channel = 0; channel < channel_count; channel++) {
      if (strchr("ax", picture->channels[channel])) continue;
      for (size_t i = channel; i < count * channel_count; i += channel_count) {
        if (values[i] < low && isfinite(values[i])) low = values[i];
        if (values[i] > high && isfinite(values[i])) high = values[i];
      }
    }
  }
  if (low >= 0 && high <= 1) return;
  picture->low = low == high ? fmin(low, 0) : low;
  picture->high = low == high ? fmax(high, 0) : high;
}

typedef struct {
  double sums[MAX_CHANNELS];
  size_t count;
  PixelClass class;
} Accumulator;

static void accumulate_row(const Picture *picture, size_t y, size_t factor, Accumulator *accumulator) {
  size_t channel_count = strlen(picture->channels), filled_count = 0;
  /* Halving both keeps their difference finite. */
  double range = picture->high / 2 - picture->low / 2, opaque = get_full_scale(picture), values[MAX_CONVERTED_ELEMENTS];
  for (size_t x = 0; x < picture->width; x++) {
    if (x % BLOCK_PIXELS == 0)
      read_pixels(picture, y * picture->width + x, min_size(picture->width - x, BLOCK_PIXELS), values);
    for (size_t channel = 0; channel < channel_count; channel++) {
      double value = values[x % BLOCK_PIXELS * channel_count + channel];
      double level = picture->channels[channel] == 'a' ? value / opaque : (value / 2 - picture->low / 2) / range;
      accumulator->sums[channel] += level > 1 ? 1 : level > 0 ? level : 0;
      if (isnan(value)) accumulator->class = PIXEL_NAN;
      else if (isinf(value) && !accumulator->class) accumulator->class = PIXEL_INFINITE;
    }
    accumulator->count++;
    if (++filled_count < factor) continue;
    filled_count = 0;
    accumulator++;
  }
}

static Pixel resolve_pixel(const Accumulator *accumulator, const char *channels) {
  if (accumulator->class == PIXEL_NAN) return (Pixel){{255, 0, 255, 255}, PIXEL_NAN};
  if (accumulator->class == PIXEL_INFINITE) return (Pixel){{0, 255, 255, 255}, PIXEL_INFINITE};
  Pixel pixel = {{0, 0, 0, 255}, PIXEL_FINITE};
  for (size_t i = 0; channels[i]; i++) {
    uint8_t level = (uint8_t)lrint(accumulator->sums[i] * 255 / (double)accumulator->count);
    for (size_t target = 0; target < MAX_CHANNELS; target++)
      if (channels[i] == "rgba"[target] || (channels[i] == 'l' && target < 3)) pixel.rgba[target] = level;
  }
  return pixel;
}

bool render_picture_row(const Picture *picture, size_t factor, size_t row, Pixel *pixels) {
  size_t width = (picture->width + factor - 1) / factor;
  Accumulator *accumulators = calloc(width, sizeof *accumulators);
  if (!accumulators) return false;
  for (size_t y = row * factor; y < min_size((row + 1) * factor, picture->height); y++)
    accumulate_row(picture, y, factor, accumulators);
  for (size_t x = 0; x < width; x++) pixels[x] = resolve_pixel(&accumulators[x], picture->channels);
  free(accumulators);
  return true;
}
