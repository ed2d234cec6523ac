/* The C runner: anyring through its shared library, libmemcached and librdkafka. See bench/measure.py. */
#define _POSIX_C_SOURCE 200809L

#include <ctype.h>
#include <libmemcached/memcached.h>
#include <librdkafka/rdkafka.h>
#include <malloc.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "anyring.h"

#define PORT 11211
#define REPLICAS 3

typedef struct {
    anyring_key *at;
    size_t count;
} lines;

typedef void (*call)(void *ring);

typedef struct {
    void *(*build)(size_t node_count);
    /* Gives the ring with the last node in it, which may be the same object. */
    void *(*add_last)(void *ring);
    call get_each, destroy;
} library;

static const char *scheme;
static lines nodes, hosts, keys;
static int64_t *integers;
static uint32_t *answers;
static bool checking;
/* A ring that the last call made. Freeing it is not timed. */
static anyring_ring *made;

static void require(bool condition, const char *problem) {
    if (!condition) {
        fprintf(stderr, "%s\n", problem);
        exit(1);
    }
}

static void succeed(anyring_status status) { require(status == ANYRING_OK, "a call failed"); }

static bool is(const char *text, const char *word) { return strcmp(text, word) == 0; }

/* Each line of a file, up to the first of the characters in `stops`. */
static lines read_lines(const char *path, const char *stops) {
    FILE *file = fopen(path, "r");
    char *text = NULL;
    size_t capacity = 0;
    require(file && getdelim(&text, &capacity, '\0', file) > 0, "cannot read an input file");
    fclose(file);
    lines read = {malloc(strlen(text) * sizeof *read.at), 0};
    for (char *line = strtok(text, "\n"); line; line = strtok(NULL, "\n")) {
        size_t len = strcspn(line, stops);
        line[len] = '\0';
        read.at[read.count++] = (anyring_key){line, len};
    }
    return read;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static double heap_in_use(void) {
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static anyring_builder *builder_of(size_t first, size_t end) {
    anyring_builder *builder = anyring_builder_new(scheme);
    for (size_t i = first; i < end; i++) anyring_builder_add_node(builder, nodes.at[i].data, 1);
    return builder;
}

static void *ours_build(size_t node_count) {
    anyring_builder *builder = builder_of(0, node_count);
    anyring_ring *ring;
    succeed(anyring_builder_build(builder, &ring, NULL));
    anyring_builder_free(builder);
    return ring;
}

static void *ours_add_last(void *ring) {
    anyring_builder *builder = builder_of(nodes.count - 1, nodes.count);
    anyring_ring *grown;
    succeed(anyring_ring_with_added(ring, builder, &grown, NULL));
    anyring_builder_free(builder);
    return grown;
}

static void ours_get_each(void *ring) {
    for (size_t i = 0; i < keys.count; i++)
        answers[i] = anyring_ring_get(ring, keys.at[i].data, keys.at[i].len);
}

static void ours_batch(void *ring) {
    succeed(integers ? anyring_ring_get_many_i64(ring, integers, keys.count, answers)
                     : anyring_ring_get_many(ring, keys.at, keys.count, answers));
}

static void ours_replicas(void *ring) {
    for (size_t i = 0, found; i < keys.count; i++)
        anyring_ring_replicas(ring, keys.at[i].data, keys.at[i].len, REPLICAS,
                              &answers[i * REPLICAS], &found);
}

static void ours_acquire(void *ring) {
    static anyring_balancer *balancer;
    if (!balancer) succeed(anyring_balancer_new(ring, 1.25, &balancer, NULL));
    for (size_t i = 0; i < keys.count; i++) {
        anyring_lease *lease;
        succeed(anyring_balancer_acquire(balancer, keys.at[i].data, keys.at[i].len, &lease, NULL));
        if (checking) answers[i] = anyring_ring_node_index(ring, anyring_lease_node(lease));
        anyring_lease_free(lease);
    }
}

static void ours_shares(void *ring) {
    static double shares[ANYRING_MAX_NODES];
    succeed(anyring_ring_shares(ring, shares, nodes.count, NULL));
}

static void ours_diff(void *ring) {
    static anyring_ring *smaller;
    if (!smaller) smaller = ours_build(nodes.count - 1);
    char *report;
    succeed(anyring_ring_diff_json(smaller, ring, &report, NULL));
    anyring_string_free(report);
}

static void ours_to_json(void *ring) {
    char *document;
    succeed(anyring_ring_to_json(ring, &document, NULL));
    anyring_string_free(document);
}

static void ours_from_json(void *ring) {
    static char *document;
    if (!document) succeed(anyring_ring_to_json(ring, &document, NULL));
    succeed(anyring_ring_from_json(document, strlen(document), &made, NULL));
}

static void ours_remove(void *ring) {
    const char *name = nodes.at[nodes.count / 2].data;
    succeed(anyring_ring_with_removed(ring, &name, 1, &made, NULL));
}

static anyring_ring *with_down(void *ring, size_t index) {
    const char *name = nodes.at[index].data;
    anyring_ring *degraded;
    succeed(anyring_ring_with_down(ring, &name, 1, &degraded, NULL));
    return degraded;
}

static void ours_mark_down(void *ring) { made = with_down(ring, nodes.count / 2); }

static void ours_destroy(void *ring) { anyring_ring_free(ring); }

/* The work on a built ring that only anyring does. What a first call sets up, later ones reuse. */
static call find_call(const char *work) {
    static const struct {
        const char *work;
        call call;
    } calls[] = {
        {"batch", ours_batch},     {"replicas", ours_replicas},   {"acquire", ours_acquire},
        {"shares", ours_shares},   {"diff", ours_diff},           {"remove", ours_remove},
        {"to_json", ours_to_json}, {"from_json", ours_from_json}, {"mark_down", ours_mark_down},
    };
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        if (is(work, calls[i].work)) return calls[i].call;
    return NULL;
}

/* One push of the whole list, since adding servers singly would rebuild the ring for each. */
static void *theirs_build(size_t node_count) {
    memcached_st *client = memcached_create(NULL);
    if (is(scheme, "libmemcached"))
        memcached_behavior_set(client, MEMCACHED_BEHAVIOR_KETAMA_WEIGHTED, 1);
    if (is(scheme, "libmemcached-consistent"))
        memcached_behavior_set_distribution(client, MEMCACHED_DISTRIBUTION_CONSISTENT);
    memcached_server_list_st list = NULL;
    memcached_return_t status;
    for (size_t i = 0; i < node_count; i++)
        list = memcached_server_list_append(list, hosts.at[i].data, PORT, &status);
    require(memcached_success(memcached_server_push(client, list)), "cannot push the servers");
    memcached_server_list_free(list);
    return client;
}

static void *theirs_add_last(void *client) {
    const char *host = hosts.at[hosts.count - 1].data;
    require(memcached_success(memcached_server_add(client, host, PORT)), "cannot add");
    return client;
}

static void theirs_get_each(void *client) {
    for (size_t i = 0; i < keys.count; i++)
        answers[i] = memcached_generate_hash(client, keys.at[i].data, keys.at[i].len);
}

static void theirs_destroy(void *client) { memcached_free(client); }

/* A partitioner needs only the number of partitions. */
static void *kafka_build(size_t node_count) { return (void *)node_count; }

static void kafka_get_each(void *count) {
    int32_t (*partition)(const rd_kafka_topic_t *, const void *, size_t, int32_t, void *, void *) =
        is(scheme, "kafka")    ? rd_kafka_msg_partitioner_murmur2
        : is(scheme, "sarama") ? rd_kafka_msg_partitioner_fnv1a
                               : rd_kafka_msg_partitioner_consistent_random;
    for (size_t i = 0; i < keys.count; i++)
        answers[i] = partition(NULL, keys.at[i].data, keys.at[i].len, (size_t)count, NULL, NULL);
}

static const library KAFKA = {kafka_build, NULL, kafka_get_each, NULL};
static const library OURS = {ours_build, ours_add_last, ours_get_each, ours_destroy};
static const library THEIRS = {theirs_build, theirs_add_last, theirs_get_each, theirs_destroy};

static double time_call(call call, void *ring) {
    double start = now();
    call(ring);
    double figure = now() - start;
    anyring_ring_free(made);
    made = NULL;
    return figure;
}

static void print_answers(size_t each) {
    for (size_t i = 0; i < keys.count * each; i++)
        printf("%s%c", answers[i] < nodes.count ? (const char *)nodes.at[answers[i]].data : "None",
               (i + 1) % each ? ' ' : '\n');
}

static double measure_building(const library *library, const char *work) {
    void *smaller = is(work, "add") ? library->build(nodes.count - 1) : NULL;
    double (*gauge)(void) = is(work, "memory") ? heap_in_use : now;
    double start = gauge();
    void *ring = smaller ? library->add_last(smaller) : library->build(nodes.count);
    double figure = gauge() - start;
    if (smaller && smaller != ring) library->destroy(smaller);
    library->destroy(ring);
    return figure;
}

int main(int argc, char **argv) {
    require(argc == 7, "usage: runner MODE LIBRARY SCHEME WORK NODES KEYS");
    const library *library =
        is(argv[2], "anyring") ? &OURS : is(argv[2], "librdkafka") ? &KAFKA : &THEIRS;
    scheme = argv[3];
    const char *work = strtok(argv[4], "+"), *down = strtok(NULL, "+");
    nodes = read_lines(argv[5], "");
    hosts = read_lines(argv[5], ":");
    keys = read_lines(argv[6], "");
    answers = malloc(keys.count * REPLICAS * sizeof *answers);
    if (isdigit(*(const unsigned char *)keys.at[0].data)) {
        integers = malloc(keys.count * sizeof *integers);
        for (size_t i = 0; i < keys.count; i++) integers[i] = atoll(keys.at[i].data);
    }

    call call = is(work, "get") ? library->get_each : find_call(work);
    void *ring = call ? library->build(nodes.count) : NULL;
    if (down) ring = with_down(ring, 0);

    checking = is(argv[1], "answers");
    if (checking) {
        call(ring);
        print_answers(is(work, "replicas") ? REPLICAS : 1);
        return 0;
    }
    double best = INFINITY, deadline = 0;
    do {
        double figure = call ? time_call(call, ring) : measure_building(library, work);
        if (figure < best) best = figure;
        if (deadline == 0) deadline = now() + atof(argv[1]);
    } while (now() < deadline);
    printf("%.0f\n", best);
    return 0;
}
