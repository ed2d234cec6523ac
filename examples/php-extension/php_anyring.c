/* The class Anyring\Ring as a PHP extension. It has the interface of ../php-ffi/Ring.php. */

#include <php.h>

#include <anyring.h>

typedef struct {
    anyring_ring *ring;
    zend_object object; /* Last, because PHP puts properties after it. */
} ring_object;

static zend_class_entry *ring_class;
static zend_object_handlers ring_handlers;

static ring_object *ring_of(zend_object *object) {
    return (ring_object *)((char *)object - XtOffsetOf(ring_object, object));
}

static zend_object *ring_create(zend_class_entry *class) {
    ring_object *self = zend_object_alloc(sizeof(ring_object), class);
    zend_object_std_init(&self->object, class);
    self->object.handlers = &ring_handlers;
    return &self->object;
}

static void ring_free(zend_object *object) {
    anyring_ring_free(ring_of(object)->ring);
    zend_object_std_dtor(object);
}

static void throw_error(anyring_error *error) {
    zend_value_error("%s", anyring_error_message(error));
    anyring_error_free(error);
}

/* C would stop reading at a NUL, and so hash another name. This throws, and the caller checks. */
static const char *text(const zend_string *string) {
    if (strlen(ZSTR_VAL(string)) != ZSTR_LEN(string) && !EG(exception)) {
        zend_value_error("a name or option holds a NUL byte");
    }
    return ZSTR_VAL(string);
}

static void add_node(anyring_builder *builder, const char *name, zval *weight) {
    if (Z_TYPE_P(weight) == IS_LONG || Z_TYPE_P(weight) == IS_DOUBLE) {
        anyring_builder_add_node(builder, name, zval_get_double(weight));
    } else {
        zend_type_error("a weight must be a number, not %s", zend_zval_type_name(weight));
    }
}

static void set_option(anyring_builder *builder, const char *name, zval *value) {
    if (Z_TYPE_P(value) == IS_TRUE || Z_TYPE_P(value) == IS_FALSE) {
        anyring_builder_set_option(builder, name, Z_TYPE_P(value) == IS_TRUE ? "true" : "false");
    } else if (Z_TYPE_P(value) == IS_STRING || Z_TYPE_P(value) == IS_LONG) {
        zend_string *written = zval_get_string(value);
        anyring_builder_set_option(builder, name, text(written));
        zend_string_release(written);
    } else {
        zend_type_error("an option must be a string, int or bool, not %s", zend_zval_type_name(value));
    }
}

static void add_entries(anyring_builder *builder, HashTable *entries,
                        void (*add)(anyring_builder *, const char *, zval *)) {
    zend_ulong number;
    zend_string *key;
    zval *value;
    ZEND_HASH_FOREACH_KEY_VAL(entries, number, key, value) {
        if (EG(exception)) {
            return;
        }
        /* PHP stores a key such as "7" as a number. */
        zend_string *name = key ? zend_string_copy(key) : zend_long_to_str((zend_long)number);
        ZVAL_DEREF(value);
        add(builder, text(name), value);
        zend_string_release(name);
    }
    ZEND_HASH_FOREACH_END();
}

PHP_METHOD(Ring, __construct) {
    HashTable *weights, *options = (HashTable *)&zend_empty_array;
    zend_string *scheme;
    if (zend_parse_parameters(ZEND_NUM_ARGS(), "hS|h", &weights, &scheme, &options) == FAILURE) {
        RETURN_THROWS();
    }
    ring_object *self = ring_of(Z_OBJ_P(ZEND_THIS));
    if (self->ring != NULL) {
        zend_throw_error(NULL, "a ring cannot be changed");
        RETURN_THROWS();
    }
    anyring_builder *builder = anyring_builder_new(text(scheme));
    add_entries(builder, weights, add_node);
    add_entries(builder, options, set_option);
    anyring_error *error;
    if (!EG(exception) && anyring_builder_build(builder, &self->ring, &error) != ANYRING_OK) {
        throw_error(error);
    }
    anyring_builder_free(builder);
}

