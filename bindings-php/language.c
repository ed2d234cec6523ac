/* PHP's values, as the library asks about them. It decides which are nodes, names and options.
 * Nothing here uses the request's memory, whose limit would end the request inside the library. */

#include "php_anyring.h"

/* The values are borrowed, so no reference is counted. */
static size_t number(language *self, zval *value) {
    if (self->count == self->room) {
        self->room = 2 * self->room + 16;
        self->values = safe_perealloc(self->values, self->room, sizeof(zval), 0, true);
    }
    ZVAL_DEREF(value);
    ZVAL_COPY_VALUE(&self->values[self->count], value);
    return self->count++;
}

static zval *numbered(void *context, size_t value) {
    return &((language *)context)->values[value];
}

static bool describe(void *context, size_t value, anyring_scalar *out) {
    const zval *it = numbered(context, value);
    switch (Z_TYPE_P(it)) {
    case IS_NULL:
        *out = (anyring_scalar){.kind = ANYRING_SCALAR_ABSENT};
        break;
    case IS_FALSE:
    case IS_TRUE:
        *out = (anyring_scalar){.kind = ANYRING_SCALAR_FLAG, .bits = Z_TYPE_P(it) == IS_TRUE};
        break;
    case IS_LONG:
        *out = (anyring_scalar){.kind = ANYRING_SCALAR_SIGNED, .bits = Z_LVAL_P(it)};
        break;
    case IS_DOUBLE:
        *out = (anyring_scalar){.kind = ANYRING_SCALAR_FLOAT, .real = Z_DVAL_P(it)};
        break;
    case IS_STRING:
        *out = (anyring_scalar){ANYRING_SCALAR_TEXT, .text = Z_STRVAL_P(it), .len = Z_STRLEN_P(it)};
        break;
    default:
        *out = (anyring_scalar){.kind = ANYRING_SCALAR_OTHER};
    }
    return true;
}

static bool members(void *context, size_t value, anyring_view view, size_t most,
                    anyring_members *out) {
    language *self = context;
    if (Z_TYPE_P(numbered(self, value)) != IS_ARRAY) {
        return true;
    }
    HashTable *array = Z_ARR_P(numbered(self, value));
    size_t first = self->count;
    zend_ulong index;
    zend_string *name;
    zval key, *item;
    ZEND_HASH_FOREACH_KEY_VAL(array, index, name, item) {
        if (most-- == 0) {
            break;
        }
        if (name) {
            ZVAL_STR(&key, name);
        } else {
            ZVAL_LONG(&key, index);
        }
        if (view != ANYRING_VIEW_ITEMS) {
            number(self, &key);
        }
        if (view != ANYRING_VIEW_FIELD_NAMES) {
            number(self, item);
        }
    }
    ZEND_HASH_FOREACH_END();
    *out = (anyring_members){true, first, self->count - first};
    return true;
}

static bool field(void *context, size_t value, const char *name, anyring_members *out) {
    zval *found = zend_hash_str_find(Z_ARR_P(numbered(context, value)), name, strlen(name));
    if (found) {
        *out = (anyring_members){true, number(context, found), 1};
    }
    return true;
}

/* A string is not shown, since it could be a password. */
static const char *show(void *context, size_t value) {
    language *self = context;
    zval *it = numbered(self, value);
    if (Z_TYPE_P(it) == IS_LONG) {
        snprintf(self->shown, sizeof self->shown, "the int " ZEND_LONG_FMT, Z_LVAL_P(it));
        return self->shown;
    }
    return Z_TYPE_P(it) == IS_STRING ? "this string" : zend_zval_type_name(it);
}

void language_init(language *self) {
    const char *node_form = "a name or an array such as ['name' => 'a:11211']";
    *self = (language){
        .answers = {self, describe, members, field, show, node_form, .has_php_arrays = true}};
}

size_t language_take(language *self, zval *value) {
    self->count = 0;
    return number(self, value);
}

void language_free(language *self) {
    pefree(self->values, true);
}
