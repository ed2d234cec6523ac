/* The entry points of sessions answer NULL, bad settings and verbs that are not theirs. */

#include "check.h"

#define IS(status, call) CHECK((call) == ANYRING_ERROR_##status)

static void settings(void) {
    anyring_client *made;
    anyring_codec *codec;
    anyring_setting unnamed = {NULL, "1"};
    anyring_client_options never = {.settings.timeout = -1};
    IS(NULL, anyring_sessions_new(NULL, "a", NULL, NULL, 0, NULL, &made, NULL));
    IS(NULL, anyring_sessions_new("redis", "a", NULL, &unnamed, 1, NULL, &made, NULL));
    IS(UTF8, anyring_sessions_new("redis", "a", "\xe9", NULL, 0, NULL, &made, NULL));
    IS(INVALID, anyring_sessions_new("files", "/tmp", NULL, NULL, 0, NULL, &made, NULL));
    IS(INVALID, anyring_sessions_new("redis", "a", "udp://a", NULL, 0, NULL, &made, NULL));
    IS(INVALID, anyring_sessions_new("redis", "a", NULL, NULL, 0, &never, &made, NULL));
    IS(NULL, anyring_sessions_codec(NULL, &codec, NULL));
    CHECK(made == NULL);
}

int main(void) {
    const uint32_t get = ANYRING_SESSION_GET;
    /* No server is asked for an id that PHP would drop. */
    const anyring_operand item = {.key = {"a b", 3}}, headless = {.key = {NULL, 3}};
    const anyring_request cached = {.verb = ANYRING_VERB_GET, .items = &item, .count = 1};
    anyring_client *sessions;
    anyring_replies *room;
    anyring_reply reply;
    settings();
    OK(anyring_sessions_new("redis", "tcp://127.0.0.1", "", NULL, 0, NULL, &sessions, NULL));
    OK(anyring_replies_new(&room, NULL));
    IS(NULL, anyring_sessions_run(NULL, get, &item, room, &reply, NULL));
    IS(NULL, anyring_sessions_run(sessions, get, NULL, room, &reply, NULL));
    IS(NULL, anyring_sessions_run(sessions, get, &headless, room, &reply, NULL));
    IS(NULL, anyring_sessions_run(sessions, get, &item, NULL, &reply, NULL));
    IS(NULL, anyring_sessions_run(sessions, get, &item, room, NULL, NULL));
    IS(RANGE, anyring_sessions_run(sessions, ANYRING_VERB_GET, &item, room, &reply, NULL));
    IS(RANGE, anyring_client_run(sessions, &cached, room, NULL));
    IS(INVALID, anyring_client_get(sessions, "a", 1, room, NULL));
    IS(REFUSED, anyring_sessions_run(sessions, ANYRING_SESSION_SAVE, &item, room, &reply, NULL));
    IS(REFUSED, anyring_sessions_run(sessions, ANYRING_HANDLER_READ, &item, room, &reply, NULL));
    OK(anyring_sessions_run(sessions, get, &item, room, &reply, NULL));
    CHECK(reply.result == ANYRING_RESULT_MISSING);
    anyring_replies_free(room);
    anyring_client_free(sessions);

    CHECK(anyring_redis_values(NULL, 1, false).end == 0);
    CHECK(anyring_redis_values((anyring_key[]){{"mset", 4}}, 1, false).step == 2);
    return 0;
}
