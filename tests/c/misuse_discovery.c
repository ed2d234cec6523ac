/* The entry points of discovery answer NULL, bad arguments and bad answers. */

#include "check.h"

#define IS(status, call) CHECK((call) == ANYRING_ERROR_##status)

static void expect(char *text, const char *expected) {
    CHECK(expected ? text && strcmp(text, expected) == 0 : text == NULL);
    anyring_string_free(text);
}

static void arguments(void) {
    const double never = 0;
    anyring_discovery *made;
    char *text;
    IS(NULL, anyring_discovery_new_elasticache(NULL, NULL, NULL, &made, NULL));
    IS(NULL, anyring_discovery_new_elasticache("a.test", NULL, NULL, NULL, NULL));
    IS(INVALID, anyring_discovery_new_elasticache("a.test", "ip", NULL, &made, NULL));
    IS(INVALID, anyring_discovery_new_elasticache("a.test", NULL, &never, &made, NULL));
    IS(NULL, anyring_discovery_new_dns(NULL, 1, NULL, &made, NULL));
    IS(INVALID, anyring_discovery_new_dns("a.test", 0, NULL, &made, NULL));
    CHECK(made == NULL && anyring_discovery_delay(NULL) == 0);
    IS(NULL, anyring_discovery_read(NULL, "", 0, NULL, &text, NULL));
    IS(NULL, anyring_discovery_end(NULL, NULL, &text, NULL));
    IS(NULL, anyring_discovery_failure(NULL, &text, NULL));
    anyring_discovery_free(NULL);
}

static void question(void) {
    const anyring_operand item = {.key = {"\xe9", 1}};
    anyring_request request = {.verb = ANYRING_VERB_LIST_NODES, .items = &item, .count = 0};
    anyring_ring *ring = pool("ketama", 1);
    anyring_client *client;
    anyring_replies *room;
    OK(anyring_client_new(ring, NULL, &client, NULL));
    OK(anyring_replies_new(&room, NULL));
    IS(RANGE, anyring_client_run(client, &request, room, NULL));
    request.count = 1;
    IS(UTF8, anyring_client_run(client, &request, room, NULL));
    anyring_replies_free(room);
    anyring_client_free(client);
    anyring_ring_free(ring);
}

int main(void) {
    const char *answer = "3\nb.test|192.0.2.2|11211 a.test|192.0.2.1|11211\n";
    const double hour = 3600;
    anyring_discovery *discovery;
    char *text;
    arguments();
    question();
    OK(anyring_discovery_new_elasticache("e.test", "host", &hour, &discovery, NULL));
    IS(NULL, anyring_discovery_read(discovery, NULL, 1, NULL, &text, NULL));
    IS(NULL, anyring_discovery_read(discovery, answer, strlen(answer), NULL, NULL, NULL));
    IS(UTF8, anyring_discovery_read(discovery, "\xe9", 1, NULL, &text, NULL));
    IS(INVALID, anyring_discovery_read(discovery, answer + 2, strlen(answer + 2), NULL, &text, NULL));
    OK(anyring_discovery_end(discovery, "no luck", &text, NULL));
    anyring_string_free(text);
    OK(anyring_discovery_failure(discovery, &text, NULL));
    expect(text, "cannot get the servers from the endpoint e.test: no luck");

    OK(anyring_discovery_read(discovery, answer, strlen(answer), NULL, &text, NULL));
    expect(text, "[\"b.test:11211\",\"a.test:11211\"]");
    OK(anyring_discovery_end(discovery, NULL, &text, NULL));
    expect(text, "the endpoint e.test answers again, and lists 2 servers");
    CHECK(anyring_discovery_delay(discovery) > hour / 2);
    OK(anyring_discovery_read(discovery, answer, strlen(answer), NULL, &text, NULL));
    expect(text, NULL);
    anyring_discovery_free(discovery);
    return 0;
}
