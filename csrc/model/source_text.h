/* Finds directives and kernels' parameter lists in source text. Only the compiler interprets them. */
#ifndef CLBUF_MODEL_SOURCE_TEXT_H
#define CLBUF_MODEL_SOURCE_TEXT_H

#include "base/base.h"

constexpr size_t MAX_SOURCE_SIZE = 64 * MIB;

/* An identifier, a number or one punctuation character. The end of the text is a token of length 0. */
typedef struct {
  const char *start;
  size_t length;
} Token;

/* Skips white space, comments, literals and the lines of the preprocessor. */
Token get_next_token(const char *at);

static inline const char *get_token_end(Token token) { return token.start + token.length; }

static inline bool token_is(Token token, const char *text) {
  return token.length == strlen(text) && memcmp(token.start, text, token.length) == 0;
}

static inline bool tokens_equal(Token a, Token b) {
  return a.length && a.length == b.length && memcmp(a.start, b.start, a.length) == 0;
}

static inline size_t get_byte_order_mark_length(const char *text, size_t size) {
  return size >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
}

/* Replaces a character of a path that would end, escape or form a trigraph in the string of a #line directive. */
static inline char escape_path_character(char character) { return strchr("\"\\?\r\n", character) ? '_' : character; }

/* Skips white space, comments and line splices, up to the end of the logical line. */
const char *skip_blanks(const char *at);

/* Whether there is only white space and comments from `start` to `end`, or to the end of the text if that is nullptr.
 */
bool is_blank_text(const char *start, const char *end);

/* A preprocessor directive. `start` is its '#', and `end` is its newline or the end of the text. */
typedef struct {
  const char *start, *end;
  Token name, operand; /* `operand` is the first token after the name. */
} Directive;

static inline bool is_if_directive(Token name) {
  return token_is(name, "if") || token_is(name, "ifdef") || token_is(name, "ifndef");
}

static inline bool is_elif_directive(Token name) {
  return token_is(name, "elif") || token_is(name, "elifdef") || token_is(name, "elifndef");
}

/* Finds the first directive at or after `from`, which is the start or the end of a line. */
[[nodiscard]] bool find_directive(const char *from, Directive *directive);

/* Returns the "name" or <name> that starts at `at`, with its delimiters, or a token of length 0. */
Token read_header_name(const char *at);

/* The text `name(...) {`. Under #if, a source may have several, of which the compiler sees one. */
typedef struct {
  Token name;
  const char *list_start, *list_end; /* These lie just within the parentheses. */
} Definition;

/* Finds the first definition at or after `from`. */
[[nodiscard]] bool find_definition(const char *from, const char *name, Definition *definition);

/* One comma-separated entry of a parameter list. */
typedef struct {
  const char *start, *end;
  Token name; /* This is its last identifier outside attributes and brackets. */
  const char *array_start, *array_end;
} Declaration;

/* Reads the declaration that begins at `from`. Its `end` is the next comma, or the end of the list. */
Declaration parse_declaration(const char *from, const char *list_end);

#endif
