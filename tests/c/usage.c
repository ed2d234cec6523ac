/* What the vectors do not reach: changed rings, reports, routing, lifetimes and threads. */

#include <pthread.h>

#include "check.h"

enum { KEYS = 5000 };
static char texts[KEYS][24];
static anyring_key keys[KEYS];

static void check_text(char *text, const char *part) {
    CHECK(strstr(text, part));
    anyring_string_free(text);
}

static void versions_agree(void) {
    char version[32];
    snprintf(version, sizeof version, "%d.%d.%d", ANYRING_VERSION_MAJOR, ANYRING_VERSION_MINOR, ANYRING_VERSION_PATCH);
    CHECK(!strcmp(version, anyring_version()));
}

static void a_configuration_names_its_scheme(void) {
    const char text[] = "upstream app { server a; } upstream cache { hash $uri consistent; server b; }";
    anyring_builder *builder = anyring_builder_new(NULL);
    anyring_ring *ring;
    CHECK(anyring_builder_parse(builder, text, strlen(text), &ring, NULL) != ANYRING_OK);
    anyring_builder_set_option(builder, "pool", "cache");
    OK(anyring_builder_parse(builder, text, strlen(text), &ring, NULL));
    CHECK(anyring_ring_node_index(ring, "b") == 0);
    anyring_ring_free(ring);
    anyring_builder_free(builder);
}

/* Real libmemcached moves 826 of these keys, 378 of them between old servers. */
static void needless_moves(void) {
    const char list[] = "127.4.0.1:11211 127.4.0.2:11211=2 127.4.0.3:11211=3 127.4.0.4:11211 127.4.0.5:11211=5";
    const char *const added[] = {"127.4.0.6:11211"};
    anyring_builder *builder = anyring_builder_new("libmemcached");
    anyring_builder_add_node(builder, added[0], 1);
    anyring_ring *old, *grown, *shrunk;
    OK(anyring_builder_parse(builder, list, strlen(list), &old, NULL));
    OK(anyring_ring_with_added(old, builder, &grown, NULL));
    OK(anyring_ring_with_removed(grown, added, 1, &shrunk, NULL));
    CHECK(anyring_ring_equal(old, shrunk) && !anyring_ring_equal(old, grown));

    static anyring_move moves[KEYS];
    size_t moved, needless = 0;
    OK(anyring_ring_moves(old, grown, keys, KEYS, moves, &moved, NULL));
    for (size_t at = 0; at < moved; at++) needless += moves[at].to != anyring_ring_node_index(grown, added[0]);
    CHECK(moved == 826 && needless == 378);
    char *text;
    OK(anyring_ring_diff_json(old, grown, &text, NULL));
    check_text(text, "\"exact\":true");
    OK(anyring_ring_moved_ranges_json(old, grown, &text, NULL));
    check_text(text, added[0]);

    anyring_ring *again;
    anyring_error *error;
    CHECK(anyring_ring_with_added(grown, builder, &again, &error) == ANYRING_ERROR_INVALID);
    CHECK(strstr(anyring_error_message(error), "with_weight"));
    anyring_error_free(error);
    anyring_builder_free(builder);
    anyring_ring_free(old);
    anyring_ring_free(grown);
    anyring_ring_free(shrunk);
}

static void no_server(void) {
    anyring_ring *empty = pool("php-memcache", 0), *ring = pool("php-memcache", 2), *down;
    const char *const names[] = {anyring_ring_node_name(ring, 0), anyring_ring_node_name(ring, 1)};
    OK(anyring_ring_with_down(ring, names, 2, &down, NULL));
    CHECK(anyring_ring_get(empty, "k", 1) == ANYRING_NO_NODE && anyring_ring_get(down, "k", 1) == ANYRING_NO_NODE);
    anyring_ring_free(ring);
    OK(anyring_ring_with_down(down, NULL, 0, &ring, NULL));
    CHECK(anyring_ring_get(ring, "k", 1) < 2);
    anyring_ring_free(empty);
    anyring_ring_free(ring);
    anyring_ring_free(down);
}

