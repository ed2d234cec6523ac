/* The blocking client and the engine answer NULL, bad numbers and calls out of turn. Nothing here
 * connects: the blocking calls are refused first, and the engine's server is this program. */

#include "check.h"

#define IS(status, call) CHECK((call) == ANYRING_ERROR_##status)

static const anyring_key KEYS[] = {{"a", 1}, {NULL, 1}};
static const anyring_operand ITEMS[] = {{.key = {"a", 1}}, {.key = {"b", 1}, .value = {NULL, 1}}};
static const anyring_request GET = {.verb = ANYRING_VERB_GET, .items = ITEMS, .count = 1};
static anyring_client *client;
static anyring_replies *replies;

static void settings(const anyring_ring *ring) {
    anyring_client *made;
#define NEW(...) anyring_client_new(ring, &(anyring_client_options){__VA_ARGS__}, &made, NULL)
    IS(NULL, anyring_client_new(NULL, NULL, &made, NULL));
    IS(NULL, anyring_client_new(ring, NULL, NULL, NULL));
    IS(RANGE, NEW(.settings.protocol = 9));
    IS(INVALID, NEW(.settings.protocol = ANYRING_PROTOCOL_REDIS));
    IS(INVALID, NEW(.connect_timeout = -1));
    IS(INVALID, NEW(.idle_timeout = -1));
    IS(NULL, NEW(.username = KEYS[1]));
    IS(INVALID, NEW(.password = KEYS[0]));
    IS(UTF8, NEW(.cacert = "\xe9"));
    IS(INVALID, NEW(.cacert = "no such file"));
    CHECK(made == NULL);

    anyring_router *router;
    char *text;
    IS(NULL, anyring_client_set_servers(NULL, ring, false, NULL, false, NULL));
    IS(NULL, anyring_client_set_servers(client, NULL, false, ring, false, NULL));
    IS(NULL, anyring_client_set_login(client, NULL, KEYS[0], KEYS[0], NULL));
    IS(NULL, anyring_client_set_login(client, "a", KEYS[0], KEYS[1], NULL));
    IS(INVALID, anyring_client_set_login(client, "a", (anyring_key){"a b", 3}, KEYS[0], NULL));
    IS(NULL, anyring_client_router(NULL, &router, NULL));
    IS(NULL, anyring_client_mark_down(NULL, 0, 1));
    IS(INVALID, anyring_client_mark_down(client, 0, -1));
    OK(anyring_client_mark_down(client, 99, 1));
    CHECK(!anyring_client_needs_repair(NULL) && !anyring_client_needs_repair(client));
    CHECK(!anyring_client_has_changes(NULL) && !anyring_client_has_changes(client));
    IS(NULL, anyring_client_next_change(NULL, &text, NULL));
    IS(NULL, anyring_client_next_change(client, NULL, NULL));
    OK(anyring_client_next_change(client, &text, NULL));
    CHECK(text == NULL);
    IS(NULL, anyring_client_notice_fork(NULL));
    IS(NULL, anyring_client_close(NULL));
    anyring_client_free(NULL);
}

static void commands(void) {
#define RUN(...) anyring_client_run(client, &(anyring_request){__VA_ARGS__}, replies, NULL)
    IS(NULL, anyring_client_run(NULL, &GET, replies, NULL));
    IS(NULL, anyring_client_run(client, NULL, replies, NULL));
    IS(NULL, anyring_client_run(client, &GET, NULL, NULL));
    IS(RANGE, RUN(.verb = ANYRING_VERB_VERSION + 1));
    IS(NULL, RUN(.count = 1));
    IS(NULL, RUN(.verb = ANYRING_VERB_SET, .items = ITEMS, .count = 2));
    IS(INVALID, RUN(.items = ITEMS, .count = 1, .no_reply = true));
    const anyring_operand two_lines = {.value = {"\r\nflush_all", 11}};
    IS(INVALID, RUN(.verb = ANYRING_VERB_STATS, .items = &two_lines, .count = 1));
    OK(RUN(.count = 0));

    bool flag = true;
    uint64_t number = 1;
    IS(NULL, anyring_client_get(client, NULL, 1, replies, NULL));
    IS(NULL, anyring_client_get(client, "a", 1, NULL, NULL));
    IS(INVALID, anyring_client_get(client, "a\r\nb", 4, replies, NULL));
    IS(NULL, anyring_client_get_many(client, KEYS, 2, replies, NULL));
    IS(NULL, anyring_client_get_many(NULL, KEYS, 1, replies, NULL));
    IS(NULL, anyring_client_set(client, "a", 1, NULL, 1, 0, 0, NULL));
    IS(INVALID, anyring_client_set(client, "a", 1, "", 0, 0, INT64_MAX, NULL));
    IS(INVALID, anyring_client_add(client, "", 0, "", 0, 0, 0, &flag, NULL));
    IS(NULL, anyring_client_delete(NULL, "a", 1, NULL, NULL));
    IS(INVALID, anyring_client_touch(client, "a", 1, INT64_MIN, NULL, NULL));
    IS(NULL, anyring_client_incr(client, "a", 1, 1, NULL, NULL, NULL));
    IS(INVALID, anyring_client_incr(client, "a b", 3, INT64_MIN, &number, NULL, NULL));
    CHECK(!flag && number == 0);

    anyring_reply reply;
    anyring_fault fault;
    IS(NULL, anyring_replies_new(NULL, NULL));
    CHECK(anyring_replies_count(NULL) == 0 && anyring_replies_count(replies) == 0);
    IS(NULL, anyring_replies_get(NULL, 0, &reply));
    IS(RANGE, anyring_replies_get(replies, 0, &reply));
    IS(NULL, anyring_replies_fault(NULL, 0, &fault));
    IS(RANGE, anyring_replies_fault(replies, 0, &fault));
    anyring_replies_free(NULL);
}

