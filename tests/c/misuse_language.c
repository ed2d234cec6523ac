/* A binding's values: a small language is read well, and then answers badly. */

#include "check.h"

#define IS_NULL(call) CHECK((call) == ANYRING_ERROR_NULL)
#define TEXT(literal) {ANYRING_SCALAR_TEXT, 0, 0, literal, sizeof literal - 1}

/* The first is a mapping of the four that follow it. */
static anyring_scalar values[] = {
    {ANYRING_SCALAR_OTHER, 0, 0, NULL, 0},  TEXT("b"), {ANYRING_SCALAR_UNSIGNED, 2, 0, NULL, 0},
    TEXT("a"), {ANYRING_SCALAR_FLOAT, 0, 3, NULL, 0},  {ANYRING_SCALAR_ABSENT, 0, 0, NULL, 0},
};
static anyring_members entries = {true, 1, 4};
static bool has_raised;

static bool describe(void *context, size_t value, anyring_scalar *out) {
    *out = ((const anyring_scalar *)context)[value];
    return !has_raised;
}

static bool members(void *context, size_t value, anyring_view view, size_t most, anyring_members *out) {
    (void)context, (void)most;
    if (value == 0 && view == ANYRING_VIEW_ENTRIES) {
        *out = entries;
    }
    return true;
}

static const char *show(void *context, size_t value) {
    (void)context;
    return value == 3 ? "u:sesame@h" : NULL;
}

static anyring_language language = {values, describe, members, NULL, show, "a word", false};
static anyring_builder *builder;

static void refused(size_t value, anyring_status status, const char *words) {
    anyring_error *error;
    CHECK(anyring_builder_add_nodes(builder, &language, value, false, &error) == status);
    CHECK(strstr(anyring_error_message(error), words));
    anyring_error_free(error);
}

static void refused_weight(anyring_scalar weight, anyring_status status, const char *words) {
    anyring_scalar good = values[4];
    values[4] = weight;
    refused(0, status, words);
    values[4] = good;
}

int main(void) {
    char *text;
    builder = anyring_builder_new("ketama");
    IS_NULL(anyring_builder_add_nodes(NULL, &language, 0, false, NULL));
    IS_NULL(anyring_builder_add_nodes(builder, NULL, 0, false, NULL));
    IS_NULL(anyring_language_name(NULL, 1, &text, NULL));
    IS_NULL(anyring_language_name(&language, 1, NULL, NULL));
    IS_NULL(anyring_language_name(&(anyring_language){0}, 1, &text, NULL));
    IS_NULL(anyring_language_option(&language, NULL, 1, &text, NULL));

    refused(3, ANYRING_ERROR_TYPE, "the nodes must be a list, not u:***@h");
    refused_weight(values[5], ANYRING_ERROR_TYPE, "not a value that cannot be printed");
    refused_weight((anyring_scalar){99, 0, 0, NULL, 0}, ANYRING_ERROR_RANGE, "range");
    refused_weight((anyring_scalar){ANYRING_SCALAR_TEXT, 0, 0, NULL, 1}, ANYRING_ERROR_NULL, "NULL");
    refused_weight((anyring_scalar)TEXT("caf\xe9"), ANYRING_ERROR_UTF8, "UTF-8");
    entries.count = SIZE_MAX;
    refused(0, ANYRING_ERROR_RANGE, "range");
    entries.count = 4;
    has_raised = true;
    refused(0, ANYRING_ERROR_INTERRUPTED, "binding");
    has_raised = false;

    /* No failure has left a node behind, and a set's nodes are sorted. */
    anyring_ring *ring;
    OK(anyring_builder_add_nodes(builder, &language, 0, true, NULL));
    OK(anyring_builder_build(builder, &ring, NULL));
    CHECK(anyring_ring_node_count(ring) == 2 && !strcmp(anyring_ring_node_name(ring, 0), "a"));
    anyring_ring_free(ring);
    anyring_builder_free(builder);

    OK(anyring_language_option(&language, "vnodes", 5, &text, NULL));
    CHECK(text == NULL);
    CHECK(anyring_language_name(&language, 2, &text, NULL) == ANYRING_ERROR_TYPE && !text);
    language.has_php_arrays = true;
    OK(anyring_language_name(&language, 2, &text, NULL));
    CHECK(!strcmp(text, "2"));
    anyring_string_free(text);
    return 0;
}
