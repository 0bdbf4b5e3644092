#include "io/metadata/ome_files.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "io/file/base_name.h"
#include "io/metadata/markup.h"

/* An attribute's value, or an element's text. */
typedef struct span {
    const char *start;
    size_t size;
} span;

static span attribute_of(markup_item element, const char *name) {
    const char *value = markup_attribute(element, name);
    return (span){value, *value ? (size_t)(strchr(value, value[-1]) - value) : 0};
}

static bool same_text(span a, span b) {
    return a.size == b.size && memcmp(a.start, b.start, a.size) == 0;
}

/* Whether a name means the same file from whichever folder it is read. */
static bool leaves_folder(span name) {
    return name.size && (*name.start == '/' || memmem(name.start, name.size, "../", 3));
}

typedef struct references {
    bool to_others, out_of_folder;
    span metadata_file; /* where the XML is, if this file has only pixels */
} references;

/* Planes that name no file lie in the one with the XML's own UUID. */
static references find_references(markup_item root) {
    references found = {0};
    span own = attribute_of(root, "UUID"), first_id = {0}, first_name = {0};
    for (markup_item item = root; markup_find(&item, "TiffData BinaryOnly");) {
        if (markup_is(&item, "BinaryOnly")) {
            span name = attribute_of(item, "MetadataFile");
            return (references){true, leaves_folder(name), name};
        }
        markup_item child = item;
        while (markup_next(&child) && child.is_attribute)
            continue;
        bool names_file = !child.is_attribute && markup_is(&child, "UUID");
        span id = names_file ? (span){child.value, child.value_size} : own;
        span name = names_file ? attribute_of(child, "FileName") : (span){0};
        first_id = first_id.start ? first_id : id;
        first_name = first_name.size ? first_name : name;
        found.to_others |= !same_text(id, first_id) || (name.size && !same_text(name, first_name));
        found.out_of_folder |= leaves_folder(name);
    }
    return found;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): it is an editor. */
static markup_change remove_identity(void *user, const markup_item *item, char *text) {
    (void)user, (void)text;
    return markup_is(item, "UUID") ? MARKUP_REPLACE : MARKUP_KEEP;
}

conv_status ome_files_read(decoder *in, const blob *description, conv_error *error) {
    markup_item root = {.next = blob_text(description)};
    if (!starts_with(root.next, "<") || !markup_next(&root) || !markup_is(&root, "OME"))
        return CONV_OK;
    references found = find_references(root);
    image_metadata *metadata = &in->page.metadata;
    if (!found.to_others) {
        metadata_block *xml = metadata_find(metadata, BLOCK_STACK_AXES, 0);
        return xml ? markup_edit(&xml->bytes, remove_identity, NULL, error) : CONV_OK;
    }
    span name = found.metadata_file;
    if (name.size > 4 && memcmp(name.start + name.size - 4, ".ome", 4) == 0)
        omissions_add(&in->left_out, "the metadata in %.*s", (int)name.size, name.start);
    const char *path = in->path && !found.out_of_folder ? in->path : "";
    return metadata_add(metadata, (metadata_block){.kind = BLOCK_FILE_SET}, path,
                        (int64_t)strlen(path), error);
}

static struct stat folder_of(const char *path) {
    char folder[PATH_MAX + 1];
    snprintf(folder, sizeof folder, "%.*s.", (int)(base_name(path) - path), path);
    struct stat status = {0};
    stat(folder, &status);
    return status;
}

conv_status ome_files_check(const image_metadata *metadata, const char *output, conv_error *error) {
    const metadata_block *set = metadata_find(metadata, BLOCK_FILE_SET, 0);
    if (!set)
        return CONV_OK;
    const char *input = blob_text(&set->bytes);
    if (output && strcmp(base_name(input), base_name(output)) == 0) {
        struct stat from = folder_of(input), to = folder_of(output);
        if (from.st_dev != to.st_dev || from.st_ino != to.st_ino)
            return CONV_OK;
    }
    return BAD_FILE(error,
                    "the input is one of a set of OME-TIFF files that name each other, so readers "
                    "would find unfiltered planes; %s",
                    *input ? "filter the whole set into another folder, with -o FOLDER/"
                           : "merge the set into one file first, as bfconvert does");
}
