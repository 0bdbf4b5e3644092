/* Which of a TIFF's directories are pages, and how a description arranges them as a stack. */
#ifndef CONV_IO_FORMATS_TIFF_PAGES_H
#define CONV_IO_FORMATS_TIFF_PAGES_H

#include "io/codec.h"
#include "io/metadata/ifd.h"

/* Where the directories lie. 0 stands for no mask. */
typedef struct tiff_page {
    uint64_t directory, mask;
} tiff_page;

/* Fills `pages` with at least one tiff_page. Previews and overviews are left out, unless the first
 * directory's metadata counts them among its images. Any other image that is left out is named. */
conv_status tiff_list_pages(const ifd_file *file, const image_metadata *first, blob *pages,
                            omissions *left_out, conv_error *error);

/* Whether the first of `pages` pages holds measurements, which its palette only displays. */
bool tiff_holds_intensities(const image_metadata *metadata, int64_t pages);

/* The pages that the first one's description promises, though they have no directories; or 1. */
int64_t tiff_pages_promised(const image_page *first, int samples);

/* Gives a page of `samples` stored samples a pixel the axes that its description names. The first
 * page also sets the layout of `contents`. */
conv_status tiff_arrange_pages(image_page *page, int samples, bool is_first,
                               image_contents *contents, conv_error *error);

#endif
