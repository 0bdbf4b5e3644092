/* Formats that conv knows but does not read. */
#ifndef CONV_IO_FOREIGN_H
#define CONV_IO_FOREIGN_H

#include "conv.h"

enum { FOREIGN_SIGNATURE_BYTES = 1024 };

/* Whether the name says that gzip holds such a format. */
bool foreign_is_gzipped(const char *name);

/* Names the format of a file that starts so, and a command that converts it. Never CONV_OK. */
conv_status foreign_refuse(const char *name, const uint8_t start[FOREIGN_SIGNATURE_BYTES],
                           conv_error *error);

#endif
