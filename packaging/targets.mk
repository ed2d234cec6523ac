# What is shipped, and the checks that it works away from the checkout. See docs/platforms.md.

.PHONY: dist test-dist test-arm lint-platforms

PLATFORMS ?= linux-x64 linux-arm64 darwin-arm64 darwin-x64

# $(call conda,FOLDER,PACKAGES) installs programs from conda-forge.
conda = micromamba create --yes --quiet --override-channels --channel conda-forge \
	--prefix '$(CURDIR)/$(1)' $(2)

# --- A Rust with the standard libraries of other platforms

ARM := aarch64-unknown-linux-gnu
NEVER_RUN := aarch64-apple-darwin x86_64-apple-darwin x86_64-pc-windows-msvc
CROSS_VERSION := 1.94.0
CROSS_RUST := build/cross/rust-$(CROSS_VERSION)
CROSS_PATH := PATH='$(CURDIR)/$(CROSS_RUST)/bin':"$$PATH"
CROSS_CARGO := $(CROSS_PATH) CARGO_TARGET_DIR=build/cross/target cargo

$(CROSS_RUST)/bin/cargo:
	$(call conda,$(CROSS_RUST),rust=$(CROSS_VERSION) \
		$(patsubst %,rust-std-%=$(CROSS_VERSION),$(ARM) $(NEVER_RUN)))

# --- Packages

dist: $(call installed,requirements/build.txt packaging/requirements.txt)
	CROSS_RUST=$(CROSS_RUST) sh packaging/dist.sh $(VERSION) $(PLATFORMS)

RUNTIMES := build/runtimes/oldest/bin/node build/runtimes/newest/bin/node \
	build/runtimes/arm/usr/bin/node

build/runtimes/oldest/bin/node:
	$(call conda,build/runtimes/oldest,sysroot_linux-64=2.17 patchelf python=3.10 nodejs=20.5)

build/runtimes/newest/bin/node:
	$(call conda,build/runtimes/newest,python=3.14 nodejs=24)

# Debian 13's packages are only unpacked: none of their scripts runs.
build/runtimes/arm/usr/bin/node:
	rm -rf build/runtimes/arm && mkdir -p build/runtimes
	mmdebstrap --quiet --variant=extract --architectures=arm64 --include=python3,nodejs \
		trixie build/runtimes/arm 'deb http://deb.debian.org/debian trixie main'
	cd build/runtimes/arm && rm -r dev && ln -s usr/lib lib

test-dist: dist $(RUNTIMES) $(call installed,requirements/test.txt)
	PLATFORMS='$(PLATFORMS)' $(BIN)/pytest -q tests/dist

# --- The core's own tests on ARM

ARM_TEST := CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
	CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER='qemu-aarch64 -L /usr/aarch64-linux-gnu' \
	$(CROSS_CARGO) test --locked --target $(ARM) --package anyring-core

# A filter that matches no test passes, so the test of the backend must be seen to have run.
test-arm: $(CROSS_RUST)/bin/cargo
	$(ARM_TEST) --lib --test vectors
	$(ARM_TEST) --lib neon_is_the_batch_path | grep ' 1 passed'

# --- What cannot be run here

build/actionlint/bin/actionlint:
	$(call conda,build/actionlint,actionlint=1.7.12)

# A check links nothing, so the C in ring, for which there is no compiler here, is left unbuilt.
RING_LIBRARY = $(shell sed -n '/^name = "ring"/{n;s/.*"\(.*\)"/ring_core_\1_/;s/\./_/gp;}' Cargo.lock)
CHECKED := x86_64-apple-darwin x86_64-pc-windows-msvc

lint-platforms: $(CROSS_RUST)/bin/cargo build/actionlint/bin/actionlint
	$(CROSS_CARGO) check --locked --workspace $(foreach target,$(CHECKED),--target $(target) \
		--config 'target.$(target).$(RING_LIBRARY).rustc-link-lib=[]')
	build/actionlint/bin/actionlint .github/workflows/release.yml
