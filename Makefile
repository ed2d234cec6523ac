# Everything is built inside the checkout: in target/, build/, .venv/ and node_modules/.

PREFIX ?= /usr/local
PYTHON ?= python3
CARGO_TARGET_DIR ?= target

VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
BIN := .venv/bin
C_FLAGS := -std=c99 -O2 -g -Wall -Wextra -Wpedantic -Werror -Iinclude
C_LIBS := -Lbuild/lib -lanyring -Wl,-rpath,'$(CURDIR)/build/lib'
PKG_CONFIG_PREFIX ?= $(if $(filter /%,$(firstword $(PREFIX))),,$(CURDIR)/)$(PREFIX)

# CARGO_BUILD_TARGET, if it is set, makes Cargo build for another platform.
RELEASE := $(CARGO_TARGET_DIR)/$(addsuffix /,$(CARGO_BUILD_TARGET))release
ifeq ($(findstring darwin,$(or $(CARGO_BUILD_TARGET),$(shell uname -s | tr D d))),)
SHARED := libanyring.so
SONAME := libanyring.so.0
SYSTEM_LIBS := -lutil -lrt -lpthread -lm -ldl -lc
else
SHARED := libanyring.dylib
SONAME := libanyring.0.dylib
SYSTEM_LIBS := -liconv -lm
endif
LIBRARY := build/lib/$(SHARED)

rust_sources = $(shell find $(addsuffix /src,$(1)) -name '*.rs') $(wildcard $(addsuffix /Cargo.toml,$(1)) $(addsuffix /build.*,$(1)))
FFI_SOURCES := Cargo.toml Cargo.lock $(call rust_sources,core cache net config cli ffi)
# Depend on $(call installed,FILE) to have that requirements file installed in .venv.
installed = $(addprefix .venv/installed/,$(1))
NPM_TOOLS := node_modules/.package-lock.json

.DELETE_ON_ERROR:
.PHONY: all lib command python node install demo test test-rust test-c test-python test-node \
	test-cli test-shared test-live soak \
	tools lint format header typings clean

all: lib command python node
command: build/bin/anyring
lib: $(LIBRARY)
python: .venv/installed/anyring
node: bindings-node/anyring.node

# --- Building

# The types are named here: a crate that is also built as an rlib gets no link-time optimisation.
$(LIBRARY): $(FFI_SOURCES)
	cargo rustc --release --locked --package anyring-ffi --crate-type cdylib,staticlib
	mkdir -p build/lib
	install -m 755 $(RELEASE)/$(SHARED) build/lib/$(SONAME)
	install -m 644 $(RELEASE)/libanyring.a build/lib/
	ln -sf $(SONAME) $@

# With ffi named too, the program shares the library's build of their dependencies.
build/bin/anyring: $(FFI_SOURCES)
	cargo build --release --locked --package anyring-cli --package anyring-ffi
	mkdir -p build/bin
	install -m 755 $(RELEASE)/anyring $@

install: build/bin/anyring $(LIBRARY)
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 build/bin/anyring '$(DESTDIR)$(PREFIX)/bin/'
	install -d '$(DESTDIR)$(PREFIX)/include' '$(DESTDIR)$(PREFIX)/lib/pkgconfig'
	install -m 644 include/anyring.h '$(DESTDIR)$(PREFIX)/include/'
	install -m 644 build/lib/libanyring.a '$(DESTDIR)$(PREFIX)/lib/'
	install -m 755 build/lib/$(SONAME) '$(DESTDIR)$(PREFIX)/lib/'
	ln -sf $(SONAME) '$(DESTDIR)$(PREFIX)/lib/$(SHARED)'
	sed -e 's|@PREFIX@|$(PKG_CONFIG_PREFIX)|' -e 's|@VERSION@|$(VERSION)|' \
		-e 's|@SYSTEM_LIBS@|$(SYSTEM_LIBS)|' ffi/anyring.pc.in \
		> '$(DESTDIR)$(PREFIX)/lib/pkgconfig/anyring.pc'

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed/%.txt: %.txt | $(BIN)/python
	$(BIN)/pip install --quiet --requirement $<
	mkdir -p $(@D) && touch $@

