# The programs of which the live tests need a later release than Debian 12 has.

.PHONY: later-programs
test-live: later-programs
later-programs: build/debian-13/bin/memcached build/proxies/bin/caddy

build/debian-13/bin/memcached: tests/live/debian_13_programs.sh
	$< build/debian-13

build/proxies/bin/caddy:
	micromamba create --quiet --yes --prefix build/proxies --channel conda-forge caddy=2.11 nginx=1.31
