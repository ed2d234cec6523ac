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

#define PARSE_OR_THROW(...)                                                                        \
    if (zend_parse_parameters(ZEND_NUM_ARGS(), __VA_ARGS__) == FAILURE) {                          \
        RETURN_THROWS();                                                                           \
    }

static inline anyring_key key_of(const zend_string *text) {
    return (anyring_key){ZSTR_VAL(text), ZSTR_LEN(text)};
}

static inline bool is_loaded(const char *extension) {
    return zend_hash_str_exists(&module_registry, extension, strlen(extension));
}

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
struct shared_client *clients; /* The most recently used is first. */
anyring_replies *replies;
HashTable remembered; /* From a persistent id to its servers and options, as text. */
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
    BUILD_FOR_PHP,
    PARSE,
    FROM_JSON,
    WITH_DOWN,
    WITH_ADDED,
    WITH_REMOVED,
    WITH_WEIGHT
} recipe_action;

/* What an action has no use for is left out. */
typedef struct {
    recipe_action action;
    const shared_ring *parent; /* The ring to change. */
    const zend_string *scheme, *text;
    HashTable *nodes, *options;
    zval *names; /* Each is a name, or a list of names and nodes. */
    int name_count;
    double weight;
} recipe;

/* Gives a reference to its ring. */
shared_ring *recipe_ring(const recipe *self);

/* --- language.c */

/* It must not move, since `answers` points to it. */
typedef struct {
    anyring_language answers;
    zval *values; /* By their numbers. */
    size_t count, room;
    char shown[32];
} language;

void language_init(language *self);
/* Forgets all other values, and gives this one's number. */
size_t language_take(language *self, zval *value);
void language_free(language *self);

/* --- errors.c */

/* Each throws and frees the error, if there is one: as a ValueError, or as its status says. */
bool succeeded(anyring_error *error);
bool succeeded_as(anyring_status status, anyring_error *error);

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
void return_ring(zval *return_value, const recipe *steps);

/* --- clients.c */

/* A client that outlives the request. */
typedef struct shared_client {
    anyring_client *client;
    anyring_router *router;
    shared_ring *ring, *previous;
    zend_string *settings;
    size_t users; /* How many objects have it. */
    struct shared_client *next;
} shared_client;

/* Counts one more user. `settings` are any bytes that differ whenever the options do. */
shared_client *client_open(zend_string *settings, shared_ring *ring, shared_ring *previous,
                           const anyring_client_options *options);
/* For a client that has no rings. Neither counts a user, and finding gives NULL on a miss. */
shared_client *client_find(zend_string *settings);
shared_client *client_keep(zend_string *settings, anyring_client *client);
/* The worker's room for replies. Take them out before any PHP code can run. */
anyring_replies *replies(void);
void clients_free(shared_client **list);
bool wait_within_time_limit(void *context, void (*block)(void *), void *argument);

/* --- client.c and request.c */

/* Beside the library's results: the key was refused, or another argument was. */
enum { RESULT_BAD_KEY = -1, RESULT_INVALID = -2 };

typedef struct {
    const char *name;
    zend_long value;
} class_constant;

void client_register(void);
void declare_constants(zend_class_entry *class, const class_constant *list);
/* Empty if there is no such server. */
zend_string *server_name(const shared_client *self, uint32_t server);
void run_request(INTERNAL_FUNCTION_PARAMETERS, const shared_client *client);

/* --- metrics.c */

void return_metrics(INTERNAL_FUNCTION_PARAMETERS, const shared_client *self);
void return_hot_keys(INTERNAL_FUNCTION_PARAMETERS, const shared_client *self);
void return_prometheus(INTERNAL_FUNCTION_PARAMETERS, const shared_client *self);

/* --- settings.c */

void settings_register(int module_number);
/* The entries of "memcached", "memcache" or "redis", up to one with no name. Otherwise NULL. */
const zend_ini_entry_def *settings_of(const char *extension);
/* NULL if it is not set. */
const char *setting(const char *name);

/* --- session.c */

void session_register(void);

/* --- stand_ins.c and signatures.c */

extern const zend_function_entry memcached_methods[], memcache_methods[];

void stand_ins_register(int module_number);
void declare_memcached_constants(zend_class_entry *class);
void declare_memcache_constants(int module_number);
/* The body of every method of the two classes. */
ZEND_NAMED_FUNCTION(pass_on);
/* The innermost call of such a method, or NULL. */
zend_execute_data *users_call(void);

#endif
