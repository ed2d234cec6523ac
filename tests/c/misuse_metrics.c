/* The metrics answer misuse with a status, and count what a dispatcher is told. */

#include "check.h"

#define IS(status, call) CHECK((call) == ANYRING_ERROR_##status)

static char *text;

static void expect(anyring_status status, const char *part) {
    OK(status);
    CHECK(strstr(text, part) != NULL);
    anyring_string_free(text);
}

static void of_a_client(const anyring_ring *ring) {
    const anyring_setting labels[] = {{"app", "a\"b"}, {"server", "x"}}, nameless = {NULL, "x"};
    anyring_client *client;
    OK(anyring_client_new(ring, NULL, &client, NULL));
    IS(NULL, anyring_client_metrics_json(NULL, &text, NULL));
    IS(NULL, anyring_client_metrics_json(client, NULL, NULL));
    IS(NULL, anyring_client_hot_keys_json(NULL, 1, &text, NULL));
    IS(NULL, anyring_client_prometheus(NULL, NULL, 0, &text, NULL));
    IS(NULL, anyring_client_prometheus(client, NULL, 1, &text, NULL));
    IS(NULL, anyring_client_prometheus(client, &nameless, 1, &text, NULL));
    IS(INVALID, anyring_client_prometheus(client, labels, 2, &text, NULL));
    expect(anyring_client_metrics_json(client, &text, NULL), "\"calls\":0");
    expect(anyring_client_hot_keys_json(client, SIZE_MAX, &text, NULL), "[]");
    expect(anyring_client_prometheus(client, labels, 1, &text, NULL),
           "\nanyring_server_up{app=\"a\\\"b\",server=\"127.4.0.1:11211\"} 1\n");
    anyring_client_free(client);
}

/* One GET, which finds five bytes in a quarter of a second. */
static void get(const anyring_router *router) {
    const anyring_key words[] = {{"GET", 3}, {"a\0\xff", 3}};
    const size_t length = 2;
    const anyring_redis_request request = {words, &length, 1, ANYRING_MANNER_PLAIN, NULL};
    const anyring_redis_size size = {.items = 1, .bytes = 5};
    anyring_dispatcher *dispatcher;
    uint32_t server;
    OK(anyring_dispatcher_new(router, false, &dispatcher, NULL));
    OK(anyring_dispatcher_submit(dispatcher, 1, &request, 1, &server, NULL));
    IS(NULL, anyring_dispatcher_measure(NULL, 1, server, &size, 1));
    IS(NULL, anyring_dispatcher_measure(dispatcher, 1, server, NULL, 1));
    OK(anyring_dispatcher_measure(dispatcher, 99, server, &size, 1));
    OK(anyring_dispatcher_measure(dispatcher, 1, server, &size, 1));
    CHECK(anyring_dispatcher_finish(dispatcher, 1, server, 1.25));
    anyring_dispatcher_free(dispatcher);
}

static void of_a_router(const anyring_ring *ring) {
    const anyring_settings settings = {.protocol = ANYRING_PROTOCOL_REDIS};
    anyring_router *router;
    OK(anyring_router_new(ring, true, &settings, &router, NULL));
    IS(NULL, anyring_router_metrics_json(NULL, &text, NULL));
    IS(NULL, anyring_router_hot_keys_json(NULL, 1, &text, NULL));
    IS(NULL, anyring_router_prometheus(NULL, NULL, 0, &text, NULL));
    IS(NULL, anyring_router_abandon_work(NULL));
    get(router);
    OK(anyring_router_abandon_work(router));
    expect(anyring_router_metrics_json(router, &text, NULL), "\"received_bytes\":5");
    expect(anyring_router_metrics_json(router, &text, NULL), "[0.1,0],[0.25,1],[0.5,1]");
    expect(anyring_router_hot_keys_json(router, 1, &text, NULL), "\"a\\u0000\\\\xff\"");
    expect(anyring_router_prometheus(router, NULL, 0, &text, NULL), "11211\"} 0.25\n");
    OK(anyring_router_forked(router));
    expect(anyring_router_metrics_json(router, &text, NULL), "\"calls\":0");
    anyring_router_free(router);
}

int main(void) {
    anyring_ring *ring = pool("ketama", 1);
    of_a_client(ring);
    of_a_router(ring);
    anyring_ring_free(ring);
    return 0;
}
