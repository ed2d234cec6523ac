/* The methods and constants of Memcached 3.2 and Memcache 4.0, for a PHP that lacks them. A test
 * holds these to the originals. */

#include "php_anyring.h"

#define NEEDS(name, types) ZEND_ARG_TYPE_MASK(0, name, types, NULL)
#define TAKES(name, types, value) ZEND_ARG_TYPE_MASK(0, name, types, #value)
#define LOOSE(name, value) ZEND_ARG_INFO_WITH_DEFAULT_VALUE(0, name, #value)

#define STRING(name) NEEDS(name, MAY_BE_STRING)
#define ARRAY(name) NEEDS(name, MAY_BE_ARRAY)
#define MIXED(name) NEEDS(name, MAY_BE_ANY)
#define INT(name, value) TAKES(name, MAY_BE_LONG, value)
#define CALLBACK(name) TAKES(name, MAY_BE_CALLABLE | MAY_BE_NULL, null)

#define BOOL MAY_BE_BOOL
#define ARRAY_OR_FALSE (MAY_BE_ARRAY | MAY_BE_FALSE)

/* A method: how many arguments it needs, what it returns and what it takes. */
#define INFO(needed, types, ...)                                                                   \
    (const zend_internal_arg_info[]) {                                                             \
        {(const char *)(uintptr_t)(needed), ZEND_TYPE_INIT_MASK(types), NULL}, __VA_ARGS__         \
    }
#define METHOD(name, ...)                                                                          \
    {.fname = #name,                                                                               \
     .handler = pass_on,                                                                           \
     .arg_info = INFO(__VA_ARGS__),                                                                \
     .num_args = sizeof(INFO(__VA_ARGS__)) / sizeof(zend_internal_arg_info) - 1,                   \
     .flags = ZEND_ACC_PUBLIC},

#define OUR_OWN                                                                                    \
    METHOD(setRing, 1, BOOL, ZEND_ARG_OBJ_INFO(0, ring, Anyring\\Ring, 0)                          \
           ZEND_ARG_OBJ_INFO_WITH_DEFAULT_VALUE(0, previous, Anyring\\Ring, 1, "null"))            \
    METHOD(health, 0, MAY_BE_ARRAY, )                                                              \
    METHOD(metrics, 0, MAY_BE_ARRAY, )                                                             \
    METHOD(hotKeys, 0, MAY_BE_ARRAY, TAKES(count, MAY_BE_LONG, 10))                                \
    METHOD(prometheus, 0, MAY_BE_STRING, TAKES(labels, MAY_BE_ARRAY, []))

/* --- Memcached */

