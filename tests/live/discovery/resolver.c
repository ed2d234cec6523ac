/* A getaddrinfo to preload, which never asks a name server. A name's addresses are the words of the
 * file of that name in the folder $NAMES. While that file says `wait`, so does the lookup. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef int lookup(const char *, const char *, const struct addrinfo *, struct addrinfo **);

static void note(const char *name) {
    char path[4096];
    snprintf(path, sizeof path, "%s/lookups", getenv("NAMES"));
    FILE *file = fopen(path, "a");
    fprintf(file, "%s\n", name);
    fclose(file);
}

static void read_words(const char *name, char *words, size_t size) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("NAMES"), name);
    FILE *file = fopen(path, "r");
    words[file ? fread(words, 1, size - 1, file) : 0] = 0;
    if (file) fclose(file);
}

int getaddrinfo(const char *name, const char *port, const struct addrinfo *given, struct addrinfo **out) {
    lookup *real = (lookup *)dlsym(RTLD_NEXT, "getaddrinfo");
    struct addrinfo hints = {.ai_socktype = given ? given->ai_socktype : 0, .ai_flags = AI_NUMERICHOST};
    if (!real(name, port, &hints, out)) return 0;

    char words[4096], *rest;
    read_words(name, words, sizeof words);
    note(strcmp(words, "wait") ? name : "waiting");
    while (!strcmp(words, "wait")) {
        usleep(5000);
        read_words(name, words, sizeof words);
    }
    struct addrinfo **last = out;
    for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        if (!real(word, port, &hints, last)) {
            while (*last) last = &(*last)->ai_next;
        }
    }
    return last == out ? EAI_NONAME : 0;
}
