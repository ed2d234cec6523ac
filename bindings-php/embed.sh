#!/bin/sh
# Prints the PHP files of a folder as C. Each gets a path that no file has, and that changes with
# the source, so that OPcache never takes an older build's script for it.
set -eu

sum=$(cat "$1"/*.php | cksum | cut -d ' ' -f 1)
echo 'static const source sources[] = {'
for file in "$1"/*.php; do
    name=$(basename "$file" .php)
    printf '{"Anyring\\\\Internal\\\\%s", "/anyring-%s/%s.php",\n' "$name" "$sum" "$name"
    sed -e 's/[\\"?]/\\&/g' -e 's/.*/"&\\n"/' "$file"
    echo ", $(wc -c < "$file")},"
done
echo '{0}};'
