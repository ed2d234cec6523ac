/* A Redis dispatcher answers misuse with a status, and carries one job to its end. */

#include "check.h"

#define IS(status, call) CHECK((call) == ANYRING_ERROR_##status)

static const anyring_key MGET[] = {{"MGET", 4}, {"a", 1}, {"b", 1}, {"c", 1}, {"d", 1}, {"e", 1}};

static void helpers(void) {
    uint8_t packed[32];
    char *text;
    CHECK(anyring_redis_pack(NULL, 2, packed, sizeof packed) == 0);
    CHECK(anyring_redis_pack(MGET, 2, NULL, sizeof packed) == 0);
    CHECK(anyring_redis_pack(MGET, 2, NULL, 0) == 21);
    CHECK(anyring_redis_pack(MGET, 2, packed, sizeof packed) == 21);
    CHECK(!memcmp(packed, "*2\r\n$4\r\nMGET\r\n$1\r\na\r\n", 21));
    IS(NULL, anyring_redis_url_settings_json(NULL, &text, NULL));
    OK(anyring_redis_url_settings_json("tcp://a?database=1&timeout=2", &text, NULL));
    CHECK(!strcmp(text, "{\"socket_connect_timeout\":\"2\"}"));
    anyring_string_free(text);
}

static void one_job(anyring_dispatcher *dispatcher) {
    const size_t length = 6, overflowing[] = {SIZE_MAX, 2};
    anyring_redis_request request = {MGET, &length, 1, ANYRING_MANNER_PLAIN, NULL};
    anyring_redis_request wrong[] = {
        {MGET, overflowing, 2, 0, NULL}, {MGET, &length, 1, 9, NULL}, {NULL, &length, 1, 0, NULL}};
    anyring_redis_progress progress;
    uint32_t server, servers[3];
    IS(NULL, anyring_dispatcher_submit(NULL, 1, &request, 0, &server, NULL));
    IS(NULL, anyring_dispatcher_submit(dispatcher, 1, NULL, 0, &server, NULL));
    IS(NULL, anyring_dispatcher_submit(dispatcher, 1, &request, 0, NULL, NULL));
    IS(RANGE, anyring_dispatcher_submit(dispatcher, 1, &wrong[0], 0, &server, NULL));
    IS(RANGE, anyring_dispatcher_submit(dispatcher, 1, &wrong[1], 0, &server, NULL));
    IS(NULL, anyring_dispatcher_submit(dispatcher, 1, &wrong[2], 0, &server, NULL));
    OK(anyring_dispatcher_submit(dispatcher, 1, &request, 0, &server, NULL));
    CHECK(server == ANYRING_NO_SERVER);
    IS(INVALID, anyring_dispatcher_submit(dispatcher, 1, &request, 0, &server, NULL));
    IS(INVALID, anyring_dispatcher_submit_repair(dispatcher, 1, 0));

    IS(NULL, anyring_dispatcher_advance(dispatcher, 1, 0, NULL));
    IS(NULL, anyring_dispatcher_advance(NULL, 1, 0, &progress));
    OK(anyring_dispatcher_advance(dispatcher, 1, 0, &progress));
    size_t count = progress.step_count, keys = 0;
    CHECK(count > 1 && count <= 3 && !progress.is_over);
    for (size_t at = 0; at < count; at++) {
        servers[at] = progress.steps[at].server;
        keys += progress.steps[at].shares[0].word_count - 1;
    }
    CHECK(keys == 5);
    CHECK(!anyring_dispatcher_report(dispatcher, 1, servers[0], 9, NULL, 0, 0));
    for (size_t at = 0; at < count; at++) {
        CHECK(anyring_dispatcher_report(dispatcher, 1, servers[at], ANYRING_OUTCOME_DONE, NULL, 0, 0));
    }
    OK(anyring_dispatcher_advance(dispatcher, 1, 0, &progress));
    CHECK(progress.is_over && progress.reply_count == 1);
    CHECK(progress.replies[0].recipe == ANYRING_RECIPE_PICK && progress.replies[0].position_count == 5);

    OK(anyring_dispatcher_advance(dispatcher, 1, 0, &progress));
    CHECK(!progress.is_over && !progress.step_count);
    CHECK(!anyring_dispatcher_finish(dispatcher, 1, 0, 0) && !anyring_dispatcher_finish(NULL, 1, 0, 0));
    OK(anyring_dispatcher_cancel(dispatcher, 1));
    IS(NULL, anyring_dispatcher_cancel(NULL, 1));
}

int main(void) {
    anyring_ring *ring = pool("ketama", 3);
    anyring_router *router;
    anyring_dispatcher *dispatcher;
    OK(anyring_router_new(ring, true, &(anyring_settings){.protocol = ANYRING_PROTOCOL_REDIS}, &router, NULL));
    IS(NULL, anyring_dispatcher_new(NULL, true, &dispatcher, NULL));
    OK(anyring_dispatcher_new(router, true, &dispatcher, NULL));
    anyring_router_free(router);
    anyring_ring_free(ring);
    one_job(dispatcher);
    helpers();
    anyring_dispatcher_free(dispatcher);
    anyring_dispatcher_free(NULL);
    return 0;
}
