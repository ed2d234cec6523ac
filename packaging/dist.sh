#!/bin/sh
# Builds the packages of the last commit into dist/. Run it as `make dist`.
#
# It runs the ordinary build commands with another target and linker, and in a clone, so that it
# overwrites nothing that the development build made.
set -eu

version=$1
shift
root=$PWD
dist=$root/dist
export CARGO_TARGET_DIR="$root/build/dist/target"
export RUSTFLAGS="-Clinker=zig-cc --remap-path-prefix=${CARGO_HOME:-$HOME/.cargo}=cargo"
export PATH="$root/packaging:$root/.venv/bin:$PATH"
export MACOSX_DEPLOYMENT_TARGET=11.0

# Sets what the tools must know of a platform, which is named as Node names it.
choose() {
    case $1 in
    *-x64 | *-x64-musl) cpu=x86_64 ;;
    *-arm64 | *-arm64-musl) cpu=aarch64 ;;
    *) cpu=unknown ;;
    esac
    case $cpu/$1 in
    unknown/*) refuse "$1" ;;
    */linux-*-musl)
        target=$cpu-unknown-linux-musl zig=$cpu-linux-musl c_name=linux-$cpu-musl
        wheel='--compatibility musllinux_1_2 --auditwheel check'
        RUSTFLAGS="$RUSTFLAGS -Ctarget-feature=-crt-static"
        ;;
    */linux-*)
        target=$cpu-unknown-linux-gnu zig=$cpu-linux-gnu.2.17 c_name=linux-$cpu
        wheel='--compatibility manylinux2014 --auditwheel check'
        ;;
    */darwin-*)
        target=$cpu-apple-darwin zig=$cpu-macos.$MACOSX_DEPLOYMENT_TARGET c_name=macos-$cpu
        wheel='--auditwheel skip'
        ;;
    *) refuse "$1" ;;
    esac
    export CARGO_BUILD_TARGET="$target" ZIG_TARGET="$zig"
    # The cryptography under TLS has some C.
    variable=$(echo "$target" | tr - _)
    export "CC_$variable=zig-cc" "AR_$variable=zig-ar"
}

refuse() {
    echo "unknown platform $1: see docs/platforms.md" >&2
    exit 2
}

# The user's Rust if it has the target's standard library, and otherwise conda-forge's.
find_rust() {
    [ -d "$(rustc --print target-libdir --target "$target")" ] && return
    echo "Rust has no $target (\`rustup target add\` adds it), so micromamba fetches one that has."
    make -C "$root" "$CROSS_RUST/bin/cargo"
    PATH="$root/$CROSS_RUST/bin:$PATH"
}

# For CI, which has no time to optimise every platform, and cannot run macOS's code.
hurry() {
    export CARGO_PROFILE_RELEASE_LTO=off CARGO_PROFILE_RELEASE_CODEGEN_UNITS=16
    case $target in
    *-darwin) export CARGO_PROFILE_RELEASE_OPT_LEVEL=0 ;;
    *) export CARGO_PROFILE_RELEASE_OPT_LEVEL=1 ;;
    esac
}

build() (
    choose "$1"
    find_rust
    if [ -n "${QUICK-}" ] && [ "$1" != linux-x64 ]; then hurry; fi

    maturin build --release --locked --target "$target" $wheel --out "$dist"

    node bindings-node/build.js
    mv bindings-node/anyring.node "bindings-node/anyring.$1.node"

    # The pkg-config file finds the rest from its own place, wherever the tarball is unpacked.
    name=libanyring-$version-$c_name
    make install PREFIX="$PWD/$name" PKG_CONFIG_PREFIX='$${pcfiledir}/../..'
    cp LICENSE "$name"
    tar -czf "$dist/$name.tar.gz" "$name"
    rm -r build "$name"
)

for platform; do (choose "$platform"); done
rm -rf "$dist" build/dist/source
mkdir "$dist"
git -c advice.detachedHead=false clone --quiet . build/dist/source
for addon in ${ADDONS-}; do cp "$addon" build/dist/source/bindings-node; done
cd build/dist/source

maturin sdist --out "$dist"
for platform; do build "$platform"; done

# One npm package holds every addon. With no install script, npm has nothing to warn of or refuse.
npm pkg delete scripts devDependencies prettier allowScripts
npm pack --silent --pack-destination "$dist"