.venv/installed/anyring: $(FFI_SOURCES) $(call rust_sources,bindings-python) pyproject.toml \
		$(call installed,requirements/build.txt)
	PIP_QUIET=1 VIRTUAL_ENV='$(CURDIR)/.venv' $(BIN)/maturin develop --release --locked --quiet
	touch $@

bindings-node/anyring.node: $(FFI_SOURCES) $(call rust_sources,bindings-node)
	node bindings-node/build.js

$(NPM_TOOLS): package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund

demo: all build/demo
	@sh examples/demo/run.sh

build/demo: examples/c/find_server.c include/anyring.h $(LIBRARY)
	$(CC) $(C_FLAGS) $< $(C_LIBS) -o $@

# --- Testing

test: test-rust test-c test-python test-node test-cli test-shared

test-rust:
	cargo test --locked

build/test-%: tests/c/%.c tests/c/check.h include/anyring.h $(LIBRARY)
	$(CC) $(C_FLAGS) $< $(C_LIBS) -lpthread -o $@

C_TESTS := $(patsubst tests/c/%.c,build/test-%,$(wildcard tests/c/*.c))

test-c: $(C_TESTS) $(call installed,requirements/test.txt)
	$(BIN)/pytest -q tests/c

test-python: python $(call installed,requirements/test.txt)
	$(BIN)/pytest -q bindings-python/tests

test-node: node $(NPM_TOOLS)
	node --test bindings-node/test/*.test.*js

# The command, as a program of its own and from both packages.
test-cli: all $(call installed,requirements/test.txt)
	$(BIN)/pytest -q tests/cli

# What spans the languages, such as the examples in the manual.
test-shared: all $(call installed,requirements/test.txt)
	$(BIN)/pytest -q tests/test_*.py

soak: python node
	$(BIN)/python tests/soak/soak.py
	node tests/soak/soak.js

LIVE_REQUIREMENTS := $(call installed,$(shell find tests/live -name requirements.txt))

# All that the tests, the linters and `make dist` install from PyPI and npm.
tools: $(NPM_TOOLS) $(LIVE_REQUIREMENTS) \
	$(call installed,$(wildcard requirements/*.txt) packaging/requirements.txt)

build/releases/memcached: tests/live/resharding/releases.sh
	rm -rf $(@D) && sh $< $(@D)

test-live: all php $(C_TESTS) $(NPM_TOOLS) build/releases/memcached \
		$(call installed,requirements/test.txt) $(LIVE_REQUIREMENTS)
	$(BIN)/pytest -q tests/live

# --- Keeping the source in shape

JAVASCRIPT := '**/*.{js,cjs,mjs}'

lint: $(NPM_TOOLS) $(call installed,requirements/lint.txt requirements/test.txt) $(LIVE_REQUIREMENTS)
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- --deny warnings
	cargo clippy --locked --package anyring-core --no-default-features -- --deny warnings
	cargo clippy --locked --package anyring-ffi --no-default-features -- --deny warnings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	npx eslint
	npx prettier --check $(JAVASCRIPT)
	rm -rf build/types && npx tsc --outDir build/types && diff -r build/types bindings-node/types

format: $(NPM_TOOLS) $(call installed,requirements/lint.txt)
	cargo fmt --all
	$(BIN)/ruff format
	npx prettier --write --log-level warn $(JAVASCRIPT)

header:
	ANYRING_WRITE_HEADER=1 cargo test --locked --package anyring-ffi --test header

typings: $(NPM_TOOLS)
	rm -rf bindings-node/types && npx tsc

clean:
	rm -rf target build dist .venv node_modules bindings-node/*.node bindings-python/python/anyring/*.so

include bindings-php/targets.mk bench/clients/targets.mk bench/php/targets.mk tests/live/drivers/targets.mk
include bench/targets.mk bench/command/targets.mk bench/values/targets.mk fuzz/targets.mk packaging/targets.mk
include bench/redis/targets.mk bench/tracing/targets.mk tests/live/redis_clients/targets.mk
