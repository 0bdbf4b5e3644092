/* Filters on floats and 16-bit samples as half-precision matrix products; docs/kernels.md has
 * the method.
 *
 * A group scales its tile into half precision's range, one plane per channel, and splits each pixel
 * into a high and a low half. The weights are split likewise by cuda/half_weights.c, and three of
 * the four products are kept. Each warp makes ROWS rows of one plane. In each product, A is 16
 * windows that start 8 pixels apart. A window is BLOCKS blocks of 8 pixels, and a product takes
 * two: neighbours, or for an odd last block, those of two rows.
 *
 * A plane stays in floats and is summed directly if it has a NaN or an infinity, or a sample so far
 * below its peak that the halves would lose it. */

#define TILE_PIXELS 128
#define TILE_HEIGHT (ROWS * DOWN)
#define TILE_SAMPLES (TILE_PIXELS * CHANNELS)
#define PITCH (TILE_PIXELS - 8 + 8 * BLOCKS)
#define STAGED_ROWS (TILE_HEIGHT + ROUND_UP(FILTER_HEIGHT, 1 + BLOCKS % 2) - 1)
#define PLANE_PIXELS (STAGED_ROWS * PITCH)

/* A thread stages RUN pixels in each of PASSES rows. */
#define ROWS_PER_PASS (THREADS / (PITCH / RUN))
#define PASSES DIVIDE_UP(STAGED_ROWS, ROWS_PER_PASS)

/* Tensor cores truncate as they add, so their sums move to floats after this many products. */
#define SUMMED_PRODUCTS 4

#define INFINITY_BITS 0x7f800000

/* Below a peak of 2^15, halves hold 2^-13 to one part in 4,000, well inside the local bound. */
#define WIDEST_SPAN_BITS (27 << 23)

/* After the bands come their unit and then the weights, as floats. */
#define BAND_VECTORS ((BLOCKS * FILTER_HEIGHT + 1) / 2 * WARP)

DEVICE bool is_staged(int pass) {
    return THREAD < ROWS_PER_PASS * (PITCH / RUN) &&
           THREAD / (PITCH / RUN) + pass * ROWS_PER_PASS < STAGED_ROWS;
}

DEVICE void load_tile(const frame *f, const uchar *in, int left, int top, bool careful,
                      float values[PASSES][RUN * CHANNELS]) {
    int first = (left + THREAD % (PITCH / RUN) * RUN) * CHANNELS, samples[RUN * CHANNELS];
    UNROLL
    for (int k = 0; k < RUN * CHANNELS && careful; k++)
        samples[k] = fold_sample(f, first + k);
    int rows[PASSES];
    UNROLL
    for (int pass = 0; pass < PASSES; pass++) {
        rows[pass] = top + THREAD / (PITCH / RUN) + pass * ROWS_PER_PASS;
        rows[pass] = careful ? fold(f, rows[pass], f->in_height) : rows[pass];
    }
    UNROLL
    for (int pass = 0; pass < PASSES; pass++) {
        UNROLL
        for (int k = 0; k < RUN * CHANNELS; k += RUN) {
            if (careful)
                gather_run(f, in, rows[pass], samples + k, values[pass] + k);
            else
                load_run(input_row(f, in, rows[pass]), first + k, is_staged(pass),
                         values[pass] + k);
        }
    }
}

/* Magnitudes order as their bits do, with infinity and NaN on top. Less 1, a zero is on top too.
 * Each warp leaves its peak, and its least but for zeros. */
DEVICE void find_peaks(const float values[PASSES][RUN * CHANNELS], uint *peaks) {
    UNROLL
    for (int c = 0; c < CHANNELS; c++) {
        float peak = 0;
        UNROLL
        for (int k = 0; k < PASSES * RUN; k++)
            asm("max.NaN.f32 %0, %0, %1;"
                : "+f"(peak)
                : "f"(fabs(values[k / RUN][k % RUN * CHANNELS + c])));
        uint bits = __reduce_max_sync(~0u, as_uint(peak));
        uint least = ~0u;
        UNROLL
        for (int k = 0; k < PASSES * RUN && is_float_type(IN_TYPE); k++)
            least = min(least, 2 * as_uint(values[k / RUN][k % RUN * CHANNELS + c]) - 1);
        least = __reduce_min_sync(~0u, least) / 2;
        if (THREAD % WARP == 0)
            ((uint2 *)peaks)[c * (THREADS / WARP) + THREAD / WARP] = make_uint2(bits, least);
    }
}

