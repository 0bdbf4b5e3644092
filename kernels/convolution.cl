/* Zero-padded correlation of a float image. Each work-item makes ROWS rows of one float4.
 *
 * The host lists the non-zero weights in the filter's own order, and nothing is fused, so every
 * pixel goes through the same roundings as in serialConv. With `narrow`, the input is stored as
 * bytes and the output as shorts; the arithmetic is the same. */
#pragma OPENCL FP_CONTRACT OFF

/* These two are repeated in hostFE.c. */
#define ROWS 2

typedef struct {
    int dx, dy;
    float weight;
} tap;

float load_one(__global const float *image, int narrow, size_t index) {
    return narrow ? ((__global const uchar *)image)[index] : image[index];
}

float4 load_four(__global const float *image, int narrow, size_t index) {
    return narrow ? convert_float4(vload4(0, (__global const uchar *)image + index))
                  : vload4(0, image + index);
}

/* Each lane is checked on its own: a vector may straddle either edge. */
float4 load_padded(__global const float *image, int narrow, int width, int height, int x, int y) {
    float lanes[4];
    for (int i = 0; i < 4; i++) {
        bool inside = y >= 0 && y < height && x + i >= 0 && x + i < width;
        lanes[i] = inside ? load_one(image, narrow, (size_t)y * width + x + i) : 0;
    }
    return (float4)(lanes[0], lanes[1], lanes[2], lanes[3]);
}

void store_clipped(float4 pixels, __global float *image, int narrow, int width, int x, int y) {
    size_t index = (size_t)y * width + x;
    if (width % 4 == 0 && !narrow) {
        *(__global float4 *)(image + index) = pixels;
        return;
    }
    float lanes[4] = {pixels.s0, pixels.s1, pixels.s2, pixels.s3};
    for (int i = 0; i < 4; i++)
        if (x + i < width && narrow)
            ((__global short *)image)[index + i] = (short)lanes[i];
        else if (x + i < width)
            image[index + i] = lanes[i];
}

/* Makes rows first_row .. end_row - 1. No tap lies more than `reach` from the centre. A filter too
 * large for constant memory takes several launches; with `resume`, the sums go on from `output`. */
__kernel void convolution(__global const float *restrict input, __global float *restrict output,
                          __constant tap *taps, int tap_count, int reach, int width, int height,
                          int first_row, int end_row, int resume, int narrow) {
    int x = (int)get_global_id(0) * 4;
    int y = first_row + (int)get_global_id(1) * ROWS;
    if (x >= width || y >= end_row)
        return;

    float4 sums[ROWS];
    for (int r = 0; r < ROWS; r++)
        sums[r] = resume ? load_padded(output, narrow, width, end_row, x, y + r) : 0;

    if (x >= reach && x + 4 + reach <= width && y >= reach && y + ROWS <= end_row &&
        y + ROWS + reach <= height) {
        for (int t = 0; t < tap_count; t++) {
            size_t source = (size_t)(y + taps[t].dy) * width + x + taps[t].dx;
            for (int r = 0; r < ROWS; r++)
                sums[r] += taps[t].weight * load_four(input, narrow, source + (size_t)r * width);
        }
    } else {
        for (int t = 0; t < tap_count; t++)
            for (int r = 0; r < ROWS; r++)
                if (y + r < end_row)
                    sums[r] += taps[t].weight * load_padded(input, narrow, width, height,
                                                            x + taps[t].dx, y + r + taps[t].dy);
    }

    for (int r = 0; r < ROWS; r++)
        if (y + r < end_row)
            store_clipped(sums[r], output, narrow, width, x, y + r);
}
