/* 8-bit filters as integer matrix products; docs/kernels.md has the method.
 *
 * A group stages ROWS * DOWN rows of TILE_PIXELS pixels in shared memory, one plane per channel.
 * Each warp then makes ROWS rows of one plane. In each product, A is 16 windows of 32 pixels that
 * start 16 apart, and B is one filter row as a band matrix, laid out by cuda/tensor_weights.c.
 * A wide filter has windows of several SLICES, and wide weights take PARTS products. */

#define TILE_PIXELS 256
#define TILE_HEIGHT (ROWS * DOWN)

/* Pixels are staged in blocks of 16, from MARGIN left of the tile, and land SHIFT bytes into their
 * row, which puts every window on a multiple of 16. */
#define BLOCK 16
#define MARGIN ROUND_UP(WINDOW_LEAD, BLOCK)
#define SHIFT (MARGIN - WINDOW_LEAD)
#define BLOCKS (PITCH / BLOCK)
#define STAGED_ROWS (TILE_HEIGHT + FILTER_HEIGHT - 1)
#define PLANE_BYTES (STAGED_ROWS * PITCH + BLOCK)
#define OUT_PITCH (TILE_PIXELS * CHANNELS * OUT_SIZE)

/* Four pixels of one channel, from words of interleaved samples. */
DEVICE uint pick_channel(const uint *words, int channel) {
    /* Each round brings in the bytes that lie in one more word. */
    uint picked = words[0];
    UNROLL
    for (int w = 1; w < CHANNELS; w++) {
        uint selector = 0;
        UNROLL
        for (int k = 0; k < 4; k++) {
            int at = k * CHANNELS + channel;
            selector |= (at / 4 == w ? 4 + at % 4 : w == 1 ? at % 4 : k) << 4 * k;
        }
        picked = __byte_perm(picked, words[w], selector);
    }
    return picked;
}

/* Reads up to 4 bytes on either side. */
DEVICE uint4 load_unaligned(const uchar *address) {
    uint skew = (size_t)address % 4;
    const uint *words = (const uint *)(address - skew);
    return make_uint4(__funnelshift_r(words[0], words[1], 8 * skew),
                      __funnelshift_r(words[1], words[2], 8 * skew),
                      __funnelshift_r(words[2], words[3], 8 * skew),
                      __funnelshift_r(words[3], words[4], 8 * skew));
}

/* The pixels at each end of a row that cannot come in whole blocks. */
DEVICE int guard(bool aligned) {
    return aligned ? 0 : 4;
}

DEVICE void stage_block(uchar *address, const uint4 *loaded) {
    uint words[4 * CHANNELS];
    UNROLL
    for (int v = 0; v < CHANNELS; v++) {
        words[4 * v] = loaded[v].x, words[4 * v + 1] = loaded[v].y;
        words[4 * v + 2] = loaded[v].z, words[4 * v + 3] = loaded[v].w;
    }
    UNROLL
    for (int c = 0; c < CHANNELS; c++) {
        uint2 *halves = (uint2 *)(address + c * PLANE_BYTES);
        UNROLL
        for (int half = 0; half < 2; half++)
            halves[half] = make_uint2(pick_channel(words + 2 * half * CHANNELS, c),
                                      pick_channel(words + (2 * half + 1) * CHANNELS, c));
    }
}

/* Whole blocks come as vectors. Where the image ends inside a block, or its border is not zero,
 * patch() then brings the pixels one by one. */
