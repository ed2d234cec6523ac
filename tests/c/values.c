/* PHP's values through the C layer. After its own checks it reads lines of
 * "writer serializer compression flags xHEX", with "-" for a default, and prints each one's tape. */

#include <inttypes.h>

#include "check.h"

static anyring_item item_of(const char *text, uint32_t flags) {
    return (anyring_item){text, strlen(text), flags};
}

static void a_tape_made_by_hand_is_written(void) {
    anyring_codec *codec;
    OK(anyring_codec_new("php-memcached", NULL, 0, &codec, NULL));
    const anyring_token tokens[] = {
        {ANYRING_TOKEN_OBJECT, 0, 0, 0}, {ANYRING_TOKEN_STRING, 0, 4, 0},
        {ANYRING_TOKEN_STRING, 0, 2, 4}, {ANYRING_TOKEN_LINK, 0, 0, 0},
        {ANYRING_TOKEN_END, 0, 0, 0},
    };
    anyring_stored *stored;
    OK(anyring_codec_encode(codec, (anyring_tape){tokens, 5, "Userme", 6}, &stored, NULL));
    const char expected[] = "O:4:\"User\":1:{s:2:\"me\";r:1;}";
    anyring_item item = anyring_stored_item(stored);
    CHECK(item.flags == 4 && item.len == strlen(expected) && !memcmp(item.data, expected, item.len));
    anyring_stored_free(stored);

    for (size_t count = 0; count < 5; count++) {
        anyring_tape cut = {tokens, count, "Userme", 6};
        CHECK(anyring_codec_encode(codec, cut, &stored, NULL) == ANYRING_ERROR_INVALID && !stored);
    }
    anyring_tape short_text = {tokens, 5, "Userm", 5};
    CHECK(anyring_codec_encode(codec, short_text, &stored, NULL) == ANYRING_ERROR_INVALID);
    anyring_codec_free(codec);

    CHECK(anyring_item_obstacle(item_of("42", 1), ANYRING_READER_PICKLE) != NULL);
    CHECK(anyring_item_obstacle(item_of("42", 1), ANYRING_READER_BYTES) == NULL);
}

static void print_tape(anyring_tape tape) {
    for (const anyring_token *token = tape.tokens; token < tape.tokens + tape.count; token++) {
        printf("%d,%d,%" PRIu64 ",", token->kind, token->marks, token->value);
        for (uint32_t at = 0; token->kind == ANYRING_TOKEN_STRING && at < token->len; at++) {
            printf("%02x", (unsigned char)tape.text[(uint32_t)token->value + at]);
        }
        putchar(' ');
    }
}

int main(void) {
    a_tape_made_by_hand_is_written();

    static char writer[32], serializer[32], compression[32], hex[1 << 20];
    static unsigned char data[1 << 19];
    uint32_t flags;
    while (scanf("%31s %31s %31s %" SCNu32 " %1048575s", writer, serializer, compression, &flags, hex) == 5) {
        size_t len = strlen(hex) / 2, count = 0;
        for (size_t at = 0; at < len; at++) {
            data[at] = (unsigned char)strtol((char[]){hex[2 * at + 1], hex[2 * at + 2], 0}, NULL, 16);
        }
        anyring_setting options[2] = {{NULL, NULL}};
        if (strcmp(serializer, "-")) options[count++] = (anyring_setting){"serializer", serializer};
        if (strcmp(compression, "-")) options[count++] = (anyring_setting){"compression", compression};

        anyring_codec *codec;
        anyring_value *value;
        OK(anyring_codec_new(writer, options, count, &codec, NULL));
        if (anyring_codec_decode(codec, (anyring_item){data, len, flags}, &value, NULL) == ANYRING_OK) {
            memset(data, 0, len);
            print_tape(anyring_value_tape(value));
        }
        putchar('\n');
        anyring_value_free(value);
        anyring_codec_free(codec);
    }
    return 0;
}
