#include "io/formats/tiff_pages.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>
#include <tiff.h>

#include "io/metadata/imagej.h"
#include "io/metadata/ome.h"
#include "io/metadata/shape_json.h"

static bool same_size(const ifd_file *file, uint64_t directory, uint64_t other) {
    return ifd_number(file, directory, TIFFTAG_IMAGEWIDTH) ==
               ifd_number(file, other, TIFFTAG_IMAGEWIDTH) &&
           ifd_number(file, directory, TIFFTAG_IMAGELENGTH) ==
               ifd_number(file, other, TIFFTAG_IMAGELENGTH);
}

static uint64_t kind_of(const ifd_file *file, uint64_t directory) {
    ifd_field field;
    return ifd_find(file, directory, TIFFTAG_SUBFILETYPE, &field) ? ifd_item(file, &field, 0) : 0;
}

static conv_status take_directory(const ifd_file *file, uint64_t directory, uint64_t left_out,
                                  blob *pages, conv_error *error) {
    uint64_t kind = kind_of(file, directory);
    if (!(kind & left_out))
        return blob_append(pages, &(tiff_page){directory, 0}, sizeof(tiff_page), error);
    tiff_page *last = pages->size ? (tiff_page *)(pages->data + pages->size) - 1 : NULL;
    if (last && !last->mask && !(kind & FILETYPE_REDUCEDIMAGE) &&
        same_size(file, directory, last->directory))
        last->mask = directory;
    return CONV_OK;
}

/* A loop comes back to the marked directory, once the marks are far enough apart. */
static conv_status walk(const ifd_file *file, uint64_t left_out, blob *pages, conv_error *error) {
    uint64_t mark = 0, seen = 0;
    for (uint64_t directory = file->first_directory; directory;
         directory = ifd_next(file, ifd_link(file, directory))) {
        if (directory == mark)
            return BAD_FILE(error, "damaged TIFF: its pages run in a loop");
        seen++;
        if ((seen & (seen - 1)) == 0)
            mark = directory;
        if (!ifd_link(file, directory) && (seen > 1 || !ifd_length(file, directory)))
            return BAD_FILE(error, "the file is cut short or its header is wrong: a page's "
                                   "directory is empty or lies past the end");
        TRY(take_directory(file, directory, left_out, pages, error));
    }
    return CONV_OK;
}

/* A smaller copy of the page has its proportions, but for rounding. */
static bool is_smaller_copy(const ifd_file *file, uint64_t directory, uint64_t page) {
    double width = ifd_number(file, directory, TIFFTAG_IMAGEWIDTH);
    double height = ifd_number(file, directory, TIFFTAG_IMAGELENGTH);
    double page_width = ifd_number(file, page, TIFFTAG_IMAGEWIDTH);
    double page_height = ifd_number(file, page, TIFFTAG_IMAGELENGTH);
    return width * height < page_width * page_height &&
           fabs(width * page_height - height * page_width) <=
               page_width + page_height + 0.01 * width * page_height;
}

/* A slide scanner says on the second line of a description what the picture shows. */
static const char *name_on_slide(const ifd_file *file, uint64_t directory) {
    char text[256] = "";
    ifd_field field;
    if (ifd_find(file, directory, TIFFTAG_IMAGEDESCRIPTION, &field))
        for (uint64_t i = 0; i < field.count && i + 1 < sizeof text; i++)
            text[i] = (char)ifd_item(file, &field, i);
    return strncasecmp(text, "label", 5) == 0 || strstr(text, "\nlabel")   ? "a slide's label"
           : strncasecmp(text, "macro", 5) == 0 || strstr(text, "\nmacro") ? "a slide's macro image"
                                                                           : NULL;
}

/* Names a directory that is not among the pages, unless it is a preview of one of these two. */
static void name_left_out(const ifd_file *file, uint64_t directory, uint64_t page, uint64_t first,
                          omissions *left_out) {
    const char *name = name_on_slide(file, directory);
    if (name)
        omissions_add(left_out, "%s", name);
    else if (ifd_length(file, directory) && !is_smaller_copy(file, directory, page) &&
             !is_smaller_copy(file, directory, first))
        omissions_add(left_out, "a further image of %.0fx%.0f",
                      ifd_number(file, directory, TIFFTAG_IMAGEWIDTH),
                      ifd_number(file, directory, TIFFTAG_IMAGELENGTH));
}

static void find_left_out(const ifd_file *file, const blob *pages, omissions *left_out) {
    const tiff_page *first = (const tiff_page *)pages->data, *next = first;
    const tiff_page *end = first + pages->size / sizeof *first;
    for (uint64_t directory = file->first_directory; directory;
         directory = ifd_next(file, ifd_link(file, directory))) {
        bool is_page = next < end && directory == next->directory;
        next += is_page;
        const tiff_page *page = next > first ? next - 1 : first;
        if (!is_page && directory != page->mask)
            name_left_out(file, directory, page->directory, first->directory, left_out);
        ifd_field children;
        if (is_page && ifd_find(file, directory, TIFFTAG_SUBIFD, &children))
            for (uint64_t i = 0; i < children.count && i < UINT8_MAX; i++)
                name_left_out(file, ifd_item(file, &children, i), directory, directory, left_out);
    }
}

