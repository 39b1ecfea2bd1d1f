# Checks of the layer on other projects' programs.

.PHONY: test-programs test-layer-threads

test-programs:
	@scripts/packages build test programs
	@$(MAKE) specs $(TEST_BUILD) SPECS=spec/layer/programs.lua

# `make test-sanitizers` builds this for ThreadSanitizer, which fails the program if it has seen a race.
test-layer-threads: $(BUILD)/lib/clbuf/layer.so
	@$(CC) $(CFLAGS) -pthread spec/layer/process.c -o $(BUILD)/process $(OPENCL_LIBS)
	@for variant in right wrong; do \
	  TSAN_OPTIONS=ignore_noninstrumented_modules=1 OPENCL_LAYERS=$(abspath $<) setarch -R $(BUILD)/process $$variant many_threads || exit; \
	done

# The layer, with the tool of a spec in place of its own.
test-tools: $(BUILD)/lib/counting_layer.so
$(BUILD)/lib/counting_layer.so: $(BUILD)/spec/layer/counting_tool.o $(CORE) $(filter-out $(BUILD)/csrc/layer/tools/%,$(LAYER))
	@mkdir -p $(@D) && $(COMPILE) -shared -Wl,-z,nodelete $(LDFLAGS) $^ -lm -o $@
-include $(BUILD)/spec/layer/counting_tool.d
