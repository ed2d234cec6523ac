#!/bin/sh
# Installs this system's wheel and the npm package from dist/, and replays the vectors through both.
set -eu

root=$PWD
cd "$(mktemp -d)"
python -m pip install --quiet --no-index --only-binary :all: --find-links "$root/dist" \
    --target . anyring
npm install --silent --prefix . "$root"/dist/anyring-*.tgz
cp "$root"/tests/dist/replay.py "$root"/tests/dist/replay.mjs .
python "$root/tests/replays.py" python replay.py
python "$root/tests/replays.py" node replay.mjs
