/* The host side of the course's OpenCL convolution. It stands alone, because the course takes this
 * file and its kernel and nothing else.
 *
 * On a GPU a call is nearly all transfer, so the work here is in moving pixels:
 *  - Device objects are kept between calls.
 *  - Pinned images travel directly. Others are copied through pinned memory in strips, so that the
 *    processor's copies overlap the device's.
 *  - Those copies take most of the time. Where every pixel turns out to be a byte and every sum
 *    must fit a short, they travel "narrow", as bytes and shorts, which loses nothing. */
#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include "hostFE.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* The course's -ffloat-store is meant for x87. With SSE2 it changes no result, and slows loops. */
#ifdef __SSE2__
#include <emmintrin.h>
#ifndef __clang__
#pragma GCC optimize("no-float-store")
#endif
#endif

float *host_fe_allocate_image(size_t pixels, cl_device_id device, cl_context context);
void host_fe_free_image(float *image);
cl_int host_fe_status(void);
void host_fe_release(void);

/* These two are repeated in the kernel. */
enum { ROWS = 2 };

typedef struct {
    cl_int dx, dy;
    cl_float weight;
} tap;

enum { STRIPS = 2, PREFERRED_GROUP_SIZE = 128, MOST_TAPS_PER_LAUNCH = 4096 };

/* A status beside OpenCL's, which are 0 or less. */
enum { NOT_BYTES = 1 };

#define RETURN_ON_ERROR(call)                                                                      \
    do {                                                                                           \
        cl_int code = (call);                                                                      \
        if (code != CL_SUCCESS)                                                                    \
            return code;                                                                           \
    } while (0)

/* Host memory that the device can reach: a buffer that stays mapped. */
typedef struct pinned {
    struct pinned *next;
    cl_context context;
    cl_command_queue queue;
    cl_mem buffer;
    float *pixels;
    size_t count;
} pinned;

/* The non-zero weights, in parts that each fit constant memory. */
typedef struct {
    float *weights; /* a copy, to notice a change */
    int width, reach;
    int sums_fit_shorts; /* on any image of bytes */
    int tap_count, part_count;
    cl_mem *parts;
} device_filter;

/* Holding the kernel and the queue keeps the program and the context alive, so a new one can never
 * come with the same handle. */
static struct {
    cl_device_id device;
    cl_context context;
    cl_program program;
    cl_command_queue queue;
    cl_kernel kernel;
    size_t group[2];
    int taps_per_launch;
    device_filter filter;
    size_t capacity; /* in pixels, of what follows */
    cl_mem input, output;
    pinned *staged_input, *staged_output;
} kept;

static pinned *allocated_images;
static cl_int last_status;

static int smaller(int a, int b) {
    return a < b ? a : b;
}

static void release_buffer(cl_mem *buffer) {
    if (*buffer)
        clReleaseMemObject(*buffer);
    *buffer = NULL;
}

/* ---- Pinned memory ---- */

static void unpin(pinned *memory) {
    if (!memory)
        return;
    if (memory->pixels) {
        clEnqueueUnmapMemObject(memory->queue, memory->buffer, memory->pixels, 0, NULL, NULL);
        clFinish(memory->queue);
    }
    release_buffer(&memory->buffer);
    if (memory->queue)
        clReleaseCommandQueue(memory->queue);
    free(memory);
}

static cl_int pin(size_t count, cl_device_id device, cl_context context, pinned **result) {
    pinned *memory = calloc(1, sizeof *memory);
    if (!memory)
        return CL_OUT_OF_HOST_MEMORY;
    memory->context = context;
    memory->count = count;
    size_t bytes = count * sizeof(float);
    cl_int status;
    memory->queue = clCreateCommandQueue(context, device, 0, &status);
    if (status == CL_SUCCESS)
        memory->buffer = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, bytes, NULL, &status);
    if (status == CL_SUCCESS)
        memory->pixels =
            clEnqueueMapBuffer(memory->queue, memory->buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                               0, bytes, 0, NULL, NULL, &status);
    if (status == CL_SUCCESS)
        *result = memory;
    else
        unpin(memory);
    return status;
}

float *host_fe_allocate_image(size_t pixels, cl_device_id device, cl_context context) {
    pinned *memory = NULL;
    last_status = pin(pixels, device, context, &memory);
    if (!memory)
        return NULL;
    memory->next = allocated_images;
    allocated_images = memory;
    return memory->pixels;
}

void host_fe_free_image(float *image) {
    for (pinned **link = &allocated_images; *link; link = &(*link)->next)
        if ((*link)->pixels == image) {
            pinned *memory = *link;
            *link = memory->next;
            unpin(memory);
            return;
        }
}