static void missing_engines(void) {
    anyring_engine *made;
    anyring_order order;
    uint32_t call;
    IS(NULL, anyring_engine_new(NULL, false, &made, NULL));
    IS(NULL, anyring_engine_new_sibling(NULL, &made, NULL));
    IS(NULL, anyring_engine_submit(NULL, &GET, &call, NULL));
    CHECK(anyring_engine_next(NULL, &order) == ANYRING_ORDER_NONE && !anyring_engine_is_busy(NULL));
    IS(NULL, anyring_engine_opened(NULL, 0));
    IS(NULL, anyring_engine_received(NULL, 0, "", 0));
    IS(NULL, anyring_engine_stalled(NULL, 0, true));
    IS(NULL, anyring_engine_failed(NULL, 0, 0, ""));
    IS(NULL, anyring_engine_tick(NULL));
    IS(NULL, anyring_engine_repair(NULL));
    IS(NULL, anyring_engine_park(NULL));
    IS(NULL, anyring_engine_close(NULL));
    anyring_engine_free(NULL);
}

static anyring_order expect(anyring_engine *engine, anyring_order_kind wanted) {
    anyring_order order;
    anyring_order_kind kind;
    while ((kind = anyring_engine_next(engine, &order)) == ANYRING_ORDER_WAKE) {
    }
    CHECK(kind == wanted);
    return order;
}

/* An engine that outlives its client, is told nonsense, and is freed in the middle of a call. */
static void engines(void) {
    anyring_engine *engine;
    uint32_t call;
    OK(anyring_engine_new(client, true, &engine, NULL));
    anyring_client_free(client);
    IS(NULL, anyring_engine_submit(engine, NULL, &call, NULL));
    IS(NULL, anyring_engine_submit(engine, &GET, NULL, NULL));
    IS(NULL, anyring_engine_received(engine, 0, NULL, 1));
    IS(NULL, anyring_engine_failed(engine, 0, 0, NULL));
    IS(UTF8, anyring_engine_failed(engine, 0, 0, "\xe9"));
    OK(anyring_engine_opened(engine, 99));
    OK(anyring_engine_received(engine, 99, "END\r\n", 5));
    OK(anyring_engine_stalled(engine, 99, false));
    OK(anyring_engine_failed(engine, 99, -1, "no such connection"));
    expect(engine, ANYRING_ORDER_NONE);

    OK(anyring_engine_submit(engine, &GET, &call, NULL));
    CHECK(anyring_engine_next(engine, NULL) == ANYRING_ORDER_NONE);
    uint32_t connection = expect(engine, ANYRING_ORDER_OPEN).id;
    OK(anyring_engine_opened(engine, connection));
    OK(anyring_engine_opened(engine, connection));
    CHECK(expect(engine, ANYRING_ORDER_WRITE).bytes.len == strlen("get a\r\n"));
    OK(anyring_engine_park(engine));
    CHECK(anyring_engine_is_busy(engine));
    OK(anyring_engine_received(engine, connection, "VALUE a 7 1\r\nx\r\nEND\r\n", 21));
    anyring_order done = expect(engine, ANYRING_ORDER_DONE);
    anyring_reply reply;
    IS(NULL, anyring_replies_get(done.replies, 0, NULL));
    OK(anyring_replies_get(done.replies, 0, &reply));
    CHECK(done.id == call && reply.flags == 7 && reply.data.len == 1);

    OK(anyring_engine_submit(engine, &GET, &call, NULL));
    expect(engine, ANYRING_ORDER_WRITE);
    anyring_engine_free(engine);
}

int main(void) {
    anyring_ring *ring = pool("ketama", 3);
    OK(anyring_client_new(ring, NULL, &client, NULL));
    OK(anyring_replies_new(&replies, NULL));
    settings(ring);
    anyring_ring_free(ring);
    commands();
    anyring_replies_free(replies);
    missing_engines();
    engines();
    return 0;
}
