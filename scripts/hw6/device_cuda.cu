#include <cuda_runtime.h>
#include <stdlib.h>

#include "device.h"

void hw6_choose_device(int number, FILE *report) {
    cudaDeviceProp properties;
    cudaError_t status = cudaSetDevice(number);
    if (status == cudaSuccess)
        status = cudaGetDeviceProperties(&properties, number);
    if (status != cudaSuccess) {
        fprintf(stderr, "CUDA has no usable device %d: %s\n", number, cudaGetErrorString(status));
        exit(EXIT_FAILURE);
    }
    fprintf(report, "device %s\narchitecture sm_%d%d\n", properties.name, properties.major,
            properties.minor);
}

void initCL(cl_device_id *, cl_context *, cl_program *) {
}
