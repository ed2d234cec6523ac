/* The methods of Anyring\Internal\Client that tell of its calls. */

#include "php_anyring.h"

static void return_given(zval *return_value, char *text, anyring_error *error) {
    if (succeeded(error)) {
        RETVAL_STRING(text);
        anyring_string_free(text);
    }
}

void return_metrics(INTERNAL_FUNCTION_PARAMETERS, const shared_client *self) {
    char *json;
    anyring_error *error;
    anyring_client_metrics_json(self->client, &json, &error);
    return_given(return_value, json, error);
}

void return_hot_keys(INTERNAL_FUNCTION_PARAMETERS, const shared_client *self) {
    zend_long count;
    PARSE_OR_THROW("l", &count);
    char *json;
    anyring_error *error;
    anyring_client_hot_keys_json(self->client, (size_t)count, &json, &error);
    return_given(return_value, json, error);
}

static bool is_c_text(const zend_string *text) {
    return text && strlen(ZSTR_VAL(text)) == ZSTR_LEN(text);
}

void return_prometheus(INTERNAL_FUNCTION_PARAMETERS, const shared_client *self) {
    HashTable *given;
    PARSE_OR_THROW("h", &given);
    anyring_setting *labels = safe_emalloc(zend_hash_num_elements(given), sizeof *labels, 0);
    size_t count = 0;
    zend_string *name;
    zval *value;
    ZEND_HASH_FOREACH_STR_KEY_VAL(given, name, value) {
        if (Z_TYPE_P(value) != IS_STRING || !is_c_text(name) || !is_c_text(Z_STR_P(value))) {
            efree(labels);
            zend_value_error("the labels must be an array from names to values, with no NUL");
            RETURN_THROWS();
        }
        labels[count++] = (anyring_setting){ZSTR_VAL(name), Z_STRVAL_P(value)};
    }
    ZEND_HASH_FOREACH_END();
    char *text;
    anyring_error *error;
    anyring_client_prometheus(self->client, labels, count, &text, &error);
    efree(labels);
    return_given(return_value, text, error);
}
