/* The rules for sizes, ranges, rectangles, patterns and sub-buffers. */
#ifndef CLBUF_RULES_RANGES_H
#define CLBUF_RULES_RANGES_H

#include "base/extent.h"
#include "driver/device.h"
#include "rules/validation_error.h"

constexpr int MAX_PATTERN_SIZE = 128;

/* Where a rectangle lies in its memory, in bytes. A pitch of 0 means packed rows or slices. */
typedef struct {
  size_t origin[3], row_pitch, slice_pitch;
} Layout;

/* The offset of the byte at `position` from the layout's origin. Both pitches must be filled in. */
size_t layout_get_offset(const Layout *layout, const size_t position[3]);

/* The same pitches with the origin at the byte `offset`, written so that no coordinate is beyond its pitch. */
Layout layout_normalize_origin(const Layout *layout, size_t offset);

[[nodiscard]] bool check_allocation_size(uint64_t size, const Device *device, ValidationError *error);
[[nodiscard]] bool check_range(size_t offset, size_t size, size_t limit, const Label *label, ValidationError *error);
[[nodiscard]] bool check_region(const size_t region[3], ValidationError *error);

/* Fills in the pitches that are 0. `side` is "source" or "destination". Buffers need whole rows in each slice. */
[[nodiscard]] bool check_pitches(Layout *layout, const size_t region[3], bool needs_whole_rows, const char *side,
                                 ValidationError *error);

/* For a layout that has passed check_pitches. On success, `bytes` is the rectangle's extent. */
[[nodiscard]] bool check_rectangle(const Layout *layout, const size_t region[3], size_t limit, const char *side,
                                   Extent *bytes, ValidationError *error);

/* `start` is the offset in a buffer, or the address in SVM. */
[[nodiscard]] bool check_pattern(size_t pattern_size, size_t start, size_t size, ValidationError *error);

[[nodiscard]] bool check_sub_buffer_range(cl_buffer_region range, size_t parent_size, const Device *device,
                                          ValidationError *error);
[[nodiscard]] bool check_sub_buffer_origin(size_t origin, const Device *device, ValidationError *error);

#endif