static const pinned *find_pinned(const float *image, size_t pixels) {
    for (const pinned *memory = allocated_images; memory; memory = memory->next)
        if (memory->pixels == image && memory->count >= pixels && memory->context == kept.context)
            return memory;
    return NULL;
}

/* ---- What is kept between calls ---- */

static void release_filter(void) {
    for (int part = 0; part < kept.filter.part_count; part++)
        release_buffer(&kept.filter.parts[part]);
    free(kept.filter.parts);
    free(kept.filter.weights);
    memset(&kept.filter, 0, sizeof kept.filter);
}

static void release_images(void) {
    release_buffer(&kept.input);
    release_buffer(&kept.output);
    unpin(kept.staged_input);
    unpin(kept.staged_output);
    kept.staged_input = kept.staged_output = NULL;
    kept.capacity = 0;
}

void host_fe_release(void) {
    if (kept.queue)
        clFinish(kept.queue);
    release_filter();
    release_images();
    if (kept.kernel)
        clReleaseKernel(kept.kernel);
    if (kept.queue)
        clReleaseCommandQueue(kept.queue);
    memset(&kept, 0, sizeof kept);
}

/* One row of a group is as wide as the device runs in step. */
static cl_int choose_group(void) {
    size_t largest, multiple, sides[16];
    RETURN_ON_ERROR(clGetKernelWorkGroupInfo(kept.kernel, kept.device, CL_KERNEL_WORK_GROUP_SIZE,
                                             sizeof largest, &largest, NULL));
    RETURN_ON_ERROR(clGetKernelWorkGroupInfo(kept.kernel, kept.device,
                                             CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE,
                                             sizeof multiple, &multiple, NULL));
    RETURN_ON_ERROR(
        clGetDeviceInfo(kept.device, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof sides, sides, NULL));
    int items = smaller((int)largest, PREFERRED_GROUP_SIZE);
    int across = smaller(smaller((int)multiple, items), (int)sides[0]);
    kept.group[0] = (size_t)across;
    kept.group[1] = (size_t)smaller(items / across, (int)sides[1]);
    return CL_SUCCESS;
}

static cl_int keep_device(cl_device_id device, cl_context context, cl_program program) {
    if (kept.kernel && kept.device == device && kept.context == context && kept.program == program)
        return CL_SUCCESS;
    host_fe_release();
    kept.device = device;
    kept.context = context;
    kept.program = program;
    cl_int status;
    kept.queue = clCreateCommandQueue(context, device, 0, &status);
    RETURN_ON_ERROR(status);
    kept.kernel = clCreateKernel(program, "convolution", &status);
    RETURN_ON_ERROR(status);
    cl_ulong constant_bytes;
    RETURN_ON_ERROR(clGetDeviceInfo(device, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE,
                                    sizeof constant_bytes, &constant_bytes, NULL));
    kept.taps_per_launch = constant_bytes / sizeof(tap) < MOST_TAPS_PER_LAUNCH
                               ? (int)(constant_bytes / sizeof(tap))
                               : MOST_TAPS_PER_LAUNCH;
    return choose_group();
}

static void list_taps(device_filter *filter, tap *taps) {
    int centre = filter->width / 2;
    double largest_sum = 0;
    for (int j = 0; j < filter->width; j++)
        for (int i = 0; i < filter->width; i++) {
            tap next = {i - centre, j - centre, filter->weights[j * filter->width + i]};
            if (next.weight == 0)
                continue;
            taps[filter->tap_count++] = next;
            int distance = abs(next.dx) > abs(next.dy) ? abs(next.dx) : abs(next.dy);
            if (distance > filter->reach)
                filter->reach = distance;
            float size = next.weight < 0 ? -next.weight : next.weight;
            int is_whole = size <= INT16_MAX && size == (float)(int)size;
            largest_sum += is_whole ? size * UINT8_MAX : INFINITY;
        }
    filter->sums_fit_shorts = largest_sum <= INT16_MAX;
}

static int taps_in_part(int part) {
    return smaller(kept.filter.tap_count - part * kept.taps_per_launch, kept.taps_per_launch);
}

/* A filter of zeros still has one part, whose launch writes the zeros. */
static cl_int upload_taps(tap *taps) {
    cl_int status;
    int part = 0;
    do {
        size_t count = taps_in_part(part) > 0 ? (size_t)taps_in_part(part) : 1;
        kept.filter.parts[part] = clCreateBuffer(
            kept.context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, count * sizeof(tap),
            taps + (size_t)part * kept.taps_per_launch, &status);
        kept.filter.part_count = ++part;
    } while (status == CL_SUCCESS && taps_in_part(part) > 0);
    return status;
}

