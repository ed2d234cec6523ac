# The client adapters. WRITE=1 puts the tables and the plot in the manual.

.PHONY: bench-clients

bench-clients: all $(NPM_TOOLS) $(call installed,bench/clients/requirements.txt)
	PYTHONPATH=tests/live $(BIN)/python -m bench.clients $(if $(WRITE),--write)
