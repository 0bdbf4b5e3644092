/* A column of weights of any length: directly, or with HAS_FAR_BLOCKS by the method of
 * src/filter/multipole.h. A thread has one block of one column of samples. With TRANSPOSES, each
 * column is written as a row, so that a second pass can filter the other axis in the same way. */

enum { THREADS = GROUP_COLUMNS * GROUP_BLOCKS, LOADS_AT_ONCE = 8 };

/* The table starts with the first and the last block of the weights, and the basis. Then come the
 * couplings, and all the weights with a block of zeros after them. */
enum { TAIL = BLOCK, BASIS = 2 * BLOCK, COUPLINGS = BASIS + BLOCK * NODES };
enum { COUPLING_VECTORS = DIVIDE_UP(NODES * NODES, LANES) }; /* for each block */

/* A copy of the table's start, where an argument is quicker: see design_can_pass_by_value(). */
typedef struct table_start {
    real numbers[NVIDIA_ARCHITECTURE ? COUPLINGS : 1];
} table_start;

DEVICE real number(const table_start *start, GLOBAL const real_vector *table, int index) {
    return NVIDIA_ARCHITECTURE ? start->numbers[index] : ((GLOBAL const real *)table)[index];
}

/* Groups go down their columns before they go across. The rows that a block's far end needs
 * are then still in the cache when they come to be another block's near end. */
#define COLUMN_GROUP GROUP_Y
#define THREAD_BLOCK (GROUP_X * GROUP_BLOCKS + THREAD / GROUP_COLUMNS)

typedef struct column {
    GLOBAL const uchar *in;
    int sample, first; /* its index in a row, and the row of the block's first input */
    bool is_outside;   /* in a zero border */
} column;

DEVICE column thread_column(const frame *f, GLOBAL const uchar *in, const line_frame *line) {
    int sample = min(COLUMN_GROUP * GROUP_COLUMNS + THREAD % GROUP_COLUMNS, line->columns - 1);
    int x = fold(f, f->left + sample / CHANNELS, f->in_width);
    column source = {in, max(x, 0) * CHANNELS + sample % CHANNELS,
                     f->top - line->anchor + THREAD_BLOCK * BLOCK,
                     BORDER == FOLD_ZERO && x == OUTSIDE};
    return source;
}

DEVICE real load_row(const frame *f, const column *source, int y) {
    return BORDER == FOLD_ZERO && y == OUTSIDE
               ? 0
               : load_sample(IN_TYPE, input_row(f, source->in, y), source->sample);
}

DEVICE void load_block(const frame *f, const column *source, int j, real *values) {
    int top = source->first + j;
    if (top >= 0 && top + BLOCK <= f->in_height) {
        UNROLL
        for (int k = 0; k < BLOCK; k++)
            values[k] = load_sample(IN_TYPE, input_row(f, source->in, top) + k * f->in_stride,
                                    source->sample);
        return;
    }
    UNROLL
    for (int k = 0; k < BLOCK; k++)
        values[k] = load_row(f, source, fold(f, top + k, f->in_height));
}

/* Each group of columns of a page has its blocks' locals in the scratch, and then their moments. A
 * block has one row of those columns for each node. */
DEVICE int64_t offset_of_block(const line_frame *line, int block) {
    int64_t group = (int64_t)COLUMN_GROUP * line->pages + GROUP_Z;
    return (group * (line->local_blocks + line->moment_blocks) + block) * (NODES * GROUP_COLUMNS) +
           THREAD % GROUP_COLUMNS;
}

DEVICE void load_nodes(GLOBAL const real *first, int block, real *values) {
    UNROLL
    for (int q = 0; q < NODES; q++)
        values[q] = (first + (int64_t)block * (NODES * GROUP_COLUMNS))[q * GROUP_COLUMNS];
}

DEVICE void store_nodes(GLOBAL real *first, int block, const real *values) {
    UNROLL
    for (int q = 0; q < NODES; q++)
        first[(block * NODES + q) * GROUP_COLUMNS] = values[q];
}

#if HAS_FAR_BLOCKS

