/* Our own hand-in and its CUDA twin, each with what the course's harness makes before a call. */
#ifndef CONV_COURSE_HAND_IN_H
#define CONV_COURSE_HAND_IN_H

#include <CL/cl.h>

#include "conv.h"

typedef struct hand_in {
    conv_device description;
    size_t largest_buffer; /* in bytes */

    cl_device_id device;
    cl_context context;
    cl_program program; /* kernels/convolution.cl, built with no options */

    /* The hostFE() of cuda/hostFE.cu, or NULL for OpenCL */
    void (*twin)(int filter_width, float *filter, int height, int width, float *input,
                 float *output);
} hand_in;

/* `number` is from conv_list_devices(), or -1. Close the hand-in even after a failure. */
conv_status hand_in_open_opencl(int number, hand_in *opened, conv_error *error);
conv_status hand_in_open_cuda(int number, hand_in *opened, conv_error *error);
void hand_in_close(hand_in *opened);

/* As in the course, a failure of the device ends the program. */
void hand_in_call(hand_in *opened, int filter_width, float *filter, int height, int width,
                  float *input, float *output);

#endif
