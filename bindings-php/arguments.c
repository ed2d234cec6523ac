/* PHP's arrays as a recipe's steps, and the library's errors as PHP's. Only types are checked
 * here: the library checks the values. No message shows a value, which could hold a password. */

#include "php_anyring.h"

#include <zend_exceptions.h>

void throw_wrong_type(const char *what, const char *wanted, zval *value) {
    zend_type_error("%s must be %s, not %s", what, wanted, zend_zval_type_name(value));
}

bool succeeded(anyring_error *error) {
    if (!error) {
        return true;
    }
    /* Advice names a method as `with_down`, which here is `withDown`. */
    char *message = estrdup(anyring_error_message(error));
    for (char *at = message; (at = strstr(at, "`with_")) && at[6]; at++) {
        memmove(at + 5, at + 6, strlen(at + 5));
        at[5] = zend_toupper_ascii(at[5]);
    }
    anyring_error_free(error);
    zend_value_error("%s", message);
    efree(message);
    return false;
}

static void refuse(recipe *self, const char *what, const char *wanted, zval *value) {
    if (!self->has_failed) {
        throw_wrong_type(what, wanted, value);
    }
    self->has_failed = true;
}

static bool is_number(const zval *value) {
    return Z_TYPE_P(value) == IS_LONG || Z_TYPE_P(value) == IS_DOUBLE;
}

static bool is_flag(const zval *value) {
    return Z_TYPE_P(value) == IS_TRUE || Z_TYPE_P(value) == IS_FALSE;
}

/* PHP turns an array's key such as "7" into an int, so an int is text wherever a name can be. */
static bool is_text(const zval *value) {
    return Z_TYPE_P(value) == IS_STRING || Z_TYPE_P(value) == IS_LONG;
}

/* A flag or text, as the library reads it. */
static zend_string *written(zval *value) {
    const char *word = zend_is_true(value) ? "true" : "false";
    return is_flag(value) ? zend_string_init(word, strlen(word), false) : zval_get_string(value);
}

static zend_string *key_text(zend_string *key, zend_ulong number) {
    return key ? zend_string_copy(key) : zend_long_to_str((zend_long)number);
}

static void add_named(recipe *self, zval *name, double weight) {
    if (!is_text(name)) {
        refuse(self, "a node's name", "a string", name);
        return;
    }
    zend_string *owned, *text = zval_get_tmp_string(name, &owned);
    recipe_node(self, text, weight);
    zend_tmp_string_release(owned);
}

/* A member of an array. One that is left out is null. */
static zval *member(HashTable *array, const char *name) {
    zval *value = zend_hash_str_find_deref(array, name, strlen(name));
    return value ? value : &EG(uninitialized_zval);
}

/* Writes a list as the library reads it: tokens as "1,-2,3", and pairs as "0-99,200-299". */
static void append_list(recipe *self, smart_str *text, HashTable *items, bool is_pair) {
    zval *item;
    bool is_first = true;
    ZEND_HASH_FOREACH_VAL(items, item) {
        ZVAL_DEREF(item);
        smart_str_appends(text, is_first ? "" : is_pair ? "-" : ",");
        is_first = false;
        if (Z_TYPE_P(item) == IS_LONG) {
            smart_str_append_long(text, Z_LVAL_P(item));
        } else if (Z_TYPE_P(item) == IS_STRING && Z_STRLEN_P(item) > 0) {
            smart_str_append(text, Z_STR_P(item));
        } else if (!is_pair && Z_TYPE_P(item) == IS_ARRAY && zend_array_count(Z_ARR_P(item)) == 2) {
            append_list(self, text, Z_ARR_P(item), true);
        } else {
            refuse(self, "a token or slot", "an int, its digits or a pair of ints", item);
        }
    }
    ZEND_HASH_FOREACH_END();
}

