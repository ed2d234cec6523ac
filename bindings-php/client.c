/* Anyring\Internal\Client: the library's client, for the PHP in classes/. It moves bytes, and runs
 * none of the user's code while it holds a reply. stubs/Internal.php documents it. */

#include "php_anyring.h"

#include <zend_attributes.h>

typedef struct {
    shared_client *shared;
    zend_object object;
} client_object;

static zend_class_entry *client_class;
static zend_object_handlers client_handlers;

static client_object *client_of(zend_object *object) {
    return (client_object *)((char *)object - XtOffsetOf(client_object, object));
}

#define THIS_CLIENT client_of(Z_OBJ_P(ZEND_THIS))->shared

static zend_object *client_create(zend_class_entry *class) {
    client_object *self = zend_object_alloc(sizeof *self, class);
    zend_object_std_init(&self->object, class);
    self->object.handlers = &client_handlers;
    return &self->object;
}

static void client_free(zend_object *object) {
    if (client_of(object)->shared) {
        client_of(object)->shared->users--;
    }
    zend_object_std_dtor(object);
}

static zend_function *refuse_constructor(zend_object *object) {
    zend_throw_error(NULL, "use Anyring\\Memcached or Anyring\\Memcache");
    return NULL;
}

static void append_counted(smart_str *out, const zend_string *text) {
    smart_str_appendl(out, (const char *)&ZSTR_LEN(text), sizeof ZSTR_LEN(text));
    smart_str_append(out, text);
}

static PHP_METHOD(Client, open) {
    zval *ring, *previous;
    zend_string *prefix, *username, *password;
    bool is_binary, fails_over, is_left_to_scheme;
    double timeout, connect_timeout, dead_time;
    zend_long attempts;
    PARSE_OR_THROW("OO!bb!SdddlSS", &ring, ring_class, &previous, ring_class, &is_binary,
                   &fails_over, &is_left_to_scheme, &prefix, &timeout, &connect_timeout, &dead_time,
                   &attempts, &username, &password);
    uint32_t failover = fails_over ? ANYRING_FAILOVER_ON : ANYRING_FAILOVER_OFF;
    anyring_client_options options = {
        .settings.protocol =
            is_binary ? ANYRING_PROTOCOL_MEMCACHED_BINARY : ANYRING_PROTOCOL_MEMCACHED,
        .settings.failover = is_left_to_scheme ? ANYRING_FAILOVER_DEFAULT : failover,
        .settings.prefix = key_of(prefix),
        .settings.timeout = timeout,
        .settings.dead_time = dead_time,
        .settings.retry_attempts = (uint32_t)MIN(attempts, UINT16_MAX),
        .settings.retry_time = dead_time,
        .adapt = ZSTR_LEN(prefix) > 0, /* A scheme may take the prefix as an option. */
        .username = key_of(username),
        .password = key_of(password),
        .connect_timeout = connect_timeout,
        .no_thread = true,
        .wait = wait_within_time_limit,
    };
    double numbers[] = {is_binary, options.settings.failover, timeout, connect_timeout,
                        dead_time, (double)attempts};
    smart_str settings = {0};
    smart_str_appendl(&settings, (const char *)numbers, sizeof numbers);
    append_counted(&settings, prefix);
    append_counted(&settings, username);
    append_counted(&settings, password);
    object_init_ex(return_value, client_class);
    client_of(Z_OBJ_P(return_value))->shared =
        client_open(settings.s, ring_of(Z_OBJ_P(ring))->shared,
                    previous ? ring_of(Z_OBJ_P(previous))->shared : NULL, &options);
    smart_str_free(&settings);
}

zend_string *server_name(const shared_client *self, uint32_t server) {
    char *name;
    if (anyring_router_server_name(self->router, server, false, &name, NULL) != ANYRING_OK) {
        return ZSTR_EMPTY_ALLOC();
    }
    zend_string *copy = zend_string_init(name, strlen(name), false);
    anyring_string_free(name);
    return copy;
}

static PHP_METHOD(Client, run) {
    run_request(INTERNAL_FUNCTION_PARAM_PASSTHRU, THIS_CLIENT);
}

