/* A long column of weights, by the blocks of src/filter/coarse.h. A thread has one block of one
 * column of samples. With TRANSPOSES, each column is written as a row, so that a second pass can
 * filter the other axis in the same way. */

enum { BLOCK = COARSE_ROWS, THREADS = COARSE_COLUMNS * COARSE_BLOCKS };

/* From the argument where that is quicker, as for design_can_pass_by_value(). */
DEVICE float number(const coarse_frame *line, GLOBAL const float4 *table, int index) {
    return NVIDIA_ARCHITECTURE ? line->numbers[index] : ((GLOBAL const float *)table)[index];
}

typedef struct column {
    GLOBAL const uchar *in;
    int sample, first; /* its place in a row, and the row of the block's first input */
} column;

DEVICE column own_column(const frame *f, GLOBAL const uchar *in, const coarse_frame *line) {
    int sample = min(GROUP_X * COARSE_COLUMNS + THREAD % COARSE_COLUMNS, line->columns - 1);
    int block = GROUP_Y * COARSE_BLOCKS + THREAD / COARSE_COLUMNS;
    column own = {in, f->left * CHANNELS + sample, f->top - line->anchor + block * BLOCK};
    return own;
}

DEVICE float load_row(const frame *f, const column *own, int y) {
    return BORDER == FOLD_ZERO && y == OUTSIDE
               ? 0
               : load_sample(IN_TYPE, input_row(f, own->in, y), own->sample);
}

DEVICE void load_block(const frame *f, const column *own, int j, float *values) {
    int top = own->first + j;
    if (top >= 0 && top + BLOCK <= f->in_height) {
        UNROLL
        for (int k = 0; k < BLOCK; k++)
            values[k] =
                load_sample(IN_TYPE, input_row(f, own->in, top) + k * f->in_stride, own->sample);
        return;
    }
    UNROLL
    for (int k = 0; k < BLOCK; k++)
        values[k] = load_row(f, own, fold(f, top + k, f->in_height));
}

/* The first moment of the thread's column, in the block after that one of the group. */
DEVICE int64_t place_of_moments(const coarse_frame *line, int block) {
    int64_t row = (int64_t)GROUP_Z * line->moment_rows + GROUP_Y * COARSE_BLOCKS + block;
    return ((int64_t)GROUP_X * line->pages * line->moment_rows + row) * (NODES * COARSE_COLUMNS) +
           THREAD % COARSE_COLUMNS;
}

KERNEL find_moments(GLOBAL const uchar *restrict in, GLOBAL float *restrict moments, frame whole,
                    coarse_frame line, GLOBAL const float4 *restrict table) {
    frame f = whole;
    specialise(&f, GROUP_Z);
    column own = own_column(&f, in, &line);
    float values[BLOCK], sums[NODES] = {0};
    load_block(&f, &own, BLOCK, values);
    UNROLL
    for (int n = 0; n < BLOCK * NODES; n++)
        sums[n % NODES] =
            fma(number(&line, table, COARSE_BASIS + n), values[n / NODES], sums[n % NODES]);
    UNROLL
    for (int q = 0; q < NODES; q++)
        moments[place_of_moments(&line, THREAD / COARSE_COLUMNS) + q * COARSE_COLUMNS] = sums[q];
}

DEVICE void load_moments(GLOBAL const float *moments, int block, float *values) {
    UNROLL
    for (int q = 0; q < NODES; q++)
        values[q] = (moments + (int64_t)block * (NODES * COARSE_COLUMNS))[q * COARSE_COLUMNS];
}

/* Each thread of a column applies a share of the couplings for all of the group's blocks, so that
 * every load serves several sums. */
DEVICE void find_levels(const coarse_frame *line, GLOBAL const float *moments,
                        GLOBAL const float4 *couplings, LOCAL float *shares) {
    int part = THREAD / COARSE_COLUMNS, first = line->blocks * part / COARSE_BLOCKS;
    float levels[COARSE_BLOCKS][NODES] = {{0}}, window[COARSE_BLOCKS][NODES];
    moments += place_of_moments(line, 0);
    UNROLL
    for (int o = 1; o < COARSE_BLOCKS; o++)
        load_moments(moments, first + o - 1, window[o]);
    _Pragma("unroll 4") for (int b = first; b < line->blocks * (part + 1) / COARSE_BLOCKS; b++) {
        UNROLL
        for (int n = NODES; n < COARSE_BLOCKS * NODES; n++)
            window[n / NODES - 1][n % NODES] = window[n / NODES][n % NODES];
        float own[NODES * NODES];
        load_moments(moments, b + COARSE_BLOCKS - 1, window[COARSE_BLOCKS - 1]);
        UNROLL
        for (int n = 0; n < NODES * NODES; n += 4)
            load_global(couplings + (int64_t)b * (NODES * NODES / 4) + n / 4, own + n);
        UNROLL
        for (int n = 0; n < NODES * NODES; n++) {
            UNROLL
            for (int o = 0; o < COARSE_BLOCKS; o++)
                levels[o][n % NODES] = fma(own[n], window[o][n / NODES], levels[o][n % NODES]);
        }
    }
    UNROLL
    for (int n = 0; n < COARSE_BLOCKS * NODES; n++)
        shares[n * THREADS + THREAD] = levels[n / NODES][n % NODES];
}

