#include "gpu/disk_cache.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "os/user_files.h"

#define EXTENSION ".kernel"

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
static bool cache_folder(char folder[LONGEST_PATH]) {
    char root[LONGEST_PATH];
    return ((path_from_environment("XDG_CACHE_HOME", root) && path_is_absolute(root)) ||
            user_cache_folder(root)) &&
           snprintf(folder, LONGEST_PATH, "%s/conv", root) < LONGEST_PATH;
}

static bool entry_path(const char *folder, uint64_t name, char path[LONGEST_PATH]) {
    return snprintf(path, LONGEST_PATH, "%s/%016" PRIx64 EXTENSION, folder, name) < LONGEST_PATH;
}

typedef struct name_list {
    uint64_t *names;
    int count;
} name_list;

static void add_name(const char *file, void *argument) {
    name_list *list = argument;
    char *rest;
    uint64_t name = strtoull(file, &rest, 16);
    if (list->count < DISK_CACHE_ENTRIES && strcmp(rest, EXTENSION) == 0)
        list->names[list->count++] = name;
}

int disk_cache_list(uint64_t names[DISK_CACHE_ENTRIES]) {
    name_list list = {names, 0};
    char folder[LONGEST_PATH];
    if (cache_folder(folder))
        user_folder_list(folder, add_name, &list);
    return list.count;
}

static bytes read_entry(FILE *file, uint64_t file_size, const char *key) {
    header head;
    size_t key_size = strlen(key);
    if (fread(&head, sizeof head, 1, file) != 1 || head.key_size != key_size ||
        head.value_size >= file_size || sizeof head + key_size + head.value_size != file_size)
        return (bytes){0};
    char *data = malloc(key_size + head.value_size);
    if (!data || fread(data, 1, key_size, file) != key_size || memcmp(data, key, key_size) != 0 ||
        fread(data, 1, head.value_size, file) != head.value_size ||
        hash(data, head.value_size) != head.value_hash) {
        free(data);
        return (bytes){0};
    }
    return (bytes){data, head.value_size};
}

bytes disk_cache_fetch(uint64_t name, const char *key) {
    char folder[LONGEST_PATH], path[LONGEST_PATH];
    int64_t size;
    FILE *file =
        cache_folder(folder) && entry_path(folder, name, path) ? user_file_open(path, &size) : NULL;
    if (!file)
        return (bytes){0};
    bytes value = read_entry(file, (uint64_t)size, key);
    fclose(file);
    if (value.data)
        user_file_touch(path);
    return value;
}

static void make_parents(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        user_folder_create(path);
        *slash = '/';
    }
}

typedef struct census {
    const char *folder;
    int count;
    int64_t oldest_time;
    char oldest[LONGEST_PATH];
} census;

/* Also counts what a writer that died has left. */
static void count_entry(const char *file, void *argument) {
    census *entries = argument;
    char path[LONGEST_PATH];
    if (!strstr(file, EXTENSION) ||
        snprintf(path, sizeof path, "%s/%s", entries->folder, file) >= LONGEST_PATH)
        return;
    int64_t time = user_file_time(path);
    if (time >= 0 && (entries->count++ == 0 || time < entries->oldest_time)) {
        entries->oldest_time = time;
        memcpy(entries->oldest, path, sizeof path);
    }
}

/* Each store adds one entry and removes at most one. */
static void make_room(const char *folder) {
    census entries = {.folder = folder};
    user_folder_list(folder, count_entry, &entries);
    if (entries.count >= DISK_CACHE_ENTRIES)
        user_file_remove(entries.oldest);
}

static bool write_entry(FILE *file, const char *key, bytes value) {
    header head = {strlen(key), value.size, hash(value.data, value.size)};
    fwrite(&head, sizeof head, 1, file);
    fputs(key, file);
    fwrite(value.data, 1, value.size, file);
    return !ferror(file);
}

/* By rename, so that another process sees a whole entry or none. */
void disk_cache_store(uint64_t name, const char *key, bytes value) {
    char folder[LONGEST_PATH], path[LONGEST_PATH], temporary[LONGEST_PATH + 8];
    if (!cache_folder(folder) || !entry_path(folder, name, path))
        return;
    make_parents(path);
    make_room(folder);
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
    FILE *file = user_file_create(temporary);
    if (!file)
        return;
    bool written = write_entry(file, key, value);
    if (fclose(file) != 0 || !written || !user_file_rename(temporary, path))
        user_file_remove(temporary);
}
