#include "module/binding/output_files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A Lua file that takes the place of target_path when it is committed, and leaves nothing if it is closed before. */
typedef struct {
  luaL_Stream stream;
  char target_path[PATH_MAX];
  char temporary_path[PATH_MAX]; /* Empty while the file has no name, and after the commit. */
} Replacement;

/* The functions that return bool or a descriptor set errno when they fail. */

/* Sets `result` to `name` in the directory of `path`. The two paths may be the same array. */
[[nodiscard]] static bool build_sibling_path(char *result, const char *path, const char *name) {
  const char *slash = strrchr(path, '/');
  size_t directory_length = slash && *name != '/' ? (size_t)(slash - path) + 1 : 0, name_size = strlen(name) + 1;
  if (directory_length + name_size > PATH_MAX) {
    errno = ENAMETOOLONG;
    return false;
  }
  memmove(result, path, directory_length);
  memcpy(result + directory_length, name, name_size);
  return true;
}

/* Unlike realpath, this also follows a symbolic link whose target does not exist. */
[[nodiscard]] static bool resolve_links(char *result, const char *path) {
  constexpr int MAX_LINK_DEPTH = 40;
  if (!build_sibling_path(result, "", path)) return false;
  for (int depth = 0; depth <= MAX_LINK_DEPTH; depth++) {
    char link_target[PATH_MAX] = {};
    if (readlink(result, link_target, sizeof link_target - 1) < 0) return true;
    if (!build_sibling_path(result, result, link_target)) return false;
  }
  errno = ELOOP;
  return false;
}

static const char *format_descriptor_path(char path[static 32], int descriptor) {
  snprintf(path, 32, "/proc/self/fd/%d", descriptor);
  return path;
}

/* Links `descriptor` to an unused temporary_path, or creates a file there if it is -1. Returns the descriptor. */
[[nodiscard]] static int create_temporary_name(Replacement *replacement, int descriptor) {
  static atomic_uint name_count;
  char name[64], source[32], *path = replacement->temporary_path;
  do {
    snprintf(name, sizeof name, ".clbuf-%d-%u", getpid(), name_count++);
    if (!build_sibling_path(path, replacement->target_path, name)) break;
    if (descriptor < 0) {
      descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
      if (descriptor >= 0) return descriptor;
    } else if (linkat(AT_FDCWD, format_descriptor_path(source, descriptor), AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0) {
      return descriptor;
    }
  } while (errno == EEXIST);
  *path = '\0';
  return -1;
}

/* A file without a name leaves nothing even after SIGKILL. It needs /proc, and NFS and FAT do not support it. */
[[nodiscard]] static int open_temporary_file(Replacement *replacement) {
  char directory[PATH_MAX], source[32];
  if (!build_sibling_path(directory, replacement->target_path, ".")) return -1;
  int descriptor = open(directory, O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
  if (descriptor >= 0 && access(format_descriptor_path(source, descriptor), F_OK) == 0) return descriptor;
  if (descriptor >= 0) close(descriptor);
  return create_temporary_name(replacement, -1);
}

static int close_replacement(lua_State *L) {
  Replacement *replacement = lua_touserdata(L, 1);
  if (*replacement->temporary_path) unlink(replacement->temporary_path);
  return luaL_fileresult(L, fclose(replacement->stream.f) == 0, nullptr);
}

/* Returns an empty file with the permissions that the path has or would get, or fails as io.open does. */
static int open_replacement(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  Replacement *replacement = lua_newuserdatauv(L, sizeof *replacement, 0);
  *replacement = (Replacement){};
  luaL_setmetatable(L, LUA_FILEHANDLE);
  struct stat status;
  bool exists = stat(path, &status) == 0, is_writable = exists ? access(path, W_OK) == 0 : errno == ENOENT;
  int descriptor = is_writable && resolve_links(replacement->target_path, path) ? open_temporary_file(replacement) : -1;
  if (descriptor < 0) return luaL_fileresult(L, false, nullptr);
  if (exists) fchmod(descriptor, status.st_mode & 0777);
  replacement->stream.f = fdopen(descriptor, "wb");
  if (!replacement->stream.f) {
    int error_number = errno;
    close(descriptor);
    if (*replacement->temporary_path) unlink(replacement->temporary_path);
    errno = error_number;
    return luaL_fileresult(L, false, nullptr);
  }
  replacement->stream.closef = close_replacement;
  return 1;
}

/* Renames a file from open_replacement to its target. It stays open. */
static int commit_replacement(lua_State *L) {
  Replacement *replacement = luaL_checkudata(L, 1, LUA_FILEHANDLE);
  luaL_argexpected(L, replacement->stream.closef == close_replacement, 1, "an open replacement file");
  bool has_name =
      *replacement->temporary_path || create_temporary_name(replacement, fileno(replacement->stream.f)) >= 0;
  bool is_renamed = has_name && rename(replacement->temporary_path, replacement->target_path) == 0;
  if (is_renamed) *replacement->temporary_path = '\0';
  return luaL_fileresult(L, is_renamed, nullptr);
}

static int resize_file(lua_State *L) {
  luaL_Stream *stream = luaL_checkudata(L, 1, LUA_FILEHANDLE);
  luaL_argexpected(L, stream->closef, 1, "an open file");
  return luaL_fileresult(L, ftruncate(fileno(stream->f), luaL_checkinteger(L, 2)) == 0, nullptr);
}

const luaL_Reg OUTPUT_FILE_FUNCTIONS[] = {{"open_replacement", open_replacement},
                                          {"commit_replacement", commit_replacement},
                                          {"resize_file", resize_file},
                                          {}};
