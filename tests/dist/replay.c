/* Prints the index of each key's node. tests/replays.py describes the input. */

#define _GNU_SOURCE
#include <anyring.h>
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Decodes in place. */
static anyring_key from_hex(char *text) {
    anyring_key key = {text, strlen(text) / 2};
    for (size_t i = 0; i < key.len; i++) {
        char digits[] = {text[2 * i], text[2 * i + 1], 0};
        text[i] = (char)strtol(digits, NULL, 16);
    }
    return key;
}

static void replay(char *fields) {
    anyring_key *keys = calloc(strlen(fields), sizeof *keys);
    uint32_t *indices = calloc(strlen(fields), sizeof *indices);
    const char *document = strsep(&fields, "\t");
    size_t count = 0;
    while (fields) {
        keys[count++] = from_hex(strsep(&fields, "\t"));
    }

    anyring_ring *ring;
    anyring_ring_from_json(document, strlen(document), &ring, NULL);
    anyring_status status = anyring_ring_get_many(ring, keys, count, indices);
    assert(status == ANYRING_OK);
    for (size_t i = 0; i < count; i++) {
        assert(indices[i] == anyring_ring_get(ring, keys[i].data, keys[i].len));
        printf("%u ", indices[i]);
    }
    puts("");

    anyring_ring_free(ring);
    free(indices);
    free(keys);
}

int main(void) {
    char *line = NULL;
    size_t room = 0;
    for (ssize_t len; (len = getline(&line, &room, stdin)) > 0;) {
        line[len - 1] = 0;
        replay(line);
    }
    free(line);
    return 0;
}