static void add_field(recipe *self, zend_string *name, zval *value) {
    if (zend_string_equals_literal(name, "backup") ? is_flag(value) : is_text(value)) {
        zend_string *text = written(value);
        recipe_field(self, name, text);
        zend_string_release(text);
    } else if (Z_TYPE_P(value) == IS_ARRAY && (zend_string_equals_literal(name, "tokens") ||
                                               zend_string_equals_literal(name, "slots"))) {
        smart_str text = {0};
        append_list(self, &text, Z_ARR_P(value), false);
        smart_str_0(&text);
        recipe_field(self, name, text.s ? text.s : ZSTR_EMPTY_ALLOC());
        smart_str_free(&text);
    } else if ((Z_TYPE_P(value) == IS_TRUE || Z_TYPE_P(value) == IS_FALSE) &&
               zend_string_equals_literal(name, "backup")) {
        const char *word = Z_TYPE_P(value) == IS_TRUE ? "true" : "false";
        zend_string *text = zend_string_init(word, strlen(word), false);
        recipe_field(self, name, text);
        zend_string_release(text);
    } else if (Z_TYPE_P(value) != IS_NULL) {
        refuse(self, "a node's field", "a string (tokens and slots: a list; backup: a bool)", value);
    }
}

static void add_fields(recipe *self, HashTable *fields) {
    zval *weight = member(fields, "weight"), *value;
    if (!is_number(weight) && zend_hash_str_exists(fields, ZEND_STRL("weight"))) {
        refuse(self, "a weight", "a number", weight);
        return;
    }
    add_named(self, member(fields, "name"), is_number(weight) ? zval_get_double(weight) : 1);
    zend_ulong number;
    zend_string *key;
    ZEND_HASH_FOREACH_KEY_VAL(fields, number, key, value) {
        zend_string *name = key_text(key, number);
        if (!zend_string_equals_literal(name, "name") &&
            !zend_string_equals_literal(name, "weight")) {
            ZVAL_DEREF(value);
            add_field(self, name, value);
        }
        zend_string_release(name);
    }
    ZEND_HASH_FOREACH_END();
}

void add_nodes(recipe *self, HashTable *nodes) {
    zend_ulong number;
    zend_string *key;
    zval *value;
    ZEND_HASH_FOREACH_KEY_VAL(nodes, number, key, value) {
        ZVAL_DEREF(value);
        if (is_number(value)) {
            zend_string *name = key_text(key, number);
            recipe_node(self, name, zval_get_double(value));
            zend_string_release(name);
        } else if (key) {
            refuse(self, "a weight", "a number", value);
        } else if (Z_TYPE_P(value) == IS_STRING) {
            recipe_node(self, Z_STR_P(value), 1);
        } else if (Z_TYPE_P(value) == IS_ARRAY) {
            add_fields(self, Z_ARR_P(value));
        } else {
            refuse(self, "a node", "a name or an array such as ['name' => 'a:11211']", value);
        }
    }
    ZEND_HASH_FOREACH_END();
}

/* Each argument is a name, or a list of names and nodes. */
void add_names(recipe *self, zval *arguments, uint32_t count) {
    for (zval *argument = arguments, *item; count-- > 0; argument++) {
        if (Z_TYPE_P(argument) != IS_ARRAY) {
            add_named(self, argument, 1);
            continue;
        }
        ZEND_HASH_FOREACH_VAL(Z_ARR_P(argument), item) {
            ZVAL_DEREF(item);
            add_named(self, Z_TYPE_P(item) == IS_ARRAY ? member(Z_ARR_P(item), "name") : item, 1);
        }
        ZEND_HASH_FOREACH_END();
    }
}

/* An option may be spelled `hashTag`, as in Node. Frees the name that it is given. */
static zend_string *in_snake_case(zend_string *name) {
    smart_str respelled = {0};
    for (size_t at = 0; at < ZSTR_LEN(name); at++) {
        char given = ZSTR_VAL(name)[at], lower = zend_tolower_ascii(given);
        smart_str_appends(&respelled, lower == given ? "" : "_");
        smart_str_appendc(&respelled, lower);
    }
    zend_string_release(name);
    return smart_str_extract(&respelled);
}

void add_options(recipe *self, HashTable *options) {
    zend_ulong number;
    zend_string *key;
    zval *value;
    ZEND_HASH_FOREACH_KEY_VAL(options, number, key, value) {
        ZVAL_DEREF(value);
        if (is_flag(value) || is_text(value)) {
            zend_string *name = in_snake_case(key_text(key, number)), *text = written(value);
            recipe_option(self, name, text);
            zend_string_release(text);
            zend_string_release(name);
        } else if (Z_TYPE_P(value) != IS_NULL) {
            refuse(self, "an option", "a string, int or bool", value);
        }
    }
    ZEND_HASH_FOREACH_END();
}
