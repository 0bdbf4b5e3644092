/* The hand-in's host side. It stands alone, because the course takes only this file and its kernel.
 *
 * On a GPU the kernel takes a few microseconds, and the rest of a call is spent moving pixels. So:
 *  1. The queue, the kernel and the buffers are kept between calls.
 *  2. Pixels go through pinned memory, which the device reaches without the driver's help.
 *  3. Where it loses nothing they travel "narrow": as bytes there, and as shorts back.
 *  4. The image goes in strips, so the processor copies one while the device works on another.
 * The kernel, for its part, walks a list of the weights that are not zero. */
#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include "hostFE.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The course's -ffloat-store is meant for x87. With SSE2 it changes no result, and slows loops. */
#ifdef __SSE2__
#include <emmintrin.h>
#ifndef __clang__
#pragma GCC optimize("no-float-store")
#endif
#endif

enum { STRIPS = 2, GROUP_SIZE = 128, PREFETCH_BYTES = 2048 };

/* A weight, and where its pixel lies from the one being made. Repeated in the kernel. */
typedef struct {
    cl_int dx, dy;
    cl_float weight;
} tap;

/* An image on the device, and the pinned memory through which it travels. */
typedef struct {
    cl_mem on_device, pinned;
    void *staged; /* `pinned`, as the processor sees it */
} device_image;

/* What the last call worked with. Holding the kernel keeps its program alive, so a new program
 * never comes with the same handle. */
static struct {
    cl_program program;
    int width, height, filter_width;
    float *weights; /* a copy, to notice a change */

    cl_command_queue queue;
    cl_kernel kernel;
    size_t group_size;
    device_image input, output;
    cl_mem taps;
    int tap_count;
    bool sums_fit_shorts; /* on any image of bytes */
} kept;

/* hostFE() cannot return an error, so one ends the program, as with the course's CHECK. */
static void check(cl_int status, const char *action) {
    if (status == CL_SUCCESS)
        return;
    fprintf(stderr, "hostFE: cannot %s: OpenCL error %d\n", action, status);
    exit(EXIT_FAILURE);
}

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

/* ---- What is kept between calls ---- */

static device_image create_image(cl_context context) {
    size_t bytes = sizeof(float) * kept.width * kept.height;
    device_image image;
    cl_int status;
    image.on_device = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, &status);
    check(status, "allocate an image");
    /* OpenCL's way to get pinned memory is to map a buffer that the driver has allocated. */
    image.pinned = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, bytes, NULL, &status);
    check(status, "allocate pinned memory");
    image.staged = clEnqueueMapBuffer(kept.queue, image.pinned, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                                      0, bytes, 0, NULL, NULL, &status);
    check(status, "map pinned memory");
    return image;
}

static void release_image(device_image image) {
    clEnqueueUnmapMemObject(kept.queue, image.pinned, image.staged, 0, NULL, NULL);
    clFinish(kept.queue);
    clReleaseMemObject(image.pinned);
    clReleaseMemObject(image.on_device);
}

static void keep_objects(cl_device_id device, cl_context context, cl_program program, int width,
                         int height) {
    if (kept.program == program && kept.width == width && kept.height == height)
        return;
    if (kept.program) {
        release_image(kept.input);
        release_image(kept.output);
        clReleaseKernel(kept.kernel);
        clReleaseCommandQueue(kept.queue);
    }
    kept.program = program;
    kept.width = width;
    kept.height = height;
    kept.filter_width = 0; /* the taps may belong to another context */
    cl_int status;
    kept.queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "create a queue");
    kept.kernel = clCreateKernel(program, "convolution", &status);
    check(status, "create the kernel");
    size_t largest;
    check(clGetKernelWorkGroupInfo(kept.kernel, device, CL_KERNEL_WORK_GROUP_SIZE, sizeof largest,
                                   &largest, NULL),
          "size a work-group");
    kept.group_size = smaller(GROUP_SIZE, largest);
    kept.input = create_image(context);
    kept.output = create_image(context);
}

/* Puts a list of the non-zero weights on the device. */
static void keep_filter(cl_context context, int width, const float *weights) {
    size_t count = (size_t)width * width;
    if (kept.filter_width == width && memcmp(kept.weights, weights, count * sizeof(float)) == 0)
        return;
    if (kept.taps)
        clReleaseMemObject(kept.taps);
    free(kept.weights);
    kept.weights = malloc(count * sizeof(float));
    tap *taps = calloc(count, sizeof(tap));
    check(kept.weights && taps ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY, "list the weights");
    memcpy(kept.weights, weights, count * sizeof(float));
    kept.filter_width = width;
    kept.tap_count = 0;
    kept.sums_fit_shorts = true;
    float largest_sum = 0;
    for (int i = 0; i < width * width; i++) {
        if (weights[i] != 0)
            taps[kept.tap_count++] =
                (tap){i % width - width / 2, i / width - width / 2, weights[i]};
        largest_sum += UINT8_MAX * (weights[i] < 0 ? -weights[i] : weights[i]);
        kept.sums_fit_shorts &= largest_sum <= INT16_MAX && weights[i] == (int)weights[i];
    }
    cl_int status;
    kept.taps = clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                               count * sizeof(tap), taps, &status);
    check(status, "upload the weights");
    free(taps);
}

/* ---- Narrow pixels ---- */

/* The two copies below spend much of their time waiting for memory, unless they ask early. */
static void fetch_ahead(const void *to, const void *from) {
    __builtin_prefetch((const char *)to + PREFETCH_BYTES);
    __builtin_prefetch((const char *)from + PREFETCH_BYTES);
}

