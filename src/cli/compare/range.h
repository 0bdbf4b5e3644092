/* The distance from black to white, which PSNR and SSIM are measured against. */
#ifndef CONV_CLI_COMPARE_RANGE_H
#define CONV_CLI_COMPARE_RANGE_H

#include "cli/usage/settings.h"
#include "io/metadata/metadata.h"

/* That of --range, or else of the first file, whose first page this is. A picture has its white.
 * Other values span what that file's do, unless they lie in 0..1. */
conv_status range_find(const settings *request, const image_page *page, double *range,
                       conv_error *error);

#endif
