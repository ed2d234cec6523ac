# The PHP extension. phpize writes into the folder where it runs, so it builds a copy.

.PHONY: php

PHPIZE ?= phpize
PHP_CONFIG ?= php-config

php: build/php/anyring.so

build/php/anyring.so: $(wildcard bindings-php/*.[ch]) bindings-php/config.m4 include/anyring.h \
		$(LIBRARY)
	rm -rf build/php && mkdir -p build/php/source
	cp $(filter bindings-php/%,$^) build/php/source
	cd build/php/source && $(PHPIZE) > /dev/null && ANYRING_CHECKOUT='$(CURDIR)' \
		./configure --quiet --with-php-config='$(PHP_CONFIG)'
	$(MAKE) --silent -C build/php/source LIBTOOL='$(SHELL) ./libtool --quiet'
	cp build/php/source/modules/anyring.so $@
