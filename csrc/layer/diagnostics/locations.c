#include "layer/diagnostics/locations.h"

#include <dlfcn.h>
#include <stdatomic.h>

#include "layer/diagnostics/modules.h"
#include "layer/diagnostics/python.h"
#include "layer/diagnostics/unwinder.h"
#include "layer/support/layout.h"

const MessageLanguage MESSAGE_LANGUAGE = LANGUAGE_C;

static bool is_disabled;
static ScriptLocationFinder *find_script_location;
static const char *_Atomic limitation;

void locations_start(void) {
  static const LayoutField FIELDS[] = {INTEGER_FIELD(Frame, module),
                                       INTEGER_FIELD(Frame, position),
                                       INTEGER_FIELD(Frame, file),
                                       INTEGER_FIELD(Frame, function),
                                       {}};
  store_open(publish_layout("frame", sizeof(Frame), FIELDS) && publish_module_layout());
  if (!python_resolve_symbols()) limitation = "Python's frames, because clbuf does not support this build of Python.";
  find_script_location = (ScriptLocationFinder *)dlsym(RTLD_DEFAULT, SCRIPT_LOCATION_FINDER);
}

bool program_is_clbuf_script(void) { return find_script_location != nullptr; }

void locations_disable(void) { is_disabled = true; }

const char *get_location_limitation(void) { return limitation; }

const char *intern_string(const char *text) { return store_get_text(store_intern_text(text, PRIORITY_HIGH)); }

static SourceLocation make_location(EntryId stack) {
  if (!stack) limitation = "The stacks of some calls, because the program has too many different ones.";
  return (SourceLocation){(const char *)store_get_entry(stack), 0};
}

EntryId get_stack_id(SourceLocation location) {
  return location.file ? store_get_id((const StoreEntry *)location.file) : 0;
}

const Frame *get_stack_frames(EntryId stack, size_t *count) {
  *count = stack ? store_get_entry(stack)->size / sizeof(Frame) : 0;
  return (const Frame *)store_get_entry(stack)->bytes;
}

/* If the thread has Python frames, they replace the native frames from the interpreter's outwards. */
[[nodiscard]] static EntryId merge_python_frames(EntryId native_stack) {
  Frame frames[2 * MAX_FRAMES];
  size_t python_count = python_capture_frames(frames + MAX_FRAMES), native_count, kept_count = 0;
  if (!python_count) return native_stack;
  const Frame *native_frames = get_stack_frames(native_stack, &native_count);
  while (kept_count < native_count && !python_is_interpreter(native_frames[kept_count].module)) kept_count++;
  Frame *first = memcpy(frames + MAX_FRAMES - kept_count, native_frames, kept_count * sizeof *frames);
  return store_intern(first, (kept_count + python_count) * sizeof *frames, PRIORITY_LOW);
}

bool python_find_location(SourceLocation *location) {
  EntryId stack = merge_python_frames(0);
  if (stack) *location = make_location(stack);
  return stack != 0;
}

SourceLocation intern_frames(void *const *frames, size_t count) {
  return make_location(intern_native_stack(frames, count));
}

SourceLocation prepend_frame(SourceLocation location, const char *file, int line, const char *function) {
  Frame frames[1 + 2 * MAX_FRAMES] = {{.position = line > 0 ? (uint32_t)line : 0,
                                       .file = store_intern_text(file, PRIORITY_HIGH),
                                       .function = store_intern_text(function, PRIORITY_HIGH)}};
  size_t count;
  const Frame *outer_frames = get_stack_frames(get_stack_id(location), &count);
  memcpy(frames + 1, outer_frames, count * sizeof *frames);
  return make_location(store_intern(frames, (1 + count) * sizeof *frames, PRIORITY_HIGH));
}

SourceLocation capture_location(void *return_address) {
  if (is_disabled) return (SourceLocation){};
  SourceLocation script;
  if (!find_script_location || !find_script_location(&script))
    return make_location(merge_python_frames(capture_native_stack(return_address)));
  Frame frame = {.position = script.line > 0 ? (uint32_t)script.line : 0,
                 .file = store_intern_text(script.file, PRIORITY_LOW)};
  return make_location(store_intern(&frame, sizeof frame, PRIORITY_LOW));
}

StringBuffer format_frame(const Frame *frame) {
  return frame->module ? format_string("%s+%#x", get_module_path(frame->module), frame->position)
                       : format_string("%s:%u", store_get_text(frame->file), frame->position);
}

StringBuffer format_location(SourceLocation location) {
  if (store_is_shared()) return format_string("\1%u\2", get_stack_id(location));
  size_t count;
  const Frame *frames = get_stack_frames(get_stack_id(location), &count);
  return count ? format_frame(frames) : format_string("?");
}
