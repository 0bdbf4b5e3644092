#include "course/opencl_setup.h"

#include <stdlib.h>

#include "base/error.h"
#include "course/hostFE_extras.h"
#include "course/kernel_source.h"
#include "opencl/devices.h"

static conv_status refuse_build(const opencl_setup *setup, conv_error *error) {
    size_t size = 0;
    clGetProgramBuildInfo(setup->program, setup->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (!log)
        return OUT_OF_MEMORY(error);
    clGetProgramBuildInfo(setup->program, setup->device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    for (char *line_end = log; (line_end = strchr(line_end, '\n'));)
        *line_end = ' ';
    error_format(error, "kernels/convolution.cl does not build on %s: %s", setup->description.name,
                 log);
    free(log);
    return CONV_ERROR_DEVICE;
}

conv_status opencl_setup_open(int number, opencl_setup *setup, conv_error *error) {
    *setup = (opencl_setup){0};
    TRY(opencl_find_device(number, &setup->device, &setup->description, error));
    cl_int code;
    setup->context = clCreateContext(NULL, 1, &setup->device, NULL, NULL, &code);
    TRY(opencl_check(code, "clCreateContext", error));
    const char *source = course_kernel_source;
    setup->program = clCreateProgramWithSource(setup->context, 1, &source, NULL, &code);
    TRY(opencl_check(code, "clCreateProgramWithSource", error));
    code = clBuildProgram(setup->program, 1, &setup->device, NULL, NULL, NULL);
    if (code == CL_BUILD_PROGRAM_FAILURE)
        return refuse_build(setup, error);
    return opencl_check(code, "clBuildProgram", error);
}

void opencl_setup_close(opencl_setup *setup) {
    host_fe_release();
    if (setup->program)
        clReleaseProgram(setup->program);
    if (setup->context)
        clReleaseContext(setup->context);
    *setup = (opencl_setup){0};
}

conv_status opencl_setup_host_fe_status(conv_error *error) {
    cl_int code = host_fe_status();
    if (code == CL_INVALID_BUFFER_SIZE || code == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
        code == CL_OUT_OF_HOST_MEMORY)
        return FAIL(error, CONV_ERROR_MEMORY,
                    "the image does not fit in the device's memory; `conv apply` works in bands");
    return opencl_check(code, "hostFE", error);
}
