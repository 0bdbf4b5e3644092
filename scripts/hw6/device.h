/* The part of the harness that differs between OpenCL and CUDA. */
#ifndef CONV_HW6_DEVICE_H
#define CONV_HW6_DEVICE_H

#include <CL/cl.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Makes device `number` the one to use, and describes it in the report. Where there is no such
 * device, it says why and ends the program. */
void hw6_choose_device(int number, FILE *report);

/* Builds kernel.cl with no options. Under CUDA it does nothing, and the handles stay empty. */
void initCL(cl_device_id *device, cl_context *context, cl_program *program);

#ifdef __cplusplus
}
#endif

#endif
