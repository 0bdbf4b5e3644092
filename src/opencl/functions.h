/* The functions of OpenCL that conv calls. All are in version 1.2, so every loader has them.
 * Define OPENCL_FUNCTION(result, name, count of parameters, their types...) first. */
#define ANSWER size_t, void *, size_t *
#define EVENTS cl_uint, const cl_event *, cl_event *
#define RECTANGLE const size_t *, const size_t *, const size_t *, size_t, size_t, size_t, size_t

typedef void CL_CALLBACK context_callback(const char *, const void *, size_t, void *);
typedef void CL_CALLBACK build_callback(cl_program, void *);

OPENCL_FUNCTION(cl_int, clGetPlatformIDs, 3, cl_uint, cl_platform_id *, cl_uint *)
OPENCL_FUNCTION(cl_int, clGetPlatformInfo, 5, cl_platform_id, cl_platform_info, ANSWER)
OPENCL_FUNCTION(cl_int, clGetDeviceIDs, 5, cl_platform_id, cl_device_type, cl_uint, cl_device_id *,
                cl_uint *)
OPENCL_FUNCTION(cl_int, clGetDeviceInfo, 5, cl_device_id, cl_device_info, ANSWER)

OPENCL_FUNCTION(cl_context, clCreateContext, 6, const cl_context_properties *, cl_uint,
                const cl_device_id *, context_callback *, void *, cl_int *)
OPENCL_FUNCTION(cl_int, clReleaseContext, 1, cl_context)
OPENCL_FUNCTION(cl_command_queue, clCreateCommandQueue, 4, cl_context, cl_device_id,
                cl_command_queue_properties, cl_int *)
OPENCL_FUNCTION(cl_int, clGetCommandQueueInfo, 5, cl_command_queue, cl_command_queue_info, size_t,
                void *, size_t *)
OPENCL_FUNCTION(cl_int, clReleaseCommandQueue, 1, cl_command_queue)
OPENCL_FUNCTION(cl_mem, clCreateBuffer, 5, cl_context, cl_mem_flags, size_t, void *, cl_int *)
OPENCL_FUNCTION(cl_int, clReleaseMemObject, 1, cl_mem)

OPENCL_FUNCTION(cl_program, clCreateProgramWithSource, 5, cl_context, cl_uint, const char **,
                const size_t *, cl_int *)
OPENCL_FUNCTION(cl_program, clCreateProgramWithBinary, 7, cl_context, cl_uint, const cl_device_id *,
                const size_t *, const unsigned char **, cl_int *, cl_int *)
OPENCL_FUNCTION(cl_int, clBuildProgram, 6, cl_program, cl_uint, const cl_device_id *, const char *,
                build_callback *, void *)
OPENCL_FUNCTION(cl_int, clGetProgramInfo, 5, cl_program, cl_program_info, ANSWER)
OPENCL_FUNCTION(cl_int, clGetProgramBuildInfo, 6, cl_program, cl_device_id, cl_program_build_info,
                ANSWER)
OPENCL_FUNCTION(cl_int, clReleaseProgram, 1, cl_program)
OPENCL_FUNCTION(cl_kernel, clCreateKernel, 3, cl_program, const char *, cl_int *)
OPENCL_FUNCTION(cl_int, clSetKernelArg, 4, cl_kernel, cl_uint, size_t, const void *)
OPENCL_FUNCTION(cl_int, clGetKernelWorkGroupInfo, 6, cl_kernel, cl_device_id,
                cl_kernel_work_group_info, ANSWER)
OPENCL_FUNCTION(cl_int, clReleaseKernel, 1, cl_kernel)

OPENCL_FUNCTION(cl_int, clEnqueueNDRangeKernel, 9, cl_command_queue, cl_kernel, cl_uint,
                const size_t *, const size_t *, const size_t *, EVENTS)
OPENCL_FUNCTION(cl_int, clEnqueueReadBuffer, 9, cl_command_queue, cl_mem, cl_bool, size_t, size_t,
                void *, EVENTS)
OPENCL_FUNCTION(cl_int, clEnqueueWriteBuffer, 9, cl_command_queue, cl_mem, cl_bool, size_t, size_t,
                const void *, EVENTS)
OPENCL_FUNCTION(cl_int, clEnqueueReadBufferRect, 14, cl_command_queue, cl_mem, cl_bool, RECTANGLE,
                void *, EVENTS)
OPENCL_FUNCTION(cl_int, clEnqueueWriteBufferRect, 14, cl_command_queue, cl_mem, cl_bool, RECTANGLE,
                const void *, EVENTS)
OPENCL_FUNCTION(cl_int, clEnqueueCopyBuffer, 9, cl_command_queue, cl_mem, cl_mem, size_t, size_t,
                size_t, EVENTS)
OPENCL_FUNCTION(cl_int, clEnqueueFillBuffer, 9, cl_command_queue, cl_mem, const void *, size_t,
                size_t, size_t, EVENTS)
OPENCL_FUNCTION(void *, clEnqueueMapBuffer, 10, cl_command_queue, cl_mem, cl_bool, cl_map_flags,
                size_t, size_t, EVENTS, cl_int *)
OPENCL_FUNCTION(cl_int, clEnqueueUnmapMemObject, 6, cl_command_queue, cl_mem, void *, EVENTS)
OPENCL_FUNCTION(cl_int, clEnqueueMarkerWithWaitList, 4, cl_command_queue, EVENTS)
OPENCL_FUNCTION(cl_int, clFlush, 1, cl_command_queue)
OPENCL_FUNCTION(cl_int, clFinish, 1, cl_command_queue)

OPENCL_FUNCTION(cl_int, clWaitForEvents, 2, cl_uint, const cl_event *)
OPENCL_FUNCTION(cl_int, clGetEventInfo, 5, cl_event, cl_event_info, ANSWER)
OPENCL_FUNCTION(cl_int, clReleaseEvent, 1, cl_event)

#undef ANSWER
#undef EVENTS
#undef RECTANGLE
#undef OPENCL_FUNCTION
