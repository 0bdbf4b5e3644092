#include "course/hand_in.h"

#include <stdlib.h>

#include "base/error.h"
#include "course/hostFE.h"
#include "opencl/devices.h"
#include "os/embed.h"

extern const char course_kernel_source[];
EMBED_FILE(course_kernel_source, "kernels/convolution.cl");

static conv_status refuse_build(const hand_in *opened, conv_error *error) {
    size_t size = 0;
    clGetProgramBuildInfo(opened->program, opened->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (!log)
        return OUT_OF_MEMORY(error);
    clGetProgramBuildInfo(opened->program, opened->device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    for (char *line_end = log; (line_end = strchr(line_end, '\n'));)
        *line_end = ' ';
    error_format(error, "kernels/convolution.cl does not build on %s: %s", opened->description.name,
                 log);
    free(log);
    return CONV_ERROR_DEVICE;
}

conv_status hand_in_open_opencl(int number, hand_in *opened, conv_error *error) {
    *opened = (hand_in){0};
    TRY(opencl_find_device(number, &opened->device, &opened->description, error));
    cl_ulong largest = 0;
    clGetDeviceInfo(opened->device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof largest, &largest, NULL);
    opened->largest_buffer = largest;
    cl_int code;
    opened->context = clCreateContext(NULL, 1, &opened->device, NULL, NULL, &code);
    TRY(opencl_check(code, "clCreateContext", error));
    const char *source = course_kernel_source;
    opened->program = clCreateProgramWithSource(opened->context, 1, &source, NULL, &code);
    TRY(opencl_check(code, "clCreateProgramWithSource", error));
    code = clBuildProgram(opened->program, 1, &opened->device, NULL, NULL, NULL);
    if (code == CL_BUILD_PROGRAM_FAILURE)
        return refuse_build(opened, error);
    return opencl_check(code, "clBuildProgram", error);
}

void hand_in_close(hand_in *opened) {
    if (opened->program)
        clReleaseProgram(opened->program);
    if (opened->context)
        clReleaseContext(opened->context);
}

void hand_in_call(hand_in *opened, int filter_width, float *filter, int height, int width,
                  float *input, float *output) {
    if (opened->twin)
        opened->twin(filter_width, filter, height, width, input, output);
    else
        hostFE(filter_width, filter, height, width, input, output, &opened->device,
               &opened->context, &opened->program);
}