/* A method, and its twin that first takes a server key. */
#define TWINS(name, needed, types, ...)                                                            \
    METHOD(name, needed, types, __VA_ARGS__)                                                       \
    METHOD(name##ByKey, needed + 1, types, STRING(server_key) __VA_ARGS__)
#define ITEM STRING(key) MIXED(value) INT(expiration, 0)
#define COUNTER STRING(key) INT(offset, 1) INT(initial_value, 0) INT(expiry, 0)

const zend_function_entry memcached_methods[] = {
    METHOD(__construct, 0, 0, TAKES(persistent_id, MAY_BE_STRING | MAY_BE_NULL, null)
           CALLBACK(callback) TAKES(connection_str, MAY_BE_STRING | MAY_BE_NULL, null))
    TWINS(get, 1, MAY_BE_ANY, STRING(key) CALLBACK(cache_cb) INT(get_flags, 0))
    TWINS(getMulti, 1, ARRAY_OR_FALSE, ARRAY(keys) INT(get_flags, 0))
    TWINS(getDelayed, 1, BOOL, ARRAY(keys) TAKES(with_cas, BOOL, false) CALLBACK(value_cb))
    METHOD(fetch, 0, ARRAY_OR_FALSE, )
    METHOD(fetchAll, 0, ARRAY_OR_FALSE, )
    TWINS(set, 2, BOOL, ITEM)
    TWINS(add, 2, BOOL, ITEM)
    TWINS(replace, 2, BOOL, ITEM)
    TWINS(setMulti, 1, BOOL, ARRAY(items) INT(expiration, 0))
    METHOD(cas, 3, BOOL, STRING(cas_token) ITEM)
    METHOD(casByKey, 4, BOOL, STRING(cas_token) STRING(server_key) ITEM)
    TWINS(append, 2, BOOL | MAY_BE_NULL, STRING(key) STRING(value))
    TWINS(prepend, 2, BOOL | MAY_BE_NULL, STRING(key) STRING(value))
    TWINS(touch, 1, BOOL, STRING(key) INT(expiration, 0))
    TWINS(delete, 1, BOOL, STRING(key) INT(time, 0))
    TWINS(deleteMulti, 1, MAY_BE_ARRAY, ARRAY(keys) INT(time, 0))
    TWINS(increment, 1, MAY_BE_LONG | MAY_BE_FALSE, COUNTER)
    TWINS(decrement, 1, MAY_BE_LONG | MAY_BE_FALSE, COUNTER)
    METHOD(addServer, 2, BOOL, STRING(host) NEEDS(port, MAY_BE_LONG) INT(weight, 0))
    METHOD(addServers, 1, BOOL, ARRAY(servers))
    METHOD(getServerList, 0, MAY_BE_ARRAY, )
    METHOD(getServerByKey, 1, ARRAY_OR_FALSE, STRING(server_key))
    METHOD(resetServerList, 0, BOOL, )
    METHOD(quit, 0, BOOL, )
    METHOD(flushBuffers, 0, BOOL, )
    METHOD(getResultCode, 0, MAY_BE_LONG, )
    METHOD(getResultMessage, 0, MAY_BE_STRING, )
    METHOD(getLastErrorMessage, 0, MAY_BE_STRING, )
    METHOD(getLastErrorCode, 0, MAY_BE_LONG, )
    METHOD(getLastErrorErrno, 0, MAY_BE_LONG, )
    METHOD(getLastDisconnectedServer, 0, ARRAY_OR_FALSE, )
    METHOD(getStats, 0, ARRAY_OR_FALSE, TAKES(type, MAY_BE_STRING | MAY_BE_NULL, null))
    METHOD(getVersion, 0, ARRAY_OR_FALSE, )
    METHOD(getAllKeys, 0, ARRAY_OR_FALSE, )
    METHOD(flush, 0, BOOL, INT(delay, 0))
    METHOD(getOption, 1, MAY_BE_ANY, NEEDS(option, MAY_BE_LONG))
    METHOD(setOption, 2, BOOL, NEEDS(option, MAY_BE_LONG) MIXED(value))
    METHOD(setOptions, 1, BOOL, ARRAY(options))
    METHOD(setBucket, 3, BOOL, ARRAY(host_map) NEEDS(forward_map, MAY_BE_ARRAY | MAY_BE_NULL)
           NEEDS(replicas, MAY_BE_LONG))
    METHOD(setSaslAuthData, 2, BOOL, STRING(username) STRING(password))
    METHOD(setEncodingKey, 1, BOOL, STRING(key))
    METHOD(isPersistent, 0, BOOL, )
    METHOD(isPristine, 0, BOOL, )
    METHOD(checkKey, 1, BOOL, STRING(key))
    OUR_OWN
    PHP_FE_END
};

static const class_constant memcached_constants[] = {
    {"LIBMEMCACHED_VERSION_HEX", 16777240}, {"OPT_COMPRESSION", -1001},
    {"OPT_COMPRESSION_TYPE", -1004}, {"OPT_PREFIX_KEY", -1002}, {"OPT_SERIALIZER", -1003},
    {"OPT_USER_FLAGS", -1006}, {"OPT_STORE_RETRY_COUNT", -1005}, {"OPT_HASH", 2},
    {"HASH_DEFAULT", 0}, {"HASH_MD5", 1}, {"HASH_CRC", 2}, {"HASH_FNV1_64", 3},
    {"HASH_FNV1A_64", 4}, {"HASH_FNV1_32", 5}, {"HASH_FNV1A_32", 6}, {"HASH_HSIEH", 7},
    {"HASH_MURMUR", 8}, {"OPT_DISTRIBUTION", 9}, {"DISTRIBUTION_MODULA", 0},
    {"DISTRIBUTION_CONSISTENT", 1}, {"DISTRIBUTION_VIRTUAL_BUCKET", 6},
    {"OPT_LIBKETAMA_COMPATIBLE", 16}, {"OPT_LIBKETAMA_HASH", 17}, {"OPT_TCP_KEEPALIVE", 32},
    {"OPT_BUFFER_WRITES", 10}, {"OPT_BINARY_PROTOCOL", 18}, {"OPT_NO_BLOCK", 0},
    {"OPT_TCP_NODELAY", 1}, {"OPT_SOCKET_SEND_SIZE", 4}, {"OPT_SOCKET_RECV_SIZE", 5},
    {"OPT_CONNECT_TIMEOUT", 14}, {"OPT_RETRY_TIMEOUT", 15}, {"OPT_DEAD_TIMEOUT", 36},
    {"OPT_SEND_TIMEOUT", 19}, {"OPT_RECV_TIMEOUT", 20}, {"OPT_POLL_TIMEOUT", 8},
    {"OPT_CACHE_LOOKUPS", 6}, {"OPT_SERVER_FAILURE_LIMIT", 21}, {"OPT_AUTO_EJECT_HOSTS", 28},
    {"OPT_HASH_WITH_PREFIX_KEY", 25}, {"OPT_NOREPLY", 26}, {"OPT_SORT_HOSTS", 12},
    {"OPT_VERIFY_KEY", 13}, {"OPT_USE_UDP", 27}, {"OPT_NUMBER_OF_REPLICAS", 29},
    {"OPT_RANDOMIZE_REPLICA_READ", 30}, {"OPT_REMOVE_FAILED_SERVERS", 35},
    {"OPT_SERVER_TIMEOUT_LIMIT", 37}, {"RES_SUCCESS", 0}, {"RES_FAILURE", 1},
    {"RES_HOST_LOOKUP_FAILURE", 2}, {"RES_CONNECTION_FAILURE", 3},
    {"RES_CONNECTION_BIND_FAILURE", 4}, {"RES_WRITE_FAILURE", 5}, {"RES_READ_FAILURE", 6},
    {"RES_UNKNOWN_READ_FAILURE", 7}, {"RES_PROTOCOL_ERROR", 8}, {"RES_CLIENT_ERROR", 9},
    {"RES_SERVER_ERROR", 10}, {"RES_DATA_EXISTS", 12}, {"RES_DATA_DOES_NOT_EXIST", 13},
    {"RES_NOTSTORED", 14}, {"RES_STORED", 15}, {"RES_NOTFOUND", 16}, {"RES_PARTIAL_READ", 18},
    {"RES_SOME_ERRORS", 19}, {"RES_NO_SERVERS", 20}, {"RES_END", 21}, {"RES_DELETED", 22},
    {"RES_VALUE", 23}, {"RES_STAT", 24}, {"RES_ITEM", 25}, {"RES_ERRNO", 26},
    {"RES_FAIL_UNIX_SOCKET", 27}, {"RES_NOT_SUPPORTED", 28}, {"RES_NO_KEY_PROVIDED", 29},
    {"RES_FETCH_NOTFINISHED", 30}, {"RES_TIMEOUT", 31}, {"RES_BUFFERED", 32},
    {"RES_BAD_KEY_PROVIDED", 33}, {"RES_INVALID_HOST_PROTOCOL", 34}, {"RES_SERVER_MARKED_DEAD", 35},
    {"RES_UNKNOWN_STAT_KEY", 36}, {"RES_INVALID_ARGUMENTS", 38}, {"RES_PARSE_ERROR", 43},
    {"RES_PARSE_USER_ERROR", 44}, {"RES_DEPRECATED", 45}, {"RES_IN_PROGRESS", 46},
    {"RES_MAXIMUM_RETURN", 49}, {"RES_MEMORY_ALLOCATION_FAILURE", 17},
    {"RES_CONNECTION_SOCKET_CREATE_FAILURE", 11}, {"RES_E2BIG", 37}, {"RES_KEY_TOO_BIG", 39},
    {"RES_SERVER_TEMPORARILY_DISABLED", 47}, {"RES_SERVER_MEMORY_ALLOCATION_FAILURE", 48},
    {"RES_AUTH_PROBLEM", 40}, {"RES_AUTH_FAILURE", 41}, {"RES_AUTH_CONTINUE", 42},
    {"RES_PAYLOAD_FAILURE", -1001}, {"SERIALIZER_PHP", 1}, {"SERIALIZER_IGBINARY", 2},
    {"SERIALIZER_JSON", 3}, {"SERIALIZER_JSON_ARRAY", 4}, {"SERIALIZER_MSGPACK", 5},
    {"COMPRESSION_FASTLZ", 2}, {"COMPRESSION_ZLIB", 1}, {"GET_PRESERVE_ORDER", 1},
    {"GET_EXTENDED", 2},
    {NULL, 0},
};

static void declare_flag(zend_class_entry *class, const char *name, bool value) {
    zend_declare_class_constant_bool(class, name, strlen(name), value);
}

void declare_memcached_constants(zend_class_entry *class) {
    declare_constants(class, memcached_constants);
    declare_flag(class, "HAVE_IGBINARY", is_loaded("igbinary"));
    declare_flag(class, "HAVE_MSGPACK", is_loaded("msgpack"));
    declare_flag(class, "HAVE_JSON", true);
    declare_flag(class, "HAVE_SESSION", true);
    declare_flag(class, "HAVE_SASL", true);
    declare_flag(class, "HAVE_ENCODING", false);
    declare_flag(class, "GET_ERROR_RETURN_VALUE", false);
}

/* --- Memcache */

#define KEYS NEEDS(key, MAY_BE_ARRAY | MAY_BE_STRING)
#define STORE(name)                                                                                \
    METHOD(name, 1, BOOL,                                                                          \
           KEYS TAKES(value, MAY_BE_ANY, null) INT(flags, 0) INT(exptime, 0) INT(cas, 0))
#define COUNT(name)                                                                                \
    METHOD(name, 1, MAY_BE_ARRAY | MAY_BE_LONG | BOOL,                                             \
           KEYS INT(value, 1) INT(defval, 0) INT(exptime, 0))
#define STATS(name)                                                                                \
    METHOD(name, 0, MAY_BE_ARRAY | BOOL,                                                           \
           TAKES(type, MAY_BE_STRING, "") INT(slabid, 0) INT(limit, 100))
#define CONNECT(name)                                                                              \
    METHOD(name, 1, 0, ZEND_ARG_INFO(0, host) LOOSE(port, null) LOOSE(timeout, null))
#define OUTPUT(name) ZEND_ARG_TYPE_MASK(1, name, MAY_BE_ANY, "null")

const zend_function_entry memcache_methods[] = {
    CONNECT(connect) CONNECT(pconnect)
    METHOD(addserver, 1, BOOL, ZEND_ARG_INFO(0, host) LOOSE(tcp_port, null) LOOSE(persistent, true)
           LOOSE(weight, 1) LOOSE(timeout, null) LOOSE(retry_interval, null) LOOSE(status, true)
           LOOSE(failure_callback, null))
    METHOD(setserverparams, 1, BOOL, STRING(host) INT(tcp_port, 11211)
           TAKES(timeout, MAY_BE_DOUBLE, 1) INT(retry_interval, 0) TAKES(status, BOOL, true)
           LOOSE(failure_callback, null))
    METHOD(setfailurecallback, 1, BOOL, NEEDS(failure_callback, MAY_BE_CALLABLE | MAY_BE_NULL))
    METHOD(getserverstatus, 1, MAY_BE_LONG | BOOL, STRING(host) INT(tcp_port, 11211))
    METHOD(findserver, 1, MAY_BE_STRING | BOOL, STRING(key))
    METHOD(getversion, 0, MAY_BE_STRING | BOOL, )
    STORE(add) STORE(set) STORE(replace) STORE(cas) STORE(append) STORE(prepend)
    METHOD(get, 1, MAY_BE_ANY, KEYS OUTPUT(flags) OUTPUT(cas))
    METHOD(delete, 1, MAY_BE_ARRAY | BOOL, KEYS INT(exptime, 0))
    COUNT(increment) COUNT(decrement)
    STATS(getstats) STATS(getextendedstats)
    METHOD(setcompressthreshold, 1, BOOL, NEEDS(threshold, MAY_BE_LONG)
           TAKES(min_savings, MAY_BE_DOUBLE, 0.2))
    METHOD(close, 0, BOOL, )
    METHOD(flush, 0, BOOL, INT(delay, 0))
    METHOD(setSaslAuthData, 2, BOOL, STRING(username) STRING(password))
    OUR_OWN
    PHP_FE_END
};

void declare_memcache_constants(int module_number) {
    REGISTER_LONG_CONSTANT("MEMCACHE_COMPRESSED", 2, CONST_PERSISTENT);
    REGISTER_LONG_CONSTANT("MEMCACHE_USER1", 1 << 16, CONST_PERSISTENT);
    REGISTER_LONG_CONSTANT("MEMCACHE_USER2", 1 << 17, CONST_PERSISTENT);
    REGISTER_LONG_CONSTANT("MEMCACHE_USER3", 1 << 18, CONST_PERSISTENT);
    REGISTER_LONG_CONSTANT("MEMCACHE_USER4", 1 << 19, CONST_PERSISTENT);
}
