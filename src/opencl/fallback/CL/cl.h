/* The little of OpenCL's interface that conv uses, for a machine without Khronos's headers. The
 * compiler looks here last. The tests compare every name here with Khronos's. */
#ifndef CONV_OPENCL_FALLBACK_CL_H
#define CONV_OPENCL_FALLBACK_CL_H

#include <stddef.h>
#include <stdint.h>

#define CL_CALLBACK

typedef int32_t cl_int;
typedef uint32_t cl_uint, cl_bool, cl_platform_info, cl_device_info, cl_program_info,
    cl_program_build_info, cl_kernel_work_group_info, cl_event_info, cl_command_queue_info;
typedef uint64_t cl_ulong, cl_device_type, cl_command_queue_properties, cl_mem_flags, cl_map_flags;
typedef intptr_t cl_context_properties;
typedef float cl_float;

typedef struct _cl_platform_id *cl_platform_id;
typedef struct _cl_device_id *cl_device_id;
typedef struct _cl_context *cl_context;
typedef struct _cl_command_queue *cl_command_queue;
typedef struct _cl_mem *cl_mem;
typedef struct _cl_program *cl_program;
typedef struct _cl_kernel *cl_kernel;
typedef struct _cl_event *cl_event;

#define CL_BUILD_PROGRAM_FAILURE (-11)
#define CL_COMPLETE 0x0
#define CL_DEVICE_DOUBLE_FP_CONFIG 0x1032
#define CL_DEVICE_GLOBAL_MEM_SIZE 0x101F
#define CL_DEVICE_LOCAL_MEM_SIZE 0x1023
#define CL_DEVICE_MAX_CLOCK_FREQUENCY 0x100C
#define CL_DEVICE_MAX_COMPUTE_UNITS 0x1002
#define CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE 0x1020
#define CL_DEVICE_MAX_MEM_ALLOC_SIZE 0x1010
#define CL_DEVICE_MAX_PARAMETER_SIZE 0x1017
#define CL_DEVICE_MAX_WORK_GROUP_SIZE 0x1004
#define CL_DEVICE_MAX_WORK_ITEM_SIZES 0x1005
#define CL_DEVICE_NAME 0x102B
#define CL_DEVICE_SINGLE_FP_CONFIG 0x101B
#define CL_DEVICE_TYPE 0x1000
#define CL_DEVICE_TYPE_ALL 0xFFFFFFFF
#define CL_DEVICE_TYPE_GPU (1 << 2)
#define CL_DEVICE_VENDOR 0x102C
#define CL_DEVICE_VERSION 0x102F
#define CL_DRIVER_VERSION 0x102D
#define CL_EVENT_COMMAND_EXECUTION_STATUS 0x11D3
#define CL_FALSE 0
#define CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT (1 << 7)
#define CL_FP_DENORM (1 << 0)
#define CL_KERNEL_WORK_GROUP_SIZE 0x11B0
#define CL_MAP_READ (1 << 0)
#define CL_MAP_WRITE (1 << 1)
#define CL_MAP_WRITE_INVALIDATE_REGION (1 << 2)
#define CL_MEM_ALLOC_HOST_PTR (1 << 4)
#define CL_MEM_COPY_HOST_PTR (1 << 5)
#define CL_MEM_OBJECT_ALLOCATION_FAILURE (-4)
#define CL_MEM_READ_ONLY (1 << 2)
#define CL_MEM_READ_WRITE (1 << 0)
#define CL_OUT_OF_HOST_MEMORY (-6)
#define CL_PLATFORM_NAME 0x0902
#define CL_PROGRAM_BINARIES 0x1166
#define CL_PROGRAM_BINARY_SIZES 0x1165
#define CL_PROGRAM_BUILD_LOG 0x1183
#define CL_QUEUED 0x3
#define CL_QUEUE_CONTEXT 0x1090
#define CL_SUCCESS 0
#define CL_TRUE 1

#define OPENCL_FUNCTION(result, name, count, ...) result name(__VA_ARGS__);
#include "opencl/functions.h"

#endif
