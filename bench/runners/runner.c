/* The C runner: anyring through its shared library, and libmemcached. See bench/measure.py. */
#define _POSIX_C_SOURCE 200809L

#include <ctype.h>
#include <libmemcached/memcached.h>
#include <malloc.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "anyring.h"

#define PORT 11211

typedef struct {
    anyring_key *at;
    size_t count;
} lines;

typedef struct {
    void *(*build)(size_t node_count);
    /* Gives the ring with the last node in it, which may be the same object. */
    void *(*add_last)(void *ring);
    void (*get_each)(void *ring);
    void (*destroy)(void *ring);
} library;

static const char *scheme;
static lines nodes, hosts, keys;
static int64_t *integers;
static uint32_t *answers;

static void require(bool condition, const char *problem) {
    if (!condition) {
        fprintf(stderr, "%s\n", problem);
        exit(1);
    }
}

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
    require(anyring_builder_build(builder, &ring, NULL) == ANYRING_OK, "cannot build the ring");
    anyring_builder_free(builder);
    return ring;
}

static void *ours_add_last(void *ring) {
    anyring_builder *builder = builder_of(nodes.count - 1, nodes.count);
    anyring_ring *grown;
    require(anyring_ring_with_added(ring, builder, &grown, NULL) == ANYRING_OK, "cannot add");
    anyring_builder_free(builder);
    return grown;
}

static void ours_get_each(void *ring) {
    for (size_t i = 0; i < keys.count; i++)
        answers[i] = anyring_ring_get(ring, keys.at[i].data, keys.at[i].len);
}

static void ours_batch(void *ring) {
    anyring_status status = integers
        ? anyring_ring_get_many_i64(ring, integers, keys.count, answers)
        : anyring_ring_get_many(ring, keys.at, keys.count, answers);
    require(status == ANYRING_OK, "the batch failed");
}

static void ours_destroy(void *ring) { anyring_ring_free(ring); }

static void *ours_with_first_down(void *ring) {
    const char *name = nodes.at[0].data;
    anyring_ring *degraded;
    require(anyring_ring_with_down(ring, &name, 1, &degraded, NULL) == ANYRING_OK, "no failover");
    return degraded;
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

static const library OURS = {ours_build, ours_add_last, ours_get_each, ours_destroy};
static const library THEIRS = {theirs_build, theirs_add_last, theirs_get_each, theirs_destroy};

static double time_lookups(void (*look_up)(void *), void *ring) {
    double start = now();
    look_up(ring);
    return now() - start;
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
    const library *library = is(argv[2], "anyring") ? &OURS : &THEIRS;
    scheme = argv[3];
    const char *work = strtok(argv[4], "+"), *down = strtok(NULL, "+");
    nodes = read_lines(argv[5], "");
    hosts = read_lines(argv[5], ":");
    keys = read_lines(argv[6], "");
    answers = malloc(keys.count * sizeof *answers);
    if (isdigit(*(const unsigned char *)keys.at[0].data)) {
        integers = malloc(keys.count * sizeof *integers);
        for (size_t i = 0; i < keys.count; i++) integers[i] = atoll(keys.at[i].data);
    }

    void (*look_up)(void *) = NULL;
    if (is(work, "get")) look_up = library->get_each;
    if (is(work, "batch")) look_up = ours_batch;
    void *ring = look_up ? library->build(nodes.count) : NULL;
    if (down) ring = ours_with_first_down(ring);

    if (is(argv[1], "answers")) {
        look_up(ring);
        for (size_t i = 0; i < keys.count; i++)
            puts(answers[i] < nodes.count ? (const char *)nodes.at[answers[i]].data : "None");
        return 0;
    }
    double best = INFINITY, deadline = 0;
    do {
        double figure = look_up ? time_lookups(look_up, ring) : measure_building(library, work);
        if (figure < best) best = figure;
        if (deadline == 0) deadline = now() + atof(argv[1]);
    } while (now() < deadline);
    printf("%.0f\n", best);
    return 0;
}
