/* clbuf.editline: line editing, history and completion for the REPL. */
#include <errno.h>
#include <histedit.h>
#include <lauxlib.h>
#include <locale.h>
#include <lua.h>
#include <signal.h>
#include <string.h>

#include "module/entry_points.h"

static constexpr char EDITOR_METATABLE[] = "clbuf.editor";
constexpr int MAX_HISTORY_LINES = 1000;

typedef struct {
  EditLine *line;
  History *history;
  lua_State *L;
  const char *prompt;
  bool is_cancelled, has_error;
} Editor;

static Editor *get_editor(EditLine *line) {
  void *editor;
  el_get(line, EL_CLIENTDATA, &editor);
  return editor;
}

static const char *get_prompt(EditLine *line) { return get_editor(line)->prompt; }

/* The completer, which is argument 3 of read_line, takes the text before the cursor, and returns the text to insert
 * and the candidates to list. */
static unsigned char complete_name(EditLine *line, int) {
  lua_State *L = get_editor(line)->L;
  const LineInfo *info = el_line(line);
  int top = lua_gettop(L);
  lua_pushvalue(L, 3);
  lua_pushlstring(L, info->buffer, (size_t)(info->cursor - info->buffer));
  unsigned char result = CC_REFRESH_BEEP;
  if (lua_pcall(L, 1, 2, 0) != LUA_OK) {
    /* The error stays on the stack, and read_line raises it once libedit has restored the terminal. */
    get_editor(line)->has_error = true;
    return CC_EOF;
  }
  if (lua_rawlen(L, -2) && el_insertstr(line, lua_tostring(L, -2)) == 0) result = CC_REFRESH;
  else if (lua_isstring(L, -1) && printf("\n%s\n", lua_tostring(L, -1)) > 0) result = CC_REDISPLAY;
  lua_settop(L, top);
  return result;
}

/* Ctrl-C reaches the editor as a key. A signal that came between two of its reads would go unnoticed until the next. */
static unsigned char cancel_line(EditLine *line, int) {
  get_editor(line)->is_cancelled = true;
  return CC_EOF;
}

static Editor *check_editor(lua_State *L) {
  Editor *editor = luaL_checkudata(L, 1, EDITOR_METATABLE);
  luaL_argcheck(L, editor->line, 1, "the editor is closed");
  return editor;
}

/* Returns the line, or nil at the end of the input. A line that a signal interrupted counts as empty. */
static int read_line(lua_State *L) {
  Editor *editor = check_editor(L);
  editor->prompt = luaL_checkstring(L, 2);
  editor->L = L;
  int count = 0;
  editor->is_cancelled = editor->has_error = false;
  /* Without this, keys that are typed just after the prompt appears could still be the terminal's to interpret. */
  el_set(editor->line, EL_PREP_TERM, 1);
  errno = 0;
  const char *text = el_gets(editor->line, &count);
  if (editor->has_error) return lua_error(L);
  if (editor->is_cancelled || (!text && count < 0 && errno == EINTR)) text = "";
  if (editor->is_cancelled) raise(SIGINT);
  if (!text) return 0;
  lua_pushlstring(L, text, strcspn(text, "\n"));
  return 1;
}

static int run_history_operation(lua_State *L, int operation) {
  HistEvent event;
  history(check_editor(L)->history, &event, operation, luaL_checkstring(L, 2));
  return 0;
}

static int add_history_entry(lua_State *L) { return run_history_operation(L, H_ENTER); }
static int load_history(lua_State *L) { return run_history_operation(L, H_LOAD); }
static int save_history(lua_State *L) { return run_history_operation(L, H_SAVE); }

static int close_editor(lua_State *L) {
  Editor *editor = luaL_checkudata(L, 1, EDITOR_METATABLE);
  if (editor->line) el_end(editor->line);
  if (editor->history) history_end(editor->history);
  *editor = (Editor){};
  return 0;
}

static int open_editor(lua_State *L) {
  Editor *editor = memset(lua_newuserdatauv(L, sizeof *editor, 0), 0, sizeof *editor);
  luaL_setmetatable(L, EDITOR_METATABLE);
  /* libedit drops every character beyond ASCII in the C locale. */
  setlocale(LC_CTYPE, "");
  editor->history = history_init();
  editor->line = el_init("clbuf", stdin, stdout, stderr);
  if (!editor->history || !editor->line) return luaL_error(L, "cannot start the line editor");
  HistEvent event;
  history(editor->history, &event, H_SETSIZE, MAX_HISTORY_LINES);
  history(editor->history, &event, H_SETUNIQUE, 1);
  el_set(editor->line, EL_CLIENTDATA, editor);
  el_set(editor->line, EL_PROMPT, get_prompt);
  el_set(editor->line, EL_EDITOR, "emacs");
  el_set(editor->line, EL_SIGNAL, 1);
  el_set(editor->line, EL_HIST, history, editor->history);
  el_set(editor->line, EL_ADDFN, "complete", "Complete a name", complete_name);
  el_set(editor->line, EL_BIND, "^I", "complete", nullptr);
  el_set(editor->line, EL_ADDFN, "cancel", "Drop the statement", cancel_line);
  el_set(editor->line, EL_SETTY, "-d", "-intr", nullptr);
  el_set(editor->line, EL_BIND, "^C", "cancel", nullptr);
  el_set(editor->line, EL_BIND, "^R", "em-inc-search-prev", nullptr);
  el_set(editor->line, EL_BIND, "^W", "ed-delete-prev-word", nullptr);
  el_set(editor->line, EL_BIND, "\033[3~", "ed-delete-next-char", nullptr);
  el_source(editor->line, nullptr);
  return 1;
}

int luaopen_clbuf_editline(lua_State *L) {
  static const luaL_Reg METHODS[] = {{"read", read_line},
                                     {"remember", add_history_entry},
                                     {"load", load_history},
                                     {"save", save_history},
                                     {"__gc", close_editor},
                                     {"__close", close_editor},
                                     {}};
  luaL_newmetatable(L, EDITOR_METATABLE);
  luaL_setfuncs(L, METHODS, 0);
  lua_setfield(L, -1, "__index");
  lua_pushcfunction(L, open_editor);
  return 1;
}
