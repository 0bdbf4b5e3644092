/* Where the file system allows it, a file has no name until it is whole, so that not even SIGKILL
 * leaves litter. Elsewhere it has a hidden name, which a list keeps for the signal handler. */
#include "io/file/atomic_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/files.h"

struct atomic_file {
    atomic_file *next_named;
    atomic_file *next_sidecar; /* one with no descriptor stands for a file to remove */
    int descriptor;
    bool named;
    char path[PATH_MAX], hidden_path[PATH_MAX + 32];
};

static atomic_file *named_files;
static atomic_flag list_in_use = ATOMIC_FLAG_INIT;

/* A handler may not take a mutex, so this waits by polling. */
static void take_list(void) {
    while (atomic_flag_test_and_set(&list_in_use))
        poll(NULL, 0, 1);
}

/* Signals wait meanwhile, or a handler could interrupt the thread whose turn it waits for. */
static void lock_list(sigset_t *before) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, before);
    take_list();
}

static void unlock_list(const sigset_t *before) {
    atomic_flag_clear(&list_in_use);
    pthread_sigmask(SIG_SETMASK, before, NULL);
}

/* Gives the file its hidden name, and creates it first if it is not yet open. */
static bool take_hidden_name(atomic_file *file, mode_t mode) {
    sigset_t before;
    lock_list(&before);
    if (file->descriptor < 0) {
        file->descriptor = open(file->hidden_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        file->named = file->descriptor >= 0;
    } else {
        file->named = file_give_name(file->descriptor, file->hidden_path);
    }
    if (file->named) {
        file->next_named = named_files;
        named_files = file;
    }
    unlock_list(&before);
    return file->named;
}

/* The caller has the list. */
static void forget_hidden_name(atomic_file *file) {
    atomic_file **link = &named_files;
    while (*link != file)
        link = &(*link)->next_named;
    *link = file->next_named;
    file->named = false;
}

static bool open_beside_path(atomic_file *file, mode_t mode) {
    const char *slash = strrchr(file->path, '/');
    int folder_length = slash ? (int)(slash - file->path) + 1 : 0;
    char folder[PATH_MAX + 1];
    snprintf(folder, sizeof folder, "%.*s.", folder_length, file->path);
    uint64_t tag;
    if (getentropy(&tag, sizeof tag) != 0)
        return false;
    snprintf(file->hidden_path, sizeof file->hidden_path, "%sconv-%016" PRIx64, folder, tag);
    file->descriptor = file_open_nameless(folder, mode);
    return file->descriptor >= 0 || take_hidden_name(file, mode);
}

/* Does what it can: only root gives a file away, and some file systems have no permissions. */
static void inherit_access(int descriptor, const struct stat *old) {
    bool same_group = fchown(descriptor, old->st_uid, old->st_gid) == 0 ||
                      fchown(descriptor, (uid_t)-1, old->st_gid) == 0;
    mode_t mode = old->st_mode & (S_IRWXU | S_IRWXG | S_IRWXO);
    if (!same_group) /* the new group gets what its members had as others */
        mode = (mode & ~(mode_t)S_IRWXG) | (mode & S_IRWXO) << 3;
    fchmod(descriptor, mode);
}

static atomic_file *without_descriptor(const char *path) {
    atomic_file *file = calloc(1, sizeof *file);
    if (file) {
        file->descriptor = -1;
        snprintf(file->path, sizeof file->path, "%s", path);
    }
    return file;
}

atomic_file *atomic_file_create(const char *path) {
    atomic_file *file = without_descriptor(path);
    if (!file)
        return NULL;
    struct stat old;
    bool replaces = stat(path, &old) == 0;
    if (!open_beside_path(file, replaces ? 0600 : 0666)) {
        free(file);
        return NULL;
    }
    if (replaces)
        inherit_access(file->descriptor, &old);
    return file;
}

static atomic_file *attach(atomic_file *file, atomic_file *sidecar) {
    if (sidecar) {
        sidecar->next_sidecar = file->next_sidecar;
        file->next_sidecar = sidecar;
    }
    return sidecar;
}

atomic_file *atomic_file_add_sidecar(atomic_file *file, const char *path) {
    return attach(file, atomic_file_create(path));
}

bool atomic_file_remove_sidecar(atomic_file *file, const char *path) {
    return attach(file, without_descriptor(path));
}

atomic_file *atomic_file_create_beside(const atomic_file *file) {
    return atomic_file_create(file->path);
}

int atomic_file_descriptor(const atomic_file *file) {
    return file->descriptor;
}

/* After a power cut, a rename may have reached the disk without the data. A new file is spared the
 * wait, since nothing is lost with it. */
static bool secure_replacement(const atomic_file *file) {
    return access(file->path, F_OK) != 0 || fsync(file->descriptor) == 0 || errno == EINVAL ||
           errno == ENOTSUP;
}

static bool close_under_hidden_name(atomic_file *file) {
    if (!secure_replacement(file) || (!file->named && !take_hidden_name(file, 0)))
        return false;
    /* A network file system may report a full disk as late as this. */
    int closed = close(file->descriptor);
    file->descriptor = -1;
    return closed == 0;
}

static bool take_name(atomic_file *file) {
    if (rename(file->hidden_path, file->path) != 0)
        return false;
    forget_hidden_name(file);
    return true;
}

/* The file comes last, so that its sidecars are there once it is. */
static bool change_names(atomic_file *file) {
    for (atomic_file *old = file->next_sidecar; old; old = old->next_sidecar)
        if (!old->named && unlink(old->path) != 0 && errno != ENOENT)
            return false;
    for (atomic_file *sidecar = file->next_sidecar; sidecar; sidecar = sidecar->next_sidecar)
        if (sidecar->named && !take_name(sidecar))
            return false;
    return take_name(file);
}

bool atomic_file_publish(atomic_file *file) {
    if (!close_under_hidden_name(file))
        return false;
    for (atomic_file *sidecar = file->next_sidecar; sidecar; sidecar = sidecar->next_sidecar)
        if (sidecar->descriptor >= 0 && !close_under_hidden_name(sidecar))
            return false;
    sigset_t before;
    lock_list(&before); /* so that no signal parts a file from its sidecars */
    bool is_published = change_names(file);
    unlock_list(&before);
    return is_published;
}

void atomic_file_destroy(atomic_file *file) {
    for (atomic_file *next; file; file = next) {
        next = file->next_sidecar;
        if (file->descriptor >= 0)
            close(file->descriptor);
        if (file->named) {
            sigset_t before;
            lock_list(&before);
            unlink(file->hidden_path);
            forget_hidden_name(file);
            unlock_list(&before);
        }
        free(file);
    }
}

void atomic_file_abandon_all(void) {
    take_list();
    for (const atomic_file *file = named_files; file; file = file->next_named)
        unlink(file->hidden_path);
}
