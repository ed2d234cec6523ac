/* A small memcached client that stays right through an outage. anyring decides, and this file does
 * the networking, with a new connection for each step.
 *
 *     cache_client SCHEME SERVERS
 *
 * It reads `get KEY`, `set KEY WORD`, `delete KEY` or `incr KEY AMOUNT` from each line of input,
 * and prints the first line of each reply. */

#define _POSIX_C_SOURCE 200809L

#include <anyring.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static anyring_router *router;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static void check(anyring_status status, anyring_error **error) {
    if (status == ANYRING_OK) return;
    fprintf(stderr, "%s\n", anyring_error_message(*error));
    exit(1);
}

static int connect_to(uint32_t server, double timeout) {
    anyring_error *error;
    char *name, *host, service[16];
    int32_t port;
    check(anyring_router_server_name(router, server, false, &name, &error), &error);
    check(anyring_address(name, 11211, &host, &port, &error), &error);
    snprintf(service, sizeof service, "%d", port);

    int stream = -1;
    struct addrinfo wanted = {.ai_socktype = SOCK_STREAM}, *found;
    if (getaddrinfo(host, service, &wanted, &found) == 0) {
        struct timeval limit = {(time_t)timeout, (long)(timeout * 1e6) % 1000000};
        stream = socket(found->ai_family, SOCK_STREAM, 0);
        setsockopt(stream, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
        setsockopt(stream, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
        if (connect(stream, found->ai_addr, found->ai_addrlen) != 0) {
            close(stream);
            stream = -1;
        }
        freeaddrinfo(found);
    }
    anyring_string_free(name);
    anyring_string_free(host);
    return stream;
}

/* Sends one command, and keeps the first line of its reply. */
static uint32_t exchange(uint32_t server, bool is_probe, const char *verb, anyring_key key,
                         const char *word, char reply[1024]) {
    int stream = connect_to(server, anyring_router_timeout(router, is_probe));
    if (stream < 0) return ANYRING_OUTCOME_UNSENT;
    char request[1024];
    int len = snprintf(request, sizeof request, "%s %.*s", verb, (int)key.len, (const char *)key.data);
    if (strcmp(verb, "set") == 0) len += sprintf(request + len, " 0 0 %zu\r\n%s", strlen(word), word);
    else if (*word) len += sprintf(request + len, " %s", word);
    len += sprintf(request + len, "\r\n");
    ssize_t got = send(stream, request, len, MSG_NOSIGNAL) == len ? recv(stream, reply, 1023, 0) : 0;
    close(stream);
    if (got <= 0) return ANYRING_OUTCOME_LOST;

    reply[got] = 0;
    reply[strcspn(reply, "\r")] = 0;
    int32_t line = anyring_memcached_reply_line((anyring_key){verb, strlen(verb)},
                                                (anyring_key){reply, strlen(reply)});
    if (is_probe) return ANYRING_OUTCOME_DONE;
    if (line == ANYRING_LINE_GARBAGE) return ANYRING_OUTCOME_LOST;
    return line == ANYRING_LINE_REFUSAL ? ANYRING_OUTCOME_REFUSED : ANYRING_OUTCOME_DONE;
}

static void run(anyring_call *call, const char *verb, const char *word, char reply[1024]) {
    anyring_action action;
    anyring_step step;
    char ignored[1024];
    while (anyring_call_next(call, now(), &action, &step) == ANYRING_OK && action != ANYRING_ACTION_NONE) {
        uint32_t outcome = ANYRING_OUTCOME_DONE;
        if (action == ANYRING_ACTION_SEND) {
            outcome = exchange(step.server, false, verb, step.keys[0], word, reply);
        } else if (action == ANYRING_ACTION_PROBE) {
            outcome = exchange(step.server, true, "get", (anyring_key){"probe", 5}, "", ignored);
        } else {
            for (size_t at = 0; at < step.key_count && outcome == ANYRING_OUTCOME_DONE; at++) {
                outcome = exchange(step.server, false, "delete", step.keys[at], "", ignored);
            }
        }
        anyring_call_report(call, step.server, outcome, now());
    }
}

static void serve(const char *line) {
    char verb[16] = "", text[400] = "", word[400] = "", reply[1024];
    sscanf(line, "%15s %399s %399s", verb, text, word);
    anyring_key key = {text, strlen(text)};
    anyring_call *call;
    anyring_error *error;
    char *message;
    check(anyring_call_new(router, false, &call, &error), &error);
    uint32_t effect = anyring_memcached_effect(verb, strlen(verb));
    if (anyring_call_add(call, effect, &key, 1, &error) != ANYRING_OK) {
        printf("error: %s\n", anyring_error_message(error));
        anyring_error_free(error);
    } else if (run(call, verb, word, reply), anyring_call_failure(call, 0, NULL) == ANYRING_REASON_NONE) {
        puts(reply);
    } else {
        check(anyring_call_failure_message(call, 0, &message, &error), &error);
        printf("error: %s\n", message);
        anyring_string_free(message);
    }
    fflush(stdout);
    anyring_call_free(call);
}

/* With one thread, it repairs while it is idle. A service would do so in the background. */
static void repair(void) {
    uint32_t servers[64], server;
    size_t count = anyring_router_members(router, servers, 64);
    for (size_t at = 0; at < count && at < 64; at++) {
        anyring_call *call;
        if (anyring_router_repair_delay(router, servers[at]) < 0) continue;
        if (anyring_call_new_repair(router, servers[at], &call, NULL) == ANYRING_OK) run(call, "", "", NULL);
        anyring_call_free(call);
    }
    for (anyring_event event; (event = anyring_router_next_event(router, &server)) != ANYRING_EVENT_NONE;) {
        if (event == ANYRING_EVENT_NEEDS_REPAIR) continue;
        fprintf(stderr, "server %u is %s\n", server, event == ANYRING_EVENT_UP ? "up" : "down");
    }
}

int main(int argc, char **argv) {
    if (argc != 3) return fputs("usage: cache_client SCHEME SERVERS\n", stderr), 2;
    anyring_error *error;
    anyring_ring *ring;
    anyring_builder *builder = anyring_builder_new(argv[1]);
    check(anyring_builder_parse(builder, argv[2], strlen(argv[2]), &ring, &error), &error);
    anyring_settings settings = {0};
    check(anyring_router_new(ring, true, &settings, &router, &error), &error);
    anyring_builder_free(builder);
    anyring_ring_free(ring);

    setvbuf(stdin, NULL, _IONBF, 0);
    for (char line[1024];;) {
        while (poll(&(struct pollfd){0, POLLIN, 0}, 1, 100) == 0) repair();
        if (!fgets(line, sizeof line, stdin)) break;
        serve(line);
    }
    anyring_router_free(router);
    return 0;
}
