/* Anyring\Ring: the object, the ways to get one, and what it says of itself. */

#include "php_anyring.h"

#include <ext/json/php_json.h>
#include <zend_interfaces.h>

zend_class_entry *ring_class;
static zend_object_handlers ring_handlers;

static zend_object *ring_create(zend_class_entry *class) {
    ring_object *self = zend_object_alloc(sizeof *self, class);
    zend_object_std_init(&self->object, class);
    self->object.handlers = &ring_handlers;
    return &self->object;
}

static void ring_free(zend_object *object) {
    ring_object *self = ring_of(object);
    if (self->names) {
        for (size_t index = anyring_ring_node_count(self->ring); index-- > 0;) {
            zend_tmp_string_release(self->names[index]);
        }
        efree(self->names);
    }
    if (self->shared) {
        shared_ring_release(self->shared);
    }
    zend_object_std_dtor(object);
}

static int ring_compare(zval *left, zval *right) {
    ZEND_COMPARE_OBJECTS_FALLBACK(left, right);
    bool is_equal = anyring_ring_equal(ring_of(Z_OBJ_P(left))->ring, ring_of(Z_OBJ_P(right))->ring);
    return is_equal ? 0 : ZEND_UNCOMPARABLE;
}

void ring_register(const zend_function_entry *methods) {
    zend_class_entry class;
    INIT_NS_CLASS_ENTRY(class, "Anyring", "Ring", methods);
    ring_class = zend_register_internal_class(&class);
    ring_class->ce_flags |=
        ZEND_ACC_FINAL | ZEND_ACC_NO_DYNAMIC_PROPERTIES | ZEND_ACC_NOT_SERIALIZABLE;
    ring_class->create_object = ring_create;
    zend_class_implements(ring_class, 2, zend_ce_countable, php_json_serializable_ce);

    ring_handlers = std_object_handlers;
    ring_handlers.offset = XtOffsetOf(ring_object, object);
    ring_handlers.free_obj = ring_free;
    ring_handlers.clone_obj = NULL;
    ring_handlers.compare = ring_compare;
}

zend_string *ring_name(ring_object *self, uint32_t index) {
    if (!self->names) {
        self->names = ecalloc(anyring_ring_node_count(self->ring), sizeof *self->names);
    }
    if (!self->names[index]) {
        const char *name = anyring_ring_node_name(self->ring, index);
        self->names[index] = zend_string_init(name, strlen(name), false);
    }
    return self->names[index];
}

/* --- Building and changing */

/* Gives the object its ring. If that throws, PHP discards the object. */
static void fill(ring_object *self, const recipe *steps) {
    self->shared = recipe_ring(steps);
    self->ring = self->shared ? self->shared->ring : NULL;
}

void return_ring(zval *return_value, const recipe *steps) {
    object_init_ex(return_value, ring_class);
    fill(ring_of(Z_OBJ_P(return_value)), steps);
}

PHP_METHOD(Ring, __construct) {
    HashTable *nodes, *options = (HashTable *)&zend_empty_array;
    zend_string *scheme;
    PARSE_OR_THROW("hS|h", &nodes, &scheme, &options);
    if (THIS_RING->shared) {
        zend_throw_error(NULL, "a ring cannot be changed");
        RETURN_THROWS();
    }
    fill(THIS_RING, &(recipe){BUILD, .scheme = scheme, .nodes = nodes, .options = options});
}

PHP_METHOD(Ring, parse) {
    HashTable *options = (HashTable *)&zend_empty_array;
    zend_string *text, *scheme = NULL;
    PARSE_OR_THROW("S|S!h", &text, &scheme, &options);
    return_ring(return_value, &(recipe){PARSE, .scheme = scheme, .text = text, .options = options});
}

PHP_METHOD(Ring, fromJson) {
    zend_string *text;
    PARSE_OR_THROW("S", &text);
    return_ring(return_value, &(recipe){FROM_JSON, .text = text});
}

static void with_names(INTERNAL_FUNCTION_PARAMETERS, recipe_action action) {
    zval *arguments = NULL;
    int count = 0;
    PARSE_OR_THROW("*", &arguments, &count);
    return_ring(return_value,
                &(recipe){action, THIS_RING->shared, .names = arguments, .name_count = count});
}

PHP_METHOD(Ring, withDown) {
    with_names(INTERNAL_FUNCTION_PARAM_PASSTHRU, WITH_DOWN);
}

PHP_METHOD(Ring, withRemoved) {
    with_names(INTERNAL_FUNCTION_PARAM_PASSTHRU, WITH_REMOVED);
}

PHP_METHOD(Ring, withAdded) {
    HashTable *nodes;
    PARSE_OR_THROW("h", &nodes);
    return_ring(return_value, &(recipe){WITH_ADDED, THIS_RING->shared, .nodes = nodes});
}

PHP_METHOD(Ring, withWeight) {
    zend_string *name;
    double weight;
    PARSE_OR_THROW("Sd", &name, &weight);
    zval names;
    ZVAL_STR(&names, name);
    return_ring(return_value, &(recipe){WITH_WEIGHT, THIS_RING->shared, .names = &names,
                                        .name_count = 1, .weight = weight});
}

/* --- Describing */

typedef anyring_status text_function(const anyring_ring *, char **, anyring_error **);

