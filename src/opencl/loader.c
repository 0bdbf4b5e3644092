#include "opencl/loader.h"

#include <CL/cl.h>
#include <dlfcn.h>
#include <stdatomic.h>

#include "base/error.h"
#include "os/fork.h"

static _Atomic(void *) library;
static atomic_uint opened_in; /* a fork generation */

conv_status opencl_open_loader(conv_error *error) {
    unsigned first = 0;
    if (!atomic_compare_exchange_strong(&opened_in, &first, fork_generation()) &&
        first != fork_generation())
        return FAIL(error, CONV_ERROR_DEVICE,
                    "OpenCL was started before this process was forked, and cannot survive that; "
                    "use the cpu back end here, or start workers with exec or \"spawn\"");
    if (library)
        return CONV_OK;
    /* A preloaded implementation, such as Oclgrind's, comes first, as it would for the linker. */
    library = dlopen(dlsym(RTLD_DEFAULT, "clGetPlatformIDs") ? NULL : "libOpenCL.so.1", RTLD_NOW);
    return library ? CONV_OK
                   : FAIL(error, CONV_ERROR_DEVICE,
                          "no OpenCL device was found: there is no loader (libOpenCL.so.1); "
                          "install ocl-icd-libopencl1 and your GPU's OpenCL driver, or "
                          "pocl-opencl-icd to run OpenCL on the CPU");
}

/* PARAMETERS_N names N types, and ARGUMENTS_N lists those names. */
#define PARAMETERS_1(type) type a1
#define PARAMETERS_2(type, ...) type a2, PARAMETERS_1(__VA_ARGS__)
#define PARAMETERS_3(type, ...) type a3, PARAMETERS_2(__VA_ARGS__)
#define PARAMETERS_4(type, ...) type a4, PARAMETERS_3(__VA_ARGS__)
#define PARAMETERS_5(type, ...) type a5, PARAMETERS_4(__VA_ARGS__)
#define PARAMETERS_6(type, ...) type a6, PARAMETERS_5(__VA_ARGS__)
#define PARAMETERS_7(type, ...) type a7, PARAMETERS_6(__VA_ARGS__)
#define PARAMETERS_9(type, next, ...) type a9, next a8, PARAMETERS_7(__VA_ARGS__)
#define PARAMETERS_10(type, ...) type a10, PARAMETERS_9(__VA_ARGS__)
#define PARAMETERS_14(a, b, c, d, ...) a a14, b a13, c a12, d a11, PARAMETERS_10(__VA_ARGS__)
#define ARGUMENTS_1 a1
#define ARGUMENTS_2 a2, ARGUMENTS_1
#define ARGUMENTS_3 a3, ARGUMENTS_2
#define ARGUMENTS_4 a4, ARGUMENTS_3
#define ARGUMENTS_5 a5, ARGUMENTS_4
#define ARGUMENTS_6 a6, ARGUMENTS_5
#define ARGUMENTS_7 a7, ARGUMENTS_6
#define ARGUMENTS_9 a9, a8, ARGUMENTS_7
#define ARGUMENTS_10 a10, ARGUMENTS_9
#define ARGUMENTS_14 a14, a13, a12, a11, ARGUMENTS_10

