/* Finding OpenCL devices. They are numbered across all platforms. */
#ifndef CONV_OPENCL_DEVICES_H
#define CONV_OPENCL_DEVICES_H

#include <CL/cl.h>

#include "conv.h"

/* As backend.list. */
int opencl_list_devices(conv_device *devices, int capacity, conv_error *why);

/* Device `number`; for -1, a GPU on any platform before any other device; or ANY_GPU. When there is
 * no device at all, the message says how to get one. This also opens the loader. */
conv_status opencl_find_device(int number, cl_device_id *found, conv_device *description,
                               conv_error *error);

/* CONV_OK for CL_SUCCESS; otherwise an error that names the call and the code. */
conv_status opencl_check(cl_int code, const char *call, conv_error *error);

#endif
