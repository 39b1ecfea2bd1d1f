/* Describes a struct in a shared file to lua/clbuf/cli/tools/layout.lua, so that only C defines its layout. */
#ifndef CLBUF_LAYER_SUPPORT_LAYOUT_H
#define CLBUF_LAYER_SUPPORT_LAYOUT_H

#include "base/base.h"

typedef struct {
  const char *name;
  size_t offset, size;
  bool is_text;
  const char *enumerators; /* The comma-separated names of the values from 1 on, or nullptr. */
} LayoutField;

#define LAYOUT_FIELD(Type, member, is_text, names)                                                                     \
  {#member, offsetof(Type, member), sizeof((Type *)0)->member, is_text, names}
#define INTEGER_FIELD(Type, member) LAYOUT_FIELD(Type, member, false, nullptr)
#define TEXT_FIELD(Type, member) LAYOUT_FIELD(Type, member, true, nullptr)
#define ENUM_FIELD(Type, member, names) LAYOUT_FIELD(Type, member, false, names)

/* Writes the file `name`.layout. `fields` are in order of offset, and end with a zeroed one. */
[[nodiscard]] bool publish_layout(const char *name, size_t struct_size, const LayoutField *fields);

#endif
