#include "device.h"
#include "helper.h"

enum { MOST_PLATFORMS = 16, MOST_DEVICES = 64 };
enum { EXIT_KERNEL_REJECTED = 71 }; /* repeated in harness.py */

static cl_device_id chosen;

/* Devices are numbered across all platforms, so 0 is the course's choice. */
void hw6_choose_device(int number, FILE *report) {
    cl_platform_id platforms[MOST_PLATFORMS] = {0};
    cl_device_id devices[MOST_DEVICES];
    cl_uint found = 0, count;
    clGetPlatformIDs(MOST_PLATFORMS, platforms, NULL);
    for (int i = 0; i < MOST_PLATFORMS && platforms[i] && found < MOST_DEVICES; i++)
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, MOST_DEVICES - found, devices + found,
                           &count) == CL_SUCCESS)
            found += count;
    if ((cl_uint)number >= found || number >= MOST_DEVICES) {
        fputs("OpenCL has no usable device; install your GPU's driver, or `sudo apt install "
              "pocl-opencl-icd` to run on the CPU\n",
              stderr);
        exit(EXIT_FAILURE);
    }
    chosen = devices[number];
    char name[1024] = "";
    cl_device_type type = 0;
    clGetDeviceInfo(chosen, CL_DEVICE_NAME, sizeof name - 1, name, NULL);
    clGetDeviceInfo(chosen, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    fprintf(report, "device %s\n%s", name, type & CL_DEVICE_TYPE_CPU ? "is_cpu\n" : "");
}

void initCL(cl_device_id *device, cl_context *context, cl_program *program) {
    cl_int status;
    *device = chosen;
    *context = clCreateContext(NULL, 1, device, NULL, NULL, &status);
    CHECK(status, "clCreateContext");
    char *source = readSource("kernel.cl");
    *program = clCreateProgramWithSource(*context, 1, (const char **)&source, NULL, &status);
    free(source);
    CHECK(status, "clCreateProgramWithSource");
    if (clBuildProgram(*program, 1, device, NULL, NULL, NULL) == CL_SUCCESS)
        return;
    size_t size = 0;
    clGetProgramBuildInfo(*program, *device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = hw6_allocate(size + 1, 1);
    clGetProgramBuildInfo(*program, *device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    fputs(log, stderr);
    exit(EXIT_KERNEL_REJECTED);
}
