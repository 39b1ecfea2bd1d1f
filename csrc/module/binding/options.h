/* Reads a table of options onto the stack, and names each value's stack index: `options.blocking`. The compiler
 * reduces such a field to the first index plus a constant. An absent option's value is nil. */
#ifndef CLBUF_BINDING_OPTIONS_H
#define CLBUF_BINDING_OPTIONS_H

#include <lua.h>
#include <stddef.h>

/* Pushes the value of each of `keys`, which ends in nullptr, and returns the stack index of the first. */
int read_options(lua_State *L, int index, const char *const keys[]);

/* The same for a table that also has a list part. */
int read_list_options(lua_State *L, int index, const char *const keys[]);

/* Declares `variable`, with a field for each of up to 16 keys of the table at `index`:
 *   READ_OPTIONS(options, L, 2, offset, wait); */
#define READ_OPTIONS(variable, L, index, ...)                                                                          \
  NAME_OPTIONS(variable, read_options(L, index, OPTION_KEYS(__VA_ARGS__)), __VA_ARGS__)

/* The same where the keys depend on the call. The fields name the consecutive indices from `first_index`:
 *   NAME_OPTIONS(options, read_options(L, 2, NAMES(is_image ? "origin" : "offset", "wait")), start, wait); */
#define NAME_OPTIONS(variable, first_index, ...)                                                                       \
  const int variable##_first_index = (first_index);                                                                    \
  const struct {                                                                                                       \
    int __VA_ARGS__;                                                                                                   \
  } variable = {MAP_OPTIONS(OPTION_INDEX, variable, __VA_ARGS__)}

/* For options that several functions read: defines the struct `Type` and `Type read_function(L, index)`. */
#define DEFINE_OPTIONS(Type, read_function, ...)                                                                       \
  typedef struct {                                                                                                     \
    int __VA_ARGS__;                                                                                                   \
  } Type;                                                                                                              \
  static inline Type read_function(lua_State *L, int index) {                                                          \
    const int options_first_index = read_options(L, index, OPTION_KEYS(__VA_ARGS__));                                  \
    const Type options = {MAP_OPTIONS(OPTION_INDEX, options, __VA_ARGS__)};                                            \
    return options;                                                                                                    \
  }

#define OPTION_KEYS(...) ((const char *const[]){MAP_OPTIONS(OPTION_KEY, , __VA_ARGS__) nullptr})
#define OPTION_KEY(variable, key) #key,
#define OPTION_INDEX(variable, key) variable##_first_index + (int)(offsetof(typeof(variable), key) / sizeof(int)),

/* Applies `macro` to each key. The preprocessor does not recurse, so each rescan expands one deferred step. */
#define MAP_OPTIONS(macro, variable, ...) RESCAN_16(MAP_OPTIONS_STEP(macro, variable, __VA_ARGS__))
#define MAP_OPTIONS_STEP(macro, variable, key, ...)                                                                    \
  macro(variable, key) __VA_OPT__(MAP_OPTIONS_DEFER EMPTY_ARGUMENTS(macro, variable, __VA_ARGS__))
#define MAP_OPTIONS_DEFER() MAP_OPTIONS_STEP
#define EMPTY_ARGUMENTS ()
#define RESCAN_16(...) RESCAN_4(RESCAN_4(RESCAN_4(RESCAN_4(__VA_ARGS__))))
#define RESCAN_4(...) RESCAN(RESCAN(RESCAN(RESCAN(__VA_ARGS__))))
#define RESCAN(...) __VA_ARGS__

#endif
