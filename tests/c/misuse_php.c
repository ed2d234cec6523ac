/* The entry points for PHP's classes answer NULL, too little room and a class that is unknown. */

#include "check.h"

int main(void) {
    static const char TEXT[] = "again and again and again and again and again";
    uint8_t block[64], plain[64];
    size_t size = anyring_fastlz_compress(TEXT, sizeof TEXT, block, sizeof block);
    CHECK(size > 0 && size < sizeof TEXT);
    CHECK(anyring_fastlz_expand(block, size, plain, sizeof plain) == sizeof TEXT);
    CHECK(memcmp(plain, TEXT, sizeof TEXT) == 0);
    CHECK(anyring_fastlz_expand(block, size, plain, 9) == 0);
    CHECK(anyring_fastlz_expand(NULL, size, plain, sizeof plain) == 0);
    CHECK(anyring_fastlz_compress(TEXT, sizeof TEXT, block, 3) == 0);
    CHECK(anyring_fastlz_compress(TEXT, sizeof TEXT, NULL, 64) == 0);

    anyring_ring *ring;
    anyring_builder *builder = anyring_builder_new("Redis");
    anyring_builder_add_node(builder, "a", 1);
    CHECK(anyring_builder_build_for_php(builder, &ring, NULL) == ANYRING_ERROR_INVALID);
    CHECK(anyring_builder_build_for_php(NULL, &ring, NULL) == ANYRING_ERROR_NULL);
    anyring_builder_free(builder);

    anyring_location location;
    CHECK(anyring_router_locate(NULL, "a", 1, &location) == ANYRING_ERROR_NULL);
    return 0;
}