/* The compiler checks each against cl.h. All are in OpenCL 1.2, so every loader has them. */
#define FORWARD(result, name, count, ...)                                                          \
    result name(PARAMETERS_##count(__VA_ARGS__)) {                                                 \
        static _Atomic(void *) found;                                                              \
        if (!found)                                                                                \
            found = dlsym(library, #name);                                                         \
        return ((__typeof__(name) *)found)(ARGUMENTS_##count);                                     \
    }

#define ANSWER size_t, void *, size_t *
#define EVENTS cl_uint, const cl_event *, cl_event *
#define RECTANGLE const size_t *, const size_t *, const size_t *, size_t, size_t, size_t, size_t

typedef void CL_CALLBACK context_callback(const char *, const void *, size_t, void *);
typedef void CL_CALLBACK build_callback(cl_program, void *);

FORWARD(cl_int, clGetPlatformIDs, 3, cl_uint, cl_platform_id *, cl_uint *)
FORWARD(cl_int, clGetPlatformInfo, 5, cl_platform_id, cl_platform_info, ANSWER)
FORWARD(cl_int, clGetDeviceIDs, 5, cl_platform_id, cl_device_type, cl_uint, cl_device_id *,
        cl_uint *)
FORWARD(cl_int, clGetDeviceInfo, 5, cl_device_id, cl_device_info, ANSWER)

FORWARD(cl_context, clCreateContext, 6, const cl_context_properties *, cl_uint,
        const cl_device_id *, context_callback *, void *, cl_int *)
FORWARD(cl_int, clReleaseContext, 1, cl_context)
FORWARD(cl_command_queue, clCreateCommandQueue, 4, cl_context, cl_device_id,
        cl_command_queue_properties, cl_int *)
FORWARD(cl_int, clReleaseCommandQueue, 1, cl_command_queue)
FORWARD(cl_mem, clCreateBuffer, 5, cl_context, cl_mem_flags, size_t, void *, cl_int *)
FORWARD(cl_int, clReleaseMemObject, 1, cl_mem)

FORWARD(cl_program, clCreateProgramWithSource, 5, cl_context, cl_uint, const char **,
        const size_t *, cl_int *)
FORWARD(cl_program, clCreateProgramWithBinary, 7, cl_context, cl_uint, const cl_device_id *,
        const size_t *, const unsigned char **, cl_int *, cl_int *)
FORWARD(cl_int, clBuildProgram, 6, cl_program, cl_uint, const cl_device_id *, const char *,
        build_callback *, void *)
FORWARD(cl_int, clGetProgramInfo, 5, cl_program, cl_program_info, ANSWER)
FORWARD(cl_int, clGetProgramBuildInfo, 6, cl_program, cl_device_id, cl_program_build_info, ANSWER)
FORWARD(cl_int, clReleaseProgram, 1, cl_program)
FORWARD(cl_kernel, clCreateKernel, 3, cl_program, const char *, cl_int *)
FORWARD(cl_int, clSetKernelArg, 4, cl_kernel, cl_uint, size_t, const void *)
FORWARD(cl_int, clGetKernelWorkGroupInfo, 6, cl_kernel, cl_device_id, cl_kernel_work_group_info,
        ANSWER)
FORWARD(cl_int, clReleaseKernel, 1, cl_kernel)

FORWARD(cl_int, clEnqueueNDRangeKernel, 9, cl_command_queue, cl_kernel, cl_uint, const size_t *,
        const size_t *, const size_t *, EVENTS)
FORWARD(cl_int, clEnqueueReadBuffer, 9, cl_command_queue, cl_mem, cl_bool, size_t, size_t, void *,
        EVENTS)
FORWARD(cl_int, clEnqueueWriteBuffer, 9, cl_command_queue, cl_mem, cl_bool, size_t, size_t,
        const void *, EVENTS)
FORWARD(cl_int, clEnqueueReadBufferRect, 14, cl_command_queue, cl_mem, cl_bool, RECTANGLE, void *,
        EVENTS)
FORWARD(cl_int, clEnqueueWriteBufferRect, 14, cl_command_queue, cl_mem, cl_bool, RECTANGLE,
        const void *, EVENTS)
FORWARD(cl_int, clEnqueueCopyBuffer, 9, cl_command_queue, cl_mem, cl_mem, size_t, size_t, size_t,
        EVENTS)
FORWARD(cl_int, clEnqueueFillBuffer, 9, cl_command_queue, cl_mem, const void *, size_t, size_t,
        size_t, EVENTS)
FORWARD(void *, clEnqueueMapBuffer, 10, cl_command_queue, cl_mem, cl_bool, cl_map_flags, size_t,
        size_t, EVENTS, cl_int *)
FORWARD(cl_int, clEnqueueUnmapMemObject, 6, cl_command_queue, cl_mem, void *, EVENTS)
FORWARD(cl_int, clEnqueueMarkerWithWaitList, 4, cl_command_queue, EVENTS)
FORWARD(cl_int, clFlush, 1, cl_command_queue)
FORWARD(cl_int, clFinish, 1, cl_command_queue)

FORWARD(cl_int, clWaitForEvents, 2, cl_uint, const cl_event *)
FORWARD(cl_int, clGetEventInfo, 5, cl_event, cl_event_info, ANSWER)
FORWARD(cl_int, clReleaseEvent, 1, cl_event)
