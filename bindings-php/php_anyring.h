/* What the extension's files share. A function that returns false or NULL has thrown. */

#ifndef PHP_ANYRING_H
#define PHP_ANYRING_H

#ifdef HAVE_CONFIG_H
#include "config.h"
#endif

#include <php.h>
#include <zend_smart_str.h>

#include <anyring.h>

#if PHP_VERSION_ID < 80200
#error "anyring needs PHP 8.2 or later"
#endif

/* --- cache.c */

/* A ring that outlives the request. The cache and each object hold one reference. */
typedef struct {
    anyring_ring *ring;
    uint64_t serial; /* Never used again by this worker. */
    uint64_t last_used;
    size_t bytes;
    size_t references;
} shared_ring;

/* Each worker has its own, be it a process or a thread, so nothing needs a lock. */
ZEND_BEGIN_MODULE_GLOBALS(anyring)
HashTable rings; /* From a recipe's bytes to its shared_ring. */
size_t bytes;
uint64_t builds, clock;
ZEND_END_MODULE_GLOBALS(anyring)

ZEND_EXTERN_MODULE_GLOBALS(anyring)
#define CACHE(field) ZEND_MODULE_GLOBALS_ACCESSOR(anyring, field)
#ifdef ZTS
ZEND_TSRMLS_CACHE_EXTERN()
#endif

void cache_init(zend_anyring_globals *cache);
/* Each gives a reference to release. Finding gives NULL on a miss, without throwing. */
shared_ring *cache_find(zend_string *recipe);
shared_ring *cache_add(zend_string *recipe, anyring_ring *ring);
void shared_ring_release(shared_ring *shared);

/* --- recipe.c */

typedef enum {
    BUILD,
    PARSE,
    FROM_JSON,
    WITH_DOWN,
    WITH_ADDED,
    WITH_REMOVED,
    WITH_WEIGHT
} recipe_action;

typedef struct {
    smart_str steps;
    recipe_action action;
    const shared_ring *parent; /* The ring to change, if any. */
    size_t node_count;
    bool has_failed; /* Then an exception is pending. */
} recipe;

recipe recipe_start(recipe_action action, const shared_ring *parent, const zend_string *scheme);
void recipe_node(recipe *self, const zend_string *name, double weight);
void recipe_field(recipe *self, const zend_string *name, const zend_string *value);
void recipe_option(recipe *self, const zend_string *name, const zend_string *value);
/* The text to read. It must be the last step. */
void recipe_text(recipe *self, const zend_string *text);
/* Frees the recipe, and gives a reference to its ring. */
shared_ring *recipe_finish(recipe *self);

/* --- arguments.c */

void add_nodes(recipe *self, HashTable *nodes);
void add_names(recipe *self, zval *arguments, uint32_t count);
void add_options(recipe *self, HashTable *options);
void throw_wrong_type(const char *what, const char *wanted, zval *value);
/* Throws and frees the error, if there is one. */
bool succeeded(anyring_error *error);

/* --- ring.c */

typedef struct {
    shared_ring *shared;
    const anyring_ring *ring;
    zend_string **names; /* By index, each made when it is first needed. */
    zend_object object;  /* Last, because PHP puts properties after it. */
} ring_object;

extern zend_class_entry *ring_class;

static inline ring_object *ring_of(zend_object *object) {
    return (ring_object *)((char *)object - XtOffsetOf(ring_object, object));
}

#define THIS_RING ring_of(Z_OBJ_P(ZEND_THIS))

void ring_register(const zend_function_entry *methods);
/* The name of a node that exists. It lives as long as the object. */
zend_string *ring_name(ring_object *self, uint32_t index);

#endif
