#include "model/source_text.h"

#include <ctype.h>

static bool is_identifier_character(char character) { return isalnum((unsigned char)character) || character == '_'; }

static size_t get_splice_length(const char *at) {
  return at[0] != '\\' ? 0 : at[1] == '\n' ? 2 : at[1] == '\r' && at[2] == '\n' ? 3 : 0;
}

/* Returns the end of the comment or literal that starts here, or `at` itself if none does. */
static const char *skip_comment_or_literal(const char *at) {
  if (at[0] == '/' && at[1] == '*') {
    const char *end = strstr(at + 2, "*/");
    return end ? end + 2 : at + strlen(at);
  }
  bool is_comment = at[0] == '/' && at[1] == '/';
  if (!is_comment && *at != '"' && *at != '\'') return at;
  const char *end = at + 1;
  while (*end && *end != '\n' && (is_comment || *end != *at))
    end += get_splice_length(end) ? get_splice_length(end) : !is_comment && *end == '\\' && end[1] ? 2 : 1;
  return end + (*end && *end != '\n');
}

static Token read_token(const char *at) {
  size_t length = 0;
  while (is_identifier_character(at[length])) length++;
  return (Token){at, length || !*at ? length : 1};
}

const char *skip_blanks(const char *at) {
  for (;;) {
    if (get_splice_length(at)) at += get_splice_length(at);
    else if (at[0] == '/' && (at[1] == '*' || at[1] == '/')) at = skip_comment_or_literal(at);
    else if (*at != '\n' && isspace((unsigned char)*at)) at++;
    else return at;
  }
}

bool is_blank_text(const char *start, const char *end) {
  while (*(start = skip_blanks(start)) == '\n') start++;
  return end ? start >= end : !*start;
}

static const char *find_line_end(const char *at) {
  while (*(at += strcspn(at, "\n\\/\"'")) && *at != '\n') {
    const char *end = get_splice_length(at) ? at + get_splice_length(at) : skip_comment_or_literal(at);
    at = end == at ? at + 1 : end;
  }
  return at;
}

bool find_directive(const char *from, Directive *directive) {
  while (*(from = skip_blanks(from)) != '#') {
    if (!*(from = find_line_end(from))) return false;
    from++;
  }
  *directive = (Directive){from, find_line_end(from), read_token(skip_blanks(from + 1)), {}};
  if (directive->name.start == directive->end) directive->name.length = 0;
  directive->operand = read_token(skip_blanks(get_token_end(directive->name)));
  return true;
}

Token read_header_name(const char *at) {
  if (*at != '"' && *at != '<') return (Token){at, 0};
  size_t length = strcspn(at + 1, *at == '"' ? "\"\n" : ">\n") + 1;
  return (Token){at, at[length] && at[length] != '\n' ? length + 1 : 0};
}

Token get_next_token(const char *at) {
  for (bool in_directive = false; *at;) {
    const char *end = skip_comment_or_literal(at + get_splice_length(at));
    if (end != at) {
      at = end;
      continue;
    }
    in_directive = *at == '#' || (in_directive && *at != '\n');
    if (!in_directive && !isspace((unsigned char)*at)) break;
    at++;
  }
  return read_token(at);
}

static Token advance_token(Token token) { return get_next_token(get_token_end(token)); }

static int get_depth_change(Token token) {
  return token_is(token, "(") || token_is(token, "[") ? 1 : token_is(token, ")") || token_is(token, "]") ? -1 : 0;
}

/* Returns the bracket that closes this one. */
static Token find_closing_bracket(Token token) {
  for (int depth = get_depth_change(token); depth > 0 && token.length; depth += get_depth_change(token))
    token = advance_token(token);
  return token;
}

static Token skip_attributes(Token token) {
  while (token_is(token, "__attribute__") || token_is(token, "__attribute"))
    token = advance_token(find_closing_bracket(advance_token(token)));
  return token;
}

bool find_definition(const char *from, const char *name, Definition *definition) {
  for (Token token = get_next_token(from); token.length; token = advance_token(token)) {
    if (!token_is(token, name) || !token_is(advance_token(token), "(")) continue;
    Token list_end = find_closing_bracket(advance_token(token)), brace = skip_attributes(advance_token(list_end));
    if (!token_is(brace, "{")) continue;
    *definition = (Definition){token, get_token_end(advance_token(token)), list_end.start};
    return true;
  }
  return false;
}

Declaration parse_declaration(const char *from, const char *list_end) {
  Declaration declaration = {.start = from};
  int depth = 0;
  Token token = skip_attributes(get_next_token(from));
  for (; token.start < list_end && (depth || !(token_is(token, ",") || token_is(token, ")")));
       token = skip_attributes(advance_token(token))) {
    if (token_is(token, "[")) {
      declaration.array_start = token.start;
      token = find_closing_bracket(token);
      declaration.array_end = get_token_end(token);
      continue;
    }
    depth += get_depth_change(token);
    if (is_identifier_character(*token.start)) declaration.name = token;
  }
  declaration.end = token.start < list_end ? token.start : list_end;
  return declaration;
}
