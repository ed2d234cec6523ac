/* A recipe is all that decides a ring. Written as bytes, it is the ring's key in the cache, so its
 * values are checked only on a miss. */

#include "php_anyring.h"

/* A slot lies in a pair, in a list, in a node, in the nodes. The library reads no array below. */
#define DEEPEST 4

#define APPEND(key, value) smart_str_appendl(key, (const char *)&(value), sizeof(value))

static void append_text(smart_str *key, const zend_string *text) {
    size_t len = text ? ZSTR_LEN(text) : 0;
    APPEND(key, len);
    smart_str_appendl(key, text ? ZSTR_VAL(text) : "", len);
}

static void append_value(smart_str *key, zval *value, int depth);

static void append_array(smart_str *key, HashTable *array, int depth) {
    /* A list's own keys say nothing more. */
    bool is_list = zend_array_is_list(array);
    smart_str_appendc(key, is_list ? '[' : '{');
    zend_ulong index;
    zend_string *name;
    zval *item;
    ZEND_HASH_FOREACH_KEY_VAL(array, index, name, item) {
        if (name) {
            smart_str_appendc(key, IS_STRING);
            append_text(key, name);
        } else if (!is_list) {
            smart_str_appendc(key, IS_LONG);
            APPEND(key, index);
        }
        append_value(key, item, depth + 1);
    }
    ZEND_HASH_FOREACH_END();
    smart_str_appendc(key, '.');
}

/* Two values give the same bytes only if the library cannot tell them apart. */
static void append_value(smart_str *key, zval *value, int depth) {
    ZVAL_DEREF(value);
    smart_str_appendc(key, (char)Z_TYPE_P(value));
    if (Z_TYPE_P(value) == IS_STRING) {
        append_text(key, Z_STR_P(value));
    } else if (Z_TYPE_P(value) == IS_LONG) {
        APPEND(key, Z_LVAL_P(value));
    } else if (Z_TYPE_P(value) == IS_DOUBLE) {
        APPEND(key, Z_DVAL_P(value));
    } else if (Z_TYPE_P(value) == IS_ARRAY && depth < DEEPEST) {
        append_array(key, Z_ARR_P(value), depth);
    }
}

static smart_str key_of_recipe(const recipe *self) {
    smart_str key = {0};
    uint64_t serial = self->parent ? self->parent->serial : 0;
    smart_str_appendc(&key, (char)self->action);
    APPEND(&key, serial);
    APPEND(&key, self->weight);
    append_text(&key, self->scheme);
    append_text(&key, self->text);
    append_array(&key, self->nodes ? self->nodes : (HashTable *)&zend_empty_array, 0);
    append_array(&key, self->options ? self->options : (HashTable *)&zend_empty_array, 0);
    for (int at = 0; at < self->name_count; at++) {
        append_value(&key, &self->names[at], 0);
    }
    return key;
}

/* What the library has read of a recipe. */
typedef struct {
    language php;
    anyring_builder *builder;
    char **names;
    size_t name_count;
} reading;

/* C would stop reading at a NUL, and so take it for another name. */
static bool is_c_text(const zend_string *text) {
    if (zend_str_has_nul_byte(text)) {
        zend_value_error("a scheme or an option holds a NUL byte");
        return false;
    }
    return true;
}

static bool read_nodes(reading *read, HashTable *nodes) {
    zval array;
    ZVAL_ARR(&array, nodes);
    anyring_error *error;
    anyring_status status = anyring_builder_add_nodes(
        read->builder, &read->php.answers, language_take(&read->php, &array), false, &error);
    return succeeded_as(status, error);
}

/* An option may be spelled `hashTag`, as in Node. */
static zend_string *in_snake_case(const zend_string *name) {
    smart_str respelled = {0};
    for (size_t at = 0; at < ZSTR_LEN(name); at++) {
        char given = ZSTR_VAL(name)[at], lower = zend_tolower_ascii(given);
        smart_str_appends(&respelled, lower == given ? "" : "_");
        smart_str_appendc(&respelled, lower);
    }
    return smart_str_extract(&respelled);
}

