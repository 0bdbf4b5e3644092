/* The hand-in's twin in CUDA: src/course/hostFE.c and kernels/convolution.cl, step for step, under
 * the same names. It repeats what the two have in common, since the course takes each alone.
 *
 * On a GPU the kernel takes a few microseconds, and the rest of a call is spent moving pixels. So:
 *  1. The buffers are kept between calls.
 *  2. Pixels go through pinned memory, which the device reaches without the driver's help.
 *  3. Where it loses nothing they travel "narrow": as bytes there, and as shorts back.
 *  4. The image goes in strips, so the processor copies one while the device works on another.
 * The kernel, for its part, walks a list of the weights that are not zero. */
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#include <cuda_runtime.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { STRIPS = 2, BLOCK_SIZE = 128, PREFETCH_BYTES = 2048 };

/* A weight, and where its pixel lies from the one being made. */
struct tap {
    int dx, dy;
    float weight;
};

/* ---- The kernel. Each thread makes four pixels of one row, as a float4. ---- */

/* The four pixels from (x, y) rightwards. Those outside the image are zero. */
static __device__ float4 load_four(const void *image, bool narrow, int width, int height, int x,
                                   int y) {
    float lanes[4] = {0, 0, 0, 0};
    for (int i = 0; i < 4; i++)
        if (y >= 0 && y < height && x + i >= 0 && x + i < width)
            lanes[i] = narrow ? ((const uint8_t *)image)[y * width + x + i]
                              : ((const float *)image)[y * width + x + i];
    return make_float4(lanes[0], lanes[1], lanes[2], lanes[3]);
}

/* The width need not be a multiple of four, so the last vector of a row may be cut short. */
static __device__ void store_four(float4 pixels, void *image, bool narrow, int width, int x,
                                  int y) {
    float lanes[4] = {pixels.x, pixels.y, pixels.z, pixels.w};
    for (int i = 0; i < 4 && x + i < width; i++)
        if (narrow)
            ((int16_t *)image)[y * width + x + i] = (int16_t)lanes[i];
        else
            ((float *)image)[y * width + x + i] = lanes[i];
}

/* __fmul_rn is never fused with a sum, so every pixel is rounded as in serialConv. The rows lie
 * along the grid's x, since its y ends at 65,535. */
static __global__ void convolution(const void *input, void *output, const tap *taps, int tap_count,
                                   int width, int height, bool narrow, int top) {
    int x = 4 * (blockIdx.y * BLOCK_SIZE + threadIdx.x), y = top + blockIdx.x;
    if (x >= width)
        return;
    float4 sums = make_float4(0, 0, 0, 0);
    for (int t = 0; t < tap_count; t++) {
        float4 pixels = load_four(input, narrow, width, height, x + taps[t].dx, y + taps[t].dy);
        sums.x += __fmul_rn(taps[t].weight, pixels.x);
        sums.y += __fmul_rn(taps[t].weight, pixels.y);
        sums.z += __fmul_rn(taps[t].weight, pixels.z);
        sums.w += __fmul_rn(taps[t].weight, pixels.w);
    }
    store_four(sums, output, narrow, width, x, y);
}

/* ---- What is kept between calls ---- */

/* An image on the device, and the pinned memory through which it travels. */
struct device_image {
    char *on_device, *staged;
};

static struct {
    int width, height, filter_width;
    std::vector<float> weights; /* a copy, to notice a change */

    cudaEvent_t arrivals[STRIPS];
    device_image input, output;
    tap *taps;
    int tap_count;
    bool sums_fit_shorts; /* on any image of bytes */
} kept;

/* hostFE() cannot return an error, so one ends the program, as with the course's CHECK. */
static void check(cudaError_t status, const char *action) {
    if (status == cudaSuccess)
        return;
    fprintf(stderr, "hostFE: cannot %s: %s\n", action, cudaGetErrorString(status));
    exit(EXIT_FAILURE);
}

static void keep_objects(int width, int height) {
    if (kept.width == width && kept.height == height)
        return;
    kept.width = width;
    kept.height = height;
    size_t bytes = sizeof(float) * width * height;
    for (device_image *image : {&kept.input, &kept.output}) {
        cudaFree(image->on_device);
        cudaFreeHost(image->staged);
        check(cudaMalloc(&image->on_device, bytes), "allocate an image");
        check(cudaMallocHost(&image->staged, bytes), "allocate pinned memory");
    }
    for (cudaEvent_t &arrival : kept.arrivals)
        if (!arrival)
            check(cudaEventCreateWithFlags(&arrival, cudaEventDisableTiming), "create an event");
}

