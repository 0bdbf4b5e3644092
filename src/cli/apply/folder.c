#include "cli/apply/folder.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#include "base/error.h"
#include "cli/apply/paths.h"
#include "cli/messages.h"
#include "io/file/sink.h"
#include "io/format.h"
#include "io/image_file.h"
#include "io/map/sidecars.h"

typedef struct left_out {
    int count;
    char first[PATH_MAX];
} left_out;

typedef struct walk {
    folder_search *search;
    size_t prefix; /* the length of the searched folder's part of a path */
    int images;
    left_out files, folders, links;
} walk;

static bool is_same_file(const char *path, const char *other) {
    struct stat a, b;
    return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

/* An unknown extension outweighs the content: a camera's raw file starts as a TIFF does. */
static bool is_meant_as_image(const char *path) {
    return *path_extension(path) ? format_by_file_name(path) != NULL : image_file_recognized(path);
}

static void leave_out(left_out *kind, const char *name) {
    if (kind->count++ == 0)
        snprintf(kind->first, sizeof kind->first, "%s", name);
}

/* Where two names part within a number, its value decides, so frame2 comes before frame10. */
static int compare_naturally(const struct dirent **first, const struct dirent **second) {
    const char *a = (*first)->d_name, *b = (*second)->d_name;
    size_t start = 0;
    for (size_t i = 0; a[i] && a[i] == b[i]; i++)
        if (!isdigit((unsigned char)a[i]))
            start = i + 1;
    if (isdigit((unsigned char)a[start]) && isdigit((unsigned char)b[start])) {
        unsigned long long x = strtoull(a + start, NULL, 10), y = strtoull(b + start, NULL, 10);
        if (x != y)
            return x < y ? -1 : 1;
    }
    return strcmp(a, b);
}

/* NOLINTBEGIN(misc-no-recursion): the length of a path limits the depth. */
static conv_status visit_folder(walk *state, const char *folder, conv_error *error);

static conv_status visit_subfolder(walk *state, const char *path, conv_error *error) {
    const char *output_folder = state->search->output_folder;
    if (output_folder && is_same_file(path, output_folder))
        return CONV_OK;
    if (!state->search->recursive || path_is_link(path)) {
        leave_out(state->search->recursive ? &state->links : &state->folders, path + state->prefix);
        return CONV_OK;
    }
    conv_status status = visit_folder(state, path, error);
    if (status != CONV_ERROR_DATA)
        return status;
    print_error("%s", error->message);
    state->search->unreadable++;
    return CONV_OK;
}

static conv_status visit_entry(walk *state, const char *folder, const char *entry,
                               conv_error *error) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s%s%s", folder, path_joint(folder), entry) >= PATH_MAX)
        return FAIL(error, CONV_ERROR_DATA, "the path of %s is too long, in %s", entry, folder);
    if (path_has_kind(path, S_IFDIR))
        return visit_subfolder(state, path, error);
    if (!is_meant_as_image(path) || sink_is_stream(path)) {
        if (!sidecars_include(path)) /* those go with their images */
            leave_out(&state->files, path + state->prefix);
        return CONV_OK;
    }
    state->images++;
    return state->search->found(state->search->user, path, path + state->prefix, error);
}

static conv_status visit_folder(walk *state, const char *folder, conv_error *error) {
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, compare_naturally);
    if (count < 0)
        return FAIL(error, CONV_ERROR_DATA, "%s: cannot read the folder: %s", folder,
                    strerror(errno));
    conv_status status = CONV_OK;
    for (int i = 0; i < count; i++) {
        if (status == CONV_OK && entries[i]->d_name[0] != '.')
            status = visit_entry(state, folder, entries[i]->d_name, error);
        free(entries[i]);
    }
    free(entries);
    return status;
}
/* NOLINTEND(misc-no-recursion) */

static void note_left_out(const walk *state) {
    const char *folder = state->search->folder;
    if (state->files.count)
        print_note("%s: leaving out %d file%s not named as an image that conv reads, such as %s",
                   folder, state->files.count, plural(state->files.count), state->files.first);
    if (state->folders.count)
        print_note("%s: leaving out %d folder%s, such as %s; -r takes subfolders too", folder,
                   state->folders.count, plural(state->folders.count), state->folders.first);
    if (state->links.count)
        print_note("%s: leaving out %d link%s to a folder, such as %s; name one as an input to "
                   "follow it",
                   folder, state->links.count, plural(state->links.count), state->links.first);
    if (!state->images && !state->files.count && !state->folders.count)
        print_note("%s: the folder has no images", folder);
}

conv_status folder_find_images(folder_search *search, conv_error *error) {
    walk state = {.search = search,
                  .prefix = strlen(search->folder) + strlen(path_joint(search->folder))};
    TRY(visit_folder(&state, search->folder, error));
    note_left_out(&state);
    return CONV_OK;
}
