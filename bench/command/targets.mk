# The command's speed. WRITE=1 puts the table in docs/cli.md.

.PHONY: bench-command

bench-command: all $(call installed,bench/command/requirements.txt)
	PYTHONPATH=tests/live $(BIN)/python -m bench.command $(if $(WRITE),--write)
