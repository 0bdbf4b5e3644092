/* The parts of NVIDIA's libraries that are used, each loaded when first needed. */
#ifndef CONV_CUDA_LIBRARIES_H
#define CONV_CUDA_LIBRARIES_H

#include <cuda.h>

#include "conv.h"
#include "os/library.h"
#include "os/library_names.h"

enum { OLDEST_CUDA = 12 };

/* Every driver from version 12 has this form, though later headers no longer declare it. */
#if CUDA_VERSION >= 13000
CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                   CUgraph *graph, const CUgraphNode **nodes, size_t *node_count);
#endif

/* cuda.h renames some of these to their current versions, and the members follow it. */
#define DRIVER_FUNCTIONS(X)                                                                        \
    X(cuInit)                                                                                      \
    X(cuThreadExchangeStreamCaptureMode)                                                           \
    X(cuStreamGetCaptureInfo_v2)                                                                   \
    X(cuStreamGetId)                                                                               \
    X(cuUserObjectCreate)                                                                          \
    X(cuUserObjectRelease)                                                                         \
    X(cuGraphRetainUserObject)                                                                     \
    X(cuEventQuery)                                                                                \
    X(cuEventSynchronize)                                                                          \
    X(cuDriverGetVersion)                                                                          \
    X(cuGetErrorString)                                                                            \
    X(cuDeviceGetCount)                                                                            \
    X(cuDeviceGet)                                                                                 \
    X(cuDeviceGetName)                                                                             \
    X(cuDeviceTotalMem)                                                                            \
    X(cuDeviceGetAttribute)                                                                        \
    X(cuDevicePrimaryCtxRetain)                                                                    \
    X(cuDevicePrimaryCtxRelease)                                                                   \
    X(cuCtxPushCurrent)                                                                            \
    X(cuCtxPopCurrent)                                                                             \
    X(cuStreamCreateWithPriority)                                                                  \
    X(cuStreamDestroy)                                                                             \
    X(cuStreamSynchronize)                                                                         \
    X(cuStreamWaitEvent)                                                                           \
    X(cuEventCreate)                                                                               \
    X(cuEventDestroy)                                                                              \
    X(cuEventRecord)                                                                               \
    X(cuModuleLoadData)                                                                            \
    X(cuModuleUnload)                                                                              \
    X(cuModuleGetFunction)                                                                         \
    X(cuFuncSetAttribute)                                                                          \
    X(cuLaunchKernel)                                                                              \
    X(cuMemAlloc)                                                                                  \
    X(cuMemFree)                                                                                   \
    X(cuMemHostAlloc)                                                                              \
    X(cuMemFreeHost)                                                                               \
    X(cuMemGetInfo)                                                                                \
    X(cuPointerGetAttributes)                                                                      \
    X(cuMemcpyAsync)                                                                               \
    X(cuMemcpy2DAsync)                                                                             \
    X(cuMemsetD8Async)                                                                             \
    X(cuCtxSynchronize)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name */
#define FUNCTION_MEMBER(name) __typeof__(name) *name;
#define NAME_IN_LIBRARY(name) #name,
#define FUNCTION_NAME(name) NAME_IN_LIBRARY(name)

typedef struct cuda_driver {
    DRIVER_FUNCTIONS(FUNCTION_MEMBER)
    int version; /* the newest CUDA that it runs, such as 12040 for 12.4 */
} cuda_driver;

/* Filled once cuda_start_driver() has succeeded. */
extern cuda_driver driver;

/* Fails where there is no GPU, and in the child of a process that had started the driver. */
conv_status cuda_start_driver(conv_error *error);

/* library_bind() for a file that is sought in the folders of CONV_CUDA_LIBRARY_PATH, where the
 * system looks, and in the toolkits that can be found. */
bool cuda_find_library(const char *file, const char *const *names, void *table);

/* CONV_OK for CUDA_SUCCESS; otherwise an error that names the call and the cause. */
conv_status cuda_check(CUresult result, const char *call, conv_error *error);

#define CUDA_CALL(name, error, ...) cuda_check(driver.name(__VA_ARGS__), #name, error)

#endif
