/* A plain solution, from which docs/report.md leads to the hand-in. Run it with
 *
 *     ./conv -f 1 --solution docs/examples/plain
 *
 * The harness has already chosen the device, and built kernel.cl into `program`. */
#include "hostFE.h"
#include "helper.h"

/* A buffer that stands for our own memory. The driver moves the bytes when they are needed. */
static cl_mem wrap(cl_context context, cl_mem_flags access, float *values, size_t count) {
    cl_int status;
    cl_mem buffer = clCreateBuffer(context, access | CL_MEM_USE_HOST_PTR, count * sizeof(float),
                                   values, &status);
    CHECK(status, "clCreateBuffer");
    return buffer;
}

void hostFE(int filterWidth, float *filter, int imageHeight, int imageWidth, float *inputImage,
            float *outputImage, cl_device_id *device, cl_context *context, cl_program *program) {
    cl_int status;
    size_t pixels = (size_t)imageWidth * imageHeight;

    /* 1. A queue, which carries commands to the device in order. */
    cl_command_queue queue = clCreateCommandQueue(*context, *device, 0, &status);
    CHECK(status, "clCreateCommandQueue");

    /* 2. The data. */
    cl_mem input = wrap(*context, CL_MEM_READ_ONLY, inputImage, pixels);
    cl_mem output = wrap(*context, CL_MEM_WRITE_ONLY, outputImage, pixels);
    cl_mem weights = wrap(*context, CL_MEM_READ_ONLY, filter, (size_t)filterWidth * filterWidth);

    /* 3. The kernel and its arguments. */
    cl_kernel kernel = clCreateKernel(*program, "convolution", &status);
    CHECK(status, "clCreateKernel");
    clSetKernelArg(kernel, 0, sizeof input, &input);
    clSetKernelArg(kernel, 1, sizeof output, &output);
    clSetKernelArg(kernel, 2, sizeof weights, &weights);
    clSetKernelArg(kernel, 3, sizeof filterWidth, &filterWidth);

    /* 4. One work-item for each pixel, in work-groups of the driver's choice. */
    size_t items[] = {imageWidth, imageHeight};
    status = clEnqueueNDRangeKernel(queue, kernel, 2, NULL, items, NULL, 0, NULL, NULL);
    CHECK(status, "clEnqueueNDRangeKernel");

    /* 5. Mapping the output waits for the kernel, and brings the result to outputImage. */
    clEnqueueMapBuffer(queue, output, CL_TRUE, CL_MAP_READ, 0, pixels * sizeof(float), 0, NULL,
                       NULL, &status);
    CHECK(status, "clEnqueueMapBuffer");

    /* It releases nothing, which is the fastest plain way and will do for the course's ten calls.
     * A real program must release each object, or keep it for the next call as the hand-in does. */
}
