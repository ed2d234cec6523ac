# The PHP extension. phpize writes into the folder where it runs, so it builds a copy.

.PHONY: php

PHPIZE ?= phpize
PHP_CONFIG ?= php-config

php: build/php/anyring.so

build/php/anyring.so: $(wildcard bindings-php/*.[ch] bindings-php/classes/*.php) \
		bindings-php/config.m4 bindings-php/embed.sh include/anyring.h $(LIBRARY)
	rm -rf build/php && mkdir -p build/php/source/classes
	cp $(filter-out %.php,$(filter bindings-php/%,$^)) build/php/source
	cp $(filter %.php,$^) build/php/source/classes
	cd build/php/source && $(PHPIZE) > /dev/null && ANYRING_CHECKOUT='$(CURDIR)' \
		./configure --quiet --with-php-config='$(PHP_CONFIG)'
	$(MAKE) --silent -C build/php/source LIBTOOL='$(SHELL) ./libtool --quiet'
	cp build/php/source/modules/anyring.so $@
