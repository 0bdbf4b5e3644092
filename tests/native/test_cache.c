/* The kernel cache, in the empty folder that XDG_CACHE_HOME names. */
#include <glob.h>
#include <limits.h>
#include <pthread.h>
#include <unistd.h>

#include "check.h"
#include "gpu/disk_cache.h"
#include "gpu/object_cache.h"

enum { WRITERS = 4, WRITES = 100 };

static const char value[] = "machine code";

static uint64_t name_of(const char *key) {
    return hash_add_bytes(0, key, strlen(key));
}

static bool is_listed(const char *key) {
    uint64_t names[DISK_CACHE_ENTRIES];
    return disk_cache_list(names) == 1 && names[0] == name_of(key);
}

static void object_cache(const char *key) {
    disk_cache_store(name_of(key), key, (bytes){(void *)value, sizeof value});
}

/* A hit must be the right value. */
static bool hits(const char *key) {
    bytes found = disk_cache_fetch(name_of(key), key);
    bool hit = found.data != NULL;
    CHECK(!hit || (found.size == sizeof value && memcmp(found.data, value, sizeof value) == 0));
    free(found.data);
    return hit;
}

static size_t list_entries(char first[PATH_MAX]) {
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/conv/*", getenv("XDG_CACHE_HOME"));
    glob_t found;
    CHECK(glob(pattern, 0, NULL, &found) == 0);
    snprintf(first, PATH_MAX, "%s", found.gl_pathv[0]);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static void any_damage_is_a_miss(const char *path) {
    for (long at = 0;; at++) {
        object_cache("key");
        FILE *file = fopen(path, "r+b");
        CHECK(file && fseek(file, at, SEEK_SET) == 0);
        int byte = fgetc(file);
        if (byte != EOF)
            CHECK(fseek(file, at, SEEK_SET) == 0 && fputc(byte ^ 0x80, file) != EOF);
        fclose(file);
        if (byte == EOF)
            return;
        CHECK_THAT(!hits("key"), "a change to byte %ld went unnoticed", at);
        object_cache("key");
        CHECK(truncate(path, at) == 0 && !hits("key"));
    }
}

static void *write_and_read(void *unused) {
    for (int i = 0; i < WRITES; i++) {
        object_cache("key");
        CHECK(hits("key"));
    }
    return unused;
}

int main(void) {
    char path[PATH_MAX];
    CHECK(!hits("key") && !is_listed("key"));
    object_cache("key");
    CHECK(hits("key") && is_listed("key") && !hits("other key"));
    CHECK(!disk_cache_fetch(name_of("key"), "same name, other key").data);
    CHECK(list_entries(path) == 1);
    any_damage_is_a_miss(path);
    CHECK(unlink(path) == 0 && !hits("key"));

    pthread_t writers[WRITERS];
    for (int i = 0; i < WRITERS; i++)
        CHECK(pthread_create(&writers[i], NULL, write_and_read, NULL) == 0);
    for (int i = 0; i < WRITERS; i++)
        pthread_join(writers[i], NULL);
    CHECK(list_entries(path) == 1);

    for (int i = 0; i < DISK_CACHE_ENTRIES + 20; i++) {
        char key[32];
        snprintf(key, sizeof key, "key %d", i);
        object_cache(key);
        CHECK(hits(key));
    }
    CHECK(list_entries(path) == DISK_CACHE_ENTRIES);

    /* A folder that cannot be made, and then one that must not be used. */
    setenv("XDG_CACHE_HOME", "/dev/null/cache", 1);
    object_cache("key");
    CHECK(!hits("key"));
    setenv("XDG_CACHE_HOME", "relative", 1);
    unsetenv("HOME");
    object_cache("key");
    CHECK(!hits("key") && access("relative", F_OK) != 0);
    return EXIT_SUCCESS;
}
