/* The course's interface. Its harness supplies a header of this name with this prototype. */
#ifndef CONV_COURSE_HOSTFE_H
#define CONV_COURSE_HOSTFE_H

#include <CL/cl.h>

/* A CUDA version may leave out the last three arguments, so it is held to no prototype. */
#ifndef __CUDACC__
void hostFE(int filterWidth, float *filter, int imageHeight, int imageWidth, float *inputImage,
            float *outputImage, cl_device_id *device, cl_context *context, cl_program *program);
#endif

#endif
