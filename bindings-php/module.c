/* The extension as PHP sees it. stubs/Ring.php documents these methods, and a test holds the
 * two lists together. */

#include "php_anyring.h"

#include <ext/standard/info.h>
#include <zend_attributes.h>

#define ARGUMENT(name, type) ZEND_ARG_TYPE_INFO(0, name, type, 0)
#define KEY ZEND_ARG_TYPE_MASK(0, key, MAY_BE_STRING | MAY_BE_LONG, NULL)
#define OPTIONS ZEND_ARG_TYPE_INFO_WITH_DEFAULT_VALUE(0, options, IS_ARRAY, 0, "[]")
#define RING(name) ZEND_ARG_OBJ_INFO(0, name, Anyring\\Ring, 0)
#define NAMES                                                                                      \
    {"names",                                                                                      \
     ZEND_TYPE_INIT_MASK(MAY_BE_STRING | MAY_BE_LONG | MAY_BE_ARRAY |                              \
                         _ZEND_ARG_INFO_FLAGS(0, 1, 0)),                                           \
     NULL},

/* Declares a method, with how many arguments it needs, what it returns and what it takes. */
#define RETURNS(method, needed, types, arguments)                                                  \
    PHP_METHOD(Ring, method);                                                                      \
    ZEND_BEGIN_ARG_WITH_RETURN_TYPE_MASK_EX(method##_info, 0, needed, types)                       \
    arguments ZEND_END_ARG_INFO()
#define RETURNS_RING(method, needed, arguments)                                                    \
    PHP_METHOD(Ring, method);                                                                      \
    ZEND_BEGIN_ARG_WITH_RETURN_OBJ_INFO_EX(method##_info, 0, needed, Anyring\\Ring, 0)             \
    arguments ZEND_END_ARG_INFO()

PHP_METHOD(Ring, __construct);
ZEND_BEGIN_ARG_INFO_EX(__construct_info, 0, 0, 2)
ARGUMENT(weights, IS_ARRAY) ARGUMENT(scheme, IS_STRING) OPTIONS ZEND_END_ARG_INFO()

RETURNS_RING(parse, 1,
             ARGUMENT(text, IS_STRING)
                 ZEND_ARG_TYPE_INFO_WITH_DEFAULT_VALUE(0, scheme, IS_STRING, 1, "null") OPTIONS)
RETURNS_RING(fromJson, 1, ARGUMENT(text, IS_STRING))
RETURNS(get, 1, MAY_BE_STRING | MAY_BE_NULL, KEY)
RETURNS(getMany, 1, MAY_BE_ARRAY, ARGUMENT(keys, IS_ARRAY))
RETURNS(group, 1, MAY_BE_ARRAY, ARGUMENT(keys, IS_ARRAY))
RETURNS(replicas, 2, MAY_BE_ARRAY, KEY ARGUMENT(n, IS_LONG))
RETURNS_RING(withDown, 0, NAMES)
RETURNS_RING(withAdded, 1, ARGUMENT(nodes, IS_ARRAY))
RETURNS_RING(withRemoved, 0, NAMES)
RETURNS_RING(withWeight, 2, ARGUMENT(name, IS_STRING) ARGUMENT(weight, IS_DOUBLE))
RETURNS(shares, 0, MAY_BE_ARRAY, )
RETURNS(diff, 1, MAY_BE_ARRAY, RING(next))
RETURNS(movedRanges, 1, MAY_BE_ARRAY | MAY_BE_NULL, RING(next))
RETURNS(nodes, 0, MAY_BE_ARRAY, )
RETURNS(names, 0, MAY_BE_ARRAY, )
RETURNS(scheme, 0, MAY_BE_STRING, )
RETURNS(options, 0, MAY_BE_ARRAY, )
RETURNS(down, 0, MAY_BE_ARRAY, )
RETURNS(count, 0, MAY_BE_LONG, )
RETURNS(has, 1, MAY_BE_BOOL, ARGUMENT(name, IS_STRING))
RETURNS(equals, 1, MAY_BE_BOOL, RING(other))
RETURNS(fingerprint, 0, MAY_BE_STRING, )
RETURNS(toJson, 0, MAY_BE_STRING, )
RETURNS(jsonSerialize, 0, MAY_BE_OBJECT, )

#define METHOD(name) PHP_ME(Ring, name, name##_info, ZEND_ACC_PUBLIC)
#define STATIC(name) PHP_ME(Ring, name, name##_info, ZEND_ACC_PUBLIC | ZEND_ACC_STATIC)

static const zend_function_entry methods[] = {
    METHOD(__construct) STATIC(parse) STATIC(fromJson)
    METHOD(get) METHOD(getMany) METHOD(group) METHOD(replicas)
    METHOD(withDown) METHOD(withAdded) METHOD(withRemoved) METHOD(withWeight)
    METHOD(shares) METHOD(diff) METHOD(movedRanges)
    METHOD(nodes) METHOD(names) METHOD(scheme) METHOD(options) METHOD(down)
    METHOD(count) METHOD(has) METHOD(equals)
    METHOD(fingerprint) METHOD(toJson) METHOD(jsonSerialize)
    PHP_FE_END
};

/* The first argument of each can hold a password, which a stack trace would show. */
static const char *const given_names[] = {"__construct", "parse",       "fromjson",   "withdown",
                                          "withadded",   "withremoved", "withweight", "has"};

static PHP_MINIT_FUNCTION(anyring) {
    ring_register(methods);
    for (size_t at = 0; at < sizeof given_names / sizeof *given_names; at++) {
        const char *name = given_names[at];
        zend_add_parameter_attribute(
            zend_hash_str_find_ptr(&ring_class->function_table, name, strlen(name)), 0,
            ZSTR_KNOWN(ZEND_STR_SENSITIVEPARAMETER), 0);
    }
    settings_register(module_number);
    session_register();
    client_register();
    stand_ins_register(module_number);
    return SUCCESS;
}

static PHP_MSHUTDOWN_FUNCTION(anyring) {
    UNREGISTER_INI_ENTRIES();
    return SUCCESS;
}

ZEND_DECLARE_MODULE_GLOBALS(anyring)
#ifdef ZTS
ZEND_TSRMLS_CACHE_DEFINE()
#endif

static PHP_GINIT_FUNCTION(anyring) {
#ifdef ZTS
    ZEND_TSRMLS_CACHE_UPDATE();
#endif
    cache_init(anyring_globals);
}

static PHP_GSHUTDOWN_FUNCTION(anyring) {
    clients_free(&anyring_globals->clients);
    anyring_replies_free(anyring_globals->replies);
    zend_hash_destroy(&anyring_globals->remembered);
    zend_hash_destroy(&anyring_globals->rings);
}

static void print_count(const char *label, uint64_t count) {
    zend_string *digits = zend_u64_to_str(count);
    php_info_print_table_row(2, label, ZSTR_VAL(digits));
    zend_string_release(digits);
}

static PHP_MINFO_FUNCTION(anyring) {
    php_info_print_table_start();
    php_info_print_table_row(2, "libanyring", anyring_version());
    print_count("Rings built", CACHE(builds));
    print_count("Rings kept", zend_hash_num_elements(&CACHE(rings)));
    print_count("Bytes kept", CACHE(bytes));
    php_info_print_table_end();
}

#define VERSION                                                                                    \
    ZEND_TOSTR(ANYRING_VERSION_MAJOR)                                                              \
    "." ZEND_TOSTR(ANYRING_VERSION_MINOR) "." ZEND_TOSTR(ANYRING_VERSION_PATCH)

/* Those that are there must start first. */
static const zend_module_dep others[] = {
    ZEND_MOD_OPTIONAL("memcached") ZEND_MOD_OPTIONAL("memcache") ZEND_MOD_OPTIONAL("redis")
    ZEND_MOD_OPTIONAL("session") ZEND_MOD_END
};

zend_module_entry anyring_module_entry = {
    STANDARD_MODULE_HEADER_EX,
    .deps = others,
    .name = "anyring",
    .module_startup_func = PHP_MINIT(anyring),
    .module_shutdown_func = PHP_MSHUTDOWN(anyring),
    .info_func = PHP_MINFO(anyring),
    .version = VERSION,
    PHP_MODULE_GLOBALS(anyring),
    PHP_GINIT(anyring),
    PHP_GSHUTDOWN(anyring),
    NULL,
    STANDARD_MODULE_PROPERTIES_EX,
};

ZEND_GET_MODULE(anyring)
