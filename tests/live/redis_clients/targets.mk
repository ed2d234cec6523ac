# The oldest and newest programs that the Redis clients are tested with.

REDIS_TESTS := tests/live/redis_clients
REDIS_TOOLS := $(addprefix build/redis/,redis valkey python3.10 hiredis redis-py-tests)

.PHONY: redis-tools
tools test-live: redis-tools
redis-tools: $(addsuffix /installed,$(REDIS_TOOLS))

build/redis/redis/installed:
	rm -rf $(@D) && $(call conda,$(@D),redis-server=8.8) && touch $@

build/redis/valkey/installed:
	rm -rf $(@D) && $(call conda,$(@D),valkey-server=9.1) && touch $@

build/redis/python3.10/installed: $(REDIS_TESTS)/oldest.txt
	rm -rf $(@D) && $(call conda,$(@D),python=3.10 pip)
	$(@D)/bin/python -m pip install --quiet --requirement $<
	touch $@

# Apart from .venv, so that the tests can run with it and without.
build/redis/hiredis/installed: $(REDIS_TESTS)/newest.txt | $(BIN)/python
	rm -rf $(@D) && $(BIN)/pip install --quiet --no-deps --target $(@D) --requirement $<
	touch $@

# redis-py's own tests are in its source package.
build/redis/redis-py-tests/installed: tests/live/python_clients/requirements.txt | $(BIN)/python
	rm -rf $(@D)
	$(BIN)/pip download --quiet --no-deps --no-binary redis --dest $(@D) $$(grep '^redis=' $<)
	cd $(@D) && tar -xzf redis-*.tar.gz --strip-components=1 && rm -r redis
	$(BIN)/pip install --quiet --target $(@D) xxhash==4.1.0
	touch $@