static bool read_option(reading *read, const zend_string *name, zval *value) {
    char *text;
    anyring_error *error;
    anyring_status status = anyring_language_option(
        &read->php.answers, ZSTR_VAL(name), language_take(&read->php, value), &text, &error);
    if (text) {
        anyring_builder_set_option(read->builder, ZSTR_VAL(name), text);
        anyring_string_free(text);
    }
    return succeeded_as(status, error);
}

static bool read_options(reading *read, HashTable *options) {
    zend_ulong index;
    zend_string *key;
    zval *value;
    ZEND_HASH_FOREACH_KEY_VAL(options, index, key, value) {
        zend_string *name = key ? in_snake_case(key) : zend_long_to_str((zend_long)index);
        bool is_read = is_c_text(name) && read_option(read, name, value);
        zend_string_release(name);
        if (!is_read) {
            return false;
        }
    }
    ZEND_HASH_FOREACH_END();
    return true;
}

static bool read_name(reading *read, zval *value) {
    anyring_error *error;
    read->names = safe_erealloc(read->names, read->name_count + 1, sizeof *read->names, 0);
    anyring_status status =
        anyring_language_name(&read->php.answers, language_take(&read->php, value),
                              &read->names[read->name_count++], &error);
    return succeeded_as(status, error);
}

/* An argument is a name, or a list of names and nodes. */
static bool read_names(reading *read, zval *argument) {
    if (Z_TYPE_P(argument) != IS_ARRAY) {
        return read_name(read, argument);
    }
    zval *item;
    ZEND_HASH_FOREACH_VAL(Z_ARR_P(argument), item) {
        if (!read_name(read, item)) {
            return false;
        }
    }
    ZEND_HASH_FOREACH_END();
    return true;
}

static anyring_ring *act(const recipe *self, const reading *read) {
    const anyring_ring *parent = self->parent ? self->parent->ring : NULL;
    const char *const *names = (const char *const *)read->names;
    anyring_ring *ring = NULL;
    anyring_error *error = NULL;
    switch (self->action) {
    case BUILD:
        anyring_builder_build(read->builder, &ring, &error);
        break;
    case BUILD_FOR_PHP:
        anyring_builder_build_for_php(read->builder, &ring, &error);
        break;
    case PARSE:
        anyring_builder_parse(read->builder, ZSTR_VAL(self->text), ZSTR_LEN(self->text), &ring,
                              &error);
        break;
    case FROM_JSON:
        anyring_ring_from_json(ZSTR_VAL(self->text), ZSTR_LEN(self->text), &ring, &error);
        break;
    case WITH_DOWN:
        anyring_ring_with_down(parent, names, read->name_count, &ring, &error);
        break;
    case WITH_ADDED:
        anyring_ring_with_added(parent, read->builder, &ring, &error);
        break;
    case WITH_REMOVED:
        anyring_ring_with_removed(parent, names, read->name_count, &ring, &error);
        break;
    case WITH_WEIGHT:
        anyring_ring_with_weight(parent, names[0], self->weight, &ring, &error);
        break;
    }
    return succeeded(error) ? ring : NULL;
}

static anyring_ring *build(const recipe *self) {
    reading read = {.builder = anyring_builder_new(self->scheme ? ZSTR_VAL(self->scheme) : NULL)};
    language_init(&read.php);
    bool is_read = (!self->scheme || is_c_text(self->scheme)) &&
                   (!self->nodes || read_nodes(&read, self->nodes)) &&
                   (!self->options || read_options(&read, self->options));
    for (int at = 0; is_read && at < self->name_count; at++) {
        is_read = read_names(&read, &self->names[at]);
    }
    anyring_ring *ring = is_read ? act(self, &read) : NULL;

    while (read.name_count > 0) {
        anyring_string_free(read.names[--read.name_count]);
    }
    if (read.names) {
        efree(read.names);
    }
    anyring_builder_free(read.builder);
    language_free(&read.php);
    return ring;
}

shared_ring *recipe_ring(const recipe *self) {
    smart_str key = key_of_recipe(self);
    shared_ring *shared = cache_find(key.s);
    if (!shared) {
        anyring_ring *ring = build(self);
        shared = ring ? cache_add(key.s, ring) : NULL;
    }
    smart_str_free(&key);
    return shared;
}
