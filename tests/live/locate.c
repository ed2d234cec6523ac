/* Usage: locate SCHEME NAME up|down ...
 * Prints the node of each key on standard input, or "-" where there is none. */

#include <anyring.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
    const char *down[argc];
    size_t down_count = 0;
    anyring_builder *builder = anyring_builder_new(argv[1]);
    for (int i = 2; i + 1 < argc; i += 2) {
        anyring_builder_add_node(builder, argv[i], 1);
        if (strcmp(argv[i + 1], "down") == 0) {
            down[down_count++] = argv[i];
        }
    }

    anyring_ring *all_up, *ring;
    anyring_error *error;
    if (anyring_builder_build(builder, &all_up, &error) != ANYRING_OK ||
        anyring_ring_with_down(all_up, down, down_count, &ring, &error) != ANYRING_OK) {
        fprintf(stderr, "%s\n", anyring_error_message(error));
        return 1;
    }

    char key[256];
    while (fgets(key, sizeof key, stdin)) {
        uint32_t index = anyring_ring_get(ring, key, strcspn(key, "\n"));
        puts(index == ANYRING_NO_NODE ? "-" : anyring_ring_node_name(ring, index));
    }

    anyring_ring_free(ring);
    anyring_ring_free(all_up);
    anyring_builder_free(builder);
    return 0;
}
