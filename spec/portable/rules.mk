# Checks on machines unlike this one: those with an old OpenCL library, and 32-bit ones.

.PHONY: test-32-bit

test-tools: $(BUILD)/opencl-1.1/libOpenCL.so.1

$(BUILD)/opencl-1.1/libOpenCL.so.1: spec/support/shim.c
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) -O1 -fPIC -shared -DREAL_LOADER="\"$$($(CC) -print-file-name=libOpenCL.so.1)\"" $< -ldl -o $@

# SYSTEMS picks i386 or armhf.
test-32-bit:
	@scripts/packages 32-bit
	@scripts/test-32-bit $(SYSTEMS)
