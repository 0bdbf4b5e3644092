/* A plain solution's kernel, with one work-item for each pixel and every weight. It takes the
 * arguments of kernels/convolution.cl. */

typedef struct {
    int dx, dy;
    float weight;
} tap;

__kernel void convolution(__global const float *input, __global float *output, __constant tap *taps,
                          int tap_count, int reach, int width, int height, int first_row,
                          int end_row, int resume, int narrow) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    float sum = 0;
    for (int t = 0; t < tap_count; t++) {
        int u = x + taps[t].dx, v = y + taps[t].dy;
        if (u >= 0 && u < width && v >= 0 && v < height)
            sum += taps[t].weight * input[v * width + u];
    }
    output[y * width + x] = sum;
}
