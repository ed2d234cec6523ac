/* The library's clients that a worker has made, kept from one request to the next with their
 * connections, health and hints. */

#include "php_anyring.h"

/* Clients that no object uses are kept while they have no more servers than this in all, since
 * each server may hold a file descriptor. The most recent few are kept whatever their size. */
#define MOST_SERVERS 256
#define ALWAYS_KEPT 4
/* One that has hints to deliver is kept longer, without its connections. */
#define MOST_CLIENTS 256

/* PHP's timer only sets a flag, and raises its error once the call has returned. */
bool wait_within_time_limit(void *context, void (*block)(void *), void *argument) {
    if (!zend_atomic_bool_load_ex(&EG(timed_out))) {
        block(argument);
    }
    return !zend_atomic_bool_load_ex(&EG(timed_out));
}

static void hold_rings(shared_client *self, shared_ring *ring, shared_ring *previous) {
    shared_ring *left[] = {self->ring, self->previous}, *held[] = {ring, previous};
    self->ring = ring;
    self->previous = previous;
    for (int at = 0; at < 2; at++) {
        if (held[at]) {
            held[at]->references++;
        }
    }
    for (int at = 0; at < 2; at++) {
        if (left[at]) {
            shared_ring_release(left[at]);
        }
    }
}

static void drop(shared_client **link) {
    shared_client *self = *link;
    *link = self->next;
    anyring_router_free(self->router);
    anyring_client_free(self->client);
    hold_rings(self, NULL, NULL);
    zend_string_release(self->settings);
    pefree(self, true);
}

void clients_free(shared_client **list) {
    while (*list) {
        drop(list);
    }
}

static void drop_least_recently_used(void) {
    size_t servers = 0, kept = 0;
    for (shared_client **link = &CACHE(clients), *each; (each = *link);) {
        servers += anyring_router_members(each->router, NULL, 0);
        if (servers > MOST_SERVERS && kept >= ALWAYS_KEPT && !each->users) {
            if (kept >= MOST_CLIENTS || !anyring_client_needs_repair(each->client)) {
                drop(link);
                continue;
            }
            anyring_client_close(each->client);
        }
        kept++;
        link = &each->next;
    }
}

static bool is_same(const shared_ring *one, const shared_ring *other) {
    return one == other || (one && other && anyring_ring_equal(one->ring, other->ring));
}

static bool has_rings(const shared_client *self, shared_ring *ring, shared_ring *previous) {
    return is_same(self->ring, ring) && is_same(self->previous, previous);
}

/* Each step of a change of pool has a ring in common with the step before it. */
static bool is_step_before(const shared_client *self, shared_ring *ring, shared_ring *previous) {
    return !self->users && (is_same(self->ring, ring) || is_same(self->previous, ring) ||
                            is_same(self->ring, previous));
}

/* Moves the first client that passes the test to the front of the list. */
static shared_client *find(zend_string *settings, shared_ring *ring, shared_ring *previous,
                           bool (*test)(const shared_client *, shared_ring *, shared_ring *)) {
    for (shared_client **link = &CACHE(clients), *each; (each = *link); link = &each->next) {
        if (zend_string_equals(each->settings, settings) && test(each, ring, previous)) {
            *link = each->next;
            each->next = CACHE(clients);
            return CACHE(clients) = each;
        }
    }
    return NULL;
}

shared_client *client_find(zend_string *settings) {
    return find(settings, NULL, NULL, has_rings);
}

shared_client *client_keep(zend_string *settings, anyring_client *client) {
    shared_client *self = pemalloc(sizeof *self, true);
    *self = (shared_client){.client = client, .next = CACHE(clients)};
    self->settings = zend_string_init(ZSTR_VAL(settings), ZSTR_LEN(settings), true);
    anyring_client_router(client, &self->router, NULL);
    CACHE(clients) = self;
    drop_least_recently_used();
    return self;
}

static shared_client *make(zend_string *settings, shared_ring *ring,
                           const anyring_client_options *options) {
    anyring_client *client;
    anyring_error *error;
    anyring_client_new(ring->ring, options, &client, &error);
    shared_client *self = succeeded(error) ? client_keep(settings, client) : NULL;
    if (self) {
        hold_rings(self, ring, NULL);
    }
    return self;
}

shared_client *client_open(zend_string *settings, shared_ring *ring, shared_ring *previous,
                           const anyring_client_options *options) {
    shared_client *self = find(settings, ring, previous, has_rings);
    self = self ? self : find(settings, ring, previous, is_step_before);
    self = self ? self : make(settings, ring, options);
    if (self && !has_rings(self, ring, previous)) {
        anyring_error *error;
        anyring_client_set_servers(self->client, ring->ring, options->adapt,
                                   previous ? previous->ring : NULL, options->adapt, &error);
        if (!succeeded(error)) {
            return NULL;
        }
    }
    if (self) {
        hold_rings(self, ring, previous);
        self->users++;
    }
    return self;
}

anyring_replies *replies(void) {
    if (!CACHE(replies)) {
        anyring_replies_new(&CACHE(replies), NULL);
    }
    return CACHE(replies);
}
