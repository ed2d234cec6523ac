# What is shipped, and the checks that it works away from the checkout. See docs/platforms.md.

.PHONY: dist test-dist test-arm

# $(call conda,FOLDER,PACKAGES) installs programs from conda-forge.
conda = micromamba create --yes --quiet --override-channels --channel conda-forge \
	--prefix '$(CURDIR)/$(1)' $(2)

# --- Packages

dist: $(call installed,requirements/build.txt packaging/requirements.txt)
	sh packaging/dist.sh $(VERSION)

RUNTIMES := build/runtimes/oldest/bin/node build/runtimes/newest/bin/node

build/runtimes/oldest/bin/node:
	$(call conda,build/runtimes/oldest,sysroot_linux-64=2.17 patchelf python=3.10 nodejs=20.5)

build/runtimes/newest/bin/node:
	$(call conda,build/runtimes/newest,python=3.14 nodejs=24)

test-dist: dist $(RUNTIMES) $(call installed,requirements/test.txt)
	$(BIN)/pytest -q tests/dist

# --- The same answers on ARM

ARM := aarch64-unknown-linux-gnu
ARM_RUST_VERSION := 1.94.0
ARM_RUST := build/arm/rust-$(ARM_RUST_VERSION)
ARM_TEST := PATH='$(CURDIR)/$(ARM_RUST)/bin':"$$PATH" \
	CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
	CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER='qemu-aarch64 -L /usr/aarch64-linux-gnu' \
	cargo test --locked --target $(ARM) --target-dir build/arm/target --package anyring-core

$(ARM_RUST)/bin/cargo:
	$(call conda,$(ARM_RUST),rust=$(ARM_RUST_VERSION) rust-std-$(ARM)=$(ARM_RUST_VERSION))

# A filter that matches no test passes, so the test of the backend must be seen to have run.
test-arm: $(ARM_RUST)/bin/cargo
	$(ARM_TEST) --lib --test vectors
	$(ARM_TEST) --lib neon_is_the_batch_path | grep ' 1 passed'
