/* The element types that a program's source declares, by name. */
#ifndef CLBUF_MODEL_NAMED_TYPES_H
#define CLBUF_MODEL_NAMED_TYPES_H

#include "model/probe_kernel.h"
#include "model/type_tree.h"

/* Sets program->named_types from `tree`, which it takes over, and from the results of that tree's layout queries. */
[[nodiscard]] bool store_named_types(ProgramState *program, TypeTree *tree, const ProbeResult *results,
                                     ValidationError *error);

/* Looks up a typedef, a tag with or without its keyword, a macro that expands to one, or a built-in type. The result
 * lasts as long as `types`. */
[[nodiscard]] const ElementType *find_named_type(const NamedTypes *types, const char *name, ValidationError *error);

/* Returns the name of the first type from `*index` on, and advances `*index`, which starts at 0. Returns nullptr at the
 * end. */
const char *get_next_type_name(const NamedTypes *types, size_t *index);

#endif
