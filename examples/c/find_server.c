/* Prints the server of each key, one a line.
 *
 *   cc find_server.c $(pkg-config --cflags --libs anyring) -o find_server
 *   ./find_server php-memcache '10.0.0.1:11211, 10.0.0.2:11211 weight=3' user:1 user:2
 */

#include <anyring.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The ring, or NULL after saying why there is none. */
static anyring_ring *parse_ring(const char *scheme, const char *servers) {
    anyring_builder *builder = anyring_builder_new(scheme);
    anyring_ring *ring;
    anyring_error *error;
    if (anyring_builder_parse(builder, servers, strlen(servers), &ring, &error) != ANYRING_OK) {
        fprintf(stderr, "%s\n", anyring_error_message(error));
        anyring_error_free(error);
    }
    anyring_builder_free(builder);
    return ring;
}

int main(int argc, char **argv) {
    if (argc < 4) {
        fputs("usage: find_server SCHEME SERVERS KEY...\n", stderr);
        return EXIT_FAILURE;
    }
    anyring_ring *ring = parse_ring(argv[1], argv[2]);
    if (ring == NULL) {
        return EXIT_FAILURE;
    }
    for (int i = 3; i < argc; i++) {
        uint32_t index = anyring_ring_get(ring, argv[i], strlen(argv[i]));
        puts(index == ANYRING_NO_NODE ? "-" : anyring_ring_node_name(ring, index));
    }
    anyring_ring_free(ring);
    return EXIT_SUCCESS;
}
