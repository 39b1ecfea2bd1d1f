/* v:set_pointer, which stores the address of one block of SVM in another. */
#include "module/classes/view_methods.h"
#include "module/objects/svm.h"

static Svm *check_svm_backing(lua_State *L, const View *view) {
  Backing *backing = view_get_backing(view);
  if (backing->kind == BACKING_MAPPING && !((Mapping *)backing)->target.handle)
    return (Svm *)((Mapping *)backing)->target.object;
  if (backing->kind != BACKING_SVM)
    raise_cl_error(L, CL_INVALID_VALUE, "a kernel can use a pointer only if both the view and the target are SVM",
                   "create both with ctx:svm, or store offsets");
  return (Svm *)backing;
}

static int set_pointer(lua_State *L) {
  check_argument_count(L, 3);
  lua_Integer index = check_integer(L, 2, "the index");
  const View *view = check_view(L, 1);
  size_t size = view->type->size;
  if (size < sizeof(void *) || view->type->kind != KIND_SCALAR || type_is_float(view->scalar))
    raise_cl_error(L, CL_INVALID_VALUE, FORMAT("a pointer does not fit a view of %s", view->type->name),
                   "use :as(\"ulong\")");
  size_t offset = view_get_element_offset(L, view, index);
  view_validate_access(L, 1, ACCESS_WRITE, offset, size);
  const View *target = is_null(L, 3) ? nullptr : check_view(L, 3);
  Svm *svm = check_svm_backing(L, view), *pointee = target ? check_svm_backing(L, target) : nullptr;
  if (pointee)
    RAISE_IF_INVALID(L, check_same_context(svm->state.memory.context, pointee->state.memory.context,
                                           &pointee->state.memory.label, &error));
  uint64_t address = target ? (uintptr_t)target->data : 0;
  if (size == sizeof address) memcpy(view->data + offset, &address, sizeof address);
  else memcpy(view->data + offset, &(uint32_t){(uint32_t)address}, sizeof(uint32_t));
  size_t start = (size_t)(view->data - svm->state.memory.host) + offset;
  svm_set_pointer(svm, (Range){start, start + size}, pointee);
  lua_settop(L, 1);
  return 1;
}

const luaL_Reg POINTER_METHODS[] = {{"set_pointer", set_pointer}, {}};