static cl_int keep_filter(int width, const float *weights) {
    size_t count = (size_t)width * (size_t)width;
    if (kept.filter.weights && kept.filter.width == width &&
        memcmp((const void *)kept.filter.weights, (const void *)weights, count * sizeof(float)) ==
            0)
        return CL_SUCCESS;
    release_filter();
    kept.filter.width = width;
    kept.filter.weights = malloc(count * sizeof(float));
    kept.filter.parts = calloc(count / (size_t)kept.taps_per_launch + 1, sizeof(cl_mem));
    tap *taps = calloc(count, sizeof(tap));
    cl_int status = CL_OUT_OF_HOST_MEMORY;
    if (kept.filter.weights && kept.filter.parts && taps) {
        memcpy(kept.filter.weights, weights, count * sizeof(float));
        list_taps(&kept.filter, taps);
        status = upload_taps(taps);
    }
    free(taps);
    return status;
}

static cl_int keep_images(size_t pixels) {
    if (pixels <= kept.capacity)
        return CL_SUCCESS;
    release_images();
    cl_int status;
    kept.input =
        clCreateBuffer(kept.context, CL_MEM_READ_ONLY, pixels * sizeof(float), NULL, &status);
    RETURN_ON_ERROR(status);
    kept.output =
        clCreateBuffer(kept.context, CL_MEM_READ_WRITE, pixels * sizeof(float), NULL, &status);
    kept.capacity = pixels;
    return status;
}

/* ---- Narrow pixels ---- */

