#!/bin/sh
# Builds the packages of the last commit into dist/. Run it as `make dist`.
#
# It runs the ordinary build commands with another linker, and in a clone, so that it overwrites
# nothing that the development build made.
set -eu

version=$1
dist=$PWD/dist
work=$PWD/build/dist
export CARGO_TARGET_DIR="$work/target"
export RUSTFLAGS="-Clinker=link-old-glibc --remap-path-prefix=${CARGO_HOME:-$HOME/.cargo}=cargo"
export PATH="$PWD/packaging:$PWD/.venv/bin:$PATH"

rm -rf "$dist" "$work/source"
mkdir "$dist"
git -c advice.detachedHead=false clone --quiet . "$work/source"
cd "$work/source"

# Python
maturin sdist --out "$dist"
maturin build --release --locked --compatibility manylinux2014 --auditwheel check --out "$dist"

# Node. With no install script, npm has nothing to warn of or to refuse.
node bindings-node/build.js
arch=$(node --print process.arch)
npm pkg delete scripts devDependencies prettier
npm pkg set 'os[0]=linux' "cpu[0]=$arch" 'libc[0]=glibc'
mv "$(npm pack --silent)" "$dist/anyring-$version-linux-$arch.tgz"

# C. The pkg-config file finds the rest from its own place, wherever the tarball is unpacked.
name=libanyring-$version-linux-$(uname -m)
make install PREFIX="$PWD/$name"
cp LICENSE "$name"
sed -i 's|^prefix=.*|prefix=${pcfiledir}/../..|' "$name/lib/pkgconfig/anyring.pc"
tar --create --gzip --owner=0 --group=0 --file "$dist/$name.tar.gz" "$name"
