/* A lossy WebP does not store its quality, but its quantisers follow from it. */
#ifndef CONV_IO_FORMATS_WEBP_QUALITY_H
#define CONV_IO_FORMATS_WEBP_QUALITY_H

#include <stdint.h>

/* The quality, from 1 to 100, at which libwebp quantises as this VP8 chunk's contents do. */
int webp_quality(const uint8_t *frame, int64_t size);

#endif
