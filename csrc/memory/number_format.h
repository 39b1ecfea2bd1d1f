/* Floating-point numbers as text. */
#ifndef CLBUF_MEMORY_NUMBER_FORMAT_H
#define CLBUF_MEMORY_NUMBER_FORMAT_H

#include "base/string_buffer.h"
#include "memory/element.h"

/* Returns the shortest text that reads back as `value`, which is a value of the floating-point `type`. The style is
 * that of %g, and the decimal mark is a point in every locale. */
StringBuffer format_float(Type type, double value);

#endif
