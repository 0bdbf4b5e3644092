/* Fits a page to what an output format can hold. */
#ifndef CONV_IO_FIT_H
#define CONV_IO_FIT_H

#include "io/format.h"
#include "io/metadata/metadata.h"

/* Refuses a page that would suffer a loss. Otherwise gives the shape to store: gray becomes colour,
 * and premultiplied alpha or a mask straight alpha, where the format has nothing closer. */
conv_status fit_page(const image_format *format, const image_page *page, conv_image *stored,
                     conv_error *error);

/* Converts rows of such a page to that shape. Where it has no alpha, they must be opaque. */
conv_status fit_rows(const image_format *format, const conv_image *from, const conv_image *to,
                     conv_error *error);

#endif