/* Of the block after the thread's own, which is the first that lies under all of its outputs. */
KERNEL find_moments(GLOBAL const uchar *restrict in, GLOBAL real *restrict scratch, frame whole,
                    line_frame line, GLOBAL const real_vector *restrict table, table_start start) {
    frame f = whole;
    specialise(&f, GROUP_Z);
    column source = thread_column(&f, in, &line);
    real values[BLOCK], sums[NODES] = {0};
    load_block(&f, &source, BLOCK, values);
    UNROLL
    for (int n = 0; n < BLOCK * NODES; n++)
        sums[n % NODES] = fma(number(&start, table, BASIS + n), values[n / NODES], sums[n % NODES]);
    store_nodes(scratch + offset_of_block(&line, line.local_blocks + THREAD_BLOCK), 0, sums);
}

/* A thread has BLOCKS_PER_THREAD blocks, so that every load serves that many sums. */
KERNEL find_locals(GLOBAL real *scratch, line_frame line,
                   GLOBAL const real_vector *restrict table) {
    int first = THREAD_BLOCK * BLOCKS_PER_THREAD;
    if (first >= line.local_blocks)
        return;
    GLOBAL const real *moments = scratch + offset_of_block(&line, line.local_blocks + first);
    GLOBAL const real_vector *couplings = table + COUPLINGS / LANES;
    real locals[BLOCKS_PER_THREAD][NODES] = {{0}}, window[BLOCKS_PER_THREAD][NODES],
         coupling[LANES * COUPLING_VECTORS];
    UNROLL
    for (int o = 0; o < BLOCKS_PER_THREAD - 1; o++)
        load_nodes(moments, o, window[o]);
    /* Block b of the moments stays in slot b % BLOCKS_PER_THREAD of the window. */
    for (int left = line.far_blocks; left > 0; left -= BLOCKS_PER_THREAD) {
        UNROLL
        for (int b = 0; b < BLOCKS_PER_THREAD && b < left; b++) {
            load_nodes(moments, b + BLOCKS_PER_THREAD - 1,
                       window[(b + BLOCKS_PER_THREAD - 1) % BLOCKS_PER_THREAD]);
            UNROLL
            for (int n = 0; n < COUPLING_VECTORS; n++)
                load_global(couplings + b * COUPLING_VECTORS + n, coupling + LANES * n);
            UNROLL
            for (int n = 0; n < NODES * NODES * BLOCKS_PER_THREAD; n++) {
                int q = n / BLOCKS_PER_THREAD / NODES, p = n / BLOCKS_PER_THREAD % NODES,
                    o = n % BLOCKS_PER_THREAD;
                locals[o][p] = fma(coupling[q * NODES + p], window[(b + o) % BLOCKS_PER_THREAD][q],
                                   locals[o][p]);
            }
        }
        moments += BLOCKS_PER_THREAD * NODES * GROUP_COLUMNS;
        couplings += BLOCKS_PER_THREAD * COUPLING_VECTORS;
    }
    UNROLL
    for (int o = 0; o < BLOCKS_PER_THREAD; o++)
        store_nodes(scratch + offset_of_block(&line, first), o, locals[o]);
}

#endif

/* The whole line, a block of weights at a time, over a window that slides down the column. */
DEVICE void add_line(const frame *f, const column *source, GLOBAL const real *weights, int length,
                     real *sums) {
    real window[2 * BLOCK], block[BLOCK];
    load_block(f, source, 0, window + BLOCK);
    NO_UNROLL
    for (int start = 0; start < length; start += BLOCK) {
        UNROLL
        for (int k = 0; k < BLOCK; k++)
            window[k] = window[BLOCK + k];
        load_block(f, source, start + BLOCK, window + BLOCK);
        UNROLL
        for (int j = 0; j < BLOCK; j += LANES)
            load_global((GLOBAL const real_vector *)(weights + start + j), block + j);
        UNROLL
        for (int j = 0; j < BLOCK; j++) {
            if (block[j] == 0)
                continue;
            UNROLL
            for (int i = 0; i < BLOCK; i++)
                sums[i] = fma(block[j], window[i + j], sums[i]);
        }
    }
}

