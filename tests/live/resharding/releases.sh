#!/bin/sh
# Puts other releases of the servers in a folder: Redis and Valkey, which refuse each other's DUMP,
# and Debian 11's memcached 1.6.9. Nothing is installed.
set -eu
mkdir -p "$1"
cd "$1"
for package in redis-server=8.8 valkey-server=9.1; do
    micromamba create --yes --quiet --override-channels --channel conda-forge \
        --prefix "$PWD/${package%%-*}" "$package"
done

mkdir -p lists/partial archives/partial root
: > status
keyring=/usr/share/keyrings/debian-archive-keyring.gpg
echo "deb [signed-by=$keyring] http://deb.debian.org/debian bullseye main" > sources.list
apt_get() {
    apt-get --quiet=2 -o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts=/dev/null \
        -o Dir::State::Lists="$PWD/lists" -o Dir::State::status="$PWD/status" -o Dir::Cache="$PWD" \
        -o Debug::NoLocking=1 "$@"
}
apt_get update
apt_get download memcached libssl1.1
for package in *.deb; do
    dpkg-deb --extract "$package" root
done
libraries=$(dirname "$(find "$PWD/root" -name 'libssl.so.*')")
printf '#!/bin/sh\nLD_LIBRARY_PATH="%s" exec "%s" "$@"\n' "$libraries" "$PWD/root/usr/bin/memcached" > memcached
chmod +x memcached
