# `make` builds into build/ and installs nothing. `make run`, `make test`, `make test-drivers`,
# `make lint` and `make bench` first install the packages that they need.
# The source is C23. GCC 16 is the reference compiler, and GCC 13 the oldest that is supported.

LUA ?= lua5.4
BUILD ?= build
CFLAGS ?= -O3 -g -flto=auto
LUA_CFLAGS ?= $(shell pkg-config --cflags lua5.4 2>/dev/null)
OPENCL_LIBS ?= -lOpenCL
PNG_LIBS ?= -lpng
SYMBOLIZER_LIBS ?= -ldw -l:libstdc++.so.6
PREFIX ?= /usr/local
LUADIR ?= $(PREFIX)/share/lua/5.4
LIBDIR ?= $(PREFIX)/lib/lua/5.4
BINDIR ?= $(PREFIX)/bin
ifeq ($(MAKELEVEL),0)
MAKEFLAGS += --no-print-directory -j$(shell nproc)
endif

# GCC 13 spells the standard c2x. This is empty for a compiler that lacks C23.
C23_PROBE := constexpr bool is_c23 = true; typeof(nullptr) pointer;
C_STANDARD := $(shell for standard in c23 c2x; do \
  echo '$(C23_PROBE)' | $(CC) -std=$$standard -fsyntax-only -x c - 2>/dev/null && echo $$standard && break; done)
# This is empty if there is no compiler yet, which `make run` and `make test` then install.
MACHINE := $(shell $(CC) -dumpmachine 2>/dev/null)
ifneq ($(and $(MACHINE),$(if $(C_STANDARD),,old),$(filter-out clean,$(or $(MAKECMDGOALS),all))),)
$(error clbuf needs a C23 compiler, and `$(CC)` is $(shell $(CC) --version | head -n 1). \
  Use GCC 13 or later (16 is the reference), as in `export CC=gcc-13`. \
  On Debian 12, `apt install clang-22` and `export CC=clang-22`)
endif
# The old floating-point unit of 32-bit x86 would round twice.
ARITHMETIC := $(if $(filter i386% i586% i686%,$(MACHINE)),-msse2 -mfpmath=sse)
# Without contraction, sums and sequences round alike at every level of vector instructions.
PLAIN_C := -std=$(C_STANDARD) -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Icsrc $(OPENCL_CFLAGS) -Wall -Wextra -ffp-contract=off $(ARITHMETIC)
LANGUAGE := $(PLAIN_C) $(LUA_CFLAGS)
COMPILE = $(CC) $(LANGUAGE) -fPIC -fvisibility=hidden -fno-plt -pthread $(CFLAGS)

CORE_SOURCES := $(wildcard $(patsubst %,csrc/%/*.c,base driver rules tracker memory transfer model instrumentation))
CORE := $(CORE_SOURCES:%.c=$(BUILD)/%.o)
BINDING := $(patsubst %.c,$(BUILD)/%.o,csrc/module/core.c $(wildcard csrc/module/*/*.c))
ifneq ($(filter x86_64%,$(MACHINE)),)
VECTOR_OBJECTS := $(BUILD)/loops_avx2.o $(BUILD)/loops_avx512.o
endif
CORE += $(VECTOR_OBJECTS)
VECTORS_avx2 := -mavx2
VECTORS_avx512 := -mavx512f -mavx512bw -mavx512dq -mavx512vl