/* The power of two that, divided out, leaves a plane below 2^15. Infinite if it must stay in
 * floats. */
DEVICE float plane_unit(const uint *peaks, int channel) {
    uint peak = 0, least = ~0u;
    UNROLL
    for (int warp = 0; warp < THREADS / WARP; warp++) {
        uint2 found = ((const uint2 *)peaks)[channel * (THREADS / WARP) + warp];
        peak = max(peak, found.x);
        least = min(least, found.y);
    }
    bool stays = peak >= INFINITY_BITS || peak > least + WIDEST_SPAN_BITS;
    return as_float(stays ? INFINITY_BITS : (max(peak >> 23, 15u) - 14) << 23);
}

DEVICE void split(float first, float second, uint *high, uint *low) {
    asm("{ .reg .f16 a, b; .reg .f32 x, y; .reg .b32 h;\n"
        "cvt.rn.f16x2.f32 h, %3, %2; mov.b32 {a, b}, h; cvt.f32.f16 x, a; cvt.f32.f16 y, b;\n"
        "sub.f32 x, %2, x; sub.f32 y, %3, y; cvt.rn.f16x2.f32 %1, y, x; mov.b32 %0, h; }"
        : "=r"(*high), "=r"(*low)
        : "f"(first), "f"(second));
}

/* A plane holds all its high halves and then all its low ones, or else floats. */
DEVICE void stage_plane(const float values[PASSES][RUN * CHANNELS], int c, float unit,
                        float *plane) {
    float inverse = as_float(2 * as_uint(1.0f) - as_uint(unit));
    UNROLL
    for (int pass = 0; pass < PASSES; pass++) {
        const float *v = values[pass] + c;
        int run = THREAD + pass * ROWS_PER_PASS * (PITCH / RUN);
        uint2 high, low;
        split(v[0] * inverse, v[CHANNELS] * inverse, &high.x, &low.x);
        split(v[2 * CHANNELS] * inverse, v[3 * CHANNELS] * inverse, &high.y, &low.y);
        if (is_staged(pass) && isinf(unit))
            ((float4 *)plane)[run] =
                make_float4(v[0], v[CHANNELS], v[2 * CHANNELS], v[3 * CHANNELS]);
        if (is_staged(pass) && !isinf(unit)) {
            ((uint2 *)plane)[run] = high;
            ((uint2 *)plane)[PLANE_PIXELS / RUN + run] = low;
        }
    }
}

