#include "cli/apply/paths.h"

#include <errno.h>
#include <stdio.h>
#include <strings.h>

#include "base/error.h"
#include "io/file/sink.h"
#include "io/format.h"

bool path_has_kind(const char *path, mode_t kind) {
    struct stat status;
    return strcmp(path, "-") != 0 && stat(path, &status) == 0 && (status.st_mode & S_IFMT) == kind;
}

bool path_is_link(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

bool path_names_mosaic(const char *path) {
    return strcasecmp(path_extension(path), ".vrt") == 0;
}

const char *path_joint(const char *folder) {
    return *folder && folder[strlen(folder) - 1] == '/' ? "" : "/";
}

/* The key is the identity of the deepest folder that exists, and the rest of the path. */
path_key path_key_of(const char *path) {
    char target[PATH_MAX];
    if (!sink_follow_links(path, target))
        snprintf(target, sizeof target, "%s", path);
    struct stat folder = {0};
    char *rest = target + strlen(target);
    for (bool found = false; !found && rest > target;) {
        do
            rest--;
        while (rest > target && rest[-1] != '/');
        char start[PATH_MAX + 1];
        snprintf(start, sizeof start, "%.*s.", (int)(rest - target), target);
        found = stat(start, &folder) == 0;
    }
    path_key key;
    snprintf(key.text, sizeof key.text, "%jx:%jx/%s", (uintmax_t)folder.st_dev,
             (uintmax_t)folder.st_ino, rest);
    return key;
}

conv_status path_make_parents(const char *path, conv_error *error) {
    char start[PATH_MAX];
    snprintf(start, sizeof start, "%s", path);
    for (char *slash = strchr(start + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        int cause = mkdir(start, 0777) == 0 ? 0 : errno;
        if (cause && !path_has_kind(start, S_IFDIR))
            return FAIL(error, CONV_ERROR_DATA, "%s: cannot create the folder: %s", start,
                        strerror(cause));
        *slash = '/';
    }
    return CONV_OK;
}
