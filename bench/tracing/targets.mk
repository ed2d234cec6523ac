.PHONY: bench-tracing

bench-tracing: python node $(NPM_TOOLS) $(LIVE_REQUIREMENTS)
	PYTHONPATH=tests/live $(BIN)/python bench/tracing/cost.py
