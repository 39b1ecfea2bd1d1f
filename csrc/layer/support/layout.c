#include "layer/support/layout.h"

#include <stdio.h>
#include <sys/mman.h>

#include "base/string_buffer.h"
#include "layer/support/shared_file.h"

bool publish_layout(const char *name, size_t struct_size, const LayoutField *fields) {
  char text[2048];
  size_t length = (size_t)snprintf(text, sizeof text, "%zu\n", struct_size);
  for (const LayoutField *field = fields; field->name && length < sizeof text; field++)
    length += (size_t)snprintf(text + length, sizeof text - length, "%s %zu %c%zu %s\n", field->name, field->offset,
                               field->is_text ? 'c' : 'I', field->size, field->enumerators ? field->enumerators : "");
  char *file = length < sizeof text ? shared_file_map(format_string("%s.layout", name).text, 0, length) : nullptr;
  if (!file) return false;
  /* Every process of the run writes the same bytes. */
  memcpy(file, text, length);
  munmap(file, length);
  return true;
}
