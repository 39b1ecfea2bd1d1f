/* Types and their values as text. */
#ifndef CLBUF_MEMORY_TYPE_FORMAT_H
#define CLBUF_MEMORY_TYPE_FORMAT_H

#include <stdio.h>

#include "memory/element_type.h"

/* Returns the shortest text that reads back as the scalar at `data`. */
StringBuffer format_scalar(Type type, const char *data);

/* Writes the element at `data` in the syntax of a Lua table. Long arrays and large elements are abbreviated. */
void write_element(FILE *out, const ElementType *type, const char *data);

/* Writes the type's name. For a struct or union, lines follow with the offset and size of each field and of padding. */
void write_type_layout(FILE *out, const ElementType *type);

/* Returns a hint for an error message, which says how the members of the type are selected. */
StringBuffer format_member_hint(const ElementType *type);

#endif
