rockspec_format = "3.0"
package = "clbuf"
version = "scm-1"
-- The sources are the checkout that luarocks is run in. It wants a file rather than a directory, so this names one
-- and builds in the directory above it. `make rock` replaces this line and the version.
source = { url = "lua/clbuf.lua", dir = ".." }
description = {
  summary = "Experiments with OpenCL buffers: where they live, what is legal, and what is fastest",
  license = "MIT",
}
supported_platforms = { "linux" }
dependencies = { "lua >= 5.4, < 5.6", "argparse >= 0.7", "dkjson >= 2.5" }
external_dependencies = {
  OPENCL = { header = "CL/cl.h", library = "OpenCL" },
  PNG = { header = "png.h", library = "png" },
  DW = { header = "elfutils/libdwfl.h", library = "dw" },
}
build = {
  type = "make",
  variables = {
    BUILD = "build/rock",
    CFLAGS = "$(CFLAGS) -O3 -flto=auto",
    LUA_CFLAGS = "-I$(LUA_INCDIR)",
    OPENCL_CFLAGS = "-I$(OPENCL_INCDIR)",
    PNG_CFLAGS = "-I$(PNG_INCDIR)",
    PNG_LIBS = "-L$(PNG_LIBDIR) -Wl,-rpath,$(PNG_LIBDIR) -lpng",
    -- The module opens libOpenCL.so.1 with dlopen, which searches the module's RUNPATH before the system's directories.
    LDFLAGS = "-Wl,--enable-new-dtags,-rpath,$(OPENCL_LIBDIR)",
  },
  install_variables = { LUADIR = "$(LUADIR)", LIBDIR = "$(LIBDIR)", BINDIR = "$(BINDIR)" },
  copy_directories = { "docs" },
}
