# Fuzzing, which is too slow for the usual CI run. See fuzz/README.md.

.PHONY: fuzz lint-fuzz

FUZZ_SECONDS ?= 180
CARGO_FUZZ_VERSION := 0.13.2
CARGO_FUZZ := build/cargo-fuzz-$(CARGO_FUZZ_VERSION)/bin/cargo-fuzz

# The targets ask only for small rings, so a slow input or a large allocation is a finding.
FUZZ_FLAGS := -max_total_time=$(FUZZ_SECONDS) -timeout=10 -malloc_limit_mb=64 \
	-max_len=1024 -len_control=0 -entropic_scale_per_exec_time=1 \
	-dict=fuzz/words.dict -print_funcs=0 -print_final_stats=1

# An array that is stored once and named often may be read as two million tokens.
fuzz-values: FUZZ_FLAGS += -malloc_limit_mb=128

fuzz: $(addprefix fuzz-,$(notdir $(wildcard fuzz/seeds/*)))

# RUSTC_BOOTSTRAP lets a stable compiler use AddressSanitizer.
fuzz-%: $(CARGO_FUZZ)
	mkdir -p fuzz/corpus/$*
	RUSTC_BOOTSTRAP=1 $(CARGO_FUZZ) run --release $* fuzz/corpus/$* fuzz/seeds/$* -- $(FUZZ_FLAGS)

$(CARGO_FUZZ):
	cargo install --locked --debug --root $(dir $(@D)) cargo-fuzz@$(CARGO_FUZZ_VERSION)

lint-fuzz:
	cargo fmt --manifest-path fuzz/Cargo.toml --check
	cargo clippy --manifest-path fuzz/Cargo.toml --locked -- --deny warnings
