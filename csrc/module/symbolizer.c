/* clbuf.symbolizer: converts addresses in ELF files to functions and source lines, with libdw. */
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <lauxlib.h>
#include <stdlib.h>
#include <string.h>

#include "base/modification_stamp.h"
#include "module/entry_points.h"

#define MODULE_METATABLE "clbuf.symbolizer.module"

/* From the C++ ABI. The result is allocated with malloc. */
char *demangle_name(const char *name, char *buffer, size_t *size, int *status) __asm__("__cxa_demangle");

constexpr int MAX_INLINE_DEPTH = 128;

typedef struct {
  Dwfl *session;
  Dwfl_Module *module;
} Module;

/* The functions that contain an address, the outermost first. All but the first are inlined. */
typedef struct {
  Dwarf_Addr address;
  bool is_exhaustive; /* Also search functions that do not contain the address, as a lambda's DIE may be in one. */
  int count;
  Dwarf_Die functions[MAX_INLINE_DEPTH];
} FunctionSearch;

typedef struct {
  const char *file;
  int line;
} SourceLine;

// NOLINTNEXTLINE(misc-no-recursion): DIEs form a tree.
static void search_functions(Dwarf_Die *parent, FunctionSearch *search) {
  Dwarf_Die die;
  int initial_count = search->count;
  for (int status = dwarf_child(parent, &die); status == 0 && search->count == initial_count;
       status = dwarf_siblingof(&die, &die)) {
    int tag = dwarf_tag(&die);
    bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
    bool has_address = (is_function || tag == DW_TAG_lexical_block) && dwarf_haspc(&die, search->address) > 0;
    if (has_address && is_function && search->count < MAX_INLINE_DEPTH) search->functions[search->count++] = die;
    if (has_address || tag == DW_TAG_namespace || search->is_exhaustive) search_functions(&die, search);
  }
}

/* Clang emits no .debug_aranges, which libdw's own lookup needs. */
[[nodiscard]] static Dwarf_Die *find_unit(Dwfl_Module *module, Dwarf_Addr address, Dwarf_Addr *bias) {
  Dwarf_Die *unit = nullptr;
  while ((unit = dwfl_module_nextcu(module, unit, bias)) && dwarf_haspc(unit, address - *bias) <= 0) {
  }
  return unit;
}

