#include "os/user_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __APPLE__
#define CACHES_BELOW_HOME "Library/Caches"
#else
#define CACHES_BELOW_HOME ".cache"
#endif

bool user_cache_folder(char folder[LONGEST_PATH]) {
    char home[LONGEST_PATH];
    return path_from_environment("HOME", home) && path_is_absolute(home) &&
           snprintf(folder, LONGEST_PATH, "%s/" CACHES_BELOW_HOME, home) < LONGEST_PATH;
}

void user_folder_create(const char *path) {
    mkdir(path, S_IRWXU);
}

void user_folder_list(const char *path, void (*visit)(const char *name, void *argument),
                      void *argument) {
    DIR *listing = opendir(path);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        visit(entry->d_name, argument);
    closedir(listing);
}

FILE *user_file_open(const char *path, int64_t *size) {
    FILE *file = fopen(path, "rbe");
    struct stat status;
    if (file && fstat(fileno(file), &status) == 0 && status.st_uid == geteuid()) {
        *size = status.st_size;
        return file;
    }
    if (file)
        fclose(file);
    return NULL;
}

FILE *user_file_create(char *path) {
    int descriptor = mkostemp(path, O_CLOEXEC);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "wb");
    if (descriptor >= 0 && !file) {
        close(descriptor);
        unlink(path);
    }
    return file;
}

int64_t user_file_time(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? status.st_mtime : -1;
}

void user_file_touch(const char *path) {
    utimensat(AT_FDCWD, path, NULL, 0);
}

bool user_file_rename(const char *path, const char *new_path) {
    return rename(path, new_path) == 0;
}

void user_file_remove(const char *path) {
    unlink(path);
}