conv_status tiff_list_pages(const ifd_file *file, const image_metadata *first, blob *pages,
                            omissions *left_out, conv_error *error) {
    if (!file->first_directory)
        return BAD_FILE(error, "the file is cut short or its header is wrong: it has no page");
    if (kind_of(file, file->first_directory) & FILETYPE_REDUCEDIMAGE &&
        ifd_find(file, file->first_directory, TIFFTAG_SUBIFD, &(ifd_field){0}))
        return BAD_FILE(error, "a camera's raw file is not supported; develop it to TIFF first");
    bool lists_all = ome_images(metadata_bytes(first, BLOCK_STACK_AXES)) > 1;
    TRY(walk(file, (lists_all ? 0 : FILETYPE_REDUCEDIMAGE) | FILETYPE_MASK, pages, error));
    /* Previews of nothing in this file are its pictures. */
    if (!pages->size)
        TRY(walk(file, 0, pages, error));
    find_left_out(file, pages, left_out);
    return CONV_OK;
}

/* Neighbouring entries of a LUT are alike, where those of a picture's palette are not. */
static bool is_ramp(const blob *palette) {
    enum { LARGEST_MEAN_STEP = UINT16_MAX / 32 };
    const uint16_t *levels = (const uint16_t *)palette->data;
    int64_t count = (int64_t)(palette->size / sizeof *levels), steps = 0;
    for (int64_t i = 1; i < count; i++)
        steps += abs(levels[i] - levels[i - 1]);
    return steps < count * LARGEST_MEAN_STEP;
}

bool tiff_holds_intensities(const image_metadata *metadata, int64_t pages) {
    const blob *text = metadata_bytes(metadata, BLOCK_STACK_AXES);
    const metadata_block *palette = metadata_find(metadata, BLOCK_LUT, TIFFTAG_COLORMAP);
    if (imagej_describes(text)) {
        array_axes axes = imagej_axes(text, 1);
        pages *= axes.count + 1;
    } else if (!ome_images(text)) {
        return false;
    }
    return pages > 1 || (palette && is_ramp(&palette->bytes));
}

/* The axes that ImageJ or tifffile gives. Returns whether the description suits the page. */
static bool plain_axes(const image_page *page, int samples, array_axes *axes) {
    const blob *text = metadata_bytes(&page->metadata, BLOCK_STACK_AXES);
    conv_image stored = page->shape;
    stored.channels = samples;
    if (!imagej_describes(text))
        return shape_json_describes(text) &&
               shape_json_axes(text, &stored, page->metadata.is_planar, axes);
    *axes = imagej_axes(text, samples);
    return true;
}

int64_t tiff_pages_promised(const image_page *first, int samples) {
    const blob *text = metadata_bytes(&first->metadata, BLOCK_STACK_AXES);
    array_axes axes;
    bool may_lack_directories = imagej_describes(text) || shape_json_is_truncated(text);
    return may_lack_directories && plain_axes(first, samples, &axes) ? axes_pages(&axes) : 1;
}

conv_status tiff_arrange_pages(image_page *page, int samples, bool is_first,
                               image_contents *contents, conv_error *error) {
    image_metadata *metadata = &page->metadata;
    metadata_block *text = metadata_find(metadata, BLOCK_STACK_AXES, 0);
    if (!text)
        return CONV_OK;
    bool is_json = shape_json_describes(&text->bytes), is_true = true;
    int64_t pages = contents->pages;
    array_axes axes = {0};
    if (!is_first && !is_json) { /* ImageJ repeats itself on every page */
        metadata_remove(metadata, KIND(BLOCK_STACK_AXES));
        return CONV_OK;
    }
    if (ome_images(&text->bytes)) {
        is_true = ome_axes(&text->bytes, pages, samples, &axes);
    } else if (!plain_axes(page, samples, &axes) || (is_json && axes_pages(&axes) > pages)) {
        text->kind = BLOCK_TIFF_FIELD; /* left over from another picture */
        return blob_append(&text->bytes, NULL, 1, error);
    } else if (!is_json && axes_pages(&axes) != pages && !contents->pages_differ) {
        TRY(imagej_flatten(&text->bytes, pages, error));
        axes = (array_axes){0};
        if (pages > 1)
            axes_append(&axes, 'Z', pages);
    }
    if (is_json && page->shape.channels - (page->shape.alpha == CONV_ALPHA_MASK) != samples)
        metadata_remove(metadata, KIND(BLOCK_STACK_AXES));
    if (is_first && !(is_true && pages % axes_pages(&axes) == 0))
        contents->stack = (stack_layout){0, 1, 1, 1};
    else if (is_first && axes_pages(&axes) > 1)
        contents->stack = axes_stack(&axes);
    return metadata_add(metadata, (metadata_block){.kind = BLOCK_ARRAY_SHAPE}, &axes, sizeof axes,
                        error);
}
