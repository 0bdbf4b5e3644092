/* As much of CUDA's runtime as cuda/hostFE.cu and the harness use, on the CPU and in order. */
#ifndef CONV_TESTS_MOCK_CUDA_RUNTIME_H
#define CONV_TESTS_MOCK_CUDA_RUNTIME_H

#include <stdlib.h>
#include <string.h>

#define __global__
#define __device__
#define __fmul_rn(a, b) ((a) * (b))
#define make_float4(...) (float4{__VA_ARGS__})

#define cudaMalloc(pointer, bytes) (*(void **)(pointer) = malloc(bytes), cudaSuccess)
#define cudaMemcpy(to, from, bytes, kind) (memcpy(to, from, bytes), cudaSuccess)
#define cudaMallocHost cudaMalloc
#define cudaMemcpyAsync cudaMemcpy
#define cudaFree free
#define cudaFreeHost free
#define cudaEventCreateWithFlags(...) cudaSuccess
#define cudaEventRecord(...) cudaSuccess
#define cudaEventSynchronize(...) cudaSuccess
#define cudaGetLastError() cudaSuccess
#define cudaGetErrorString(status) "invalid device"
#define cudaSetDevice(number) ((number) == 0 ? cudaSuccess : cudaErrorInvalidDevice)
#define cudaGetDeviceProperties(properties, number) (*(properties) = {"Mock", 9, 0}, cudaSuccess)

enum cudaError_t { cudaSuccess, cudaErrorInvalidDevice };
typedef void *cudaEvent_t;

struct cudaDeviceProp {
    const char *name;
    int major, minor;
};

struct float4 {
    float x, y, z, w;
};

struct dim3 {
    unsigned x, y;
    dim3(unsigned across = 1, unsigned down = 1) : x(across), y(down) {
    }
};

static dim3 blockIdx, threadIdx;

template <typename Kernel> void launch(dim3 blocks, unsigned threads, Kernel kernel) {
    for (blockIdx.y = 0; blockIdx.y < blocks.y; blockIdx.y++)
        for (blockIdx.x = 0; blockIdx.x < blocks.x; blockIdx.x++)
            for (threadIdx.x = 0; threadIdx.x < threads; threadIdx.x++)
                kernel();
}

#endif
