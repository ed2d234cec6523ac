# The PHP extension, beside Memcached. WRITE=1 puts the table in docs/php.md.

.PHONY: bench-php

bench-php: php | $(BIN)/python
	$(BIN)/python -m bench.php $(if $(WRITE),--write)
