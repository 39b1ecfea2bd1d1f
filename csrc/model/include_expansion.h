/* Replaces each #include directive of a source with the text of its file, between #line directives.
 *
 * It evaluates no condition and no macro: a header is expanded under every #if, and the device's compiler selects
 * among them. Whatever cannot be expanded exactly becomes an #error, which matters only if the compiler reaches it. */
#ifndef CLBUF_MODEL_INCLUDE_EXPANSION_H
#define CLBUF_MODEL_INCLUDE_EXPANSION_H

#include "base/vector.h"
#include "driver/device.h"

/* The header name that each `#include MACRO` expands to, in source order. An entry is nullptr until it is known. */
typedef VECTOR(char *) ComputedIncludes;

/* An unknown entry is expanded to a compiler error whose message is this prefix, its index, a space and its name. */
#define COMPUTED_INCLUDE_PREFIX "clbuf_include="

/* Appends missing entries to `computed`. Returns nullptr if allocation fails. The caller frees the result. */
[[nodiscard]] char *expand_includes(const Device *device, const char *source, const char *options,
                                    ComputedIncludes *computed);

#endif
