#include "module/binding/collector.h"
#include "module/binding/devices.h"
#include "module/binding/tracing.h"
#include "module/binding/waiting.h"
#include "module/classes/classes.h"
#include "module/commands/command.h"

static int new_queue(lua_State *L) {
  check_argument_count(L, 2);
  collect_if_over_threshold(L);
  Handle *handle = handle_push(L, CLASS_QUEUE);
  Context *context = check_context(L, 1);
  READ_OPTIONS(options, L, 2, device, out_of_order, profiling);
  const Device *device = lua_isnil(L, options.device) ? context->devices.items[0]
                                                      : check_device(L, options.device, &context->devices, nullptr);
  bool out_of_order = check_optional_boolean(L, options.out_of_order, "out_of_order", false);
  bool profiling = check_optional_boolean(L, options.profiling, "profiling", true);
  cl_int status;
  Queue *queue = queue_new(context, device, out_of_order, profiling, get_script_location(L), &status);
  check_driver_status(L, status, "creation of a queue");
  handle->object = &queue->object;
  lua_settop(L, 3);
  return 1;
}

static int flush_queue(lua_State *L) {
  check_argument_count(L, 1);
  check_driver_status(L, queue_flush(check_object(L, 1, CLASS_QUEUE)), "flush");
  return 0;
}

static int finish_queue(lua_State *L) {
  check_argument_count(L, 1);
  trace_flush_if_full(get_runtime(L), L);
  wait_for_queue(L, check_object(L, 1, CLASS_QUEUE), "finish");
  return 0;
}

static void describe_queue(Object *object, StringBuffer *text) {
  const Queue *queue = (Queue *)object;
  string_append(text, " %llu on %s (%s%s)", (unsigned long long)queue->number, queue->state.device->name,
                queue->state.order.out_of_order ? "out of order" : "in order", queue->profiling ? ", profiling" : "");
}

static int get_queue_device(lua_State *L) {
  push_device(L, ((Queue *)check_object(L, 1, CLASS_QUEUE))->state.device);
  return 1;
}

const luaL_Reg QUEUE_CONSTRUCTORS[] = {{"queue", new_queue}, {}};

static const luaL_Reg QUEUE_METHODS[] = {{"flush", flush_queue}, {"finish", finish_queue}, {}};

const Class QUEUE_CLASS = {
    .id = CLASS_QUEUE,
    .name = "queue",
    .invalid = CL_INVALID_COMMAND_QUEUE,
    .methods = METHODS(QUEUE_METHODS, MARKER_COMMANDS, TRANSFER_COMMANDS, DEVICE_COMMANDS, RECTANGLE_COMMANDS,
                       MAP_COMMANDS, LAUNCH_COMMANDS),
    .properties = (luaL_Reg[]){{"device", get_queue_device}, {}},
    .describe = describe_queue,
};