DEVICE void stage(const frame *f, const uchar *in, uchar *planes, int left, int top, bool careful,
                  bool aligned) {
    const int rows_per_pass = THREADS / BLOCKS, passes = DIVIDE_UP(STAGED_ROWS, rows_per_pass);
    const int at_once = 12 / CHANNELS;
    int row = THREAD / BLOCKS, x = left + THREAD % BLOCKS * BLOCK;
    if (row >= rows_per_pass)
        return;
    const uchar *first = input_row(f, in, top + row) + x * CHANNELS;
    UNROLL
    for (int pass = 0; pass < passes; pass += at_once) {
        uint4 loaded[at_once][CHANNELS];
        UNROLL
        for (int n = 0; n < at_once && pass + n < passes; n++) {
            int down = (pass + n) * rows_per_pass;
            int y = careful ? fold(f, top + row + down, f->in_height) : 0;
            bool wanted = careful ? y != OUTSIDE && x >= guard(aligned) &&
                                        x + BLOCK + guard(aligned) <= f->in_width
                                  : pass + n < passes - 1 || row + down < STAGED_ROWS;
            const uchar *source =
                careful ? input_row(f, in, y) + x * CHANNELS : first + down * f->in_stride;
            UNROLL
            for (int v = 0; v < CHANNELS; v++)
                loaded[n][v] = !wanted   ? make_uint4(0, 0, 0, 0)
                               : aligned ? ((const uint4 *)source)[v]
                                         : load_unaligned(source + v * BLOCK);
        }
        UNROLL
        for (int n = 0; n < at_once && pass + n < passes; n++) {
            int down = (pass + n) * rows_per_pass;
            if (pass + n < passes - 1 || row + down < STAGED_ROWS)
                stage_block(planes + THREAD * BLOCK + down * PITCH, loaded[n]);
        }
    }
}

/* Stages columns `first` to `end` - 1 again, sample by sample. */
DEVICE void patch(const frame *f, const uchar *in, uchar *planes, int left, int top, int first,
                  int end) {
    int samples = (end - first) * CHANNELS;
#pragma unroll 4
    for (int k = THREAD; k < samples * STAGED_ROWS; k += THREADS) {
        int row = k / samples, column = first + k % samples / CHANNELS, c = k % CHANNELS;
        int x = fold(f, left + column, f->in_width), y = fold(f, top + row, f->in_height);
        if (x != OUTSIDE && y != OUTSIDE)
            planes[c * PLANE_BYTES + row * PITCH + column] = input_row(f, in, y)[x * CHANNELS + c];
    }
}

DEVICE void stage_carefully(const frame *f, const uchar *in, uchar *planes, int left, int top) {
    if (f->aligned)
        stage(f, in, planes, left, top, true, true);
    else
        stage(f, in, planes, left, top, true, false);
    __syncthreads();
    int first = BORDER == FOLD_ZERO ? max(MARGIN - ANCHOR_X, -left) : MARGIN - ANCHOR_X;
    int end = MARGIN + FILTER_WIDTH - 1 - ANCHOR_X +
              min(f->out_width - GROUP_X * TILE_PIXELS, TILE_PIXELS);
    end = BORDER == FOLD_ZERO ? min(f->in_width - left, end) : end;
    int whole_first = min(max((guard(f->aligned) - left + BLOCK - 1) & -BLOCK, first), end);
    int whole_end = max((f->in_width - guard(f->aligned) - left) & -BLOCK, whole_first);
    NO_UNROLL
    for (int side = 0; side < 2; side++)
        patch(f, in, planes, left, top, side ? whole_end : first, side ? end : whole_first);
}

