test-tools: $(BUILD)/cache_client

$(BUILD)/cache_client: spec/instrumentation/cache_client.c $(patsubst %,$(BUILD)/csrc/%.o,instrumentation/disk_cache base/vector)
	@$(COMPILE) $^ -o $@
