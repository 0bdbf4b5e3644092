/* For blocked.cl, in place of float_taps.h: 8-bit samples under weights that are 8-bit multiples of
 * one unit. A tap is a word of four weights for one dot product, and the sums are exact. */

#define WORDS_PER_ROW DIVIDE_UP(FILTER_WIDTH, 4)
#define FIRST_NEEDED (LEFT - ANCHOR_X * CHANNELS)
#define END_NEEDED (FIRST_NEEDED + RUN + (FILTER_WIDTH - 1) * CHANNELS)

typedef int sum_type;

DEVICE int add_dot_product(uint samples, uint weights, int sum) {
#if NVIDIA_ARCHITECTURE >= 61 && SIGNED_WEIGHTS
    asm("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(samples), "r"(weights));
#elif NVIDIA_ARCHITECTURE >= 61
    asm("dp4a.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(samples), "r"(weights));
#else
    UNROLL
    for (int shift = 0; shift < 32; shift += 8)
        sum += (uchar)(samples >> shift) *
               (SIGNED_WEIGHTS ? (char)(weights >> shift) : (uchar)(weights >> shift));
#endif
    return sum;
}

/* Makes each sample the low byte of a word, under the next three of its channel. */
DEVICE void arrange_window(loaded *window) {
    UNROLL
    for (int k = END_NEEDED - CHANNELS - 1; k >= FIRST_NEEDED; k--)
        window[k] += window[k + CHANNELS] << 8;
}

DEVICE void add_taps(tap_list weights, const loaded *window, int j, sum_type *sums) {
    UNROLL
    for (int w = 0; w < WORDS_PER_ROW; w++) {
        int position = j * WORDS_PER_ROW + w;
        UNROLL
        for (int k = 0; k < RUN; k++)
            if (is_tap(position))
                sums[k] = add_dot_product(window[FIRST_NEEDED + k + 4 * w * CHANNELS],
                                          as_uint(tap_weight(weights, position)), sums[k]);
    }
}