static const char *get_string_attribute(Dwarf_Die *die, unsigned name) {
  Dwarf_Attribute attribute;
  return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static SourceLine get_call_site(Dwarf_Die *unit, Dwarf_Die *inlined_function) {
  Dwarf_Attribute attribute;
  Dwarf_Word file_index, line;
  Dwarf_Files *files;
  if (dwarf_formudata(dwarf_attr(inlined_function, DW_AT_call_file, &attribute), &file_index) != 0 ||
      dwarf_formudata(dwarf_attr(inlined_function, DW_AT_call_line, &attribute), &line) != 0 ||
      dwarf_getsrcfiles(unit, &files, nullptr) != 0)
    return (SourceLine){};
  return (SourceLine){dwarf_filesrc(files, (size_t)file_index, nullptr, nullptr), (int)line};
}

/* Appends to the list at the top of the stack. `function`, `source.file` and `directory` may be nullptr. */
static void append_frame(lua_State *L, const char *function, SourceLine source, const char *directory) {
  lua_newtable(L);
  char *demangled =
      function && strncmp(function, "_Z", 2) == 0 ? demangle_name(function, nullptr, nullptr, nullptr) : nullptr;
  lua_pushstring(L, demangled ? demangled : function);
  free(demangled);
  lua_setfield(L, -2, "function");
  if (source.file && source.line > 0) {
    if (source.file[0] != '/' && directory && directory[0] == '/') lua_pushfstring(L, "%s/%s", directory, source.file);
    else lua_pushstring(L, source.file);
    lua_setfield(L, -2, "file");
    lua_pushinteger(L, source.line);
    lua_setfield(L, -2, "line");
  }
  lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
}

/* In a stripped file, the nearest symbol may be another function's, so its size must cover `address`. */
static const char *find_symbol(Dwfl_Module *module, Dwarf_Addr address) {
  GElf_Off offset;
  GElf_Sym symbol;
  const char *name = dwfl_module_addrinfo(module, address, &offset, &symbol, nullptr, nullptr, nullptr);
  return name && offset < symbol.st_size ? name : nullptr;
}

static int find_frames(lua_State *L) {
  Dwfl_Module *module = ((Module *)luaL_checkudata(L, 1, MODULE_METATABLE))->module;
  Dwarf_Addr address = (Dwarf_Addr)luaL_checkinteger(L, 2), bias = 0;
  Dwarf_Die *unit = find_unit(module, address, &bias);
  FunctionSearch search = {.address = address - bias};
  SourceLine source = {};
  const char *directory = unit ? get_string_attribute(unit, DW_AT_comp_dir) : nullptr;
  if (unit) {
    Dwarf_Line *row = dwarf_getsrc_die(unit, search.address);
    if (row && dwarf_lineno(row, &source.line) == 0) source.file = dwarf_linesrc(row, nullptr, nullptr);
    search_functions(unit, &search);
    search.is_exhaustive = true;
    if (!search.count) search_functions(unit, &search);
  }
  lua_newtable(L);
  if (!search.count) append_frame(L, find_symbol(module, address), source, directory);
  for (int i = search.count - 1; i >= 0; i--) {
    const char *name = get_string_attribute(&search.functions[i], DW_AT_linkage_name);
    append_frame(L, name ? name : get_string_attribute(&search.functions[i], DW_AT_name), source, directory);
    source = get_call_site(unit, &search.functions[i]);
  }
  return 1;
}

static int defines_symbol(lua_State *L) {
  Dwfl_Module *module = ((Module *)luaL_checkudata(L, 1, MODULE_METATABLE))->module;
  const char *expected_name = luaL_checkstring(L, 2);
  bool is_defined = false;
  for (int i = 1, count = dwfl_module_getsymtab(module); i < count && !is_defined; i++) {
    GElf_Sym symbol;
    const char *name = dwfl_module_getsym(module, i, &symbol, nullptr);
    is_defined = name && symbol.st_shndx != SHN_UNDEF && strcmp(name, expected_name) == 0;
  }
  lua_pushboolean(L, is_defined);
  return 1;
}

static int close_module(lua_State *L) {
  dwfl_end(((Module *)lua_touserdata(L, 1))->session);
  return 0;
}

static int open_module(lua_State *L) {
  static const Dwfl_Callbacks CALLBACKS = {.find_elf = dwfl_build_id_find_elf,
                                           .find_debuginfo = dwfl_standard_find_debuginfo,
                                           .section_address = dwfl_offline_section_address};
  const char *path = luaL_checkstring(L, 1);
  struct stat status;
  if (stat(path, &status) != 0 || get_modification_stamp(&status) != luaL_checkinteger(L, 2)) return 0;
  /* libdw would otherwise download debug files, which can take minutes. The program has its own environment. */
  unsetenv("DEBUGINFOD_URLS");
  Module *self = lua_newuserdatauv(L, sizeof *self, 0);
  *self = (Module){.session = dwfl_begin(&CALLBACKS)};
  luaL_setmetatable(L, MODULE_METATABLE);
  if (self->session) self->module = dwfl_report_elf(self->session, path, path, -1, 0, true);
  return self->module && dwfl_report_end(self->session, nullptr, nullptr) == 0;
}

int luaopen_clbuf_symbolizer(lua_State *L) {
  static const luaL_Reg METHODS[] = {{"find_frames", find_frames}, {"defines_symbol", defines_symbol}, {}};
  static const luaL_Reg FUNCTIONS[] = {{"open_module", open_module}, {}};
  luaL_newmetatable(L, MODULE_METATABLE);
  luaL_newlib(L, METHODS);
  lua_setfield(L, -2, "__index");
  lua_pushcfunction(L, close_module);
  lua_setfield(L, -2, "__gc");
  luaL_newlib(L, FUNCTIONS);
  return 1;
}
