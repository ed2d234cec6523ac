/* Builds rings and prints their answers, as told by lines of "command hex-argument hex-argument".
 * test_c.py writes those from the recorded vectors, and compares what is printed. */

#include "check.h"

enum { MOST = 4096, ROOM = 1 << 20 };

static char data[ROOM], names[MOST][1025];
static const char *down[MOST];
static uint32_t offsets32[MOST + 1], indices[3][MOST];
static uint64_t offsets64[MOST + 1], integers[MOST];
static anyring_key keys[MOST];
static size_t key_count, down_count;

/* Decodes the next word of the line in place. Its first character only keeps it from being empty. */
static char *argument(size_t *len) {
    char *word = strtok(NULL, " \n");
    size_t bytes = strlen(word) / 2;
    for (size_t at = 0; at < bytes; at++) {
        char digits[] = {word[1 + 2 * at], word[2 + 2 * at], 0};
        word[at] = (char)strtol(digits, NULL, 16);
    }
    word[bytes] = 0;
    *len = bytes;
    return word;
}

static void add_key(const void *key, size_t len) {
    size_t start = offsets32[key_count];
    CHECK(key_count < MOST && start + len <= ROOM);
    keys[key_count++] = (anyring_key){memcpy(data + start, key, len), len};
    offsets64[key_count] = offsets32[key_count] = (uint32_t)(start + len);
}

static void answer(const anyring_ring *ring, size_t wanted) {
    size_t len = offsets32[key_count];
    OK(anyring_ring_get_many(ring, keys, key_count, indices[0]));
    OK(anyring_ring_get_packed32(ring, data, len, offsets32, key_count, indices[1]));
    OK(anyring_ring_takes_integers(ring)
           ? anyring_ring_get_many_u64(ring, integers, key_count, indices[2])
           : anyring_ring_get_packed64(ring, data, len, offsets64, key_count, indices[2]));
    for (size_t at = 0; at < key_count; at++) {
        uint32_t nodes[MOST];
        nodes[0] = anyring_ring_get(ring, keys[at].data, keys[at].len);
        CHECK(nodes[0] == indices[0][at] && nodes[0] == indices[1][at] && nodes[0] == indices[2][at]);
        size_t count = nodes[0] != ANYRING_NO_NODE;
        if (wanted) OK(anyring_ring_replicas(ring, keys[at].data, keys[at].len, wanted, nodes, &count));
        for (size_t node = 0; node < count; node++) printf("%s\t", anyring_ring_node_name(ring, nodes[node]));
        putchar('\n');
    }
}

int main(void) {
    static char line[ROOM];
    anyring_builder *builder = NULL;
    anyring_ring *all_up = NULL, *ring = NULL;
    while (fgets(line, sizeof line, stdin)) {
        size_t len, second_len;
        const char *command = strtok(line, " "), *first = argument(&len), *second = argument(&second_len);
        if (!strcmp(command, "scheme")) {
            builder = anyring_builder_new(first);
        } else if (!strcmp(command, "option")) {
            anyring_builder_set_option(builder, first, second);
        } else if (!strcmp(command, "node")) {
            anyring_builder_add_node(builder, first, strtod(second, NULL));
        } else if (!strcmp(command, "field")) {
            anyring_builder_set_node_field(builder, first, second);
        } else if (!strcmp(command, "down")) {
            down[down_count] = strcpy(names[down_count], first);
            down_count++;
        } else if (!strcmp(command, "build")) {
            OK(anyring_builder_build(builder, &all_up, NULL));
            OK(anyring_ring_with_down(all_up, down, down_count, &ring, NULL));
            anyring_builder_free(builder);
            anyring_ring_free(all_up);
        } else if (!strcmp(command, "key")) {
            add_key(first, len);
        } else if (!strcmp(command, "integer")) {
            uint8_t key[ANYRING_INTEGER_KEY_SIZE];
            integers[key_count] = strtoull(first, NULL, 10);
            OK(anyring_ring_key_from_u64(ring, integers[key_count], key, &len));
            add_key(key, len);
        } else {
            CHECK(!strcmp(command, "answer"));
            answer(ring, strtoul(first, NULL, 10));
            anyring_ring_free(ring);
            key_count = down_count = 0;
        }
    }
    return 0;
}
