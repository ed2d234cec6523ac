"""Times the PHP extension beside the Memcached extension."""
