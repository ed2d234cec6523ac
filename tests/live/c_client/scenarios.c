/* Uses the blocking client as `scenarios NAME SERVERS [CACERT [CERT]]` says. */

#define _POSIX_C_SOURCE 200809L

#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../../c/check.h"

enum { THREADS = 8, ROUNDS = 200, FORKS = 40, MANY = 300 };

static anyring_client *client;
static volatile sig_atomic_t has_signal;

static void set(const char *key, const char *value) {
    anyring_error *error;
    if (anyring_client_set(client, key, strlen(key), value, strlen(value), 0, 0, &error)) {
        fprintf(stderr, "%s\n", anyring_error_message(error));
        exit(1);
    }
}

static bool is(const anyring_replies *replies, size_t at, const char *value) {
    anyring_reply reply;
    OK(anyring_replies_get(replies, at, &reply));
    return value == NULL ? reply.result == ANYRING_RESULT_MISSING
                         : reply.result == ANYRING_RESULT_DONE && reply.data.len == strlen(value) &&
                               memcmp(reply.data.data, value, reply.data.len) == 0;
}

/* NULL stands for no value. */
static bool holds(const char *key, const char *value) {
    anyring_replies *replies;
    OK(anyring_replies_new(&replies, NULL));
    OK(anyring_client_get(client, key, strlen(key), replies, NULL));
    bool is_so = is(replies, 0, value);
    anyring_replies_free(replies);
    return is_so;
}

/* Tells the test, and waits for it to do its part. */
static void hand_over(const char *news) {
    puts(news);
    fflush(stdout);
    CHECK(getchar() == '\n');
}

static void commands(void) {
    bool flag;
    uint64_t count;
    CHECK(holds("n", NULL));
    OK(anyring_client_incr(client, "n", 1, 1, &count, &flag, NULL));
    CHECK(!flag);
    for (int turn = 0; turn < 2; turn++) {
        OK(anyring_client_add(client, "n", 1, "10", 2, 0, 0, &flag, NULL));
        CHECK(flag == (turn == 0));
    }
    OK(anyring_client_incr(client, "n", 1, -3, &count, &flag, NULL));
    CHECK(flag && count == 7);
    OK(anyring_client_touch(client, "n", 1, -1, &flag, NULL));
    CHECK(flag && holds("n", NULL));
    set("word", "a");
    CHECK(anyring_client_incr(client, "word", 4, 1, &count, NULL, NULL) == ANYRING_ERROR_REFUSED);
    OK(anyring_client_delete(client, "word", 4, &flag, NULL));
    CHECK(flag && holds("word", NULL));

    static char large[2000000];
    for (size_t at = 0; at < 900000; at++) {
        large[at] = (char)('a' + at % 23);
    }
    CHECK(anyring_client_set(client, "large", 5, large, sizeof large, 0, 0, NULL) ==
          ANYRING_ERROR_REFUSED);
    set("large", large);
    CHECK(holds("large", large));

    char names[MANY][16];
    anyring_key keys[MANY];
    for (int at = 0; at < MANY; at++) {
        keys[at] = (anyring_key){names[at], (size_t)sprintf(names[at], "key%d", at)};
        if (at % 2 == 0) {
            set(names[at], names[at]);
        }
    }
    anyring_replies *replies;
    OK(anyring_client_close(client));
    OK(anyring_replies_new(&replies, NULL));
    OK(anyring_client_get_many(client, keys, MANY, replies, NULL));
    for (int at = 0; at < MANY; at++) {
        CHECK(is(replies, at, at % 2 == 0 ? names[at] : NULL));
    }
    anyring_replies_free(replies);
}

/* A reply that went to another thread or process would show as a wrong value. */
static void *work(void *rounds) {
    char key[64], value[16];
    uint64_t count;
    for (int round = 0; round < *(int *)rounds; round++) {
        sprintf(key, "%ld:%p:%d", (long)getpid(), (void *)key, round % 7);
        sprintf(value, "%d", round);
        set(key, value);
        CHECK(holds(key, value));
        OK(anyring_client_incr(client, "total", 5, 1, &count, NULL, NULL));
    }
    return NULL;
}

static void threads(void) {
    pthread_t threads[THREADS];
    int rounds = ROUNDS;
    set("total", "0");
    for (int at = 0; at < THREADS; at++) {
        CHECK(pthread_create(&threads[at], NULL, work, &rounds) == 0);
    }
    for (int at = 0; at < THREADS; at++) {
        CHECK(pthread_join(threads[at], NULL) == 0);
    }
    CHECK(holds("total", "1600"));
}

/* One server is dead, so the client's thread is at work. */
static void forks(void) {
    int rounds = 10, status;
    set("total", "0");
    while (!anyring_client_needs_repair(client)) {
        char key[16];
        sprintf(key, "key%d", rounds++);
        set(key, "");
    }
    rounds = 10;
    for (int at = 0; at < FORKS; at++) {
        pid_t child = fork();
        CHECK(child >= 0);
        work(&rounds);
        if (child == 0) {
            anyring_client_free(client);
            _exit(0);
        }
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
    CHECK(holds("total", "800"));
}

static void note_signal(int number) { has_signal = number; }

static bool wait_for(void *context, void (*block)(void *), void *argument) {
    block(argument);
    return !*(volatile sig_atomic_t *)context;
}

static void interrupt(void) {
    anyring_replies *replies;
    OK(anyring_replies_new(&replies, NULL));
    set("first", "1");
    set("second", "2");
    hand_over("freeze");
    CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = note_signal}, NULL) == 0);
    const struct timeval soon = {.tv_usec = 100000};
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){soon, soon}, NULL) == 0);
    CHECK(anyring_client_get(client, "first", 5, replies, NULL) == ANYRING_ERROR_INTERRUPTED);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL) == 0);
    has_signal = 0;
    hand_over("thaw");
    CHECK(holds("second", "2") && !anyring_client_has_changes(client));
    anyring_replies_free(replies);
}

static void print_change(void) {
    char *change;
    while (!anyring_client_has_changes(client)) {
        nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL);
    }
    OK(anyring_client_next_change(client, &change, NULL));
    hand_over(change);
    anyring_string_free(change);
}

/* After the write it makes no call. */
static void idle(void) {
    set("key", "old");
    hand_over("freeze");
    set("key", "new");
    print_change();
    print_change();
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
        double timeout;
    } SCENARIOS[] = {{"commands", commands, 20}, {"threads", threads, 20}, {"forks", forks, 20},
                     {"interrupt", interrupt, 3600}, {"idle", idle, 1}};
    size_t at = 0;
    while (strcmp(SCENARIOS[at].name, argv[1]) != 0) {
        CHECK(++at < sizeof SCENARIOS / sizeof *SCENARIOS);
    }
    anyring_builder *builder = anyring_builder_new("php-memcache");
    anyring_ring *ring;
    OK(anyring_builder_parse(builder, argv[2], strlen(argv[2]), &ring, NULL));
    const anyring_client_options options = {
        .settings.timeout = SCENARIOS[at].timeout,
        .cacert = argc > 3 ? argv[3] : NULL,
        .cert = argc > 4 ? argv[4] : NULL,
        .wait = wait_for,
        .wait_context = (void *)&has_signal,
    };
    OK(anyring_client_new(ring, &options, &client, NULL));
    anyring_builder_free(builder);
    anyring_ring_free(ring);
    if (argc > 3) {
        /* This tells why, if the server is not let in or does not let us in. */
        set("first", "");
    }
    SCENARIOS[at].run();
    anyring_client_free(client);
    return 0;
}