/* Inputs `first` to `end` - 1, which lie under all of the block's outputs. */
DEVICE void add_inputs(const frame *f, const column *source, GLOBAL const real *weights, int first,
                       int end, real *sums) {
    NO_UNROLL
    for (int j = first; j < end; j += LOADS_AT_ONCE) {
        real values[LOADS_AT_ONCE];
        UNROLL
        for (int k = 0; k < LOADS_AT_ONCE; k++)
            values[k] =
                load_row(f, source, fold(f, source->first + min(j + k, end - 1), f->in_height));
        UNROLL
        for (int k = 0; k < LOADS_AT_ONCE && j + k < end; k++) {
            UNROLL
            for (int i = 0; i < BLOCK; i++)
                sums[i] = fma((weights + j)[k - i], values[k], sums[i]);
        }
    }
}

/* The block's locals, and the blocks at both ends of the line directly. */
DEVICE void add_blocks(const frame *f, const column *source, const line_frame *line,
                       const table_start *start, GLOBAL const real_vector *table,
                       GLOBAL const real *scratch, real *sums) {
    real first[BLOCK], last[BLOCK], locals[NODES];
    load_nodes(scratch + offset_of_block(line, THREAD_BLOCK), 0, locals);
    load_block(f, source, 0, first);
    load_block(f, source, line->length - 1, last);
    UNROLL
    for (int n = 0; n < BLOCK * BLOCK; n++) {
        int j = n / BLOCK, i = n % BLOCK;
        if (i <= j)
            sums[i] = fma(number(start, table, j - i), first[j], sums[i]);
        if (i >= j && j > 0)
            sums[i] = fma(number(start, table, TAIL + BLOCK - 1 + j - i), last[j], sums[i]);
    }
    UNROLL
    for (int n = 0; n < BLOCK * NODES; n++)
        sums[n / NODES] = fma(number(start, table, BASIS + n), locals[n % NODES], sums[n / NODES]);
}

DEVICE void store_result(const frame *f, GLOBAL uchar *out, int y, int sample, real sum,
                         uint *clamped) {
    encoded bits = is_alpha(f, sample % CHANNELS)
                       ? encode_alpha(f, finish_alpha(f, sum))
                       : encode(f, finish_colour(f, sum, 0, true), MAY_CLAMP, clamped);
    store_sample(OUT_TYPE, output_row(f, out, y), sample, bits);
}

KERNEL filter_columns(GLOBAL const uchar *restrict in, GLOBAL uchar *restrict out,
                      GLOBAL uint *counters, frame whole, line_frame line,
                      GLOBAL const real *restrict scratch, GLOBAL const real_vector *restrict table,
                      table_start start) {
    const int height = GROUP_BLOCKS * BLOCK;
    LOCAL_ARRAY real tile[THREADS * (BLOCK + 1)];
    frame f = whole;
    specialise(&f, GROUP_Z);
    column source = thread_column(&f, in, &line);
    real sums[BLOCK] = {0};
    GLOBAL const real *weights =
        (GLOBAL const real *)table + COUPLINGS + line.far_blocks * LANES * COUPLING_VECTORS;
    if (HAS_FAR_BLOCKS) {
        add_blocks(&f, &source, &line, &start, table, scratch, sums);
        add_inputs(&f, &source, weights, (line.far_blocks + 1) * BLOCK, line.length, sums);
    } else {
        add_line(&f, &source, weights, line.length, sums);
    }
    UNROLL
    for (int i = 0; i < BLOCK; i++)
        tile[THREAD % GROUP_COLUMNS * (height + 1) + THREAD / GROUP_COLUMNS * BLOCK + i] =
            source.is_outside ? 0 : sums[i];
    BARRIER();
    uint clamped = 0;
    UNROLL
    for (int n = 0; n < BLOCK; n++) {
        uint at = n * THREADS + THREAD;
        int across = TRANSPOSES ? at / height : at % GROUP_COLUMNS;
        int down = TRANSPOSES ? at % height : at / GROUP_COLUMNS;
        int sample = COLUMN_GROUP * GROUP_COLUMNS + across, y = GROUP_X * height + down;
        if (sample < line.columns && y < line.outputs)
            store_result(&f, out, TRANSPOSES ? sample / CHANNELS : y,
                         TRANSPOSES ? y * CHANNELS + sample % CHANNELS : sample,
                         tile[across * (height + 1) + down], &clamped);
    }
    count_clamped(counters, clamped);
}
