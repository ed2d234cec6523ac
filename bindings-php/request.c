/* Client::run: from PHP's arrays to a request, and from its replies to arrays. */

#include "php_anyring.h"

/* The arrays that a call returns. Each is keyed as the items are. */
enum { VALUES, FLAGS, TOKENS, FAILURES, ARRAY_COUNT };

typedef struct {
    anyring_request request;
    anyring_operand *items;
    zend_string **keys; /* Beside each item. */
    zval arrays[ARRAY_COUNT];
} call;

static void put(call *self, int which, zend_string *key, zval *value) {
    zval *array = &self->arrays[which];
    if (!Z_REFCOUNTED_P(array)) {
        array_init_size(array, which == FAILURES ? 0 : self->request.count);
    }
    zend_symtable_update(Z_ARR_P(array), key, value);
}

static void put_number(call *self, int which, zend_string *key, uint64_t number) {
    zval value;
    ZVAL_LONG(&value, (zend_long)number);
    put(self, which, key, &value);
}

static void put_failure(call *self, zend_string *key, int result, anyring_fault fault) {
    zval failure;
    array_init(&failure);
    add_next_index_long(&failure, result);
    const char *message = fault.message.len ? fault.message.data : "";
    add_next_index_stringl(&failure, message, fault.message.len);
    add_next_index_long(&failure, fault.reason);
    add_next_index_long(&failure, fault.cause);
    add_next_index_long(&failure, fault.code);
    put(self, FAILURES, key, &failure);
}

static void put_error(call *self, zend_string *key, int result, const anyring_error *error) {
    const char *message = anyring_error_message(error);
    put_failure(self, key, result, (anyring_fault){.message = {message, strlen(message)}});
}

static void put_reply(call *self, zend_string *key, size_t at, const anyring_reply *reply) {
    uint32_t verb = self->request.verb;
    bool fetches = verb == ANYRING_VERB_GET || verb == ANYRING_VERB_GETS;
    if (reply->result != ANYRING_RESULT_DONE) {
        anyring_fault fault = {.message = reply->data};
        if (reply->result == ANYRING_RESULT_FAILED) {
            anyring_replies_fault(CACHE(replies), at, &fault);
        }
        if (!fetches || reply->result != ANYRING_RESULT_MISSING) {
            put_failure(self, key, reply->result, fault);
        }
    } else if (verb == ANYRING_VERB_INCR || verb == ANYRING_VERB_DECR) {
        put_number(self, VALUES, key, reply->number);
    } else if (fetches || reply->server != ANYRING_NO_SERVER) {
        zval data;
        ZVAL_STRINGL_FAST(&data, reply->data.data, reply->data.len);
        put(self, VALUES, key, &data);
        if (reply->flags) {
            put_number(self, FLAGS, key, reply->flags);
        }
        if (verb == ANYRING_VERB_GETS) {
            put_number(self, TOKENS, key, reply->number);
        }
    }
}

static void put_replies(call *self, const shared_client *client) {
    anyring_reply reply;
    for (size_t at = 0, count = anyring_replies_count(CACHE(replies)); at < count; at++) {
        anyring_replies_get(CACHE(replies), at, &reply);
        if (reply.server == ANYRING_NO_SERVER) {
            put_reply(self, self->keys[at], at, &reply);
            continue;
        }
        zend_string *name = server_name(client, reply.server);
        put_reply(self, name, at, &reply);
        zend_string_release(name);
    }
}

/* The library refuses a whole request for one bad key, but PHP's classes serve the other keys.
 * Returns whether there was any. */
static bool set_bad_keys_aside(call *self, const shared_client *client) {
    size_t given = self->request.count, kept = 0;
    for (size_t at = 0; at < given; at++) {
        anyring_stored_key stored;
        anyring_error *error;
        anyring_key key = self->items[at].key;
        if (anyring_router_stored_key(client->router, key.data, key.len, &stored, &error)) {
            put_error(self, self->keys[at], RESULT_BAD_KEY, error);
            anyring_error_free(error);
            zend_string_release(self->keys[at]);
        } else {
            self->items[kept] = self->items[at];
            self->keys[kept++] = self->keys[at];
        }
    }
    self->request.count = kept;
    return kept < given;
}

static void send_request(call *self, const shared_client *client) {
    anyring_error *error;
    anyring_status status = anyring_client_run(client->client, &self->request, replies(), &error);
    bool has_keys = self->request.verb < ANYRING_VERB_FLUSH_ALL;
    if (status == ANYRING_OK) {
        put_replies(self, client);
    } else if (status == ANYRING_ERROR_INVALID && has_keys && set_bad_keys_aside(self, client)) {
        send_request(self, client);
    } else {
        int result = status == ANYRING_ERROR_INTERRUPTED ? ANYRING_RESULT_FAILED : RESULT_INVALID;
        for (size_t at = 0; at < self->request.count; at++) {
            put_error(self, self->keys[at], result, error);
        }
    }
    anyring_error_free(error);
}

static zval *item_at(const HashTable *list, size_t at) {
    return list && zend_hash_num_elements(list) > 0 ? zend_hash_index_find(list, at) : NULL;
}

void run_request(INTERNAL_FUNCTION_PARAMETERS, const shared_client *client) {
    zend_long verb, expiry = 0, number = 0, initial = 0;
    HashTable *keys, *values = NULL, *flags = NULL;
    bool has_no_initial = true, no_reply = false;
    PARSE_OR_THROW("lh|hhlll!b", &verb, &keys, &values, &flags, &expiry, &number, &initial,
                   &has_no_initial, &no_reply);
    size_t count = zend_hash_num_elements(keys), at = 0;
    call self = {
        .items = safe_emalloc(count, sizeof *self.items, 0),
        .keys = safe_emalloc(count, sizeof *self.keys, 0),
    };
    zval *key;
    ZEND_HASH_FOREACH_VAL(keys, key) {
        self.keys[at++] = zval_get_string(key);
    }
    ZEND_HASH_FOREACH_END();
    for (at = 0; at < count; at++) {
        zval *value = item_at(values, at);
        zval *flag = item_at(flags, at);
        bool has_value = value && Z_TYPE_P(value) == IS_STRING;
        self.items[at] = (anyring_operand){
            .key = key_of(self.keys[at]),
            .value = key_of(has_value ? Z_STR_P(value) : zend_empty_string),
            .flags = flag && Z_TYPE_P(flag) == IS_LONG ? (uint32_t)Z_LVAL_P(flag) : 0,
            .number = (uint64_t)number,
        };
    }
    self.request = (anyring_request){(uint32_t)verb,  self.items,        count,   expiry,
                                     !has_no_initial, (uint64_t)initial, no_reply};
    for (int which = 0; which < ARRAY_COUNT; which++) {
        ZVAL_EMPTY_ARRAY(&self.arrays[which]);
    }
    /* A key that is an object may have thrown. */
    if (!EG(exception)) {
        send_request(&self, client);
    }
    array_init_size(return_value, ARRAY_COUNT);
    for (int which = 0; which < ARRAY_COUNT; which++) {
        add_next_index_zval(return_value, &self.arrays[which]);
    }
    for (at = 0; at < self.request.count; at++) {
        zend_string_release(self.keys[at]);
    }
    efree(self.keys);
    efree(self.items);
}
