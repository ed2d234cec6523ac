#!/bin/sh
# Unpacks Debian 13's memcached, which has the proxy built in, and its HAProxy 3.0, into a folder.
# FOLDER/bin then has commands of their names that run them on their own libraries. Nothing is installed.
set -eu
mkdir -p "$1"
cd "$1"
mkdir -p lists/partial archives/partial root bin
: > status

mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" > sources.list
apt_get() {
    apt-get --quiet=2 -o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts=- \
        -o Debug::NoLocking=1 -o Dir::State::Lists="$PWD/lists" -o Dir::State::status="$PWD/status" \
        -o Dir::Cache="$PWD" "$@"
}
apt_get update
apt_get install --download-only --no-install-recommends haproxy memcached
for package in archives/*.deb; do
    dpkg-deb --extract "$package" root
done

libraries=$(echo "$PWD"/root/usr/lib/*-linux-gnu)
loader=$(echo "$libraries"/ld-linux-*.so.*)
for program in sbin/haproxy bin/memcached; do
    printf '#!/bin/sh\nexec "%s" --library-path "%s" "%s" "$@"\n' \
        "$loader" "$libraries" "$PWD/root/usr/$program" > "bin/${program#*/}"
    chmod +x "bin/${program#*/}"
done
