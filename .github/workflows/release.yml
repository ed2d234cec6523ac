# For a version's tag: builds every package, tries each on its own system, and drafts a release.
name: Release

on:
  push:
    tags: ['v*']
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  windows:
    runs-on: windows-2022
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: '3.11'
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: |
          rustup update stable
          pip install --requirement requirements/build.txt
          maturin build --release --locked --out packages
          node bindings-node/build.js
          mv bindings-node/anyring.node packages/anyring.win32-x64.node
          cargo rustc --release --locked --package anyring-ffi --crate-type cdylib,staticlib
          version=$(node --print 'require("./package.json").version')
          7z a "packages/libanyring-$version-windows-x86_64.zip" LICENSE ./include/anyring.h \
            ./target/release/anyring.{dll,dll.lib,lib}
      - uses: actions/upload-artifact@v4
        with:
          name: windows
          path: packages

  dist:
    needs: windows
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: windows
          path: windows
      - run: |
          rustup update stable
          rustup target add {x86_64,aarch64}-{unknown-linux-gnu,unknown-linux-musl,apple-darwin}
          make dist ADDONS=windows/anyring.win32-x64.node \
            PLATFORMS="$(echo {linux,darwin}-{x64,arm64} linux-{x64,arm64}-musl)"
          cp windows/*.whl windows/*.zip dist
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist

  try:
    needs: dist
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2022]
    runs-on: ${{ matrix.system }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: '3.11'
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - run: sh packaging/try.sh

  try-musl:
    needs: dist
    strategy:
      matrix:
        system: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.system }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - run: |
          docker run --rm --volume "$PWD:/anyring" --workdir /anyring python:3.13-alpine \
            sh -ec 'apk add npm; sh packaging/try.sh'

  release:
    if: github.ref_type == 'tag'
    needs: [try, try-musl]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - run: gh release create "$GITHUB_REF_NAME" --draft --repo "$GITHUB_REPOSITORY" dist/*
        env:
          GH_TOKEN: ${{ github.token }}