static void return_text(INTERNAL_FUNCTION_PARAMETERS, text_function *function) {
    ZEND_PARSE_PARAMETERS_NONE();
    char *text;
    anyring_error *error;
    function(THIS_RING->ring, &text, &error);
    if (succeeded(error)) {
        RETVAL_STRING(text);
        anyring_string_free(text);
    }
}

PHP_METHOD(Ring, toJson) {
    return_text(INTERNAL_FUNCTION_PARAM_PASSTHRU, anyring_ring_to_json);
}

PHP_METHOD(Ring, fingerprint) {
    return_text(INTERNAL_FUNCTION_PARAM_PASSTHRU, anyring_ring_fingerprint);
}

PHP_METHOD(Ring, scheme) {
    return_text(INTERNAL_FUNCTION_PARAM_PASSTHRU, anyring_ring_scheme);
}

/* Decodes and frees the JSON that a call gave, or throws its error. */
static bool decode(zval *out, char *json, anyring_error *error, bool as_arrays) {
    if (!succeeded(error)) {
        return false;
    }
    php_json_decode(out, json, strlen(json), as_arrays, PHP_JSON_PARSER_DEFAULT_DEPTH);
    anyring_string_free(json);
    return true;
}

static bool read_document(zval *out, const ring_object *self, bool as_arrays) {
    char *json;
    anyring_error *error;
    anyring_ring_to_json(self->ring, &json, &error);
    return decode(out, json, error, as_arrays);
}

PHP_METHOD(Ring, jsonSerialize) {
    ZEND_PARSE_PARAMETERS_NONE();
    /* As an array, a scheme's empty options would be written as a list. */
    read_document(return_value, THIS_RING, false);
}

static void return_member(INTERNAL_FUNCTION_PARAMETERS, const char *name) {
    ZEND_PARSE_PARAMETERS_NONE();
    zval document;
    if (read_document(&document, THIS_RING, true)) {
        RETVAL_COPY(zend_hash_str_find(Z_ARR(document), name, strlen(name)));
        zval_ptr_dtor(&document);
    }
}

PHP_METHOD(Ring, nodes) {
    return_member(INTERNAL_FUNCTION_PARAM_PASSTHRU, "nodes");
}

PHP_METHOD(Ring, options) {
    return_member(INTERNAL_FUNCTION_PARAM_PASSTHRU, "options");
}

PHP_METHOD(Ring, down) {
    return_member(INTERNAL_FUNCTION_PARAM_PASSTHRU, "down");
}

PHP_METHOD(Ring, names) {
    ZEND_PARSE_PARAMETERS_NONE();
    uint32_t count = anyring_ring_node_count(THIS_RING->ring);
    array_init_size(return_value, count);
    for (uint32_t index = 0; index < count; index++) {
        add_next_index_str(return_value, zend_string_copy(ring_name(THIS_RING, index)));
    }
}

PHP_METHOD(Ring, count) {
    ZEND_PARSE_PARAMETERS_NONE();
    RETURN_LONG(anyring_ring_node_count(THIS_RING->ring));
}

PHP_METHOD(Ring, has) {
    char *name;
    size_t len;
    PARSE_OR_THROW("s", &name, &len);
    RETURN_BOOL(strlen(name) == len &&
                anyring_ring_node_index(THIS_RING->ring, name) != ANYRING_NO_NODE);
}

PHP_METHOD(Ring, equals) {
    zval *other;
    PARSE_OR_THROW("O", &other, ring_class);
    RETURN_BOOL(ring_compare(ZEND_THIS, other) == 0);
}

/* --- Analysis */

PHP_METHOD(Ring, shares) {
    ZEND_PARSE_PARAMETERS_NONE();
    uint32_t count = anyring_ring_node_count(THIS_RING->ring);
    double *shares = safe_emalloc(count, sizeof *shares, 0);
    anyring_error *error;
    anyring_ring_shares(THIS_RING->ring, shares, count, &error);
    if (succeeded(error)) {
        array_init_size(return_value, count);
        for (uint32_t index = 0; index < count; index++) {
            zend_string *name = ring_name(THIS_RING, index);
            /* A repeated name has its share at its first index. */
            if (!zend_symtable_exists(Z_ARR_P(return_value), name)) {
                add_assoc_double_ex(return_value, ZSTR_VAL(name), ZSTR_LEN(name), shares[index]);
            }
        }
    }
    efree(shares);
}

typedef anyring_status report_function(const anyring_ring *, const anyring_ring *, char **,
                                       anyring_error **);

static void return_report(INTERNAL_FUNCTION_PARAMETERS, report_function *function) {
    zval *next;
    PARSE_OR_THROW("O", &next, ring_class);
    char *json;
    anyring_error *error;
    function(THIS_RING->ring, ring_of(Z_OBJ_P(next))->ring, &json, &error);
    decode(return_value, json, error, true);
}

PHP_METHOD(Ring, diff) {
    return_report(INTERNAL_FUNCTION_PARAM_PASSTHRU, anyring_ring_diff_json);
}

PHP_METHOD(Ring, movedRanges) {
    return_report(INTERNAL_FUNCTION_PARAM_PASSTHRU, anyring_ring_moved_ranges_json);
}