/* Returns whether every pixel was a whole number from 0 to 255. */
static bool pack_bytes(uint8_t *to, const float *from, size_t count) {
    size_t done = 0;
#ifdef __SSE2__
    __m128 changed = _mm_setzero_ps();
    for (; done + 16 <= count; done += 16) {
        fetch_ahead(to + done, from + done);
        __m128i levels[4];
        for (size_t i = 0; i < 4; i++) {
            __m128 pixels = _mm_loadu_ps(from + done + 4 * i);
            levels[i] = _mm_and_si128(_mm_cvttps_epi32(pixels), _mm_set1_epi32(UINT8_MAX));
            changed = _mm_or_ps(changed, _mm_cmpneq_ps(pixels, _mm_cvtepi32_ps(levels[i])));
        }
        _mm_storeu_si128((__m128i *)(to + done),
                         _mm_packus_epi16(_mm_packs_epi32(levels[0], levels[1]),
                                          _mm_packs_epi32(levels[2], levels[3])));
    }
    if (_mm_movemask_ps(changed))
        return false;
#endif
    for (; done < count; done++) {
        to[done] = from[done] >= 0 && from[done] <= UINT8_MAX ? (uint8_t)from[done] : 0;
        if (to[done] != from[done])
            return false;
    }
    return true;
}

static void unpack_shorts(float *to, const int16_t *from, size_t count) {
    size_t done = 0;
    for (; done + 16 <= count; done += 16) {
        fetch_ahead(to + done, from + done);
        for (size_t i = 0; i < 16; i++)
            to[done + i] = from[done + i];
    }
    for (; done < count; done++)
        to[done] = from[done];
}

/* ---- One call. A strip is the rows from `top` to just before `end`. ---- */

/* Returns false if the pixels were to travel narrow and cannot. */
static bool upload(const float *input, size_t top, size_t end, bool narrow) {
    size_t first = top * kept.width, count = (end - top) * kept.width;
    size_t size = narrow ? sizeof(uint8_t) : sizeof(float);
    void *staged = (char *)kept.input.staged + first * size;
    if (!narrow)
        memcpy(staged, input + first, count * size);
    else if (!pack_bytes(staged, input + first, count))
        return false;
    if (count > 0)
        check(clEnqueueWriteBuffer(kept.queue, kept.input.on_device, CL_FALSE, first * size,
                                   count * size, staged, 0, NULL, NULL),
              "upload the image");
    return true;
}

static void launch(size_t top, size_t end, bool narrow) {
    cl_mem buffers[] = {kept.input.on_device, kept.output.on_device, kept.taps};
    cl_int numbers[] = {kept.tap_count, kept.width, kept.height, narrow};
    for (cl_uint i = 0; i < 3; i++)
        check(clSetKernelArg(kept.kernel, i, sizeof(cl_mem), &buffers[i]), "pass a buffer");
    for (cl_uint i = 0; i < 4; i++)
        check(clSetKernelArg(kept.kernel, 3 + i, sizeof(cl_int), &numbers[i]), "pass a number");
    size_t groups_across = (kept.width - 1) / (4 * kept.group_size) + 1;
    size_t offset[] = {0, top}, group[] = {kept.group_size, 1};
    size_t items[] = {groups_across * kept.group_size, end - top};
    check(clEnqueueNDRangeKernel(kept.queue, kept.kernel, 2, offset, items, group, 0, NULL, NULL),
          "launch the kernel");
}

static cl_event start_download(size_t top, size_t end, bool narrow) {
    size_t row_bytes = kept.width * (narrow ? sizeof(int16_t) : sizeof(float));
    cl_event arrival;
    check(clEnqueueReadBuffer(kept.queue, kept.output.on_device, CL_FALSE, top * row_bytes,
                              (end - top) * row_bytes, (char *)kept.output.staged + top * row_bytes,
                              0, NULL, &arrival),
          "download the result");
    clFlush(kept.queue);
    return arrival;
}

static void finish_download(cl_event arrival, float *output, size_t top, size_t end, bool narrow) {
    check(clWaitForEvents(1, &arrival), "filter the image");
    clReleaseEvent(arrival);
    size_t first = top * kept.width, count = (end - top) * kept.width;
    if (narrow)
        unpack_shorts(output + first, (int16_t *)kept.output.staged + first, count);
    else
        memcpy(output + first, (float *)kept.output.staged + first, count * sizeof(float));
}

/* Returns false if the pixels were to travel narrow and cannot. */
static bool filter_in_strips(const float *input, float *output, bool narrow) {
    size_t height = kept.height, strips = smaller(STRIPS, height), uploaded = 0, started = 0;
    cl_event arrivals[STRIPS];
    for (; started < strips; started++) {
        size_t top = height * started / strips, end = height * (started + 1) / strips;
        size_t needed = smaller(end + kept.filter_width / 2, height); /* the filter reaches down */
        if (!upload(input, uploaded, needed, narrow))
            break;
        uploaded = needed;
        launch(top, end, narrow);
        arrivals[started] = start_download(top, end, narrow);
    }
    for (size_t i = 0; i < started; i++)
        finish_download(arrivals[i], output, height * i / strips, height * (i + 1) / strips,
                        narrow);
    return started == strips;
}

/* The course's prototype has no const. NOLINTNEXTLINE(readability-non-const-parameter) */
void hostFE(int filterWidth, float *filter, int imageHeight, int imageWidth, float *inputImage,
            float *outputImage, cl_device_id *device, cl_context *context, cl_program *program) {
    if (filterWidth < 1 || imageHeight < 1 || imageWidth < 1)
        return;
    keep_objects(*device, *context, *program, imageWidth, imageHeight);
    keep_filter(*context, filterWidth, filter);
    if (!kept.sums_fit_shorts || !filter_in_strips(inputImage, outputImage, true))
        filter_in_strips(inputImage, outputImage, false);
}