static PHP_METHOD(Client, locate) {
    zend_string *key;
    PARSE_OR_THROW("S", &key);
    anyring_location found = {ANYRING_NO_SERVER, ANYRING_NO_SERVER, ANYRING_NO_SERVER};
    anyring_router_locate(THIS_CLIENT->router, ZSTR_VAL(key), ZSTR_LEN(key), &found);
    array_init(return_value);
    add_next_index_str(return_value, server_name(THIS_CLIENT, found.server));
    add_next_index_str(return_value, server_name(THIS_CLIENT, found.home));
    add_next_index_str(return_value, server_name(THIS_CLIENT, found.previous));
}

static PHP_METHOD(Client, health) {
    size_t count = anyring_router_members(THIS_CLIENT->router, NULL, 0);
    uint32_t *servers = safe_emalloc(count, sizeof *servers, 0);
    anyring_router_members(THIS_CLIENT->router, servers, count);
    array_init(return_value);
    for (size_t at = 0; at < count; at++) {
        anyring_health health = {0};
        anyring_router_health(THIS_CLIENT->router, servers[at], &health);
        zval entry;
        array_init(&entry);
        add_assoc_bool(&entry, "up", health.up);
        add_assoc_long(&entry, "failures", (zend_long)health.failures);
        add_assoc_long(&entry, "hints", (zend_long)health.hints);
        zend_string *name = server_name(THIS_CLIENT, servers[at]);
        zend_symtable_update(Z_ARR_P(return_value), name, &entry);
        zend_string_release(name);
    }
    efree(servers);
}

static PHP_METHOD(Client, metrics) {
    return_metrics(INTERNAL_FUNCTION_PARAM_PASSTHRU, THIS_CLIENT);
}

static PHP_METHOD(Client, hotKeys) {
    return_hot_keys(INTERNAL_FUNCTION_PARAM_PASSTHRU, THIS_CLIENT);
}

static PHP_METHOD(Client, prometheus) {
    return_prometheus(INTERNAL_FUNCTION_PARAM_PASSTHRU, THIS_CLIENT);
}

static PHP_METHOD(Client, nextChange) {
    char *json = NULL;
    if (anyring_client_has_changes(THIS_CLIENT->client)) {
        anyring_client_next_change(THIS_CLIENT->client, &json, NULL);
    }
    if (json) {
        RETVAL_STRING(json);
        anyring_string_free(json);
    }
}

static PHP_METHOD(Client, close) {
    anyring_client_close(THIS_CLIENT->client);
}

static PHP_METHOD(Client, ring) {
    zend_string *class;
    HashTable *nodes, *options;
    PARSE_OR_THROW("Shh", &class, &nodes, &options);
    return_ring(return_value,
                &(recipe){BUILD_FOR_PHP, .scheme = class, .nodes = nodes, .options = options});
}

static PHP_METHOD(Client, remember) {
    zend_string *id, *state;
    PARSE_OR_THROW("SS", &id, &state);
    zval copy;
    ZVAL_PSTRINGL(&copy, ZSTR_VAL(state), ZSTR_LEN(state));
    zend_hash_str_update(&CACHE(remembered), ZSTR_VAL(id), ZSTR_LEN(id), &copy);
}

static PHP_METHOD(Client, recall) {
    zend_string *id;
    PARSE_OR_THROW("S", &id);
    zval *state = zend_hash_find(&CACHE(remembered), id);
    if (state) {
        RETURN_STRINGL(Z_STRVAL_P(state), Z_STRLEN_P(state));
    }
}

static void return_converted(INTERNAL_FUNCTION_PARAMETERS,
                             size_t (*convert)(const void *, size_t, uint8_t *, size_t)) {
    zend_string *given;
    zend_long most;
    PARSE_OR_THROW("Sl", &given, &most);
    zend_string *made = zend_string_safe_alloc(1, MAX(most, 0), 0, false);
    size_t len =
        convert(ZSTR_VAL(given), ZSTR_LEN(given), (uint8_t *)ZSTR_VAL(made), ZSTR_LEN(made));
    ZSTR_VAL(made)[len] = '\0';
    RETURN_STR(zend_string_truncate(made, len, false));
}

static PHP_METHOD(Client, compress) {
    return_converted(INTERNAL_FUNCTION_PARAM_PASSTHRU, anyring_fastlz_compress);
}

