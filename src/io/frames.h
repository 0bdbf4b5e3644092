/* Pictures back to back in one input. */
#ifndef CONV_IO_FRAMES_H
#define CONV_IO_FRAMES_H

#include "io/codec.h"
#include "io/format.h"

/* The format that the source's next bytes announce, or NULL. */
const image_format *frames_identify(source *in);

/* Whether another picture of this format starts at the decoder's `end`, or after white space there.
 * The source's frame is then that picture. Anything else of substance is named as left out. */
bool frames_find_next(decoder *in, const image_format *format);

/* Some cameras append a preview to a photograph, with nothing to announce it. */
bool frames_is_preview(const image_page *first, const image_page *second);

#endif
