/* The entry points for clients answer NULL, numbers out of range and invalid UTF-8. */

#include "check.h"

#define IS(status, call) CHECK((call) == ANYRING_ERROR_##status)

static const anyring_key KEYS[] = {{"a", 1}, {NULL, 1}};
static anyring_router *router;
static char *text;

static void routers(const anyring_ring *ring) {
    anyring_router *made;
    anyring_ring *in_use;
    anyring_health health;
    anyring_stored_key stored;
    uint32_t ids[2];
    IS(NULL, anyring_router_new(NULL, true, &(anyring_settings){0}, &made, NULL));
    IS(NULL, anyring_router_new(ring, true, NULL, &made, NULL));
    IS(RANGE, anyring_router_new(ring, true, &(anyring_settings){.protocol = 9}, &made, NULL));
    IS(RANGE, anyring_router_new(ring, true, &(anyring_settings){.failover = 9}, &made, NULL));
    IS(INVALID, anyring_router_new(ring, true, &(anyring_settings){.timeout = -1}, &made, NULL));
    IS(UTF8, anyring_router_new(ring, true, &(anyring_settings){.hash_tag = "\xe9"}, &made, NULL));
    CHECK(made == NULL);
    IS(NULL, anyring_router_set_servers(router, NULL, true, ring, true, 0, NULL));
    IS(INVALID, anyring_router_set_servers(router, ring, true, NULL, true, -1, NULL));
    IS(NULL, anyring_router_ring(NULL, &in_use, NULL));
    CHECK(anyring_router_version(NULL) == 0 && anyring_router_timeout(NULL, false) == 0);
    CHECK(anyring_router_members(router, NULL, 1) == 0);
    CHECK(anyring_router_members(router, ids, 2) == 3 && ids[1] == 1);
    IS(RANGE, anyring_router_server_name(router, 3, false, &text, NULL));
    IS(RANGE, anyring_router_health(router, 3, &health));
    IS(NULL, anyring_router_health(router, 0, NULL));
    IS(INVALID, anyring_router_stored_key(router, "", 0, &stored, NULL));
    CHECK(anyring_router_server_of(NULL, "k", 1) == ANYRING_NO_SERVER);
    CHECK(anyring_router_server_of(router, NULL, 1) == ANYRING_NO_SERVER);
    CHECK(anyring_router_server_of(router, "k", 1) == anyring_router_route(router, "k", 1, &stored));
    OK(anyring_router_stored_key(router, "a b", 3, &stored, NULL));
    CHECK(stored.len == 3 && memcmp(stored.data, "a_b", 3) == 0);
    CHECK(anyring_router_route(router, NULL, 1, &stored) == ANYRING_NO_SERVER);
    CHECK(anyring_router_route(router, "a", 1, NULL) == ANYRING_NO_SERVER);
    CHECK(anyring_router_next_event(NULL, ids) == ANYRING_EVENT_NONE);
    CHECK(anyring_router_repair_delay(router, 3) < 0);
    IS(NULL, anyring_router_end_waits(NULL));
    IS(NULL, anyring_router_forked(NULL));
    anyring_router_free(NULL);
}

static void calls(void) {
    anyring_call *call;
    anyring_action action;
    anyring_step step;
    IS(NULL, anyring_call_new(NULL, false, &call, NULL));
    IS(NULL, anyring_call_new_repair(NULL, 0, &call, NULL));
    OK(anyring_call_new(router, false, &call, NULL));
    IS(NULL, anyring_call_add(call, ANYRING_EFFECT_READ, KEYS, 2, NULL));
    IS(RANGE, anyring_call_add(call, 9, KEYS, 1, NULL));
    IS(RANGE, anyring_call_add_for_server(call, 9, 0));
    IS(NULL, anyring_call_resume(NULL, 0));
    IS(NULL, anyring_call_next(call, 0, NULL, &step));
    IS(NULL, anyring_call_next(NULL, 0, &action, &step));
    IS(NULL, anyring_call_set_blocking(NULL));
    IS(NULL, anyring_call_missed(call, 0, NULL, 1));
    OK(anyring_call_missed(call, 0, &(uint32_t){99}, 1));
    CHECK(!anyring_call_answer(NULL, 0, KEYS, 1) && !anyring_call_answer(call, 0, KEYS, 1));
    IS(RANGE, anyring_call_report(call, 0, 9, 0));
    CHECK(anyring_call_failure(NULL, 0, NULL) == ANYRING_REASON_NO_PART);
    IS(RANGE, anyring_call_failure_message(call, 0, &text, NULL));

    /* A server that was never a member, and a call that outlives its router. */
    OK(anyring_call_add_for_server(call, ANYRING_EFFECT_READ, 99));
    OK(anyring_call_add(call, ANYRING_EFFECT_UPDATE, KEYS, 1, NULL));
    anyring_router_free(router);
    CHECK(anyring_call_failure(call, 1, NULL) == ANYRING_REASON_UNFINISHED);
    OK(anyring_call_next(call, 0, &action, &step));
    CHECK(action == ANYRING_ACTION_SEND && step.part_count == 1 && step.parts[0] == 1);
    CHECK(anyring_call_failure(call, 0, NULL) == ANYRING_REASON_DOWN);
    anyring_call_free(call);
}

static void protocols(void) {
    int32_t port;
    IS(NULL, anyring_redis_endpoint_json(NULL, &text, NULL));
    IS(NULL, anyring_redis_endpoint_json("a", NULL, NULL));
    IS(INVALID, anyring_redis_endpoint_json("http://a", &text, NULL));
    IS(NULL, anyring_address(NULL, 1, &text, &port, NULL));
    IS(NULL, anyring_address("a", 1, &text, NULL, NULL));
    IS(INVALID, anyring_address("a b", 1, &text, &port, NULL));
    CHECK(anyring_memcached_effect(NULL, 3) == ANYRING_EFFECT_UPDATE);
    CHECK(anyring_memcached_reply_line(KEYS[0], KEYS[1]) == ANYRING_LINE_GARBAGE);

    const anyring_key rename[] = {{"rename", 6}, {"a", 1}, {"b", 1}};
    anyring_plan plan;
    uint32_t keys[3];
    IS(NULL, anyring_redis_plan(KEYS, 2, false, NULL, 0, &plan, keys, NULL));
    IS(NULL, anyring_redis_plan(rename, 3, false, NULL, 0, &plan, NULL, NULL));
    IS(NULL, anyring_redis_plan(rename, 3, false, NULL, 0, NULL, keys, NULL));
    IS(INVALID, anyring_redis_plan(rename, 2, false, NULL, 0, &plan, keys, NULL));
    OK(anyring_redis_plan(NULL, 0, false, NULL, 0, &plan, NULL, NULL));
    CHECK(plan.spread == ANYRING_SPREAD_NOWHERE && plan.objection.len > 0);
    OK(anyring_redis_plan(rename, 3, false, NULL, 0, &plan, keys, NULL));
    CHECK(plan.spread == ANYRING_SPREAD_TOGETHER && plan.key_count == 2 && keys[1] == 2);
}

int main(void) {
    anyring_ring *ring = pool("php-memcache", 3);
    OK(anyring_router_new(ring, true, &(anyring_settings){0}, &router, NULL));
    routers(ring);
    anyring_ring_free(ring);
    calls();
    protocols();
    return 0;
}