LAYER := $(patsubst %.c,$(BUILD)/%.o,$(shell find csrc/layer -name '*.c'))
MODULES := $(patsubst %,$(BUILD)/lib/clbuf/%.so,core layer process launcher symbolizer png)
ifeq ($(shell pkg-config --exists libedit 2>/dev/null && echo yes),yes)
MODULES += $(BUILD)/lib/clbuf/editline.so
endif
ANALYZER := $(BUILD)/lib/clbuf/analyzer
LIBCLANG_FLAGS = $(shell CC="$(CC)" LLVM_PREFIX="$(LLVM_PREFIX)" scripts/find-libclang)
FRONT := $(patsubst %,$(BUILD)/%,lua/clbuf.lua $(shell find lua/clbuf -name '*.lua'))
DATA := $(patsubst %,$(BUILD)/lua/clbuf/%,$(wildcard kernels/*.cl docs/*.md) $(shell find examples -type f))
ANNOTATIONS := $(patsubst lua/%,$(BUILD)/lua/clbuf/%,$(wildcard lua/meta/*.lua))

.PHONY: all install run clean
all: $(MODULES) $(ANALYZER) $(FRONT) $(DATA) $(ANNOTATIONS) $(BUILD)/clbuf

$(BUILD)/%.o: %.c
	@mkdir -p $(@D) && echo "CC $<"
	@$(COMPILE) -MMD -MP -c $< -o $@

$(VECTOR_OBJECTS): $(BUILD)/loops_%.o: csrc/memory/loops.c
	@mkdir -p $(@D) && echo "CC $< ($*)"
	@$(COMPILE) -DLEVEL=$* $(VECTORS_$*) -MMD -MP -c $< -o $@

# The loops are only called through a table, so LTO would gain nothing, and compile them again at each link.
$(VECTOR_OBJECTS) $(BUILD)/csrc/memory/loops.o: override CFLAGS += -fno-lto

# A driver may call back after Lua has closed, so the module is never unloaded.
$(BUILD)/lib/clbuf/core.so: $(CORE) $(BINDING)
	@mkdir -p $(@D) && echo "LD $@"
	@$(COMPILE) -shared -Wl,-z,nodelete $(LDFLAGS) $^ -lm -o $@

# Calls and callbacks may come after the loader has let go of the layer, so it is never unloaded.
$(BUILD)/lib/clbuf/layer.so: $(CORE) $(LAYER)
	@mkdir -p $(@D) && echo "LD $@"
	@$(COMPILE) -shared -Wl,-z,nodelete $(LDFLAGS) $^ -lm -o $@

# A signal handler may run after Lua has closed, so these modules are never unloaded either.
$(BUILD)/lib/clbuf/process.so $(BUILD)/lib/clbuf/launcher.so: $(BUILD)/lib/clbuf/%.so: csrc/module/%.c
	@mkdir -p $(@D) && echo "CC $<"
	@$(COMPILE) -shared -Wl,-z,nodelete $(LDFLAGS) $(filter %.c,$^) -o $@
$(BUILD)/lib/clbuf/process.so: csrc/module/signals.c csrc/module/signals.h csrc/module/objects/stop_state.h

$(BUILD)/lib/clbuf/png.so: csrc/module/png.c csrc/memory/picture.h
	@mkdir -p $(@D) && echo "CC $<"
	@$(COMPILE) $(PNG_CFLAGS) -shared $(LDFLAGS) $< $(PNG_LIBS) -o $@

$(BUILD)/lib/clbuf/editline.so: csrc/module/editline.c
	@mkdir -p $(@D) && echo "CC $<"
	@$(COMPILE) -shared $(LDFLAGS) $< $(shell pkg-config --cflags --libs libedit) -o $@

# Without libdw this builds nothing, and only the commands that run a program under the layer raise an error.
$(BUILD)/lib/clbuf/symbolizer.so: csrc/module/symbolizer.c csrc/base/modification_stamp.h
	@if $(CC) -shared $(LDFLAGS) -x c /dev/null $(SYMBOLIZER_LIBS) -o /dev/null 2>/dev/null; then \
	  mkdir -p $(@D) && echo "CC $<" && $(COMPILE) -shared $(LDFLAGS) $< $(SYMBOLIZER_LIBS) -o $@; fi

# Without libclang this builds nothing, and only a call that needs the analyzer raises an error.
$(ANALYZER): $(wildcard csrc/analyzer/*) $(BUILD)/csrc/base/string_buffer.o $(BUILD)/csrc/base/vector.o
	@set -- $(LIBCLANG_FLAGS); [ $$# = 0 ] || { mkdir -p $(@D) && echo "LD $@" && \
	  $(COMPILE) $(LDFLAGS) $(filter %.c %.o,$^) "$$@" -o $@; }
lint: LANGUAGE += $(filter-out -L% -Wl% -l%,$(LIBCLANG_FLAGS))

$(FRONT): $(BUILD)/%: %
	@install -D -m 644 $< $@

$(DATA): $(BUILD)/lua/clbuf/%: %
	@install -D -m 644 $< $@

$(ANNOTATIONS): $(BUILD)/lua/clbuf/%: lua/%
	@install -D -m 644 $< $@

$(BUILD)/clbuf: lua/launcher.lua Makefile
	@mkdir -p $(@D)
	@{ echo '#!/usr/bin/env $(LUA)'; \
	  echo "package.path = [[$$(cd $(BUILD) && pwd)/lua/?.lua;]] .. package.path"; \
	  echo "package.cpath = [[$$(cd $(BUILD) && pwd)/lib/?.so;]] .. package.cpath"; \
	  sed 1d $<; } >$@ && chmod +x $@

install: all
	mkdir -p "$(LUADIR)" "$(LIBDIR)"
	cp -R $(BUILD)/lua/. "$(LUADIR)"
	cp -R $(BUILD)/lib/. "$(LIBDIR)"
	install -D lua/launcher.lua "$(BINDIR)/clbuf"

run:
	@scripts/packages build
	@$(MAKE) all
	@$(BUILD)/clbuf sweep

clean:
	rm -rf $(BUILD)

-include $(CORE:.o=.d) $(BINDING:.o=.d) $(LAYER:.o=.d)
-include spec/checks.mk
-include rockspec/rock.mk
