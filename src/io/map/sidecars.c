#include "io/map/sidecars.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/numbers.h"
#include "io/format.h"

typedef struct sidecar_kind {
    const char *ending; /* or NULL for the extension's first and last letters, and "w" */
    sidecar_place place;
    sidecar_role role;
    const char *marker; /* near the start, where other programs use the ending too; or NULL */
} sidecar_kind;

/* World files come before the projection, which counts only beside one. */
static const sidecar_kind kinds[] = {
    {".aux.xml", AFTER_NAME, SIDECAR_OTHER, NULL},
    {".ovr", AFTER_NAME, SIDECAR_OTHER, NULL},
    {".ovr.aux.xml", AFTER_NAME, SIDECAR_OTHER, NULL},
    {".msk", AFTER_NAME, SIDECAR_OTHER, NULL},
    {".msk.ovr", AFTER_NAME, SIDECAR_OTHER, NULL},
    {".aux", AFTER_NAME, SIDECAR_OTHER, "EHFA_HEADER_TAG"},
    {".aux", AFTER_STEM, SIDECAR_OTHER, "EHFA_HEADER_TAG"},
    {".tab", AFTER_STEM, SIDECAR_OTHER, "\"RASTER\""},
    {".rpb", AFTER_STEM, SIDECAR_OTHER, "lineOffset"},
    {"_rpc.txt", AFTER_STEM, SIDECAR_OTHER, "LINE_OFF"},
    {NULL, AFTER_STEM, SIDECAR_OWN_WORLD_FILE, NULL},
    {"w", AFTER_NAME, SIDECAR_OWN_WORLD_FILE, NULL},
    {".wld", AFTER_STEM, SIDECAR_WLD_WORLD_FILE, NULL},
    {".prj", AFTER_STEM, SIDECAR_PROJECTION, "["},
};

/* Of what may own a sidecar that is named after the stem. */
static const char *const owner_extensions[] = {
    ".tif", ".tiff", ".btf", ".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".webp", ".pgm",
    ".ppm", ".pnm",  ".gif", ".jp2", ".img", ".asc",  ".bil", ".ecw",  ".sid", ".vrt",  ".shp"};

typedef struct file_name {
    char text[PATH_MAX + 16];
} file_name;

static file_name joined(const char *start, size_t length, const char *ending, bool in_capitals) {
    file_name name;
    snprintf(name.text, sizeof name.text, "%.*s%s", (int)length, start, ending);
    for (size_t i = length; in_capitals && i < strlen(name.text); i++)
        name.text[i] = (char)toupper((unsigned char)name.text[i]);
    return name;
}

static size_t stem_length(const char *path) {
    return (size_t)(path_extension(path) - path);
}

/* Empty where the image has no extension to name it after. */
static file_name name_of(const char *image, const sidecar_kind *kind, bool in_capitals) {
    const char *extension = path_extension(image);
    size_t length = strlen(extension);
    if ((!kind->ending || *kind->ending == 'w') && length < 3)
        return (file_name){""};
    char own[] = ".??w";
    if (!kind->ending) {
        own[1] = (char)tolower((unsigned char)extension[1]);
        own[2] = (char)tolower((unsigned char)extension[length - 1]);
    }
    return joined(image, kind->place == AFTER_NAME ? strlen(image) : stem_length(image),
                  kind->ending ? kind->ending : own, in_capitals);
}

static bool is_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static bool is_of_kind(const char *path, const sidecar_kind *kind) {
    source *in;
    if (!is_file(path))
        return false;
    if (!kind->marker || source_open(path, &in, NULL) != CONV_OK)
        return !kind->marker;
    char start[KIB + 1] = "";
    source_read_some(in, start, KIB);
    source_close(in);
    return strcasestr(start, kind->marker);
}

/* A walk over an image's sidecars starts from all zeros. */
typedef struct sidecar_walk {
    int tried; /* each kind has two names: in small letters, and in capitals */
    unsigned roles;
    const sidecar_kind *kind;
    file_name name;
} sidecar_walk;

static bool next_sidecar(const char *image, sidecar_walk *walk) {
    while (walk->tried < 2 * COUNT_OF(kinds)) {
        walk->kind = &kinds[walk->tried / 2];
        walk->name = name_of(image, walk->kind, walk->tried++ % 2);
        bool counts = walk->kind->role != SIDECAR_PROJECTION ||
                      walk->roles & (SIDECAR_OWN_WORLD_FILE | SIDECAR_WLD_WORLD_FILE);
        if (counts && is_of_kind(walk->name.text, walk->kind)) {
            walk->roles |= walk->kind->role;
            return true;
        }
    }
    return false;
}

unsigned sidecars_find(const char *image) {
    sidecar_walk walk = {0};
    while (next_sidecar(image, &walk))
        continue;
    return walk.roles;
}

/* Whether an image with this stem, other than `except`, would take `path` for a sidecar. */
static bool has_owner(const char *path, size_t stem, const char *except) {
    for (int i = 0; i < 2 * COUNT_OF(owner_extensions); i++) {
        file_name image = joined(path, stem, owner_extensions[i / 2], i % 2);
        if (strcasecmp(image.text, except) == 0 || !is_file(image.text))
            continue;
        for (const sidecar_kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++)
            if (strcasecmp(name_of(image.text, kind, false).text, path) == 0)
                return true;
    }
    return false;
}

bool sidecars_include(const char *path) {
    const char *name = strrchr(path, '/') ? strrchr(path, '/') : path;
    for (const char *end = name; (end = strpbrk(end + 1, "._"));)
        if (has_owner(path, (size_t)(end - path), ""))
            return true;
    return false;
}

conv_status sidecars_read_projection(const char *image, image_metadata *metadata,
                                     conv_error *error) {
    for (sidecar_walk walk = {0}; next_sidecar(image, &walk);) {
        if (walk.kind->role != SIDECAR_PROJECTION)
            continue;
        source *in;
        TRY(source_open(walk.name.text, &in, error));
        conv_status status = metadata_read(
            metadata, (metadata_block){.kind = BLOCK_PROJECTION_FILE}, in, source_size(in), error);
        source_close(in);
        return status;
    }
    return CONV_OK;
}

conv_status sidecars_remove(sink *out, const char *image, conv_error *error) {
    for (sidecar_walk walk = {0}; next_sidecar(image, &walk);)
        if (!has_owner(walk.name.text, stem_length(image), image))
            TRY(sink_remove_sidecar(out, walk.name.text, error));
    return CONV_OK;
}

conv_status sidecars_add(sink *out, const char *image, const char *ending, sidecar_place place,
                         const blob *contents, conv_error *error) {
    file_name name = name_of(image, &(sidecar_kind){.ending = ending, .place = place}, false);
    if (!*name.text || has_owner(name.text, stem_length(image), image))
        return CONV_OK;
    return sink_add_sidecar(out, name.text, contents->data, (int64_t)contents->size, error);
}

conv_status sidecars_add_world_file(sink *out, const char *image, bool prefers_wld,
                                    const blob *contents, conv_error *error) {
    size_t stem = stem_length(image);
    bool takes_wld =
        prefers_wld && !has_owner(joined(image, stem, ".wld", false).text, stem, image);
    return sidecars_add(out, image, takes_wld ? ".wld" : NULL, AFTER_STEM, contents, error);
}
