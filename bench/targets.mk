# The benchmark. bench/README.md describes it; all that it makes goes to build/bench/.

# Words that select rows, as in ONLY=targets, ONLY=rust or ONLY='targets python ketama'.
ONLY ?=
ROUNDS ?= 4
# fastring needs Python 3.13 or later. Name one here, or let micromamba fetch it.
BENCH_PYTHON ?= build/bench/conda/bin/python

BENCH_RUN := PYTHONPATH=bindings-python/python build/bench/venv/bin/python -m
BENCH_CRATE := --manifest-path bench/runners/rust/Cargo.toml
BENCH_CARGO := $(BENCH_CRATE) --locked --target-dir build/bench/target
BENCH_LANGUAGES := c rust python node

.PHONY: bench bench-docs lint-bench bench-reporter $(BENCH_LANGUAGES:%=bench-runner-%)

bench: bench-reporter \
		$(addprefix bench-runner-,$(or $(filter $(BENCH_LANGUAGES),$(ONLY)),$(BENCH_LANGUAGES)))
	$(BENCH_RUN) bench --rounds $(ROUNDS) $(ONLY)

bench-docs: bench-reporter
	$(BENCH_RUN) bench.docs

# Any build of the Python package can check answers, and any of the Rust runner can name the vector
# instructions, so tuning another language rebuilds neither.
bench-reporter: build/bench/venv/installed $(if $(wildcard .venv/installed/anyring),,python) \
		$(if $(wildcard build/bench/target/release/runner-rust),,bench-runner-rust)
bench-runner-c: build/bench/runner-c
bench-runner-python: python bench-runner-c
bench-runner-node: node $(NPM_TOOLS)
bench-runner-rust: build/bench/runner-go
	cargo build --release $(BENCH_CARGO)

build/bench/runner-c: bench/runners/runner.c include/anyring.h $(LIBRARY)
	mkdir -p $(@D)
	$(CC) $(C_FLAGS) $< $(C_LIBS) -lmemcached -lrdkafka -o $@

build/bench/runner-go: bench/runners/runner.go
	GO111MODULE=off GOPATH=/usr/share/gocode go build -o $@ $<

build/bench/conda/bin/python:
	micromamba create --quiet --yes --prefix build/bench/conda --channel conda-forge python=3.13

# The package ketama calls a function by a name that Python 3.12 dropped.
build/bench/venv/installed: bench/requirements.txt | $(filter build/%,$(BENCH_PYTHON))
	$(BENCH_PYTHON) -m venv --clear $(@D)
	CPPFLAGS=-DPyUnicode_GET_SIZE=PyUnicode_GET_LENGTH \
		$(@D)/bin/pip install --quiet --no-cache-dir --requirement $<
	touch $@

lint-bench: $(NPM_TOOLS) $(call installed,requirements/lint.txt)
	cargo fmt $(BENCH_CRATE) --check
	cargo clippy $(BENCH_CARGO) -- --deny warnings
	MYPYPATH=bindings-python/python $(BIN)/mypy --ignore-missing-imports --follow-imports silent bench
	npx tsc --project bench/runners
