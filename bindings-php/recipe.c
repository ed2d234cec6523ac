/* A recipe is all that decides a ring, written as bytes. It is the ring's key in the cache, and
 * on a miss the ring is built from those same bytes, so equal keys always mean equal rings.
 *
 * It holds the action, the parent's serial and the scheme, then steps. A step is its letter and
 * its values. Text ends in a NUL, except that of TEXT, which runs to the end. */

#include "php_anyring.h"

enum { NODE = 'n', FIELD = 'f', OPTION = 'o', TEXT = 't' };

#define HEADER_SIZE (1 + sizeof(uint64_t))

static void append_text(recipe *self, const zend_string *text) {
    /* C would stop reading at a NUL, and so hash another name. */
    if (memchr(ZSTR_VAL(text), 0, ZSTR_LEN(text)) && !self->has_failed) {
        zend_value_error("a name or option holds a NUL byte");
        self->has_failed = true;
    }
    smart_str_appendl(&self->steps, ZSTR_VAL(text), ZSTR_LEN(text) + 1);
}

recipe recipe_start(recipe_action action, const shared_ring *parent, const zend_string *scheme) {
    recipe self = {.action = action, .parent = parent};
    uint64_t serial = parent ? parent->serial : 0;
    smart_str_appendc(&self.steps, (char)action);
    smart_str_appendl(&self.steps, (const char *)&serial, sizeof serial);
    append_text(&self, scheme ? scheme : ZSTR_EMPTY_ALLOC());
    return self;
}

void recipe_node(recipe *self, const zend_string *name, double weight) {
    smart_str_appendc(&self->steps, NODE);
    append_text(self, name);
    smart_str_appendl(&self->steps, (const char *)&weight, sizeof weight);
    self->node_count++;
}

static void append_pair(recipe *self, char step, const zend_string *name, const zend_string *value) {
    smart_str_appendc(&self->steps, step);
    append_text(self, name);
    append_text(self, value);
}

void recipe_field(recipe *self, const zend_string *name, const zend_string *value) {
    append_pair(self, FIELD, name, value);
}

void recipe_option(recipe *self, const zend_string *name, const zend_string *value) {
    append_pair(self, OPTION, name, value);
}

void recipe_text(recipe *self, const zend_string *text) {
    smart_str_appendc(&self->steps, TEXT);
    smart_str_append(&self->steps, text);
}

static const char *next_text(const char **cursor) {
    const char *text = *cursor;
    *cursor += strlen(text) + 1;
    return text;
}

static anyring_ring *build(const recipe *self) {
    const char *cursor = ZSTR_VAL(self->steps.s) + HEADER_SIZE;
    const char *end = ZSTR_VAL(self->steps.s) + ZSTR_LEN(self->steps.s);
    const char **names = safe_emalloc(self->node_count, sizeof *names, 0);
    anyring_builder *builder = anyring_builder_new(next_text(&cursor));
    size_t count = 0;
    double weight = 0;
    for (char step; cursor < end && (step = *cursor++) != TEXT;) {
        const char *name = next_text(&cursor);
        if (step == NODE) {
            memcpy(&weight, cursor, sizeof weight);
            cursor += sizeof weight;
            anyring_builder_add_node(builder, names[count++] = name, weight);
        } else if (step == FIELD) {
            anyring_builder_set_node_field(builder, name, next_text(&cursor));
        } else {
            anyring_builder_set_option(builder, name, next_text(&cursor));
        }
    }

    const anyring_ring *parent = self->parent ? self->parent->ring : NULL;
    anyring_ring *ring = NULL;
    anyring_error *error = NULL;
    switch (self->action) {
    case BUILD:
        anyring_builder_build(builder, &ring, &error);
        break;
    case BUILD_FOR_PHP:
        anyring_builder_build_for_php(builder, &ring, &error);
        break;
    case PARSE:
        anyring_builder_parse(builder, cursor, end - cursor, &ring, &error);
        break;
    case FROM_JSON:
        anyring_ring_from_json(cursor, end - cursor, &ring, &error);
        break;
    case WITH_DOWN:
        anyring_ring_with_down(parent, names, count, &ring, &error);
        break;
    case WITH_ADDED:
        anyring_ring_with_added(parent, builder, &ring, &error);
        break;
    case WITH_REMOVED:
        anyring_ring_with_removed(parent, names, count, &ring, &error);
        break;
    case WITH_WEIGHT:
        anyring_ring_with_weight(parent, names[0], weight, &ring, &error);
        break;
    }
    anyring_builder_free(builder);
    efree(names);
    return succeeded(error) ? ring : NULL;
}

shared_ring *recipe_finish(recipe *self) {
    shared_ring *shared = NULL;
    if (!self->has_failed && !(shared = cache_find(self->steps.s))) {
        anyring_ring *ring = build(self);
        shared = ring ? cache_add(self->steps.s, ring) : NULL;
    }
    smart_str_free(&self->steps);
    return shared;
}