static PHP_METHOD(Client, expand) {
    return_converted(INTERNAL_FUNCTION_PARAM_PASSTHRU, anyring_fastlz_expand);
}

static PHP_METHOD(Client, caller) {
    zend_execute_data *call = users_call();
    if (call) {
        RETURN_OBJ_COPY(Z_OBJ(call->This));
    }
}

static PHP_METHOD(Client, warn) {
    char *message;
    size_t len;
    zend_long level = E_WARNING;
    PARSE_OR_THROW("s|l", &message, &len, &level);
    zend_execute_data *call = users_call(), *user = call;
    while (user && !(user->func && ZEND_USER_CODE(user->func->type))) {
        user = user->prev_execute_data;
    }
    zend_error_at(level == E_NOTICE ? E_NOTICE : E_WARNING,
                  user ? user->func->op_array.filename : NULL, user ? user->opline->lineno : 0,
                  "%s::%s(): %s", call ? ZSTR_VAL(call->func->common.scope->name) : "",
                  call ? ZSTR_VAL(call->func->common.function_name) : "", message);
}

ZEND_BEGIN_ARG_INFO(any_arguments, 0)
ZEND_ARG_VARIADIC_INFO(0, arguments) ZEND_END_ARG_INFO()

#define METHOD(name) PHP_ME(Client, name, any_arguments, ZEND_ACC_PUBLIC)
#define STATIC(name) PHP_ME(Client, name, any_arguments, ZEND_ACC_PUBLIC | ZEND_ACC_STATIC)

static const zend_function_entry methods[] = {
    STATIC(open) METHOD(run) METHOD(locate) METHOD(health) METHOD(nextChange) METHOD(close)
    METHOD(metrics) METHOD(hotKeys) METHOD(prometheus)
    STATIC(ring) STATIC(remember) STATIC(recall) STATIC(compress) STATIC(expand)
    STATIC(caller) STATIC(warn)
    PHP_FE_END
};

#define VERB(name) {#name, ANYRING_VERB_##name},
#define NAMED(name) {#name, ANYRING_##name},

static const class_constant constants[] = {
    VERB(GET) VERB(GETS) VERB(SET) VERB(ADD) VERB(REPLACE) VERB(APPEND) VERB(PREPEND) VERB(CAS)
    VERB(DELETE) VERB(TOUCH) VERB(INCR) VERB(DECR) VERB(FLUSH_ALL) VERB(STATS) VERB(VERSION)
    NAMED(RESULT_MISSING) NAMED(RESULT_NOT_STORED) NAMED(RESULT_CHANGED) NAMED(RESULT_REFUSED)
    NAMED(RESULT_FAILED) {"RESULT_BAD_KEY", RESULT_BAD_KEY}, {"RESULT_INVALID", RESULT_INVALID},
    NAMED(REASON_DOWN) NAMED(REASON_ALL_DOWN)
    NAMED(CAUSE_SHORTAGE) NAMED(CAUSE_TIMEOUT) NAMED(CAUSE_GARBAGE) NAMED(CAUSE_REFUSAL)
    {NULL, 0},
};

void declare_constants(zend_class_entry *class, const class_constant *list) {
    for (; list->name; list++) {
        zend_declare_class_constant_long(class, list->name, strlen(list->name), list->value);
    }
}

void client_register(void) {
    zend_class_entry class;
    INIT_NS_CLASS_ENTRY(class, "Anyring\\Internal", "Client", methods);
    client_class = zend_register_internal_class(&class);
    client_class->ce_flags |=
        ZEND_ACC_FINAL | ZEND_ACC_NO_DYNAMIC_PROPERTIES | ZEND_ACC_NOT_SERIALIZABLE;
    client_class->create_object = client_create;
    declare_constants(client_class, constants);
    zend_add_parameter_attribute(
        zend_hash_str_find_ptr(&client_class->function_table, ZEND_STRL("open")), 0,
        ZSTR_KNOWN(ZEND_STR_SENSITIVEPARAMETER), 0);

    client_handlers = std_object_handlers;
    client_handlers.offset = XtOffsetOf(client_object, object);
    client_handlers.free_obj = client_free;
    client_handlers.clone_obj = NULL;
    client_handlers.get_constructor = refuse_constructor;
}
