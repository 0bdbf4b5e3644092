/* The point-spread functions of conv deconvolve: one for all channels, or one for each. */
#ifndef CONV_CLI_DECONVOLVE_PSF_H
#define CONV_CLI_DECONVOLVE_PSF_H

#include <stdatomic.h>

#include "cli/usage/settings.h"
#include "io/filter_file.h"

typedef struct channel_psf {
    conv_filter *filter;
    atomic_bool is_noted; /* what was done to it */
} channel_psf;

typedef struct psf_list {
    channel_psf *each;
    int64_t count;
    bool lacks_depth; /* one is from the optics, and 2-D for want of a spacing along z */
} psf_list;

/* An image with channels gives a PSF for each. Start from zeros, and release the list after a
 * failure too. */
conv_status psf_list_load(psf_list *list, const filter_names *names, filter_options loading,
                          conv_error *error);
void psf_list_release(psf_list *list);

#endif