static void documents_and_reports(void) {
    anyring_ring *ring = pool("php-memcache", 5), *copy;
    char *text, *fingerprint;
    OK(anyring_ring_to_json(ring, &text, NULL));
    OK(anyring_ring_from_json(text, strlen(text), &copy, NULL));
    check_text(text, "\"scheme\":\"php-memcache\"");
    OK(anyring_ring_fingerprint(ring, &fingerprint, NULL));
    OK(anyring_ring_fingerprint(copy, &text, NULL));
    check_text(text, fingerprint);
    anyring_string_free(fingerprint);

    double shares[5];
    OK(anyring_ring_shares(copy, shares, 5, NULL));
    CHECK(shares[0] + shares[1] + shares[2] + shares[3] + shares[4] == 1);
    anyring_observation seen[200];
    for (int at = 0; at < 200; at++) {
        uint32_t index = anyring_ring_get(ring, keys[at].data, keys[at].len);
        seen[at] = (anyring_observation){keys[at], anyring_ring_node_name(ring, index), false};
    }
    OK(anyring_identify_json(seen, 200, NULL, NULL, 0, &text, NULL));
    check_text(text, "identified: php-memcache places 200 of 200");
    anyring_ring_free(ring);
    anyring_ring_free(copy);
}

static void *acquire_and_release(void *balancer) {
    for (int at = 0; at < 500; at++) {
        anyring_lease *lease;
        OK(anyring_balancer_acquire(balancer, keys[at].data, keys[at].len, &lease, NULL));
        CHECK(anyring_lease_node(lease));
        anyring_lease_free(lease);
    }
    return NULL;
}

static void handles_outlive_their_makers(void) {
    anyring_ring *ring = pool("maglev", 1);
    anyring_balancer *balancer;
    anyring_flow_table *table;
    anyring_lease *lease;
    OK(anyring_balancer_new(ring, 1, &balancer, NULL));
    OK(anyring_flow_table_new(ring, 8, &table, NULL));
    anyring_ring_free(ring);
    CHECK(anyring_flow_table_get(table, "k", 1) == 0 && anyring_flow_table_count(table) == 1);
    anyring_flow_table_free(table);

    pthread_t threads[4];
    for (int at = 0; at < 4; at++) CHECK(!pthread_create(&threads[at], NULL, acquire_and_release, balancer));
    for (int at = 0; at < 4; at++) CHECK(!pthread_join(threads[at], NULL));
    char *text;
    OK(anyring_balancer_acquire(balancer, "k", 1, &lease, NULL));
    OK(anyring_balancer_loads_json(balancer, &text, NULL));
    check_text(text, "[[\"127.4.0.1:11211\",1]]");
    anyring_balancer_free(balancer);
    CHECK(!strcmp(anyring_lease_node(lease), "127.4.0.1:11211"));
    OK(anyring_lease_release(lease));
    OK(anyring_lease_release(lease));
    anyring_lease_free(lease);
}

static anyring_ring *parsed(const char *list) {
    anyring_builder *builder = anyring_builder_new("ketama");
    anyring_ring *ring;
    OK(anyring_builder_parse(builder, list, strlen(list), &ring, NULL));
    anyring_builder_free(builder);
    return ring;
}

static void indices_carry_over(void) {
    anyring_ring *before = parsed("a,b,c,d"), *after = parsed("d,new,a,c");
    uint32_t indices[4];
    OK(anyring_ring_indices_in(after, before, indices, 4));
    CHECK(indices[0] == 3 && indices[1] == ANYRING_NO_NODE && indices[2] == 0 && indices[3] == 2);
    anyring_ring_free(before);
    anyring_ring_free(after);
}

static void *reorder_nodes(void *table) {
    anyring_ring *rings[] = {parsed("a,b,c"), parsed("c,a,b")};
    for (int at = 0; at < 5000; at++) OK(anyring_flow_table_set_ring(table, rings[at % 2]));
    anyring_ring_free(rings[0]);
    anyring_ring_free(rings[1]);
    return NULL;
}

static void a_flow_keeps_its_name_while_rings_are_swapped(void) {
    anyring_ring *ring = parsed("a,b,c");
    anyring_flow_table *table;
    pthread_t thread;
    OK(anyring_flow_table_new(ring, 8, &table, NULL));
    CHECK(!pthread_create(&thread, NULL, reorder_nodes, table));
    for (int at = 0; at < 20000; at++) {
        char name[ANYRING_NAME_SIZE];
        OK(anyring_flow_table_get_name(table, "k", 1, name));
        CHECK(!strcmp(name, anyring_ring_node_name(ring, anyring_ring_get(ring, "k", 1))));
    }
    CHECK(!pthread_join(thread, NULL));
    anyring_flow_table_free(table);
    anyring_ring_free(ring);
}

int main(void) {
    for (int at = 0; at < KEYS; at++) {
        keys[at] = (anyring_key){texts[at], (size_t)sprintf(texts[at], "user:%d:profile", at)};
    }
    versions_agree();
    a_configuration_names_its_scheme();
    needless_moves();
    no_server();
    documents_and_reports();
    handles_outlive_their_makers();
    indices_carry_over();
    a_flow_keeps_its_name_while_rings_are_swapped();
    return 0;
}