DEVICE void multiply_add(int *sums, const uint *a, uint b0, uint b1) {
#if SIGNED_WEIGHTS
    asm volatile("mma.sync.aligned.m16n8k32.row.col.s32.u8.s8.s32"
#else
    asm volatile("mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32"
#endif
                 " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                 : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

/* `pixels` and `bands` already point at this lane's share. */
DEVICE void correlate(uint pixels, const uint4 *bands, int sums[ROWS][PARTS][2][4]) {
    NO_UNROLL
    for (int slice = 0; slice < SLICES; slice++) {
        uint windows[ROWS + FILTER_HEIGHT - 1][4];
        UNROLL
        for (int r = 0; r < ROWS + FILTER_HEIGHT - 1; r++) {
            load_windows(pixels + r * PITCH + slice * 32, windows[r]);
            int j = r - (ROWS - 1);
            UNROLL
            for (int part = 0; part < PARTS && j >= 0; part++) {
                uint4 band = bands[((slice * FILTER_HEIGHT + j) * PARTS + part) * WARP];
                UNROLL
                for (int o = 0; o < ROWS; o++) {
                    multiply_add(sums[o][part][0], windows[j + o], band.x, band.y);
                    multiply_add(sums[o][part][1], windows[j + o], band.z, band.w);
                }
            }
        }
    }
}

/* A lane has 4 neighbouring pixels in each half of a row: two from each product. */
DEVICE float join_parts(const int sums[PARTS][2][4], int half, int pixel) {
    float total = sums[PARTS - 1][pixel / 2][2 * half + pixel % 2];
    UNROLL
    for (int part = PARTS - 2; part >= 0; part--)
        total = fma(total, 256.0f, (float)sums[part][pixel / 2][2 * half + pixel % 2]);
    return total;
}

DEVICE uint store_gray(const frame *f, const uchar *in, uchar *out, int x, int y,
                       const int sums[ROWS][PARTS][2][4], bool careful) {
    uint clamped = 0;
    UNROLL
    for (int o = 0; o < ROWS; o++) {
        UNROLL
        for (int half = 0; half < 2; half++) {
            float run[RUN];
            UNROLL
            for (int k = 0; k < RUN; k++)
                run[k] = join_parts(sums[o], half, k);
            store_run(f, in, out, y + o, x + half * TILE_PIXELS / 2, run, careful, &clamped);
        }
    }
    return clamped;
}

/* For whole rows of bytes that do not start on a word. Each lane takes the end of the word before
 * its own, and the first four lanes store the four bytes that are left over at the two ends. */
DEVICE uint store_skewed(const frame *f, uchar *out, int y, const int sums[ROWS][PARTS][2][4]) {
    int lane = THREAD % WARP;
    uint clamped = 0;
    UNROLL
    for (int o = 0; o < ROWS; o++) {
        uint words[2] = {}, before[2];
        UNROLL
        for (int half = 0; half < 2; half++) {
            float run[RUN];
            UNROLL
            for (int k = 0; k < RUN; k++)
                run[k] = join_parts(sums[o], half, k);
            pack_bytes(f, run, words + half, &clamped);
            before[half] = __shfl_sync(~0u, words[half], lane - 1);
        }
        uchar *start = output_row(f, out, y + o) + GROUP_X * TILE_PIXELS;
        uint skew = (size_t)start % 4, *address = (uint *)(start - skew) + lane;
        if (lane > 0)
            address[0] = __funnelshift_l(before[0], words[0], 8 * skew);
        address[WARP] = __funnelshift_l(lane ? before[1] : before[0], words[1], 8 * skew);
        uint ends = __shfl_sync(~0u, __funnelshift_l(before[1], words[0], 8 * skew), 0);
        if (lane < 4)
            start[(lane - skew) % TILE_PIXELS] = ends >> 8 * lane;
    }
    return clamped;
}

/* Finishes one channel into the interleaved tile. `address` is the lane's first sample there. */
DEVICE uint interleave(const frame *f, const uchar *in, uchar *address, int x, int y, int channel,
                       const int sums[ROWS][PARTS][2][4], bool alpha, bool careful) {
    uint clamped = 0;
    UNROLL
    for (int o = 0; o < ROWS; o++) {
        UNROLL
        for (int k = 0; k < 2 * RUN; k++) {
            int pixel = k / RUN * TILE_PIXELS / 2 + k % RUN;
            bool inside = !careful || (x + pixel < f->out_width && y + o < f->out_height);
            float sum = join_parts(sums[o], k / RUN, k % RUN);
            if (alpha && ALPHA == RULE_KEPT && inside)
                sum = sample_under(f, in, y + o, (x + pixel) * CHANNELS + channel);
            uint missed = 0;
            uint bits = alpha ? encode_alpha(f, finish_alpha(f, sum))
                              : encode(f, finish_colour(f, sum, 0, true), MAY_CLAMP, &missed);
            clamped += inside ? missed : 0;
            store_sample(OUT_TYPE, address + o * OUT_PITCH, pixel * CHANNELS, bits);
        }
    }
    return clamped;
}

DEVICE void copy_out(const frame *f, const uchar *tile, uchar *out, bool careful) {
    int first = GROUP_X * OUT_PITCH, bytes = out_samples(f) * OUT_SIZE - first;
    UNROLL
    for (int pass = 0; pass < TILE_HEIGHT * OUT_PITCH / (16 * THREADS); pass++) {
        uint at = (pass * THREADS + THREAD) * 16;
        int y = GROUP_ROW * TILE_HEIGHT + at / OUT_PITCH, column = at % OUT_PITCH;
        uchar *address = output_row(f, out, y) + first + column;
        if (!careful || (y < f->out_height && f->aligned && column + 16 <= bytes)) {
            *(uint4 *)address = *(const uint4 *)(tile + at);
        }
    }
    /* The rest go byte by byte: the end of each row, or all of it in an unaligned image. */
    int start = f->aligned ? bytes / 16 * 16 : 0, end = min(bytes, OUT_PITCH);
    for (int row = 0; careful && start < end && row < TILE_HEIGHT; row++) {
        int y = GROUP_ROW * TILE_HEIGHT + row;
        for (int k = start + THREAD; k < end && y < f->out_height; k += THREADS)
            output_row(f, out, y)[first + k] = tile[row * OUT_PITCH + k];
    }
}

SHAPED_KERNEL tensor_bytes(const uchar *restrict in, uchar *restrict out, uint *counters,
                           frame whole, const uint4 *restrict bands) {
    extern __shared__ __align__(16) uchar tile[];
    frame f = whole;
    specialise(&f, GROUP_Z);
    int left = f.left + GROUP_X * TILE_PIXELS - MARGIN, group_y = GROUP_ROW * TILE_HEIGHT;
    frame if_aligned = f;
    if_aligned.aligned = true;
    int top = f.top + group_y - ANCHOR_Y, spare = guard(f.aligned);
    if (loads_need_care(&if_aligned, (left - spare) * CHANNELS, (left + PITCH + spare) * CHANNELS,
                        group_y, TILE_HEIGHT))
        stage_carefully(&f, in, tile + SHIFT, left, top);
    else if (f.aligned)
        stage(&f, in, tile + SHIFT, left, top, false, true);
    else
        stage(&f, in, tile + SHIFT, left, top, false, false);
    __syncthreads();

    int lane = THREAD % WARP, channel = THREAD / WARP % CHANNELS;
    int row = THREAD / WARP / CHANNELS * ROWS, x = GROUP_X * TILE_PIXELS + lane * RUN;
    int sums[ROWS][PARTS][2][4] = {};
    if (ALPHA != RULE_KEPT || !is_alpha(&f, channel))
        correlate(__cvta_generic_to_shared(tile) + channel * PLANE_BYTES + row * PITCH + 2 * SHIFT +
                      (lane % 16 + lane / 16) * BLOCK,
                  bands + lane, sums);

    int y = group_y + row;
    bool careful =
        stores_need_care(&f, (GROUP_X + 1) * TILE_PIXELS * CHANNELS, group_y + TILE_HEIGHT);
    if (CHANNELS == 1 && PACKS_BYTES && careful &&
        !stores_need_care(&if_aligned, (GROUP_X + 1) * TILE_PIXELS, group_y + TILE_HEIGHT)) {
        count_clamped(counters, store_skewed(&f, out, y, sums));
        return;
    }
    if (CHANNELS == 1) {
        count_clamped(counters, careful ? store_gray(&f, in, out, x, y, sums, true)
                                        : store_gray(&f, in, out, x, y, sums, false));
        return;
    }
    __syncthreads();
    uchar *address = tile + row * OUT_PITCH + (lane * RUN * CHANNELS + channel) * OUT_SIZE;
    if (is_alpha(&f, channel))
        interleave(&f, in, address, x, y, channel, sums, true, true);
    else if (careful)
        count_clamped(counters, interleave(&f, in, address, x, y, channel, sums, false, true));
    else
        count_clamped(counters, interleave(&f, in, address, x, y, channel, sums, false, false));
    __syncthreads();
    if (careful)
        copy_out(&f, tile, out, true);
    else
        copy_out(&f, tile, out, false);
}
