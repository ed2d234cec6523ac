/* Counts a visit to each page in memcached, and prints the counts, one a line.
 *
 *   cc count_visits.c $(pkg-config --cflags --libs anyring) -o count_visits
 *   ./count_visits php-memcache '127.0.0.1:11211, 127.0.0.1:11212' home about
 */

#include <anyring.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static anyring_error *error;

static void check(anyring_status status) {
    if (status != ANYRING_OK) {
        fprintf(stderr, "%s\n", anyring_error_message(error));
        exit(EXIT_FAILURE);
    }
}

int main(int argc, char **argv) {
    if (argc < 4) {
        fputs("usage: count_visits SCHEME SERVERS PAGE...\n", stderr);
        return EXIT_FAILURE;
    }
    anyring_builder *builder = anyring_builder_new(argv[1]);
    anyring_ring *ring;
    anyring_client *client;
    check(anyring_builder_parse(builder, argv[2], strlen(argv[2]), &ring, &error));
    check(anyring_client_new(ring, NULL, &client, &error));
    anyring_builder_free(builder);
    anyring_ring_free(ring);

    for (int i = 3; i < argc; i++) {
        size_t len = strlen(argv[i]);
        uint64_t count;
        check(anyring_client_add(client, argv[i], len, "0", 1, 0, 0, NULL, &error));
        check(anyring_client_incr(client, argv[i], len, 1, &count, NULL, &error));
        printf("%" PRIu64 "\n", count);
    }
    anyring_client_free(client);
    return EXIT_SUCCESS;
}
