/* clbuf.png: writes pictures with libpng. It is a module of its own, so that only a script that saves one loads that.
 */
#include <lauxlib.h>
#include <png.h>

#include "memory/picture.h"
#include "module/entry_points.h"

/* Takes a file, and the pixels, width, height and channels from core.render_picture. Returns as file:write does. */
static int write_png(lua_State *L) {
  FILE *file = ((luaL_Stream *)luaL_checkudata(L, 1, LUA_FILEHANDLE))->f;
  size_t size;
  const Pixel *pixels = (const Pixel *)luaL_checklstring(L, 2, &size);
  png_image image = {.version = PNG_IMAGE_VERSION,
                     .width = (png_uint_32)luaL_checkinteger(L, 3),
                     .height = (png_uint_32)luaL_checkinteger(L, 4)};
  size_t count = size / sizeof *pixels;
  luaL_argcheck(L, count == (uint64_t)image.width * image.height, 2, "expected width * height pixels");
  const char *channels = luaL_checkstring(L, 5);
  bool is_grey = strcmp(channels, "l") == 0;
  for (size_t i = 0; is_grey && i < count; i++) is_grey = pixels[i].class == PIXEL_FINITE;
  image.format = is_grey ? PNG_FORMAT_GRAY : strchr(channels, 'a') ? PNG_FORMAT_RGBA : PNG_FORMAT_RGB;
  size_t channel_count = PNG_IMAGE_PIXEL_CHANNELS(image.format);
  uint8_t *rows = lua_newuserdatauv(L, count * channel_count, 0);
  for (size_t i = 0; i < count; i++)
    for (size_t channel = 0; channel < channel_count; channel++)
      rows[i * channel_count + channel] = pixels[i].rgba[channel];
  bool is_written = png_image_write_to_stdio(&image, file, false, rows, 0, nullptr);
  if (is_written || ferror(file)) return luaL_fileresult(L, is_written, nullptr);
  lua_pushnil(L);
  lua_pushfstring(L, "libpng cannot encode %I x %I pixels: %s", (lua_Integer)image.width, (lua_Integer)image.height,
                  image.message);
  return 2;
}

int luaopen_clbuf_png(lua_State *L) {
  lua_pushcfunction(L, write_png);
  return 1;
}
