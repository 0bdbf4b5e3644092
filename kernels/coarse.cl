/* A long column of weights, by the blocks of src/filter/coarse.h. A thread has one block of one
 * column of samples. With TRANSPOSES, each column is written as a row, so that a second pass can
 * filter the other axis in the same way. */

enum { BLOCK = COARSE_ROWS, THREADS = COARSE_COLUMNS * COARSE_BLOCKS };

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
            values[k] = load_sample(IN_TYPE, input_row(f, own->in, top) + k * f->in_stride, own->sample);
        return;
    }
    UNROLL
    for (int k = 0; k < BLOCK; k++)
        values[k] = load_row(f, own, fold(f, top + k, f->in_height));
}

/* The moments of the block after the thread's own. Those of one block and column lie together. */
DEVICE int64_t place_of_moments(const coarse_frame *line) {
    int64_t block = (int64_t)GROUP_Z * line->moment_rows + GROUP_Y * COARSE_BLOCKS;
    return ((block + THREAD / COARSE_COLUMNS) * line->pitch + GROUP_X * COARSE_COLUMNS +
            THREAD % COARSE_COLUMNS) *
           (NODES / 2);
}

KERNEL find_moments(GLOBAL const uchar *restrict in, GLOBAL float2 *restrict moments, frame whole,
                    coarse_frame line) {
    frame f = whole;
    specialise(&f, GROUP_Z);
    column own = own_column(&f, in, &line);
    float values[BLOCK], sums[NODES] = {0};
    load_block(&f, &own, BLOCK, values);
    UNROLL
    for (int n = 0; n < BLOCK * NODES; n++)
        sums[n % NODES] = fma(line.basis[n], values[n / NODES], sums[n % NODES]);
    UNROLL
    for (int q = 0; q < NODES; q += 2) {
        float2 two = {sums[q], sums[q + 1]};
        moments[place_of_moments(&line) + q / 2] = two;
    }
}

DEVICE void add_blocks(const coarse_frame *line, GLOBAL const float2 *moments,
                       GLOBAL const float4 *couplings, float *sums) {
    float levels[NODES] = {0};
    moments += place_of_moments(line);
    _Pragma("unroll 4") for (int b = 0; b < line->blocks; b++) {
        float own[NODES];
        UNROLL
        for (int q = 0; q < NODES; q += 2) {
            float2 two = moments[(int64_t)b * line->pitch * (NODES / 2) + q / 2];
            own[q] = two.x, own[q + 1] = two.y;
        }
        UNROLL
        for (int n = 0; n < NODES * NODES; n++) {
            float4 four = couplings[b * (NODES * NODES / 4) + n / 4];
            float coupling = n % 4 == 0 ? four.x : n % 4 == 1 ? four.y : n % 4 == 2 ? four.z : four.w;
            levels[n % NODES] = fma(coupling, own[n / NODES], levels[n % NODES]);
        }
    }
    UNROLL
    for (int n = 0; n < BLOCK * NODES; n++)
        sums[n / NODES] = fma(line->basis[n], levels[n % NODES], sums[n / NODES]);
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

DEVICE void sum_block(const frame *f, const column *own, const coarse_frame *line,
                      GLOBAL const float2 *moments, GLOBAL const float4 *table, float *sums) {
    GLOBAL const float *weights = (GLOBAL const float *)table + line->blocks * NODES * NODES;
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
            sums[i] = fma(line->head[j - i], first[j], sums[i]);
        if (i >= j && j > 0)
            sums[i] = fma(line->tail[BLOCK - 1 + j - i], last[j], sums[i]);
    }
    add_inputs(f, own, weights, (line->blocks + 1) * BLOCK, line->length, sums);
    add_blocks(line, moments, table, sums);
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
                      GLOBAL const float2 *restrict moments, GLOBAL const float4 *restrict table) {
    const int height = COARSE_BLOCKS * BLOCK;
    LOCAL_ARRAY float tile[COARSE_COLUMNS * (COARSE_BLOCKS * BLOCK + 1)];
    frame f = whole;
    specialise(&f, GROUP_Z);
    column own = own_column(&f, in, &line);
    float sums[BLOCK] = {0};
    sum_block(&f, &own, &line, moments, table, sums);
    UNROLL
    for (int i = 0; i < BLOCK; i++)
        tile[THREAD % COARSE_COLUMNS * (height + 1) + THREAD / COARSE_COLUMNS * BLOCK + i] = sums[i];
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
