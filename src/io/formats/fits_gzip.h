/* A FITS file is read and written out of order, so a gzipped one lies whole in a scratch file. */
#ifndef CONV_IO_FORMATS_FITS_GZIP_H
#define CONV_IO_FORMATS_FITS_GZIP_H

#include <zlib.h>

#include "io/codec.h"
#include "io/file/scratch.h"

/* Refuses at once what does not start as a FITS file. */
conv_status fits_gunzip(source *packed, source **unpacked, conv_error *error);

conv_status fits_gzip(const scratch *unpacked, sink *packed, conv_error *error);

/* Starts a stream that writes gzip's format. End it with deflateEnd(). */
conv_status fits_gzip_start(z_stream *stream, conv_error *error);

#endif