DEVICE void multiply_add(float *sums, const uint *a, uint b0, uint b1) {
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
                 " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

/* `pixels` and `bands` already point at this lane's share of the slice. */
DEVICE void add_slice(uint pixels, const uint4 *bands, int rows_at_once, float totals[ROWS][4]) {
    uint high[ROWS + FILTER_HEIGHT - 1][4], low[ROWS + FILTER_HEIGHT - 1][4];
    float large[ROWS][4] = {}, small[ROWS][4] = {};
    UNROLL
    for (int r = 0; r < ROWS + FILTER_HEIGHT - 1; r++) {
        load_windows(pixels + 2 * r * PITCH, high[r]);
        load_windows(pixels + 2 * (r * PITCH + PLANE_PIXELS), low[r]);
        int j = r - (ROWS - 1);
        if (j < 0 || j % rows_at_once)
            continue;
        uint4 band = bands[j / rows_at_once * WARP];
        UNROLL
        for (int o = 0; o < ROWS; o++) {
            multiply_add(small[o], low[j + o], band.x, band.y);
            multiply_add(large[o], high[j + o], band.x, band.y);
            if (HAS_LOW_WEIGHTS)
                multiply_add(small[o], high[j + o], band.z, band.w);
        }
        bool last = j + rows_at_once >= FILTER_HEIGHT;
        UNROLL
        for (int k = 0; k < 4 * ROWS && (last || (j / rows_at_once + 1) % SUMMED_PRODUCTS == 0);
             k++) {
            float *sum = &large[k / 4][k % 4];
            totals[k / 4][k % 4] += last ? *sum + small[k / 4][k % 4] : *sum;
            *sum = 0;
        }
    }
}

DEVICE void correlate(uint pixels, const uint4 *bands, float weight_unit, float unit,
                      float totals[ROWS][4]) {
    int lane = THREAD % WARP;
    pixels += lane % 16 * 16;
    NO_UNROLL
    for (int slice = 0; slice < BLOCKS / 2; slice++)
        add_slice(pixels + 32 * slice + lane / 16 * 16, bands + slice * FILTER_HEIGHT * WARP, 1,
                  totals);
    if (BLOCKS % 2)
        add_slice(pixels + 16 * (BLOCKS - 1) + lane / 16 * 2 * PITCH,
                  bands + BLOCKS / 2 * FILTER_HEIGHT * WARP, 2, totals);
    UNROLL
    for (int k = 0; k < 4 * ROWS; k++)
        totals[k / 4][k % 4] = totals[k / 4][k % 4] * weight_unit * unit;
}

/* A lane's sums are for two pixels in each half of a row. */
DEVICE int pixel_of_sum(int k) {
    return THREAD % WARP * 2 + k % 2 + k / 2 * (TILE_PIXELS / 2);
}

DEVICE void sum_directly(const float *pixels, const float *weights, float totals[ROWS][4]) {
    NO_UNROLL
    for (int j = 0; j < FILTER_HEIGHT; j++) {
        float sums[4 * ROWS] = {};
        NO_UNROLL
        for (int i = 0; i < FILTER_WIDTH; i++) {
            float weight = weights[j * FILTER_WIDTH + i];
            UNROLL
            for (int k = 0; k < 4 * ROWS && weight != 0; k++)
                sums[k] =
                    fma(weight, pixels[(j + k / 4) * PITCH + pixel_of_sum(k % 4) + i], sums[k]);
        }
        UNROLL
        for (int k = 0; k < 4 * ROWS; k++)
            totals[k / 4][k % 4] += sums[k];
    }
}

DEVICE uint store_tile(const frame *f, const uchar *in, uchar *out, const float *tile,
                       bool careful) {
    uint clamped = 0;
    UNROLL
    for (int pass = 0; pass < ROWS; pass++) {
        uint at = (pass * THREADS + THREAD) * RUN;
        float4 four = *(const float4 *)(tile + at);
        float sums[] = {four.x, four.y, four.z, four.w};
        store_run(f, in, out, GROUP_ROW * TILE_HEIGHT + at / TILE_SAMPLES,
                  GROUP_X * TILE_SAMPLES + at % TILE_SAMPLES, sums, careful, &clamped);
    }
    return clamped;
}

SHAPED_KERNEL tensor_halves(const uchar *restrict in, uchar *restrict out, uint *counters,
                            frame whole, const uint4 *restrict bands) {
    extern __shared__ __align__(16) float tile[];
    uint *peaks = (uint *)(tile + CHANNELS * PLANE_PIXELS);
    frame f = whole;
    specialise(&f, GROUP_Z);
    int left = f.left + GROUP_X * TILE_PIXELS - WINDOW_LEAD, y = GROUP_ROW * TILE_HEIGHT;
    bool careful = loads_need_care(&f, left * CHANNELS, (left + PITCH) * CHANNELS, y,
                                   STAGED_ROWS - FILTER_HEIGHT + 1);
    float values[PASSES][RUN * CHANNELS];
    if (careful)
        load_tile(&f, in, left, f.top + y - ANCHOR_Y, true, values);
    else
        load_tile(&f, in, left, f.top + y - ANCHOR_Y, false, values);
    find_peaks(values, peaks);
    __syncthreads();
    UNROLL
    for (int c = 0; c < CHANNELS; c++)
        stage_plane(values, c, plane_unit(peaks, c), tile + c * PLANE_PIXELS);
    __syncthreads();

    int lane = THREAD % WARP, channel = THREAD / WARP % CHANNELS,
        row = THREAD / WARP / CHANNELS * ROWS;
    const float *plane = tile + channel * PLANE_PIXELS;
    float unit = plane_unit(peaks, channel), totals[ROWS][4] = {};
    const float *floats = (const float *)(bands + BAND_VECTORS);
    if (isinf(unit))
        sum_directly(plane + row * PITCH + WINDOW_LEAD - ANCHOR_X, floats + 1, totals);
    else if (ALPHA != RULE_KEPT || !is_alpha(&f, channel))
        correlate(__cvta_generic_to_shared(plane) + 2 * row * PITCH, bands + lane, floats[0], unit,
                  totals);
    __syncthreads();
    UNROLL
    for (int k = 0; k < 4 * ROWS; k++)
        tile[(row + k / 4) * TILE_SAMPLES + pixel_of_sum(k % 4) * CHANNELS + channel] =
            totals[k / 4][k % 4];
    __syncthreads();
    careful = stores_need_care(&f, (GROUP_X + 1) * TILE_SAMPLES, y + TILE_HEIGHT);
    count_clamped(counters, careful ? store_tile(&f, in, out, tile, true)
                                    : store_tile(&f, in, out, tile, false));
}
