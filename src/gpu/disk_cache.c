#include "gpu/disk_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

/* An entry is this, the whole key, and the value. */
typedef struct header {
    uint64_t key_size, value_size, value_hash;
} header;

/* FNV-1a */
static uint64_t hash(const void *data, size_t size) {
    uint64_t sum = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < size; i++)
        sum = (sum ^ ((const unsigned char *)data)[i]) * UINT64_C(0x100000001b3);
    return sum;
}

/* A relative folder would load code from the working directory, so it counts as none. */
static bool entry_path(uint64_t name, char path[PATH_MAX]) {
    const char *root = secure_getenv("XDG_CACHE_HOME"), *below = "";
    if (!root || root[0] != '/') {
        root = secure_getenv("HOME");
        below = "/.cache";
    }
    return root && root[0] == '/' &&
           snprintf(path, PATH_MAX, "%s%s/conv/%016" PRIx64 ".kernel", root, below, name) <
               PATH_MAX;
}

static DIR *open_folder(void) {
    char path[PATH_MAX];
    if (!entry_path(0, path))
        return NULL;
    *strrchr(path, '/') = '\0';
    return opendir(path);
}

int disk_cache_list(uint64_t names[DISK_CACHE_ENTRIES]) {
    DIR *listing = open_folder();
    if (!listing)
        return 0;
    int count = 0;
    for (const struct dirent *entry; count < DISK_CACHE_ENTRIES && (entry = readdir(listing));) {
        char *rest;
        names[count] = strtoull(entry->d_name, &rest, 16);
        count += strcmp(rest, ".kernel") == 0;
    }
    closedir(listing);
    return count;
}

static bytes read_entry(FILE *file, const char *key) {
    struct stat status;
    header head;
    size_t key_size = strlen(key);
    if (fstat(fileno(file), &status) != 0 || status.st_uid != geteuid() ||
        fread(&head, sizeof head, 1, file) != 1 || head.key_size != key_size ||
        head.value_size >= (uint64_t)status.st_size ||
        sizeof head + key_size + head.value_size != (uint64_t)status.st_size)
        return (bytes){0};
    char *data = malloc(key_size + head.value_size);
    if (!data || fread(data, 1, key_size, file) != key_size || memcmp(data, key, key_size) != 0 ||
        fread(data, 1, head.value_size, file) != head.value_size ||
        hash(data, head.value_size) != head.value_hash) {
        free(data);
        return (bytes){0};
    }
    futimens(fileno(file), NULL);
    return (bytes){data, head.value_size};
}

bytes disk_cache_fetch(uint64_t name, const char *key) {
    char path[PATH_MAX];
    FILE *file = entry_path(name, path) ? fopen(path, "rbe") : NULL;
    if (!file)
        return (bytes){0};
    bytes value = read_entry(file, key);
    fclose(file);
    return value;
}

static void make_parents(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
}

/* Each store adds one entry and removes at most one. */
static void make_room(void) {
    DIR *listing = open_folder();
    if (!listing)
        return;
    char oldest[NAME_MAX + 1] = "";
    time_t oldest_time = 0;
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        struct stat status;
        if (!strstr(entry->d_name, ".kernel") ||
            fstatat(dirfd(listing), entry->d_name, &status, 0) != 0)
            continue;
        if (count++ == 0 || status.st_mtime < oldest_time) {
            oldest_time = status.st_mtime;
            snprintf(oldest, sizeof oldest, "%s", entry->d_name);
        }
    }
    if (count >= DISK_CACHE_ENTRIES)
        unlinkat(dirfd(listing), oldest, 0);
    closedir(listing);
}

static bool write_entry(int descriptor, const char *key, bytes value) {
    header head = {strlen(key), value.size, hash(value.data, value.size)};
    struct iovec parts[] = {
        {&head, sizeof head}, {(void *)key, head.key_size}, {value.data, value.size}};
    return writev(descriptor, parts, 3) == (ssize_t)(sizeof head + head.key_size + value.size);
}

/* By rename, so that another process sees a whole entry or none. */
void disk_cache_store(uint64_t name, const char *key, bytes value) {
    char path[PATH_MAX], temporary[PATH_MAX + 8];
    if (!entry_path(name, path))
        return;
    make_parents(path);
    make_room();
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
    int descriptor = mkostemp(temporary, O_CLOEXEC);
    if (descriptor < 0)
        return;
    bool written = write_entry(descriptor, key, value);
    if (close(descriptor) != 0 || !written || rename(temporary, path) != 0)
        unlink(temporary);
}
