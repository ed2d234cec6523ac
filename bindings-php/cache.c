/* The rings that a worker has built, kept from one request to the next. */

#include "php_anyring.h"

#define MOST_RINGS 256
#define MOST_BYTES ((size_t)64 << 20)

void shared_ring_release(shared_ring *shared) {
    if (--shared->references == 0) {
        anyring_ring_free(shared->ring);
        pefree(shared, true);
    }
}

static void release_entry(zval *entry) {
    shared_ring_release(Z_PTR_P(entry));
}

void cache_init(zend_anyring_globals *cache) {
    *cache = (zend_anyring_globals){0};
    zend_hash_init(&cache->rings, 8, NULL, release_entry, true);
    zend_hash_init(&cache->remembered, 8, NULL, ZVAL_INTERNAL_PTR_DTOR, true);
}

static shared_ring *used(shared_ring *shared) {
    shared->last_used = ++CACHE(clock);
    shared->references++;
    return shared;
}

shared_ring *cache_find(zend_string *recipe) {
    shared_ring *shared = zend_hash_str_find_ptr(&CACHE(rings), ZSTR_VAL(recipe), ZSTR_LEN(recipe));
    return shared ? used(shared) : NULL;
}

static void drop_least_recently_used(void) {
    zend_string *recipe, *oldest_recipe = NULL;
    shared_ring *shared, *oldest = NULL;
    ZEND_HASH_FOREACH_STR_KEY_PTR(&CACHE(rings), recipe, shared) {
        if (!oldest || shared->last_used < oldest->last_used) {
            oldest = shared;
            oldest_recipe = recipe;
        }
    }
    ZEND_HASH_FOREACH_END();
    CACHE(bytes) -= oldest->bytes;
    zend_hash_del(&CACHE(rings), oldest_recipe);
}

shared_ring *cache_add(zend_string *recipe, anyring_ring *ring) {
    size_t bytes = anyring_ring_heap_bytes(ring) + ZSTR_LEN(recipe);
    shared_ring *shared = pemalloc(sizeof *shared, true);
    *shared = (shared_ring){.ring = ring, .serial = ++CACHE(builds), .bytes = bytes};
    if (bytes <= MOST_BYTES) {
        while (zend_hash_num_elements(&CACHE(rings)) == MOST_RINGS ||
               CACHE(bytes) + bytes > MOST_BYTES) {
            drop_least_recently_used();
        }
        /* This form copies the key out of the request's memory. */
        zend_hash_str_add_ptr(&CACHE(rings), ZSTR_VAL(recipe), ZSTR_LEN(recipe), used(shared));
        CACHE(bytes) += bytes;
    }
    return used(shared);
}
