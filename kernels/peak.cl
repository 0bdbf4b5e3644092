/* Kernels that measure the device: nothing but multiply-adds, and noise for other kernels to be
 * timed on. */

enum { PEAK_CHAINS = 16, PEAK_UNROLLED = 16 };

KERNEL TYPED(peak)(GLOBAL real *out, float factor) {
    real chains[PEAK_CHAINS];
    UNROLL
    for (int k = 0; k < PEAK_CHAINS; k++)
        chains[k] = THREAD + k;
    NO_UNROLL
    for (int n = 0; n < PEAK_MULTIPLIES / (PEAK_CHAINS * PEAK_UNROLLED); n++) {
        UNROLL
        for (int k = 0; k < PEAK_CHAINS * PEAK_UNROLLED; k++)
            chains[k % PEAK_CHAINS] = fma(chains[k % PEAK_CHAINS], (real)factor, (real)1);
    }
    real sum = 0;
    UNROLL
    for (int k = 0; k < PEAK_CHAINS; k++)
        sum += chains[k];
    /* Never so for a positive factor, but the compiler cannot know. */
    if (sum < 0)
        *out = sum;
}

/* Samples from 1 to 255, so that no kernel meets its quick case of zeros or its slow one of NaNs.
 */
KERNEL TYPED(fill_noise)(GLOBAL uchar *out, int type, int count) {
    int index = GROUP_X * GROUP_SIZE + THREAD;
    frame f;
    f.out_type = type;
    uint uncounted = 0;
    float value = 1 + (float)((uint)index * 2654435761u >> 8) * (254 / 0x1p24f);
    if (index < count)
        store_sample(type, out, index, encode(&f, value, false, &uncounted));
}

#if !PRECISE
/* PEAK_PRODUCTS products of half-precision matrices, for each warp. */
KERNEL tensor_peak(GLOBAL float *out, float factor) {
#if NVIDIA_ARCHITECTURE >= 80 && !defined(__OPENCL_VERSION__)
    const uint halves = 0x10001u * f16_bits(factor + (float)THREAD / 256);
    float sums[PEAK_CHAINS];
    UNROLL
    for (int k = 0; k < PEAK_CHAINS; k++)
        sums[k] = k;
    NO_UNROLL
    for (int n = 0; n < PEAK_PRODUCTS / PEAK_UNROLLED; n++) {
        UNROLL
        for (int k = 0; k < PEAK_UNROLLED; k++) {
            float *sum = sums + 4 * k % PEAK_CHAINS;
            asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
                         " {%0,%1,%2,%3}, {%4,%4,%4,%4}, {%4,%4}, {%0,%1,%2,%3};"
                         : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
                         : "r"(halves));
        }
    }
    if (sums[0] + sums[4] + sums[8] + sums[12] < 0)
        *out = 0;
#endif
}
#endif
