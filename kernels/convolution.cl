/* The hand-in's kernel.cl. Each work-item makes four pixels of one row, as a float4.
 *
 * The host lists the non-zero weights in the filter's own order, and nothing is fused, so every
 * pixel goes through the same roundings as in serialConv. With `narrow`, the input is stored as
 * bytes and the output as shorts; the arithmetic is the same. */
#pragma OPENCL FP_CONTRACT OFF

/* A weight, and where its pixel lies from the one being made. Repeated in hostFE.c. */
typedef struct {
    int dx, dy;
    float weight;
} tap;

/* The four pixels from (x, y) rightwards. Those outside the image are zero. */
float4 load_four(__global const void *image, int narrow, int width, int height, int x, int y) {
    if (y < 0 || y >= height)
        return 0;
    __global const uchar *bytes = (__global const uchar *)image + y * width;
    __global const float *floats = (__global const float *)image + y * width;
    if (x >= 0 && x + 4 <= width)
        return narrow ? convert_float4(vload4(0, bytes + x)) : vload4(0, floats + x);

    /* The vector straddles an edge, so each lane is checked on its own. */
    float lanes[4] = {0, 0, 0, 0};
    for (int i = 0; i < 4; i++)
        if (x + i >= 0 && x + i < width)
            lanes[i] = narrow ? bytes[x + i] : floats[x + i];
    return vload4(0, lanes);
}

/* The width need not be a multiple of four, so the last vector of a row may be cut short. */
void store_four(float4 pixels, __global void *image, int narrow, int width, int x, int y) {
    float lanes[4] = {pixels.x, pixels.y, pixels.z, pixels.w};
    for (int i = 0; i < 4 && x + i < width; i++)
        if (narrow)
            ((__global short *)image)[y * width + x + i] = (short)lanes[i];
        else
            ((__global float *)image)[y * width + x + i] = lanes[i];
}

__kernel void convolution(__global const void *input, __global void *output,
                          __global const tap *taps, int tap_count, int width, int height,
                          int narrow) {
    int x = 4 * (int)get_global_id(0), y = (int)get_global_id(1);
    if (x >= width)
        return;
    float4 sums = 0;
    for (int t = 0; t < tap_count; t++)
        sums += taps[t].weight *
                load_four(input, narrow, width, height, x + taps[t].dx, y + taps[t].dy);
    store_four(sums, output, narrow, width, x, y);
}