/* Returns whether every pixel was a whole number from 0 to 255. */
static int pack_bytes(uint8_t *to, const float *from, size_t count) {
    size_t done = 0;
#ifdef __SSE2__
    __m128 changed = _mm_setzero_ps();
    for (; done + 16 <= count; done += 16) {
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
        return 0;
#endif
    for (; done < count; done++) {
        to[done] = from[done] >= 0 && from[done] <= UINT8_MAX ? (uint8_t)from[done] : 0;
        if ((float)to[done] != from[done])
            return 0;
    }
    return 1;
}

static void unpack_shorts(float *to, const int16_t *from, size_t count) {
    for (size_t i = 0; i < count; i++)
        to[i] = from[i];
}

/* ---- One call ---- */

typedef struct {
    int width, height, strips, narrow;
    const float *input;
    float *output;
    void *staged_input, *staged_output; /* NULL for an image that is pinned already */
    cl_event arrivals[STRIPS];
} request;

static size_t whole_groups(int items, size_t group) {
    return ((size_t)items + group - 1) / group * group;
}

static cl_int launch(const request *job, int first_row, int end_row) {
    size_t items[2] = {whole_groups((job->width + 3) / 4, kept.group[0]),
                       whole_groups((end_row - first_row + ROWS - 1) / ROWS, kept.group[1])};
    for (int part = 0; part < kept.filter.part_count; part++) {
        cl_mem buffers[] = {kept.input, kept.output, kept.filter.parts[part]};
        cl_int numbers[] = {taps_in_part(part), kept.filter.reach, job->width, job->height,
                            first_row,          end_row,           part > 0,   job->narrow};
        cl_uint argument = 0;
        for (size_t i = 0; i < sizeof buffers / sizeof(cl_mem); i++)
            RETURN_ON_ERROR(clSetKernelArg(kept.kernel, argument++, sizeof(cl_mem), &buffers[i]));
        for (size_t i = 0; i < sizeof numbers / sizeof(cl_int); i++)
            RETURN_ON_ERROR(clSetKernelArg(kept.kernel, argument++, sizeof(cl_int), &numbers[i]));
        RETURN_ON_ERROR(clEnqueueNDRangeKernel(kept.queue, kept.kernel, 2, NULL, items, kept.group,
                                               0, NULL, NULL));
    }
    return CL_SUCCESS;
}

static int strip_start(const request *job, int strip) {
    return (int)((int64_t)job->height * strip / job->strips);
}

/* The input pixels that the strips before this one need. */
static size_t pixels_needed(const request *job, int strip) {
    int rows = strip ? smaller(strip_start(job, strip) + kept.filter.reach, job->height) : 0;
    return (size_t)rows * (size_t)job->width;
}

static cl_int send_strip(const request *job, int strip) {
    size_t first = pixels_needed(job, strip), count = pixels_needed(job, strip + 1) - first;
    size_t size = job->narrow ? sizeof(uint8_t) : sizeof(float);
    const void *source = job->input + first;
    if (job->staged_input) {
        uint8_t *staged = (uint8_t *)job->staged_input + first * size;
        if (!job->narrow)
            memcpy(staged, source, count * size);
        else if (!pack_bytes(staged, source, count))
            return NOT_BYTES;
        source = staged;
    }
    if (count > 0)
        RETURN_ON_ERROR(clEnqueueWriteBuffer(kept.queue, kept.input, CL_FALSE, first * size,
                                             count * size, source, 0, NULL, NULL));
    return CL_SUCCESS;
}

/* Queues the strip's work, and the return of its results. */
static cl_int filter_strip(request *job, int strip) {
    int top = strip_start(job, strip), end = strip_start(job, strip + 1);
    size_t row_bytes = (size_t)job->width * (job->narrow ? sizeof(int16_t) : sizeof(float));
    size_t offset = (size_t)top * row_bytes;
    char *target = job->staged_output ? job->staged_output : (void *)job->output;
    RETURN_ON_ERROR(launch(job, top, end));
    RETURN_ON_ERROR(clEnqueueReadBuffer(kept.queue, kept.output, CL_FALSE, offset,
                                        (size_t)(end - top) * row_bytes, target + offset, 0, NULL,
                                        &job->arrivals[strip]));
    return clFlush(kept.queue);
}

static cl_int receive_strip(const request *job, int strip) {
    RETURN_ON_ERROR(clWaitForEvents(1, &job->arrivals[strip]));
    size_t first = (size_t)strip_start(job, strip) * (size_t)job->width;
    size_t end = (size_t)strip_start(job, strip + 1) * (size_t)job->width;
    if (job->narrow)
        unpack_shorts(job->output + first, (int16_t *)job->staged_output + first, end - first);
    else if (job->staged_output)
        memcpy(job->output + first, (float *)job->staged_output + first,
               (end - first) * sizeof(float));
    return CL_SUCCESS;
}

static cl_int choose_staging(const float *image, size_t pixels, pinned **staging, void **staged) {
    if (find_pinned(image, pixels))
        return CL_SUCCESS;
    if (!*staging)
        RETURN_ON_ERROR(pin(kept.capacity, kept.device, kept.context, staging));
    *staged = (*staging)->pixels;
    return CL_SUCCESS;
}

/* Writes no output unless every strip was sent. */
static cl_int run_strips(request job) {
    cl_int status = CL_SUCCESS;
    for (int strip = 0; strip < job.strips && status == CL_SUCCESS; strip++) {
        status = send_strip(&job, strip);
        if (status == CL_SUCCESS)
            status = filter_strip(&job, strip);
    }
    for (int strip = 0; strip < job.strips && job.arrivals[strip]; strip++) {
        if (status == CL_SUCCESS)
            status = receive_strip(&job, strip);
        else
            clWaitForEvents(1, &job.arrivals[strip]);
        clReleaseEvent(job.arrivals[strip]);
    }
    return status;
}

static cl_int filter_image(request job) {
    size_t pixels = (size_t)job.width * (size_t)job.height;
    RETURN_ON_ERROR(keep_images(pixels));
    RETURN_ON_ERROR(choose_staging(job.input, pixels, &kept.staged_input, &job.staged_input));
    RETURN_ON_ERROR(choose_staging(job.output, pixels, &kept.staged_output, &job.staged_output));
    int is_staged = job.staged_input && job.staged_output;
    job.strips = is_staged ? smaller(STRIPS, job.height) : 1;
    job.narrow = is_staged && kept.filter.sums_fit_shorts && kept.filter.part_count == 1;
    cl_int status = run_strips(job);
    job.narrow = 0;
    return status == NOT_BYTES ? run_strips(job) : status;
}

cl_int host_fe_status(void) {
    return last_status;
}

/* The course's prototype has no const. NOLINTNEXTLINE(readability-non-const-parameter) */
void hostFE(int filterWidth, float *filter, int imageHeight, int imageWidth, float *inputImage,
            float *outputImage, cl_device_id *device, cl_context *context, cl_program *program) {
    last_status = CL_INVALID_VALUE;
    if (filterWidth < 1 || imageHeight < 1 || imageWidth < 1)
        return;
    last_status = keep_device(*device, *context, *program);
    if (last_status == CL_SUCCESS)
        last_status = keep_filter(filterWidth, filter);
    if (last_status == CL_SUCCESS)
        last_status = filter_image((request){.width = imageWidth,
                                             .height = imageHeight,
                                             .input = inputImage,
                                             .output = outputImage});
    if (last_status == CL_SUCCESS)
        return;
    /* There is no way to return an error, so make sure that no check takes this for a result. */
    host_fe_release();
    for (size_t i = 0; i < (size_t)imageWidth * (size_t)imageHeight; i++)
        outputImage[i] = NAN;
}
