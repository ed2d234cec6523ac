# The codec of PHP's values, beside its peers. WRITE=1 puts the table in docs/values.md.

.PHONY: bench-values

bench-values: python node $(NPM_TOOLS) $(call installed,bench/values/requirements.txt)
	$(BIN)/python -m bench.values $(if $(WRITE),--write)
