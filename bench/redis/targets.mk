# The Redis clients. WRITE=1 puts the table in the manual.

.PHONY: bench-redis

# Apart from .venv, where hiredis would change what the tests run on.
build/bench-redis: bench/redis/requirements.txt | $(BIN)/python
	rm -rf $@ && $(BIN)/pip install --quiet --target $@ --requirement $<

bench-redis: python node $(NPM_TOOLS) build/bench-redis
	PYTHONPATH=build/bench-redis:tests/live $(BIN)/python -m bench.redis $(if $(WRITE),--write)
