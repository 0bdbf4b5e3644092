/* The file is a title and then records. Whoever locks the title has the turn. On a file system with
 * no locks, one process at a time still works. */
#include "cli/apply/journal_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/numbers.h"
#include "io/file/descriptor.h"

enum { ALIGNMENT = sizeof(record_header) };

static const char title[ALIGNMENT] = "conv's unfinished batches, v1\n";

static void set_lock(const journal_file *file, short type, int64_t offset, int64_t size) {
    struct flock range = {.l_type = type, .l_whence = SEEK_SET, .l_start = offset, .l_len = size};
    while (fcntl(file->descriptor, F_SETLKW, &range) != 0 && errno == EINTR)
        continue;
}

bool journal_file_is_locked(const journal_file *file, const journal_record *record) {
    struct flock range = {.l_type = F_WRLCK,
                          .l_whence = SEEK_SET,
                          .l_start = record ? record->offset : ALIGNMENT,
                          .l_len = record ? 1 : 0};
    return fcntl(file->descriptor, F_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

static int compare_with_name(const void *name, const void *record) {
    return strcmp(name, ((const journal_record *)record)->name);
}

/* By name, and the newest first. */
static int compare_records(const void *a, const void *b) {
    const journal_record *first = a, *second = b;
    int order = compare_with_name(first->name, second);
    return order ? order : (first->offset < second->offset) - (first->offset > second->offset);
}

/* Stops at a record that a crash cut short, and makes that place the file's size. */
static void parse(journal_file *file) {
    int64_t offset = ALIGNMENT;
    for (file->count = 0; offset + ALIGNMENT < file->size; file->count++) {
        journal_record record = {.name = file->contents + offset + ALIGNMENT, .offset = offset};
        memcpy(&record.header, file->contents + offset, ALIGNMENT);
        uint64_t bytes = record.header.name_bytes;
        if (bytes == 0 || bytes % ALIGNMENT ||
            bytes > (uint64_t)(file->size - offset - ALIGNMENT) || record.name[bytes - 1] != '\0')
            break;
        file->records[file->count] = record;
        offset += ALIGNMENT + (int64_t)bytes;
    }
    file->size = offset;
}

static void keep_newest(journal_file *file) {
    qsort(file->records, (size_t)file->count, sizeof *file->records, compare_records);
    int kept = 0;
    for (int i = 0; i < file->count; i++)
        if (kept == 0 || compare_with_name(file->records[i].name, &file->records[kept - 1]) != 0)
            file->records[kept++] = file->records[i];
    file->count = kept;
}

static bool read_records(journal_file *file) {
    struct stat status;
    if (fstat(file->descriptor, &status) != 0 ||
        (status.st_size == 0 && !descriptor_write_all(file->descriptor, 0, title, sizeof title)))
        return false;
    file->size = max64(status.st_size, ALIGNMENT);
    free(file->contents);
    free(file->records);
    file->contents = malloc((size_t)file->size);
    file->records = calloc((size_t)file->size / ALIGNMENT, sizeof *file->records);
    if (!file->contents || !file->records ||
        !descriptor_read_all(file->descriptor, 0, file->contents, file->size))
        return false;
    if (memcmp(file->contents, title, sizeof title) != 0) {
        errno = EBADMSG;
        return false;
    }
    parse(file);
    keep_newest(file);
    return ftruncate(file->descriptor, file->size) == 0;
}

bool journal_file_take_turn(journal_file *file) {
    set_lock(file, F_WRLCK, 0, ALIGNMENT);
    return read_records(file);
}

void journal_file_end_turn(const journal_file *file) {
    set_lock(file, F_UNLCK, 0, ALIGNMENT);
}

static bool is_at(const journal_file *file, const char *path) {
    struct stat opened, named;
    return fstat(file->descriptor, &opened) == 0 && stat(path, &named) == 0 &&
           opened.st_ino == named.st_ino;
}

bool journal_file_open(const char *path, journal_file *file) {
    *file = (journal_file){0};
    while ((file->descriptor = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666)) >= 0) {
        set_lock(file, F_WRLCK, 0, ALIGNMENT);
        if (is_at(file, path))
            return read_records(file);
        close(file->descriptor); /* the process before this one has deleted it */
    }
    return false;
}

void journal_file_close(journal_file *file) {
    if (file->descriptor >= 0)
        close(file->descriptor);
    free(file->contents);
    free(file->records);
}

const journal_record *journal_file_find(const journal_file *file, const char *name) {
    return bsearch(name, file->records, (size_t)file->count, sizeof *file->records,
                   compare_with_name);
}

bool journal_file_append(journal_file *file, journal_record *record) {
    size_t length = strnlen(record->name, PATH_MAX - 1);
    int64_t size = ALIGNMENT + round_up((int64_t)length + 1, ALIGNMENT);
    record->header.name_bytes = (uint64_t)size - ALIGNMENT;
    record->offset = file->size;
    char bytes[2 * ALIGNMENT + PATH_MAX] = {0};
    memcpy(bytes, &record->header, ALIGNMENT);
    memcpy(bytes + ALIGNMENT, record->name, length);
    set_lock(file, F_WRLCK, record->offset, size);
    file->size += size;
    return descriptor_write_all(file->descriptor, record->offset, bytes, size);
}

bool journal_file_update(const journal_file *file, const journal_record *record) {
    return descriptor_write_all(file->descriptor, record->offset, &record->header, ALIGNMENT);
}
