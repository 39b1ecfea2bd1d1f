#include "instrumentation/kernel_finding.h"

#include <inttypes.h>
#include <stdio.h>

void copy_label(LabelCopy *copy, const Label *label) {
  copy->kind = label->kind;
  copy->location = label->location;
  *copy->name = '\0';
  if (label->name) snprintf(copy->name, sizeof copy->name, "%s", label->name);
}

static StringBuffer format_label_copy(const LabelCopy *copy) {
  return format_label(&(Label){copy->kind, *copy->name ? copy->name : nullptr, copy->location});
}

/* As in "element 64 of `global float* x`". */
static StringBuffer format_target(const KernelFinding *finding) {
  StringBuffer text = {""};
  if (!finding->has_offset) string_append(&text, "%zu bytes", finding->access_size);
  else if (finding->access_size == finding->element_size && finding->offset % (int64_t)finding->element_size == 0)
    string_append(&text, "element %" PRId64, finding->element_index);
  else
    string_append(&text, "%zu byte%s at offset %" PRId64 " (element %" PRId64 ")", finding->access_size,
                  finding->access_size == 1 ? "" : "s", finding->offset, finding->element_index);
  if (*finding->parameter) string_append(&text, " of `%s`", finding->parameter);
  return text;
}

static StringBuffer format_violation(const KernelFinding *finding) {
  StringBuffer object = finding->label.kind ? format_label_copy(&finding->label) : format_string("its memory");
  switch (finding->hazard) {
  case HAZARD_MISALIGNED_ACCESS:
    return format_string("at an address in %s that is not aligned for its type", object.text);
  case HAZARD_ACCESS_AGAINST_FLAGS:
    return format_string("although the flags of %s let kernels only %s it", object.text,
                         finding->is_write ? "read" : "write");
  case HAZARD_UNINITIALIZED_READ:
    return format_string("although nothing has written those bytes of %s", object.text);
  default:
    if (!finding->has_offset) return format_string("outside all the memory that it was given");
    if (!finding->object_size && !finding->label.kind) return format_string("which is a null pointer");
    uint64_t count = finding->object_size / finding->element_size;
    return format_string("outside the %" PRIu64 " bytes (%" PRIu64 " element%s) of %s", finding->object_size, count,
                         count == 1 ? "" : "s", object.text);
  }
}

/* As in "pixel (64, 0), outside an image of size 64 x 48". */
static StringBuffer format_pixel_violation(const KernelFinding *finding) {
  StringBuffer pixel = {""}, size = {""};
  for (size_t i = 0; i < COUNT_OF(finding->pixel) && finding->image_size[i]; i++) {
    string_append(&pixel, "%s%" PRId32, i ? ", " : "", finding->pixel[i]);
    string_append(&size, "%s%" PRIu32, i ? " x " : "", finding->image_size[i]);
  }
  return format_string("pixel (%s), outside an image of size %s", pixel.text, size.text);
}

/* As in "  blur.cl:12: `x[i]` in work-item (64, 0)\n". */
static StringBuffer format_kernel_location(const KernelFinding *finding, const char *source_name) {
  const char *file = *finding->file ? finding->file : source_name;
  StringBuffer text = file ? format_string("  %.400s:%d", file, finding->line)
                           : format_string("  line %d of the kernel's source", finding->line);
  string_append(&text, ": `%s` in work-item %s", finding->expression, finding->dimensions > 1 ? "(" : "");
  for (size_t i = 0; i < finding->dimensions; i++)
    string_append(&text, "%s%" PRIu64, i ? ", " : "", finding->work_item[i]);
  string_append(&text, "%s\n", finding->dimensions > 1 ? ")" : "");
  return text;
}

HazardMessage format_kernel_finding(const KernelFinding *finding, const char *source_name) {
  HazardMessage message;
  if (finding->is_readback)
    snprintf(message.cause, sizeof message.cause,
             "the %s reads %s although no kernel or command has written some of these bytes, from offset %" PRId64,
             finding->origin.operation_name, format_label_copy(&finding->label).text, finding->offset);
  else if (finding->image_size[0])
    snprintf(message.cause, sizeof message.cause, "the %s %s %s", finding->origin.operation_name,
             finding->is_write ? "writes" : "reads", format_pixel_violation(finding).text);
  else
    snprintf(message.cause, sizeof message.cause, "the %s %s %s, %s", finding->origin.operation_name,
             finding->is_write ? "writes" : "reads", format_target(finding).text, format_violation(finding).text);
  snprintf(message.details, sizeof message.details, "%s  on real devices: %s",
           finding->is_readback ? "" : format_kernel_location(finding, source_name).text,
           get_hazard_consequence(finding->hazard));
  message.hint = format_string("%s", get_hazard_hint(finding->hazard));
  return message;
}
