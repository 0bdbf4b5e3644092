/* Stands in for the course's header of this name, which most hand-ins include. They also rely on
 * it for the headers below. */
#ifndef CONV_HW6_HELPER_H
#define CONV_HW6_HELPER_H

#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

#include "device.h"

/* A bare block, because hand-ins use it with and without a semicolon. */
#define CHECK(status, name)                                                                        \
    {                                                                                              \
        cl_int hw6_checked = (status);                                                             \
        if (hw6_checked != CL_SUCCESS) {                                                           \
            fprintf(stderr, "%s: OpenCL error %d\n", (name), (int)hw6_checked);                    \
            exit(EXIT_FAILURE);                                                                    \
        }                                                                                          \
    }

/* Each of these ends the program when it fails. The caller frees what they return. */
void *hw6_allocate(size_t count, size_t size);
char *readSource(const char *path);
float *readFilter(const char *path, int *width);

#endif
