#include "base/source_location.h"

StringBuffer format_label(const Label *label) {
  if (!label->location.file) return format_string("%s", label->kind);
  if (!label->name) return format_string("the %s made at %s", label->kind, format_location(label->location).text);
  return format_string("%s \"%.80s\" (made at %s)", label->kind, label->name, format_location(label->location).text);
}
