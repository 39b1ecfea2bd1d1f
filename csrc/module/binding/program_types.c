#include "module/binding/program_types.h"

#include "model/layout_probe.h"
#include "model/named_types.h"
#include "module/binding/waiting.h"
#include "module/objects/interruptible_wait.h"

const ElementType *find_program_type(lua_State *L, ProgramState *program, const char *name, ValidationError *error) {
  bool has_types = query_named_types(program, get_cancellation(&get_runtime(L)->registry), error);
  if (!has_types && error->code == ANALYZER_INTERRUPTED) {
    raise_pending_interrupt(L, nullptr);
    /* The caller must not be interrupted. */
    has_types = query_named_types(program, (Cancellation){}, error);
  }
  return has_types ? find_named_type(program->named_types, name, error) : nullptr;
}

void raise_program_type_error(lua_State *L, const ValidationError *error) {
  if (error->code > 0) raise_error(L, "missing_program", error->cause.text, error->hint.text);
  raise_validation_error(L, error);
}