/* Puts a list of the non-zero weights on the device. */
static void keep_filter(int width, const float *weights) {
    if (kept.filter_width == width && std::equal(kept.weights.begin(), kept.weights.end(), weights))
        return;
    kept.weights.assign(weights, weights + width * width);
    kept.filter_width = width;
    kept.tap_count = 0;
    kept.sums_fit_shorts = true;
    std::vector<tap> taps(kept.weights.size());
    float largest_sum = 0;
    for (int i = 0; i < width * width; i++) {
        if (weights[i] != 0)
            taps[kept.tap_count++] = {i % width - width / 2, i / width - width / 2, weights[i]};
        largest_sum += UINT8_MAX * std::fabs(weights[i]);
        kept.sums_fit_shorts &= largest_sum <= INT16_MAX && weights[i] == (int)weights[i];
    }
    size_t bytes = taps.size() * sizeof(tap);
    cudaFree(kept.taps);
    check(cudaMalloc(&kept.taps, bytes), "allocate the weights");
    check(cudaMemcpy(kept.taps, taps.data(), bytes, cudaMemcpyHostToDevice), "upload the weights");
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
    char *staged = kept.input.staged + first * size;
    if (!narrow)
        memcpy(staged, input + first, count * size);
    else if (!pack_bytes((uint8_t *)staged, input + first, count))
        return false;
    check(cudaMemcpyAsync(kept.input.on_device + first * size, staged, count * size,
                          cudaMemcpyHostToDevice),
          "upload the image");
    return true;
}

static void launch(size_t top, size_t end, bool narrow) {
    dim3 blocks(end - top, (kept.width - 1) / (4 * BLOCK_SIZE) + 1);
    convolution<<<blocks, BLOCK_SIZE>>>(kept.input.on_device, kept.output.on_device, kept.taps,
                                        kept.tap_count, kept.width, kept.height, narrow, top);
    check(cudaGetLastError(), "launch the kernel");
}

static void start_download(cudaEvent_t arrival, size_t top, size_t end, bool narrow) {
    size_t row_bytes = kept.width * (narrow ? sizeof(int16_t) : sizeof(float));
    check(cudaMemcpyAsync(kept.output.staged + top * row_bytes,
                          kept.output.on_device + top * row_bytes, (end - top) * row_bytes,
                          cudaMemcpyDeviceToHost),
          "download the result");
    check(cudaEventRecord(arrival), "record an event");
}

static void finish_download(cudaEvent_t arrival, float *output, size_t top, size_t end,
                            bool narrow) {
    check(cudaEventSynchronize(arrival), "filter the image");
    size_t first = top * kept.width, count = (end - top) * kept.width;
    if (narrow)
        unpack_shorts(output + first, (int16_t *)kept.output.staged + first, count);
    else
        memcpy(output + first, (float *)kept.output.staged + first, count * sizeof(float));
}

/* Returns false if the pixels were to travel narrow and cannot. */
static bool filter_in_strips(const float *input, float *output, bool narrow) {
    size_t height = kept.height, strips = std::min<size_t>(STRIPS, height);
    size_t uploaded = 0, started = 0;
    for (; started < strips; started++) {
        size_t top = height * started / strips, end = height * (started + 1) / strips;
        size_t needed = std::min(end + kept.filter_width / 2, height); /* the filter reaches down */
        if (!upload(input, uploaded, needed, narrow))
            break;
        uploaded = needed;
        launch(top, end, narrow);
        start_download(kept.arrivals[started], top, end, narrow);
    }
    for (size_t i = 0; i < started; i++)
        finish_download(kept.arrivals[i], output, height * i / strips, height * (i + 1) / strips,
                        narrow);
    return started == strips;
}

extern "C" void hostFE(int filterWidth, float *filter, int imageHeight, int imageWidth,
                       float *inputImage, float *outputImage) {
    if (filterWidth < 1 || imageHeight < 1 || imageWidth < 1)
        return;
    keep_objects(imageWidth, imageHeight);
    keep_filter(filterWidth, filter);
    if (!kept.sums_fit_shorts || !filter_in_strips(inputImage, outputImage, true))
        filter_in_strips(inputImage, outputImage, false);
}
