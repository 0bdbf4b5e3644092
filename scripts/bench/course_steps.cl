/* Plainer forms of kernels/convolution.cl, to measure what each of its ideas gains. They take the
 * same arguments, with one work-item for each pixel. */

typedef struct {
    int dx, dy;
    float weight;
} tap;

float padded(__global const float *image, int width, int height, int x, int y) {
    return x >= 0 && x < width && y >= 0 && y < height ? image[y * width + x] : 0;
}

__kernel void convolution(__global const float *input, __global float *output, WEIGHTS tap *taps,
                          int tap_count, int reach, int width, int height, int first_row,
                          int end_row, int resume) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    float sum = 0;
    for (int t = 0; t < tap_count; t++)
        sum += taps[t].weight * padded(input, width, height, x + taps[t].dx, y + taps[t].dy);
    output[y * width + x] = sum;
}
