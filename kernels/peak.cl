/* Nothing but multiply-adds, to measure the device's arithmetic rate. */

enum { PEAK_CHAINS = 16, PEAK_UNROLLED = 16 };

KERNEL peak(GLOBAL float *out, float factor) {
    float chains[PEAK_CHAINS];
    UNROLL
    for (int k = 0; k < PEAK_CHAINS; k++)
        chains[k] = THREAD + k;
    NO_UNROLL
    for (int n = 0; n < PEAK_MULTIPLIES / (PEAK_CHAINS * PEAK_UNROLLED); n++) {
        UNROLL
        for (int k = 0; k < PEAK_CHAINS * PEAK_UNROLLED; k++)
            chains[k % PEAK_CHAINS] = fma(chains[k % PEAK_CHAINS], factor, 1.0f);
    }
    float sum = 0;
    UNROLL
    for (int k = 0; k < PEAK_CHAINS; k++)
        sum += chains[k];
    /* Never so for a positive factor, but the compiler cannot know. */
    if (sum < 0)
        *out = sum;
}
