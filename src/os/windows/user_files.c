/* A user's folders are private by what they inherit, so nothing here sets or checks an owner. */
#include "os/user_files.h"

#include <io.h>
#include <sys/stat.h>
#include <sys/utime.h>

#include "os/windows/wide.h"

bool user_cache_folder(char folder[LONGEST_PATH]) {
    return path_from_environment("LOCALAPPDATA", folder) && path_is_absolute(folder);
}

void user_folder_create(const char *path) {
    CreateDirectoryW(path_widen(path).text, NULL);
}

void user_folder_list(const char *path, void (*visit)(const char *name, void *argument),
                      void *argument) {
    char name[LONGEST_PATH];
    snprintf(name, sizeof name, "%s/*", path);
    WIN32_FIND_DATAW entry;
    HANDLE listing = FindFirstFileW(path_widen(name).text, &entry);
    if (listing == INVALID_HANDLE_VALUE)
        return;
    do
        if (path_narrow(entry.cFileName, name))
            visit(name, argument);
    while (FindNextFileW(listing, &entry));
    FindClose(listing);
}

FILE *user_file_open(const char *path, int64_t *size) {
    FILE *file = _wfopen(path_widen(path).text, L"rbN");
    if (file)
        *size = _filelengthi64(_fileno(file));
    return file;
}

/* No two running threads have one number, so a file that has the name was left by a dead one. */
FILE *user_file_create(char *path) {
    enum { DIGITS = sizeof "XXXXXX" - 1 };
    snprintf(path + strlen(path) - DIGITS, DIGITS + 1, "%06lx", GetCurrentThreadId() & 0xffffff);
    return _wfopen(path_widen(path).text, L"wbN");
}

int64_t user_file_time(const char *path) {
    struct _stat64 status;
    return _wstat64(path_widen(path).text, &status) == 0 ? status.st_mtime : -1;
}

void user_file_touch(const char *path) {
    _wutime64(path_widen(path).text, NULL);
}

bool user_file_rename(const char *path, const char *new_path) {
    return MoveFileExW(path_widen(path).text, path_widen(new_path).text, MOVEFILE_REPLACE_EXISTING);
}

void user_file_remove(const char *path) {
    DeleteFileW(path_widen(path).text);
}
