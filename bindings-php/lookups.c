/* Anyring\Ring: asking about keys. */

#include "php_anyring.h"

/* How many keys go to the library at once. */
#define PART 384

typedef uint8_t integer_room[ANYRING_INTEGER_KEY_SIZE];

/* PHP's own coercions would make keys of null, false and 1.5, so the type is checked here. */
static inline bool read_key(const anyring_ring *ring, zval *value, uint8_t *room, anyring_key *key) {
    ZVAL_DEREF(value);
    if (EXPECTED(Z_TYPE_P(value) == IS_STRING)) {
        *key = (anyring_key){Z_STRVAL_P(value), Z_STRLEN_P(value)};
    } else if (Z_TYPE_P(value) == IS_LONG) {
        *key = (anyring_key){room, 0};
        anyring_ring_key_from_i64(ring, Z_LVAL_P(value), room, &key->len);
    } else {
        zend_type_error("a key must be a string or an int, not %s", zend_zval_type_name(value));
        return false;
    }
    return true;
}

PHP_METHOD(Ring, get) {
    zval *value;
    ZEND_PARSE_PARAMETERS_START(1, 1)
    Z_PARAM_ZVAL(value)
    ZEND_PARSE_PARAMETERS_END();
    ring_object *self = THIS_RING;
    integer_room room;
    anyring_key key;
    if (!read_key(self->ring, value, room, &key)) {
        RETURN_THROWS();
    }
    uint32_t index = anyring_ring_get(self->ring, key.data, key.len);
    if (index != ANYRING_NO_NODE) {
        RETURN_STR_COPY(ring_name(self, index));
    }
}

/* The index of each key's node, to efree. */
static uint32_t *place(const anyring_ring *ring, HashTable *values) {
    uint32_t *indices = safe_emalloc(zend_hash_num_elements(values), sizeof *indices, 0);
    anyring_key keys[PART];
    integer_room rooms[PART];
    size_t placed = 0, waiting = 0;
    zval *value;
    ZEND_HASH_FOREACH_VAL(values, value) {
        if (waiting == PART) {
            anyring_ring_get_many(ring, keys, waiting, indices + placed);
            placed += waiting;
            waiting = 0;
        }
        if (!read_key(ring, value, rooms[waiting], &keys[waiting])) {
            efree(indices);
            return NULL;
        }
        waiting++;
    }
    ZEND_HASH_FOREACH_END();
    anyring_ring_get_many(ring, waiting ? keys : NULL, waiting, indices + placed);
    return indices;
}

/* Returns the nodes' names as a list, and frees the indices. */
static void return_names(zval *return_value, ring_object *self, uint32_t *indices, uint32_t count) {
    array_init_size(return_value, count);
    zend_hash_real_init_packed(Z_ARR_P(return_value));
    ZEND_HASH_FILL_PACKED(Z_ARR_P(return_value)) {
        for (uint32_t at = 0; at < count; at++) {
            if (indices[at] == ANYRING_NO_NODE) {
                ZEND_HASH_FILL_SET_NULL();
            } else {
                ZEND_HASH_FILL_SET_STR_COPY(ring_name(self, indices[at]));
            }
            ZEND_HASH_FILL_NEXT();
        }
    }
    ZEND_HASH_FILL_END();
    efree(indices);
}

PHP_METHOD(Ring, getMany) {
    HashTable *keys;
    ZEND_PARSE_PARAMETERS_START(1, 1)
    Z_PARAM_ARRAY_HT(keys)
    ZEND_PARSE_PARAMETERS_END();
    uint32_t *indices = place(THIS_RING->ring, keys);
    if (indices) {
        return_names(return_value, THIS_RING, indices, zend_hash_num_elements(keys));
    }
}

PHP_METHOD(Ring, group) {
    HashTable *keys;
    ZEND_PARSE_PARAMETERS_START(1, 1)
    Z_PARAM_ARRAY_HT(keys)
    ZEND_PARSE_PARAMETERS_END();
    uint32_t *indices = place(THIS_RING->ring, keys), *next = indices;
    if (!indices) {
        RETURN_THROWS();
    }
    array_init(return_value);
    zval *key, empty;
    ZEND_HASH_FOREACH_VAL(keys, key) {
        uint32_t index = *next++;
        if (index == ANYRING_NO_NODE) {
            continue;
        }
        zend_string *name = ring_name(THIS_RING, index);
        zval *group = zend_symtable_find(Z_ARR_P(return_value), name);
        if (!group) {
            array_init(&empty);
            group = zend_symtable_add_new(Z_ARR_P(return_value), name, &empty);
        }
        ZVAL_DEREF(key);
        Z_TRY_ADDREF_P(key);
        zend_hash_next_index_insert_new(Z_ARR_P(group), key);
    }
    ZEND_HASH_FOREACH_END();
    efree(indices);
}

PHP_METHOD(Ring, replicas) {
    zval *value;
    zend_long wanted;
    ZEND_PARSE_PARAMETERS_START(2, 2)
    Z_PARAM_ZVAL(value)
    Z_PARAM_LONG(wanted)
    ZEND_PARSE_PARAMETERS_END();
    if (wanted < 0) {
        zend_argument_value_error(2, "must be greater than or equal to 0");
        RETURN_THROWS();
    }
    ring_object *self = THIS_RING;
    integer_room room;
    anyring_key key;
    if (!read_key(self->ring, value, room, &key)) {
        RETURN_THROWS();
    }
    size_t count = anyring_ring_node_count(self->ring), most = MIN((zend_ulong)wanted, count);
    uint32_t *indices = safe_emalloc(most, sizeof *indices, 0);
    anyring_ring_replicas(self->ring, key.data, key.len, most, indices, &count);
    return_names(return_value, self, indices, count);
}
