#include "io/map/gdal_files.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/numbers.h"

/* The start of GDAL's VSIFilesystemPluginCallbacksStruct. `unlink` must stay unset: some releases
 * then delete the real file of that name. */
typedef struct file_system {
    const void *user;
    int (*stat)(const void *user, const char *name, struct stat *status, int wanted);
    void *unlink, *rename, *mkdir, *rmdir, *read_folder;
    void *(*open)(const void *user, const char *name, const char *mode);
    uint64_t (*tell)(void *handle);
    int (*seek)(void *handle, uint64_t offset, int whence);
    size_t (*read)(void *handle, void *data, size_t size, size_t count);
    void *read_ranges, *range_status;
    int (*at_end)(void *handle);
    size_t (*write)(void *handle, const void *data, size_t size, size_t count);
    void *flush;
    int (*truncate)(void *handle, uint64_t size);
    int (*close)(void *handle);
} file_system;

typedef struct file_handle {
    virtual_file *file;
    int64_t position;
    bool met_end;
} file_handle;

static _Thread_local virtual_folder *mounted;

void gdal_enter(virtual_folder *folder) {
    mounted = folder;
    gdal_check(true, NULL);
}

void gdal_files_release(virtual_folder *folder) {
    folder->files[0].sink = NULL;
    for (int i = 1; i < MOST_VIRTUAL_FILES; i++) {
        sink_close(folder->files[i].sink);
        folder->files[i].sink = NULL;
    }
}

static bool succeeds(conv_status status, const conv_error *error) {
    if (status != CONV_OK)
        gdal_report("%s", error->message);
    return status == CONV_OK;
}

static int64_t size_of(const virtual_file *file) {
    return file->source ? source_size(file->source) : file->size;
}

static virtual_file *find_file(const char *name) {
    for (int i = 0; i < MOST_VIRTUAL_FILES; i++)
        if (strcmp(mounted->files[i].name, name) == 0)
            return &mounted->files[i];
    return NULL;
}

/* An empty file counts as absent, so that GDAL does not look into an output before it makes it. */
static virtual_file *existing_file(const char *name) {
    virtual_file *file = find_file(name);
    errno = ENOENT;
    return file && size_of(file) > 0 ? file : NULL;
}

static virtual_file *create_file(const char *name) {
    errno = EACCES;
    if (!mounted->files[0].sink || strlen(name) >= sizeof mounted->files[0].name)
        return NULL;
    virtual_file *file = find_file(name) ? find_file(name) : find_file("");
    conv_error error;
    if (!file ||
        (!file->sink &&
         !succeeds(sink_open_scratch(mounted->files[0].sink, &file->sink, &error), &error)))
        return NULL;
    snprintf(file->name, sizeof file->name, "%s", name);
    file->size = 0;
    return file;
}

static int on_stat(const void *user, const char *name, struct stat *status, int wanted) {
    (void)user, (void)wanted;
    const virtual_file *file = existing_file(name);
    if (file)
        *status = (struct stat){.st_mode = S_IFREG, .st_size = size_of(file)};
    return file ? 0 : -1;
}

static void *on_open(const void *user, const char *name, const char *mode) {
    (void)user;
    virtual_file *file = mode[0] == 'w' ? create_file(name) : existing_file(name);
    file_handle *handle = file ? malloc(sizeof *handle) : NULL;
    if (handle)
        *handle = (file_handle){.file = file};
    return handle;
}

static uint64_t on_tell(void *opened) {
    return (uint64_t)((file_handle *)opened)->position;
}

static int on_seek(void *opened, uint64_t offset, int whence) {
    file_handle *handle = opened;
    offset += whence == SEEK_END   ? (uint64_t)size_of(handle->file)
              : whence == SEEK_CUR ? (uint64_t)handle->position
                                   : 0;
    if (offset > INT64_MAX / 2)
        return -1;
    *handle = (file_handle){.file = handle->file, .position = (int64_t)offset};
    return 0;
}

static size_t on_read(void *opened, void *data, size_t size, size_t count) {
    file_handle *handle = opened;
    const virtual_file *file = handle->file;
    int64_t wanted = (int64_t)(size * count),
            bytes = min64(wanted, size_of(file) - handle->position);
    handle->met_end = bytes < wanted;
    if (bytes <= 0 || !(file->source || file->sink))
        return 0;
    conv_error error;
    conv_status status;
    if (file->source) {
        source_seek(file->source, handle->position);
        status = source_read(file->source, data, bytes, &error);
    } else {
        sink_seek(file->sink, handle->position);
        status = sink_read(file->sink, data, bytes, &error);
    }
    handle->position += bytes;
    return succeeds(status, &error) ? (size_t)bytes / size : 0;
}

static int on_at_end(void *opened) {
    return ((file_handle *)opened)->met_end;
}

/* GDAL is never told of a failure, on which its libtiff would print. Instead, this write and each
 * later one fail the next check. */
static size_t on_write(void *opened, const void *data, size_t size, size_t count) {
    file_handle *handle = opened;
    virtual_file *file = handle->file;
    if (file->sink && file->status == CONV_OK) {
        sink_seek(file->sink, handle->position);
        file->status = sink_write(file->sink, data, (int64_t)(size * count), &file->error);
    }
    succeeds(file->status, &file->error);
    handle->position += (int64_t)(size * count);
    file->size = max64(file->size, handle->position);
    return count;
}

/* GDAL only ever lengthens a file, to stand for blocks of zeros. */
static int on_truncate(void *opened, uint64_t size) {
    file_handle last = {.file = ((file_handle *)opened)->file, .position = (int64_t)size - 1};
    bool is_done = (int64_t)size == last.file->size ||
                   ((int64_t)size > last.file->size && on_write(&last, "", 1, 1));
    return is_done ? 0 : -1;
}

static int on_close(void *opened) {
    free(opened);
    return 0;
}

static void *refuse_to_open(const void *prefix, const char *name, const char *mode) {
    (void)mode;
    gdal_report(GDAL_NOT_LOCAL, (const char *)prefix, name);
    errno = EACCES;
    return NULL;
}

static int refuse_to_stat(const void *prefix, const char *name, struct stat *status, int wanted) {
    (void)status, (void)wanted;
    refuse_to_open(prefix, name, "r");
    return -1;
}

/* GDAL copies the table, whose size only it knows, but not the prefix. */
static void install(const char *prefix, file_system callbacks) {
    file_system *table = gdal.VSIAllocFilesystemPluginCallbacksStruct();
    if (!table)
        abort(); /* as GDAL does when it has no memory for a string */
    *table = callbacks;
    table->user = prefix;
    gdal.VSIInstallPluginHandler(prefix, table);
    gdal.VSIFree(table);
}

void gdal_files_install(void) {
    static const file_system refusing = {.stat = refuse_to_stat, .open = refuse_to_open};
    static gdal_list prefixes;
    prefixes = gdal.CSLAddString(gdal.VSIGetFileSystemsPrefixes(), "/vsicurl?"); /* unlisted */
    for (gdal_list prefix = prefixes; *prefix; prefix++)
        if (strcmp(*prefix, "/vsimem/") != 0) /* the drivers' own scratch memory */
            install(*prefix, refusing);
    install(GDAL_FOLDER, (file_system){.stat = on_stat,
                                       .open = on_open,
                                       .tell = on_tell,
                                       .seek = on_seek,
                                       .read = on_read,
                                       .at_end = on_at_end,
                                       .write = on_write,
                                       .truncate = on_truncate,
                                       .close = on_close});
}
