# The client adapters. WRITE=1 puts the tables and the plot in the manual.

.PHONY: bench-clients

build/bench-memcached: bench/clients/memcached.c include/anyring.h $(LIBRARY)
	$(CC) $(C_FLAGS) $< $(C_LIBS) -lmemcached -o $@

bench-clients: all build/bench-memcached $(NPM_TOOLS) $(call installed,bench/clients/requirements.txt)
	PYTHONPATH=tests/live $(BIN)/python -m bench.clients $(if $(WRITE),--write)