DEVICE void add_levels(const coarse_frame *line, GLOBAL const float4 *table,
                       LOCAL const float *shares, float *sums) {
    shares += THREAD / COARSE_COLUMNS * NODES * THREADS + THREAD % COARSE_COLUMNS;
    UNROLL
    for (int p = 0; p < NODES; p++) {
        float level = 0;
        UNROLL
        for (int part = 0; part < COARSE_BLOCKS; part++)
            level += shares[p * THREADS + part * COARSE_COLUMNS];
        UNROLL
        for (int i = 0; i < BLOCK; i++)
            sums[i] = fma(number(line, table, COARSE_BASIS + i * NODES + p), level, sums[i]);
    }
}

/* Inputs `first` to `end` - 1, directly. The weights have a block of zeros on each side. */
DEVICE void add_inputs(const frame *f, const column *own, GLOBAL const float *weights, int first,
                       int end, float *sums) {
    NO_UNROLL
    for (int j = first; j < end; j++) {
        float value = load_row(f, own, fold(f, own->first + j, f->in_height));
        UNROLL
        for (int i = 0; i < BLOCK; i++) {
            float weight = weights[BLOCK + j - i];
            sums[i] = weight != 0 ? fma(weight, value, sums[i]) : sums[i];
        }
    }
}

/* All the inputs that the moments do not cover. */
DEVICE void add_ends(const frame *f, const column *own, const coarse_frame *line,
                     GLOBAL const float4 *table, float *sums) {
    GLOBAL const float *weights =
        (GLOBAL const float *)table + COARSE_NUMBERS + line->blocks * NODES * NODES;
    if (line->blocks == 0) {
        add_inputs(f, own, weights, 0, line->length + BLOCK - 1, sums);
        return;
    }
    float first[BLOCK], last[BLOCK];
    load_block(f, own, 0, first);
    load_block(f, own, line->length - 1, last);
    UNROLL
    for (int n = 0; n < BLOCK * BLOCK; n++) {
        int j = n / BLOCK, i = n % BLOCK;
        if (i <= j)
            sums[i] = fma(number(line, table, j - i), first[j], sums[i]);
        if (i >= j && j > 0)
            sums[i] = fma(number(line, table, COARSE_TAIL + BLOCK - 1 + j - i), last[j], sums[i]);
    }
    add_inputs(f, own, weights, (line->blocks + 1) * BLOCK, line->length, sums);
}

DEVICE void store_result(const frame *f, GLOBAL uchar *out, int y, int sample, float sum,
                         uint *clamped) {
    uint bits = is_alpha(f, sample % CHANNELS)
                    ? encode_alpha(f, finish_alpha(f, sum))
                    : encode(f, finish_colour(f, sum, 0, true), MAY_CLAMP, clamped);
    store_sample(OUT_TYPE, output_row(f, out, y), sample, bits);
}

KERNEL filter_columns(GLOBAL const uchar *restrict in, GLOBAL uchar *restrict out,
                      GLOBAL uint *counters, frame whole, coarse_frame line,
                      GLOBAL const float *restrict moments, GLOBAL const float4 *restrict table) {
    const int height = COARSE_BLOCKS * BLOCK;
    LOCAL_ARRAY float tile[THREADS * (NODES > 4 ? COARSE_BLOCKS * NODES : BLOCK + 1)];
    frame f = whole;
    specialise(&f, GROUP_Z);
    column own = own_column(&f, in, &line);
    float sums[BLOCK] = {0};
    add_ends(&f, &own, &line, table, sums);
    if (line.blocks > 0)
        find_levels(&line, moments, table + COARSE_NUMBERS / 4, tile);
    BARRIER();
    if (line.blocks > 0)
        add_levels(&line, table, tile, sums);
    BARRIER();
    UNROLL
    for (int i = 0; i < BLOCK; i++)
        tile[THREAD % COARSE_COLUMNS * (height + 1) + THREAD / COARSE_COLUMNS * BLOCK + i] =
            sums[i];
    BARRIER();
    uint clamped = 0;
    UNROLL
    for (int n = 0; n < BLOCK; n++) {
        uint at = n * THREADS + THREAD;
        int across = TRANSPOSES ? at / height : at % COARSE_COLUMNS;
        int down = TRANSPOSES ? at % height : at / COARSE_COLUMNS;
        int sample = GROUP_X * COARSE_COLUMNS + across, y = GROUP_Y * height + down;
        if (sample < line.columns && y < line.outputs)
            store_result(&f, out, TRANSPOSES ? sample / CHANNELS : y,
                         TRANSPOSES ? y * CHANNELS + sample % CHANNELS : sample,
                         tile[across * (height + 1) + down], &clamped);
    }
    count_clamped(counters, clamped);
}
