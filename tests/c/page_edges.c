/* SIMD loads are wider than keys. A key that touches an unreadable page must still be placed. */
#define _DEFAULT_SOURCE

#include <sys/mman.h>
#include <unistd.h>

#include "check.h"

#define LONGEST 300
#define COUNT (2 * (LONGEST + 1))

int main(void) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED);
    char *text = pages + page;
    CHECK(mprotect(text, page, PROT_READ | PROT_WRITE) == 0);
    for (size_t i = 0; i < page; i++) text[i] = (char)(i * 37 + i / 256);

    anyring_key keys[COUNT];
    for (size_t len = 0; len <= LONGEST; len++) {
        keys[2 * len] = (anyring_key){text, len};
        keys[2 * len + 1] = (anyring_key){text + page - len, len};
    }
    const char *schemes[] = {"ketama", "nginx", "php-memcache"};
    for (size_t scheme = 0; scheme < sizeof schemes / sizeof *schemes; scheme++) {
        anyring_ring *ring = pool(schemes[scheme], 100);
        uint32_t found[COUNT];
        OK(anyring_ring_get_many(ring, keys, COUNT, found));
        for (size_t i = 0; i < COUNT; i++)
            CHECK(found[i] == anyring_ring_get(ring, keys[i].data, keys[i].len));
        anyring_ring_free(ring);
    }
    return 0;
}