PHP_METHOD(Ring, get) {
    zend_string *key;
    if (zend_parse_parameters(ZEND_NUM_ARGS(), "S", &key) == FAILURE) {
        RETURN_THROWS();
    }
    const anyring_ring *ring = ring_of(Z_OBJ_P(ZEND_THIS))->ring;
    uint32_t index = anyring_ring_get(ring, ZSTR_VAL(key), ZSTR_LEN(key));
    if (index == ANYRING_NO_NODE) {
        RETURN_NULL();
    }
    RETURN_STRING(anyring_ring_node_name(ring, index));
}

PHP_METHOD(Ring, withDown) {
    zval *arguments = NULL;
    int count = 0;
    if (zend_parse_parameters(ZEND_NUM_ARGS(), "*", &arguments, &count) == FAILURE) {
        RETURN_THROWS();
    }
    const char **names = safe_emalloc(count, sizeof *names, 0);
    for (int i = 0; i < count && !EG(exception); i++) {
        zend_string *name;
        if (zend_parse_arg_str(&arguments[i], &name, false, i + 1)) {
            names[i] = text(name);
        } else {
            zend_argument_type_error(i + 1, "must be of type string");
        }
    }
    if (!EG(exception)) {
        object_init_ex(return_value, ring_class);
        anyring_error *error;
        if (anyring_ring_with_down(ring_of(Z_OBJ_P(ZEND_THIS))->ring, names, count,
                                   &ring_of(Z_OBJ_P(return_value))->ring, &error) != ANYRING_OK) {
            throw_error(error);
        }
    }
    efree(names);
}

ZEND_BEGIN_ARG_INFO_EX(construct_arguments, 0, 0, 2)
ZEND_ARG_TYPE_INFO(0, weights, IS_ARRAY, 0)
ZEND_ARG_TYPE_INFO(0, scheme, IS_STRING, 0)
ZEND_ARG_TYPE_INFO_WITH_DEFAULT_VALUE(0, options, IS_ARRAY, 0, "[]")
ZEND_END_ARG_INFO()

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_INFO_EX(get_arguments, 0, 1, IS_STRING, 1)
ZEND_ARG_TYPE_INFO(0, key, IS_STRING, 0)
ZEND_END_ARG_INFO()

ZEND_BEGIN_ARG_WITH_RETURN_OBJ_INFO_EX(with_down_arguments, 0, 0, Anyring\\Ring, 0)
ZEND_ARG_VARIADIC_TYPE_INFO(0, names, IS_STRING, 0)
ZEND_END_ARG_INFO()

static const zend_function_entry ring_methods[] = {
    PHP_ME(Ring, __construct, construct_arguments, ZEND_ACC_PUBLIC)
    PHP_ME(Ring, get, get_arguments, ZEND_ACC_PUBLIC)
    PHP_ME(Ring, withDown, with_down_arguments, ZEND_ACC_PUBLIC)
    PHP_FE_END
};

static PHP_MINIT_FUNCTION(anyring) {
    zend_class_entry class;
    INIT_NS_CLASS_ENTRY(class, "Anyring", "Ring", ring_methods);
    ring_class = zend_register_internal_class(&class);
    ring_class->ce_flags |= ZEND_ACC_FINAL | ZEND_ACC_NO_DYNAMIC_PROPERTIES | ZEND_ACC_NOT_SERIALIZABLE;
    ring_class->create_object = ring_create;

    ring_handlers = std_object_handlers;
    ring_handlers.offset = XtOffsetOf(ring_object, object);
    ring_handlers.free_obj = ring_free;
    ring_handlers.clone_obj = NULL;
    /* By default any two would be equal, as they have no properties. */
    ring_handlers.compare = zend_objects_not_comparable;
    return SUCCESS;
}

zend_module_entry anyring_module_entry = {
    STANDARD_MODULE_HEADER,
    .name = "anyring",
    .module_startup_func = PHP_MINIT(anyring),
    .version = NO_VERSION_YET,
    STANDARD_MODULE_PROPERTIES,
};

ZEND_GET_MODULE(anyring)
