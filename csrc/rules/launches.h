/* The rules for the range and the groups of a launch. */
#ifndef CLBUF_RULES_LAUNCHES_H
#define CLBUF_RULES_LAUNCHES_H

#include "driver/device.h"
#include "rules/validation_error.h"

typedef struct {
  size_t dimensions, global[3], group[3], offset[3];
  bool has_group, has_offset;
} WorkRange;

/* Saturates at UINT64_MAX. */
uint64_t count_work_items(const WorkRange *range);

/* `required` is the group that the kernel declares, or zeros. */
[[nodiscard]] bool check_work_range(const WorkRange *range, const size_t required[3], const Device *device,
                                    ValidationError *error);

#endif
