/* ctx:sampler. */
#include "module/classes/classes.h"
#include "module/objects/image.h"

/* Both lists are in the order of OpenCL's codes, which are consecutive. */
static const char *const ADDRESSING_MODES[] = {"none", "clamp_to_edge", "clamp", "repeat", "mirrored_repeat", nullptr};
static const char *const FILTER_MODES[] = {"nearest", "linear", nullptr};

static int new_sampler(lua_State *L) {
  check_argument_count(L, 2);
  Handle *handle = handle_push(L, CLASS_SAMPLER);
  Context *context = check_context(L, 1);
  READ_OPTIONS(options, L, 2, normalized, addressing, filter);
  bool is_normalized = check_optional_boolean(L, options.normalized, "normalized", false);
  cl_addressing_mode addressing = CL_ADDRESS_CLAMP_TO_EDGE;
  cl_filter_mode filter = CL_FILTER_NEAREST;
  if (!lua_isnil(L, options.addressing))
    addressing =
        CL_ADDRESS_NONE + (cl_addressing_mode)check_enum(L, options.addressing, "addressing", ADDRESSING_MODES);
  if (!lua_isnil(L, options.filter)) filter += (cl_filter_mode)check_enum(L, options.filter, "filter", FILTER_MODES);
  if (addressing >= CL_ADDRESS_REPEAT && !is_normalized)
    raise_cl_error(
        L, CL_INVALID_VALUE,
        FORMAT("OpenCL defines %s only for coordinates from 0 to 1", ADDRESSING_MODES[addressing - CL_ADDRESS_NONE]),
        "add normalized = true");
  RAISE_IF_INVALID(L, check_has_images(&context->common, &error));
  cl_int status;
  Sampler *sampler = sampler_new(context, is_normalized, addressing, filter, get_script_location(L), &status);
  check_driver_status(L, status, "creation of a sampler");
  handle->object = &sampler->object;
  lua_settop(L, 3);
  return 1;
}

static void describe_sampler(Object *object, StringBuffer *text) {
  const Sampler *sampler = (Sampler *)object;
  string_append(text, " (%s, %s, %s)", sampler->is_normalized ? "normalized" : "in pixels",
                ADDRESSING_MODES[sampler->addressing - CL_ADDRESS_NONE],
                FILTER_MODES[sampler->filter - CL_FILTER_NEAREST]);
}

const luaL_Reg SAMPLER_CONSTRUCTORS[] = {{"sampler", new_sampler}, {}};

const Class SAMPLER_CLASS = {
    .id = CLASS_SAMPLER, .name = "sampler", .invalid = CL_INVALID_SAMPLER, .describe = describe_sampler};
