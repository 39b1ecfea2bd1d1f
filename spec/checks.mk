# Specs and linters.

.PHONY: test test-slow specs specs-on-drivers test-drivers sanitizer-builds test-sanitizers test-rock lint format test-tools

WITH_MODULE = env LUA_PATH="$(abspath $(BUILD))/lua/?.lua;$${LUA_PATH:-;}" \
  LUA_CPATH="$(abspath $(BUILD))/lib/?.so;$${LUA_CPATH:-;}" CLBUF_BUILD="$(BUILD)"
ALL_C := $(shell find bench csrc spec examples -name '*.[ch]')
# Tests have a build of their own, without LTO, whose link would take longer than many specs. `make test-rock` covers LTO.
TEST_CFLAGS ?= -O2 -g
TEST_BUILD = BUILD=$(BUILD)/test CFLAGS="$(TEST_CFLAGS)"
ASAN_BUILD = BUILD=$(BUILD)/asan CFLAGS="-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"
# Its programs are short, so optimization would cost more time than it saves.
TSAN_BUILD = BUILD=$(BUILD)/tsan CFLAGS="-O0 -g1 -fsanitize=thread"

include $(wildcard spec/*/rules.mk) bench/rules.mk

test-tools: all $(BUILD)/lib/shim.so

$(BUILD)/lib/shim.so: spec/support/shim.c
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) -O1 -fPIC -shared $< -Wl,--no-as-needed $(OPENCL_LIBS) -ldl -o $@

# Installs nothing. SPECS has spec files and busted's options, as in SPECS="spec/view_spec.lua --filter=slice".
specs: test-tools
	@$(WITH_MODULE) LUA=$(LUA) scripts/run-specs $(SPECS)

test:
	@scripts/packages build test
	@$(MAKE) specs $(TEST_BUILD) SPECS="--exclude-tags=slow,very_slow $(SPECS)"

test-slow:
	@scripts/packages build test
	@$(MAKE) specs $(TEST_BUILD) SPECS="--tags=slow,very_slow $(SPECS)"

test-drivers:
	@scripts/packages build test drivers
	@$(MAKE) specs-on-drivers $(TEST_BUILD)

specs-on-drivers: test-tools
	@$(WITH_MODULE) scripts/test-drivers $(DRIVERS)

$(BUILD)/threads: spec/support/threads.c $(CORE)
	@$(COMPILE) $^ -lm -o $@

sanitizer-builds:
	@scripts/packages build test
	@$(MAKE) test-tools $(ASAN_BUILD)
	@$(MAKE) $(BUILD)/tsan/threads $(BUILD)/tsan/lib/clbuf/layer.so $(TSAN_BUILD)

test-sanitizers: sanitizer-builds
	@$(MAKE) specs $(ASAN_BUILD) SPECS="--exclude-tags=memory,terminal,very_slow $(SPECS)" SPEC_LAUNCHER="env \
	  LD_PRELOAD=$$($(CC) -print-file-name=libasan.so) POCL_SIGFPE_HANDLER=0 \
	  ASAN_OPTIONS=allocator_may_return_null=1:use_sigaltstack=0:intercept_tls_get_addr=0 \
	  LSAN_OPTIONS=suppressions=$(abspath spec/support/leaks.supp):print_suppressions=0"
	@TSAN_OPTIONS=die_after_fork=0 setarch -R $(BUILD)/tsan/threads
	@$(MAKE) test-layer-threads $(TSAN_BUILD)

test-rock:
	@scripts/packages build rock
	@scripts/test-rock

lint:
	@scripts/packages build lint
	@scripts/check-includes
	@scripts/check-requires
	@$(CC) $(PLAIN_C) -Werror -fsyntax-only $(CORE_SOURCES) # The core needs no Lua headers.
	@clang-format-22 --dry-run --Werror $(ALL_C)
	@$(CC) $(LANGUAGE) -Werror -fsyntax-only $(filter-out $(CORE_SOURCES),$(filter %.c,$(ALL_C)))
	@printf '%s\n' $(filter %.c,$(ALL_C)) | xargs -P $$(nproc) -I{} clang-tidy-22 --quiet {} -- $(LANGUAGE) -fno-caret-diagnostics
	luacheck --quiet bench lua examples spec rockspec/*.rockspec
	"$$(scripts/conda-prefix luals)/bin/lua-language-server" --check . --checklevel Warning \
	  --logpath $(abspath $(BUILD))/luals

format:
	@clang-format-22 -i $(ALL_C)
