/* serialConv's two outer loops have become the range: one work-item makes one pixel. */
__kernel void convolution(__global const float *input, __global float *output,
                          __constant float *filter, int filter_width) {
    int x = get_global_id(0), width = get_global_size(0);
    int y = get_global_id(1), height = get_global_size(1);
    float sum = 0;
    for (int j = 0; j < filter_width; j++)
        for (int i = 0; i < filter_width; i++) {
            int column = x + i - filter_width / 2, row = y + j - filter_width / 2;
            /* Pixels outside the image count as zero. */
            if (column >= 0 && column < width && row >= 0 && row < height)
                sum += filter[j * filter_width + i] * input[row * width + column];
        }
    output[y * width + x] = sum;
}
