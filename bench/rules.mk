# Benchmarks.

.PHONY: bench

$(BUILD)/lib/plain.so: bench/plain.c
	@$(CC) $(LANGUAGE) -O3 -march=native -fPIC -shared -pthread $< $(OPENCL_LIBS) -o $@

$(BUILD)/bench/idle.so: bench/idle.c
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) -O2 -fPIC -shared $< -o $@

$(BUILD)/bench/start: bench/start.c
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) -O2 $< $(OPENCL_LIBS) -o $@

# PYTHON names one that has PyOpenCL and NumPy; without it, the newest are fetched. ROWS picks sections.
bench:
	@$(if $(PYTHON),,scripts/packages build test)
	@$(MAKE) all $(BUILD)/lib/plain.so $(BUILD)/bench/idle.so $(BUILD)/bench/start
	@python="$(or $(PYTHON),$$(scripts/conda-prefix pyopencl)/bin/python)" && \
	  $(WITH_MODULE) PYTHON="$$python" $(LUA) bench/run.lua $(ROWS)
