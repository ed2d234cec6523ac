# The PHP extension, beside Memcached. WRITE=1 puts the tables in docs/php.md.

.PHONY: bench-php

bench-php: php | $(BIN)/python
	PYTHONPATH=tests/live $(BIN)/python -m bench.php $(if $(WRITE),--write)
