/* Inputs on which other ring libraries have failed their users. usage.c has those that move keys. */

#include "check.h"

static anyring_error *error;

/* NULL if it is refused. */
static anyring_ring *parse(const char *scheme, const char *list, const char *option, const char *value) {
    anyring_builder *builder = anyring_builder_new(scheme);
    if (option) anyring_builder_set_option(builder, option, value);
    anyring_ring *ring;
    anyring_builder_parse(builder, list, strlen(list), &ring, &error);
    anyring_builder_free(builder);
    return ring;
}

static void check_refusal(const char *words) {
    CHECK(error && strstr(anyring_error_message(error), words));
    anyring_error_free(error);
}

/* These three free the ring. */

static uint32_t first_user(anyring_ring *ring) {
    uint32_t index = anyring_ring_get(ring, "user:0:profile", 14);
    anyring_ring_free(ring);
    return index;
}

static double share(anyring_ring *ring, bool largest) {
    double shares[256];
    OK(anyring_ring_shares(ring, shares, anyring_ring_node_count(ring), NULL));
    for (size_t at = 1; at < anyring_ring_node_count(ring); at++) {
        if ((shares[at] > shares[0]) == largest) shares[0] = shares[at];
    }
    anyring_ring_free(ring);
    return shares[0];
}

static size_t of_five_replicas(anyring_ring *ring) {
    uint32_t nodes[5];
    size_t count;
    OK(anyring_ring_replicas(ring, "k", 1, 5, nodes, &count));
    CHECK(nodes[0] != nodes[1] && nodes[1] != nodes[2] && nodes[2] != nodes[0]);
    anyring_ring_free(ring);
    return count;
}

static void check_same_placement(anyring_ring *ring, anyring_ring *other) {
    for (uint32_t key = 0; key < 5000; key++) {
        const char *name = anyring_ring_node_name(ring, anyring_ring_get(ring, &key, sizeof key));
        CHECK(!strcmp(name, anyring_ring_node_name(other, anyring_ring_get(other, &key, sizeof key))));
    }
    anyring_ring_free(ring);
    anyring_ring_free(other);
}

int main(void) {
    const char hosts[] = "127.4.0.1 127.4.0.2 127.4.0.3 127.4.0.4 127.4.0.5";
    CHECK(first_user(pool("libmemcached", 5)) == 2);
    CHECK(first_user(parse("libmemcached", hosts, NULL, NULL)) == 2);
    CHECK(first_user(parse("libmemcached", hosts, "prefix", "app:")) == 2);

    const char *const sharing_a_point[] = {"172.31.1.125", "172.31.1.202"}, *const middle[] = {"n1"};
    anyring_ring *ring = parse("ketama", "172.31.1.125,172.31.1.202,c", NULL, NULL), *changed;
    for (int gone = 0; gone < 2; gone++) {
        OK(anyring_ring_with_removed(ring, sharing_a_point + gone, 1, &changed, NULL));
        /* key:3506 hashes just below the one point that both have, and the next point is c's. */
        CHECK(anyring_ring_get(changed, "key:3506", 8) == 0);
        check_same_placement(changed, parse("ketama", gone ? "172.31.1.125,c" : "172.31.1.202,c", NULL, NULL));
    }
    anyring_ring_free(ring);
    check_same_placement(parse("maglev", "a,b,c,d,e", NULL, NULL), parse("maglev", "d,b,e,a,c", NULL, NULL));

    ring = parse("jump", "n0,n1,n2,n3", NULL, NULL);
    anyring_ring_with_removed(ring, middle, 1, &changed, &error);
    check_refusal("with_down");
    anyring_ring_free(ring);

    CHECK(of_five_replicas(parse("balanced", "a=1,b=1000,c=1000", NULL, NULL)) == 3);
    CHECK(share(parse("ketama", "a=1,b=1000,c=1000", NULL, NULL), false) == 0);
    CHECK(share(pool("libmemcached", 101), false) > 0 && share(pool("ketama", 118), false) > 0);
    CHECK(share(parse("twemproxy", "a:1,b:1,c:1,d:1", "hash", "crc32"), true) > 0.99);

    char long_names[2 * 254];
    memset(long_names, 'x', sizeof long_names);
    long_names[252] = 'a', long_names[253] = ',', long_names[507] = 0;
    CHECK(share(parse("ketama", long_names, NULL, NULL), false) > 0.4);

    CHECK(!parse("php-memcache", "a=1000000000", NULL, NULL));
    check_refusal("limit");
    CHECK(first_user(parse("ketama", "a=1000000000", NULL, NULL)) == 0);
    return 0;
}
