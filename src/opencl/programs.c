#include "opencl/programs.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "opencl/api.h"
#include "opencl/devices.h"

static conv_status explain(const opencl_gpu *opencl, cl_program program, conv_error *error) {
    size_t size = 0;
    clGetProgramBuildInfo(program, opencl->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (!log)
        return OUT_OF_MEMORY(error);
    clGetProgramBuildInfo(program, opencl->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    error_format(error, "OpenCL could not build a kernel: %s", log);
    free(log);
    return CONV_ERROR_DEVICE;
}

/* Takes the program over. Warnings are off because some drivers print them. */
static conv_status build(const opencl_gpu *opencl, cl_program program, void **module,
                         conv_error *error) {
    const char *options =
        opencl->gpu.exact_arithmetic ? "-w -cl-fp32-correctly-rounded-divide-sqrt" : "-w";
    cl_int code = clBuildProgram(program, 1, &opencl->id, options, NULL, NULL);
    conv_status status = code == CL_BUILD_PROGRAM_FAILURE
                             ? explain(opencl, program, error)
                             : opencl_check(code, "clBuildProgram", error);
    if (status == CONV_OK)
        *module = program;
    else
        clReleaseProgram(program);
    return status;
}

static bytes binary_of(cl_program program) {
    bytes binary = {0};
    clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof binary.size, &binary.size, NULL);
    binary.data = binary.size ? malloc(binary.size) : NULL;
    if (binary.data && clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary.data,
                                        &binary.data, NULL) == CL_SUCCESS)
        return binary;
    free(binary.data);
    return (bytes){0};
}

conv_status opencl_compile(gpu *gpu, const char *source, void **module, bytes *binary,
                           conv_error *error) {
    const opencl_gpu *opencl = (opencl_gpu *)gpu;
    cl_int code;
    cl_program program = clCreateProgramWithSource(opencl->context, 1, &source, NULL, &code);
    TRY(opencl_check(code, "clCreateProgramWithSource", error));
    TRY(build(opencl, program, module, error));
    /* PoCL would compile everything a second time for this, and has a cache of its own. */
    if (gpu->is_gpu)
        *binary = binary_of(program);
    return CONV_OK;
}

conv_status opencl_load(gpu *gpu, bytes binary, void **module, conv_error *error) {
    const opencl_gpu *opencl = (opencl_gpu *)gpu;
    const unsigned char *data = binary.data;
    cl_int code;
    cl_program program = clCreateProgramWithBinary(opencl->context, 1, &opencl->id, &binary.size,
                                                   &data, NULL, &code);
    TRY(opencl_check(code, "clCreateProgramWithBinary", error));
    return build(opencl, program, module, error);
}

conv_status opencl_find(gpu *gpu, void *module, const char *name, void **function,
                        conv_error *error) {
    (void)gpu;
    cl_int code;
    *function = clCreateKernel(module, name, &code);
    return opencl_check(code, "clCreateKernel", error);
}

void opencl_unload(gpu *gpu, gpu_program *program) {
    (void)gpu;
    for (int i = 0; i < MOST_FUNCTIONS && program->functions[i]; i++)
        clReleaseKernel(program->functions[i]);
    clReleaseProgram(program->module);
}
