/* A session is read from C, and the entry points answer NULL and numbers out of range. */

#include "check.h"

#define IS(status, call) CHECK((call) == ANYRING_ERROR_##status)

static const anyring_item NOTHING = {NULL, 0, 0};

static void settings(void) {
    anyring_sessions *made;
    anyring_setting unnamed = {NULL, "1"};
    double never = 0;
    IS(NULL, anyring_sessions_new(NULL, "a", NULL, 0, NULL, &made, NULL));
    IS(NULL, anyring_sessions_new("redis", "a", &unnamed, 1, NULL, &made, NULL));
    IS(UTF8, anyring_sessions_new("redis", "\xe9", NULL, 0, NULL, &made, NULL));
    IS(INVALID, anyring_sessions_new("files", "/tmp", NULL, 0, NULL, &made, NULL));
    IS(INVALID, anyring_sessions_new("redis", "a", NULL, 0, &never, &made, NULL));
    CHECK(made == NULL && anyring_sessions_server_count(NULL) == 0);
    anyring_sessions_forked(NULL);
    anyring_sessions_free(NULL);
    anyring_session_call_free(NULL);
}

static void servers(const anyring_sessions *sessions) {
    anyring_session_endpoint endpoint;
    anyring_health health;
    anyring_codec *codec;
    CHECK(anyring_sessions_server_count(sessions) == 1);
    OK(anyring_sessions_endpoint(sessions, 0, &endpoint));
    CHECK(endpoint.host.len == 9 && endpoint.port == 6379 && !endpoint.has_tls);
    IS(RANGE, anyring_sessions_endpoint(sessions, 1, &endpoint));
    IS(NULL, anyring_sessions_endpoint(sessions, 0, NULL));
    IS(RANGE, anyring_sessions_health(sessions, 1, &health));
    IS(NULL, anyring_sessions_health(NULL, 0, &health));
    IS(NULL, anyring_sessions_codec(NULL, &codec, NULL));
}

static anyring_session_step resume(anyring_session_call *call, uint32_t event, const char *text) {
    anyring_session_step step;
    OK(anyring_session_call_resume(call, event, (anyring_item){text, strlen(text), 0}, 0, &step));
    return step;
}

int main(void) {
    const uint32_t get = ANYRING_SESSION_GET, ready = ANYRING_SESSION_EVENT_READY;
    anyring_sessions *sessions;
    anyring_session_call *call;
    anyring_session_step step;
    settings();
    OK(anyring_sessions_new("redis", "tcp://127.0.0.1", NULL, 0, NULL, &sessions, NULL));
    servers(sessions);
    IS(NULL, anyring_session_call_new(NULL, get, "id", 2, 0, 0, &call, NULL));
    IS(NULL, anyring_session_call_new(sessions, get, NULL, 2, 0, 0, &call, NULL));
    IS(RANGE, anyring_session_call_new(sessions, 9, "id", 2, 0, 0, &call, NULL));
    IS(INVALID, anyring_session_call_new(sessions, get, "id", 2, 0, -1, &call, NULL));

    /* A call outlives its sessions. */
    OK(anyring_session_call_new(sessions, get, "id", 2, 0, 0, &call, NULL));
    anyring_sessions_free(sessions);
    IS(NULL, anyring_session_call_resume(NULL, ready, NOTHING, 0, &step));
    IS(NULL, anyring_session_call_resume(call, ready, NOTHING, 0, NULL));
    IS(RANGE, anyring_session_call_resume(call, 9, NOTHING, 0, &step));
    CHECK(resume(call, ready, "").kind == ANYRING_SESSION_STEP_CONNECT);
    CHECK(resume(call, ANYRING_SESSION_EVENT_OPENED, "").kind == ANYRING_SESSION_STEP_EXCHANGE);
    step = resume(call, ANYRING_SESSION_EVENT_RECEIVED, "$6\r\nn|i:1;\r\n");
    CHECK(step.kind == ANYRING_SESSION_STEP_RELEASE);
    step = resume(call, ready, "");
    CHECK(step.kind == ANYRING_SESSION_STEP_FOUND && memcmp(step.item.data, "n|i:1;", 6) == 0);
    CHECK(resume(call, ready, "").kind == ANYRING_SESSION_STEP_FAILED);
    anyring_session_call_free(call);

    CHECK(anyring_redis_values(NULL, 1, false).end == 0);
    CHECK(anyring_redis_values((anyring_key[]){{"mset", 4}}, 1, false).step == 2);
    return 0;
}
