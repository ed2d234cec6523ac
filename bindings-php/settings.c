/* The entries of php.ini that the stand-ins read. Where an original extension is not loaded, its
 * entries are declared here with no default, so that they can be set wherever they could be. */

#include "php_anyring.h"

#define ENTRY(name) PHP_INI_ENTRY(name, NULL, PHP_INI_ALL, NULL)
#define MEMCACHED(name) ENTRY("memcached." #name)
#define MEMCACHE(name) ENTRY("memcache." #name)
#define REDIS(name) ENTRY("redis.session." #name)

static const zend_ini_entry_def own[] = {
    ENTRY("anyring.session_handler") ENTRY("anyring.session_previous") {0}};

static const zend_ini_entry_def memcached[] = {
    MEMCACHED(serializer) MEMCACHED(compression_type) MEMCACHED(compression_factor)
    MEMCACHED(compression_threshold) MEMCACHED(store_retry_count) MEMCACHED(default_consistent_hash)
    MEMCACHED(default_binary_protocol) MEMCACHED(default_connect_timeout)
    MEMCACHED(sess_locking) MEMCACHED(sess_lock_wait_min) MEMCACHED(sess_lock_wait_max)
    MEMCACHED(sess_lock_retries) MEMCACHED(sess_lock_expire) MEMCACHED(sess_binary_protocol)
    MEMCACHED(sess_consistent_hash) MEMCACHED(sess_consistent_hash_type)
    MEMCACHED(sess_number_of_replicas) MEMCACHED(sess_remove_failed_servers)
    MEMCACHED(sess_connect_timeout) MEMCACHED(sess_sasl_username) MEMCACHED(sess_sasl_password)
    MEMCACHED(sess_prefix) {0}};

static const zend_ini_entry_def memcache[] = {
    MEMCACHE(allow_failover) MEMCACHE(max_failover_attempts) MEMCACHE(default_port)
    MEMCACHE(protocol) MEMCACHE(hash_strategy) MEMCACHE(hash_function) MEMCACHE(redundancy)
    MEMCACHE(compress_threshold) MEMCACHE(prefix_static_key) MEMCACHE(prefix_host_key)
    MEMCACHE(prefix_host_key_remove_www) MEMCACHE(prefix_host_key_remove_subdomain)
    MEMCACHE(session_redundancy) MEMCACHE(lock_timeout) MEMCACHE(session_save_path)
    MEMCACHE(session_prefix_static_key) MEMCACHE(session_prefix_host_key) {0}};

static const zend_ini_entry_def redis[] = {
    REDIS(locking_enabled) REDIS(lock_expire) REDIS(lock_retries) REDIS(lock_wait_time)
    REDIS(compression) {0}};

static const struct {
    const char *name;
    const zend_ini_entry_def *entries;
} extensions[] = {{"memcached", memcached}, {"memcache", memcache}, {"redis", redis}, {0}};

void settings_register(int module_number) {
    zend_register_ini_entries(own, module_number);
    for (int at = 0; extensions[at].name; at++) {
        if (!is_loaded(extensions[at].name)) {
            zend_register_ini_entries(extensions[at].entries, module_number);
        }
    }
}

const zend_ini_entry_def *settings_of(const char *extension) {
    int at = 0;
    while (extensions[at].name && strcmp(extensions[at].name, extension) != 0) {
        at++;
    }
    return extensions[at].entries;
}

const char *setting(const char *name) {
    const zend_ini_entry *entry = zend_hash_str_find_ptr(EG(ini_directives), name, strlen(name));
    return entry && entry->value ? ZSTR_VAL(entry->value) : NULL;
}
