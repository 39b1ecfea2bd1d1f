/* Python's functions for frames allocate objects, and so need the GIL. This reads the structs as `faulthandler` does.
 * That is safe because only the thread itself changes its frames, which hold references to all that is read. */
#include "layer/diagnostics/python.h"

#include <dlfcn.h>

#include "layer/diagnostics/modules.h"

/* Byte offsets in the structs of one minor version. */
typedef struct {
  uint8_t frame;                       /* In PyThreadState. In 3.11 and 3.12 it points to a _PyCFrame. */
  int8_t cframe_frame;                 /* In _PyCFrame, or -1. */
  uint8_t code, previous, instruction; /* In a frame. */
  uint8_t file, name, bytecode;        /* In PyCodeObject. `bytecode` is 0 where `instruction` is an integer. */
} PythonLayout;

constexpr long FIRST_MINOR_VERSION = 9;
static const PythonLayout LAYOUTS[] = {
#if UINTPTR_MAX > UINT32_MAX
    {24, -1, 32, 24, 104, 104, 112, 0}, {24, -1, 32, 24, 96, 104, 112, 0}, {56, 8, 32, 48, 56, 112, 120, 184},
    {56, 0, 0, 8, 56, 112, 120, 192},   {72, -1, 0, 8, 56, 112, 120, 200}, {72, -1, 0, 8, 56, 112, 120, 208},
    {72, -1, 0, 8, 56, 112, 120, 208},
#elif defined(__i386__)
    {12, -1, 16, 12, 52, 64, 68, 0}, {12, -1, 16, 12, 52, 64, 68, 0}, {40, 4, 16, 24, 28, 80, 84, 116},
    {40, 0, 0, 4, 28, 80, 84, 124},  {52, -1, 0, 4, 28, 80, 84, 124}, {52, -1, 0, 4, 28, 80, 84, 128},
    {56, -1, 0, 4, 28, 80, 84, 128},
#else /* 32-bit Arm aligns 64-bit members differently, but has none before these members until 3.11. */
    {12, -1, 16, 12, 52, 64, 68, 0},
    {12, -1, 16, 12, 52, 64, 68, 0},
#endif
};

static struct {
  const char *(*Py_GetVersion)(void);
  int (*Py_IsInitialized)(void);
  void *(*PyGILState_GetThisThreadState)(void);
  int (*PyCode_Addr2Line)(void *code, int byte_offset);
  ssize_t (*PyUnicode_GetLength)(void *string);
  uint32_t (*PyUnicode_ReadChar)(void *string, ssize_t index);
  const char *(*PyUnicode_AsUTF8)(void *string);
  void *PyCode_Type;
} python;

static const PythonLayout *layout;
static int instruction_unit; /* The bytes for each step of an integer `instruction`. */
static EntryId interpreter_module;

bool python_resolve_symbols(void) {
#define RESOLVE(name) (python.name = (typeof(python.name))dlsym(RTLD_DEFAULT, #name))
  if (!RESOLVE(Py_GetVersion)) return true;
  const char *version = python.Py_GetVersion();
  if (strncmp(version, "3.", 2) != 0 || strstr(version, "free-threading")) return false;
  long minor_version = strtol(version + 2, nullptr, 10);
  size_t index = (size_t)(minor_version - FIRST_MINOR_VERSION);
  if (index >= COUNT_OF(LAYOUTS) || !(RESOLVE(Py_IsInitialized) && RESOLVE(PyGILState_GetThisThreadState) &&
                                      RESOLVE(PyCode_Addr2Line) && RESOLVE(PyUnicode_GetLength) &&
                                      RESOLVE(PyUnicode_ReadChar) && RESOLVE(PyUnicode_AsUTF8) && RESOLVE(PyCode_Type)))
    return false;
  Frame frame;
  if (resolve_native_frame((const char *)python.PyCode_Addr2Line + 1, &frame)) interpreter_module = frame.module;
  instruction_unit = minor_version == 9 ? 1 : 2;
  layout = &LAYOUTS[index];
  return true;
}

bool python_is_interpreter(EntryId module) { return module == interpreter_module; }

static char *read_pointer(const char *object, size_t offset) { return *(char *const *)(object + offset); }

/* Returns the number of bytes. Python represents a byte of a path that is not UTF-8 as U+DC80 to U+DCFF. */
static size_t encode_utf8(uint32_t character, char *bytes) {
  if (character < 0x80 || (character >= 0xDC80 && character <= 0xDCFF)) {
    bytes[0] = (char)character;
    return 1;
  }
  size_t size = character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
  for (size_t i = size - 1; i > 0; i--, character >>= 6) bytes[i] = (char)(0x80 | (character & 0x3F));
  bytes[0] = (char)((0xF00 >> size) | character);
  return size;
}

/* PyUnicode_AsUTF8 allocates unless the string is compact ASCII. */
[[nodiscard]] static EntryId intern_python_string(char *string) {
  constexpr size_t STATE_OFFSET = 4 * sizeof(void *);
  constexpr int COMPACT_ASCII = 0x60;
  if ((string[STATE_OFFSET] & COMPACT_ASCII) == COMPACT_ASCII)
    return store_intern_text(python.PyUnicode_AsUTF8(string), PRIORITY_LOW);
  char text[1024];
  size_t size = 0;
  for (ssize_t i = 0, length = python.PyUnicode_GetLength(string); i < length && size + 4 < sizeof text; i++)
    size += encode_utf8(python.PyUnicode_ReadChar(string, i), text + size);
  text[size] = '\0';
  return store_intern_text(text, PRIORITY_LOW);
}

/* Returns 0 for an instruction that has no line, for which Python gives -1. */
static uint32_t get_frame_line(const char *frame, char *code) {
  int byte_offset = layout->bytecode ? (int)(read_pointer(frame, layout->instruction) - (code + layout->bytecode))
                                     : *(const int *)(frame + layout->instruction) * instruction_unit;
  int line = python.PyCode_Addr2Line(code, byte_offset);
  return line > 0 ? (uint32_t)line : 0;
}

size_t python_capture_frames(Frame *frames) {
  constexpr uintptr_t TAG_BITS = 3;
  constexpr size_t TYPE_OFFSET = sizeof(void *);
  const char *thread = layout && python.Py_IsInitialized() ? python.PyGILState_GetThisThreadState() : nullptr;
  const char *frame = thread ? read_pointer(thread, layout->frame) : nullptr;
  if (frame && layout->cframe_frame >= 0) frame = read_pointer(frame, (size_t)layout->cframe_frame);
  size_t count = 0;
  for (; frame && count < MAX_FRAMES; frame = read_pointer(frame, layout->previous)) {
    char *code = (char *)((uintptr_t)read_pointer(frame, layout->code) & ~TAG_BITS);
    /* The frame through which C enters the interpreter has no code. */
    if (!code || read_pointer(code, TYPE_OFFSET) != python.PyCode_Type) continue;
    frames[count++] = (Frame){.position = get_frame_line(frame, code),
                              .file = intern_python_string(read_pointer(code, layout->file)),
                              .function = intern_python_string(read_pointer(code, layout->name))};
  }
  return count;
}
