/* CFITSIO, reading from a source. It never sees a file's name, in which it would find commands. */
#ifndef CONV_IO_FORMATS_FITS_FILE_H
#define CONV_IO_FORMATS_FITS_FILE_H

#include <fitsio2.h>

#include "io/formats/fits.h"
#include "io/formats/late_library.h"

/* CFITSIO exports its short names; the long ones are macros for them. */
#define CFITSIO_FUNCTIONS(X)                                                                       \
    X(fits_init_cfitsio)                                                                           \
    X(fits_is_reentrant)                                                                           \
    X(fits_register_driver)                                                                        \
    X(ffopen)                                                                                      \
    X(ffclos)                                                                                      \
    X(ffgerr)                                                                                      \
    X(ffmahd)                                                                                      \
    X(ffghadll)                                                                                    \
    X(ffgiprll)                                                                                    \
    X(ffgky)                                                                                       \
    X(ffhdr2str)                                                                                   \
    X(fffree)                                                                                      \
    X(ffpscl)                                                                                      \
    X(ffesum)                                                                                      \
    X(ffgpv)

typedef struct cfitsio_functions {
    CFITSIO_FUNCTIONS(LATE_MEMBER)
} cfitsio_functions;

extern cfitsio_functions cfitsio;

typedef struct fits_file {
    fitsfile *handle;
    source *source;
    int64_t position;
    int status; /* CFITSIO's; once it is set, its calls do nothing */
    bool ran_dry;
    bool has_shrunk; /* since it was opened */
} fits_file;

/* Calls to CFITSIO stand between these two, on any thread. */
conv_status fits_file_enter(fits_file *file, conv_error *error);
void fits_file_leave(void);

conv_status fits_file_open(fits_file *file, conv_error *error);

/* Explains the file's status, unless that is 0. */
conv_status fits_file_check(const fits_file *file, conv_error *error);

/* The current unit's value for a keyword, or `otherwise` if it has none. */
double fits_file_number(fits_file *file, const char *keyword, double otherwise);

#endif
