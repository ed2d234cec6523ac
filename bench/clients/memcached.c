/* Times the C client beside libmemcached, in turns, and prints the medians as JSON.
 *
 *   cc -O2 memcached.c $(pkg-config --cflags --libs anyring libmemcached) -o memcached
 *   ./memcached 127.0.0.1:11211 127.0.0.1:11212
 */

#define _POSIX_C_SOURCE 200809L

#include <anyring.h>
#include <libmemcached/memcached.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define CHECK(condition)                                                       \
    do {                                                                       \
        if (!(condition)) {                                                    \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition);    \
            exit(EXIT_FAILURE);                                                \
        }                                                                      \
    } while (0)

enum { KEYS = 10000, VALUE_BYTES = 100, TURNS = 15 };

static char value[VALUE_BYTES], texts[KEYS][16];
static const char *names[KEYS];
static size_t lengths[KEYS];
static anyring_key keys[KEYS];
static anyring_operand items[KEYS];

static anyring_client *ours;
static anyring_replies *replies;
static memcached_st *theirs;
static memcached_result_st result;

/* Each of these works on `count` keys from `first`, and checks every reply. */
typedef void work(size_t first, size_t count);

static void check_replies(size_t count, size_t bytes) {
    for (size_t at = 0; at < count; at++) {
        anyring_reply reply;
        CHECK(anyring_replies_get(replies, at, &reply) == ANYRING_OK);
        CHECK(reply.result == ANYRING_RESULT_DONE && reply.data.len == bytes);
    }
}

static void our_get(size_t first, size_t count) {
    CHECK((count == 1 ? anyring_client_get(ours, names[first], lengths[first], replies, NULL)
                      : anyring_client_get_many(ours, keys + first, count, replies, NULL)) ==
          ANYRING_OK);
    check_replies(count, VALUE_BYTES);
}

static void our_set(size_t first, size_t count) {
    if (count == 1) {
        CHECK(anyring_client_set(ours, names[first], lengths[first], value, VALUE_BYTES, 0, 0,
                                 NULL) == ANYRING_OK);
        return;
    }
    const anyring_request request = {
        .verb = ANYRING_VERB_SET, .items = items + first, .count = count};
    CHECK(anyring_client_run(ours, &request, replies, NULL) == ANYRING_OK);
    check_replies(count, 0);
}

static void their_get(size_t first, size_t count) {
    memcached_return_t status;
    size_t length, found = 0;
    if (count == 1) {
        char *data = memcached_get(theirs, names[first], lengths[first], &length, NULL, &status);
        CHECK(status == MEMCACHED_SUCCESS && length == VALUE_BYTES);
        free(data);
        return;
    }
    CHECK(memcached_mget(theirs, names + first, lengths + first, count) == MEMCACHED_SUCCESS);
    while (memcached_fetch_result(theirs, &result, &status) != NULL) {
        found += memcached_result_length(&result) == VALUE_BYTES;
    }
    CHECK(found == count);
}

/* libmemcached has no call that stores many values and tells of each. */
static void their_set(size_t first, size_t count) {
    for (size_t at = first; at < first + count; at++) {
        CHECK(memcached_set(theirs, names[at], lengths[at], value, VALUE_BYTES, 0, 0) ==
              MEMCACHED_SUCCESS);
    }
}

static const struct row {
    const char *name;
    work *clients[2];
    size_t count, calls;
} ROWS[] = {
    {"get", {our_get, their_get}, 1, 300},
    {"set", {our_set, their_set}, 1, 300},
    {"get 100 keys", {our_get, their_get}, 100, 50},
    {"get 1,000 keys", {our_get, their_get}, 1000, 20},
    {"get 10,000 keys", {our_get, their_get}, 10000, 3},
    {"set 100 keys", {our_set, their_set}, 100, 8},
};

static double microseconds(clockid_t clock) {
    struct timespec time;
    CHECK(clock_gettime(clock, &time) == 0);
    return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

static int compare(const void *first, const void *second) {
    const double *one = first, *other = second;
    return (*one > *other) - (*one < *other);
}

static double median(double *times) {
    qsort(times, TURNS, sizeof *times, compare);
    return times[TURNS / 2];
}

static void measure(const struct row *row) {
    double cpu[2][TURNS], clock[2][TURNS];
    for (int turn = 0; turn < TURNS; turn++) {
        for (int client = 0; client < 2; client++) {
            row->clients[client](0, row->count);
            double cpu_start = microseconds(CLOCK_PROCESS_CPUTIME_ID);
            double clock_start = microseconds(CLOCK_MONOTONIC);
            for (size_t call = 0; call < row->calls; call++) {
                row->clients[client](call * row->count % KEYS, row->count);
            }
            clock[client][turn] = (microseconds(CLOCK_MONOTONIC) - clock_start) / row->calls;
            cpu[client][turn] = (microseconds(CLOCK_PROCESS_CPUTIME_ID) - cpu_start) / row->calls;
        }
    }
    for (int client = 0; client < 2; client++) {
        printf("%s\n{\"work\": \"%s\", \"client\": \"%s\", \"is_ours\": %s, "
               "\"cpu_us\": %.2f, \"clock_us\": %.2f}",
               row == ROWS && client == 0 ? "[" : ",", row->name,
               client == 0 ? "anyring" : "libmemcached", client == 0 ? "true" : "false",
               median(cpu[client]), median(clock[client]));
    }
}

/* Both place keys by libmemcached's weighted ketama, so each reads what the other wrote. */
static void connect_both(int count, char **servers) {
    anyring_builder *builder = anyring_builder_new("libmemcached");
    CHECK((theirs = memcached_create(NULL)) && memcached_result_create(theirs, &result));
    CHECK(memcached_behavior_set(theirs, MEMCACHED_BEHAVIOR_KETAMA_WEIGHTED, 1) == 0);
    CHECK(memcached_behavior_set(theirs, MEMCACHED_BEHAVIOR_TCP_NODELAY, 1) == 0);
    for (int at = 0; at < count; at++) {
        anyring_builder_add_node(builder, servers[at], 1);
        char *colon = strrchr(servers[at], ':');
        CHECK(colon != NULL);
        *colon = '\0';
        CHECK(memcached_server_add(theirs, servers[at], (in_port_t)atoi(colon + 1)) == 0);
    }
    anyring_ring *ring;
    CHECK(anyring_builder_build(builder, &ring, NULL) == ANYRING_OK);
    CHECK(anyring_client_new(ring, NULL, &ours, NULL) == ANYRING_OK);
    CHECK(anyring_replies_new(&replies, NULL) == ANYRING_OK);
    anyring_builder_free(builder);
    anyring_ring_free(ring);
}

int main(int argc, char **argv) {
    if (argc < 2) {
        fputs("usage: memcached HOST:PORT...\n", stderr);
        return EXIT_FAILURE;
    }
    connect_both(argc - 1, argv + 1);
    memset(value, 'v', sizeof value);
    for (int at = 0; at < KEYS; at++) {
        lengths[at] = (size_t)snprintf(texts[at], sizeof texts[at], "user:%d", at);
        names[at] = texts[at];
        keys[at] = (anyring_key){names[at], lengths[at]};
        items[at] = (anyring_operand){.key = keys[at], .value = {value, VALUE_BYTES}};
    }
    our_set(0, KEYS);
    for (size_t at = 0; at < sizeof ROWS / sizeof *ROWS; at++) {
        measure(&ROWS[at]);
    }
    puts("\n]");
    anyring_replies_free(replies);
    anyring_client_free(ours);
    memcached_result_free(&result);
    memcached_free(theirs);
    return EXIT_SUCCESS;
}
