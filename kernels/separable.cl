/* A column times a row, in one launch. Each of ACROSS by DOWN threads filters ROWS rows of one run
 * down the column, straight from the image into local memory. The row is then applied there. */

CONSTANT_ARRAY float column[] = {COLUMN};
CONSTANT_ARRAY float row[] = {ROW};

#define INPUT_ROWS (ROWS + FILTER_HEIGHT - 1)
#define LOADS_AT_ONCE 8

DEVICE void add_input_row(int r, const float *values, float sums[ROWS][RUN]) {
    UNROLL
    for (int o = 0; o < ROWS; o++) {
        float weight = r >= o && r - o < FILTER_HEIGHT ? column[r - o] : 0;
        UNROLL
        for (int k = 0; k < RUN; k++)
            if (weight != 0)
                sums[o][k] = fma(weight, values[k], sums[o][k]);
    }
}

DEVICE void filter_down(const frame *f, GLOBAL const uchar *in, int first, int top,
                        float sums[ROWS][RUN]) {
    GLOBAL const uchar *place = input_row(f, in, top) + first * IN_SIZE;
    UNROLL
    for (int r = 0; r < INPUT_ROWS; r++) {
        float values[RUN];
        load_run(place + r * f->in_stride, 0, true, values);
        add_input_row(r, values, sums);
    }
}

DEVICE void filter_down_carefully(const frame *f, GLOBAL const uchar *in, int first, int top,
                                  float sums[ROWS][RUN]) {
    int samples[RUN];
    UNROLL
    for (int k = 0; k < RUN; k++)
        samples[k] = fold_sample(f, first + k);
    NO_UNROLL
    for (int start = 0; start < INPUT_ROWS; start += LOADS_AT_ONCE) {
        float values[LOADS_AT_ONCE][RUN];
        UNROLL
        for (int n = 0; n < LOADS_AT_ONCE; n++)
            gather_run(f, in, fold(f, top + start + n, f->in_height), samples, values[n]);
        UNROLL
        for (int n = 0; n < LOADS_AT_ONCE; n++)
            add_input_row(start + n, values[n], sums);
    }
}

SHAPED_KERNEL separable(GLOBAL const uchar *restrict in, GLOBAL uchar *restrict out,
                        GLOBAL uint *counters, frame whole) {
    LOCAL_ARRAY float tile[TILE_HEIGHT * PITCH];
    frame f = whole;
    specialise(&f);
    int group_first = under(&f, GROUP_X * TILE_WIDTH) - LEFT, group_y = GROUP_ROW * TILE_HEIGHT;
    int run = THREAD % ACROSS, block = THREAD / ACROSS * ROWS;
    if (run < TILE_RUNS) {
        int first = group_first + run * RUN, top = f.top + group_y + block - ANCHOR_Y;
        float sums[ROWS][RUN] = {{0}};
        if (loads_need_care(&f, first, first + RUN, group_y + block, ROWS))
            filter_down_carefully(&f, in, first, top, sums);
        else
            filter_down(&f, in, first, top, sums);
        UNROLL
        for (int o = 0; o < ROWS; o++)
            store_local(tile + (block + o) * PITCH + run * RUN, sums[o]);
    }
    BARRIER();
    float sums[STRIP] = {0};
    if (STRIP_FIRST < TILE_WIDTH)
        add_filter_row(tile + STRIP_ROW * PITCH + STRIP_FIRST, row, sums);
    store_tile(&f, in, out, counters, tile, sums);
}
