/* What the C tests share. */

#include <anyring.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                       \
    do {                                                                       \
        if (!(condition)) {                                                    \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition);    \
            exit(1);                                                           \
        }                                                                      \
    } while (0)

#define OK(call) CHECK((call) == ANYRING_OK)

/* 127.4.0.1:11211 and onwards. */
static inline anyring_ring *pool(const char *scheme, int count) {
    anyring_builder *builder = anyring_builder_new(scheme);
    for (int number = 1; number <= count; number++) {
        char name[32];
        snprintf(name, sizeof name, "127.4.0.%d:11211", number);
        anyring_builder_add_node(builder, name, 1);
    }
    anyring_ring *ring;
    OK(anyring_builder_build(builder, &ring, NULL));
    anyring_builder_free(builder);
    return ring;
}
