#!/bin/sh
# Unpacks Debian's arm64 builds of PHP, twemproxy and Squid, whose `char` is unsigned, into a folder.
# FOLDER/bin then has commands of their names that run them under QEMU. Nothing is installed.
set -eu
mkdir -p "$1"
cd "$1"
mkdir -p lists/partial archives/partial root bin
: > status

apt_get() {
    apt-get --quiet=2 -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1 \
        -o Dir::State::Lists="$PWD/lists" -o Dir::State::status="$PWD/status" -o Dir::Cache="$PWD" "$@"
}
apt_get update
apt_get install --download-only --no-install-recommends \
    nutcracker php8.2-cli php8.2-memcache php8.2-memcached squid
for package in archives/*.deb; do
    dpkg-deb --extract "$package" root
done

wrap() {
    printf '#!/bin/sh\nexec qemu-aarch64 -L "%s" "%s" %s "$@"\n' "$PWD/root" "$PWD/root/$2" "${3-}" > "bin/$1"
    chmod +x "bin/$1"
}
wrap nutcracker usr/sbin/nutcracker
wrap squid usr/sbin/squid
wrap php usr/bin/php8.2 "-n -ddisplay_errors=stderr $(printf -- '-dextension=%s ' igbinary msgpack memcache memcached)"
