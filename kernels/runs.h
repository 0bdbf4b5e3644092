/* For kernels built for one problem: moving runs of RUN neighbouring samples as whole words.
 *
 * The host defines the format (IN_TYPE, OUT_TYPE, CHANNELS, BORDER, ALPHA, ABSOLUTE, MAY_CLAMP),
 * the filter (FILTER_WIDTH, FILTER_HEIGHT, ANCHOR_X, ANCHOR_Y) and the shape (RUN, THREADS and
 * others). A run starts on a multiple of RUN, itself a multiple of LANES, so it holds whole pixels
 * wherever there is alpha.
 *
 * Each kernel has two forms of its loads and stores. Groups that lie well inside aligned images use
 * one with no checks; the others use a `careful` one. */

#define IN_SIZE SIZE_OF(IN_TYPE)
#define OUT_SIZE SIZE_OF(OUT_TYPE)
#define IN_WORDS (RUN * IN_SIZE / 4)
#define OUT_WORDS (RUN * OUT_SIZE / 4)

/* The samples that the filter needs on each side of a run, as whole runs. */
#define LEFT ROUND_UP(ANCHOR_X *CHANNELS, RUN)
#define RIGHT ROUND_UP((FILTER_WIDTH - 1 - ANCHOR_X) * CHANNELS, RUN)

/* The last row of groups is careful and so slow. It goes first, lest the device wait for it alone.
 */
#define GROUP_ROW ((GROUP_Y ? GROUP_Y : GROUPS_DOWN) - 1)

#ifdef SIGNED_WEIGHTS /* for packed_taps.h */
typedef uint loaded;
#else
typedef real loaded;
#endif

/* The zone in which a group lies. INSIDE, its loads check nothing. NEAR_EDGE of an aligned image,
 * some runs still come whole. ANYWHERE, every sample is folded. */
enum { INSIDE, NEAR_EDGE, ANYWHERE };

/* The index in an input row under a sample of the output. */
DEVICE int under(const frame *f, int sample) {
    return f->left * CHANNELS + sample;
}

/* Whether samples `first` to `end` - 1 of an input row can be loaded as whole runs. */
DEVICE bool is_whole(const frame *f, int first, int end) {
    return f->aligned && first >= 0 && end <= in_samples(f);
}

/* For a group that reads those samples of the input rows for `height` output rows from y. */
DEVICE bool loads_need_care(const frame *f, int first, int end, int y, int height) {
    int top = f->top + y - ANCHOR_Y;
    return !is_whole(f, first, end) || top < 0 || top + height + FILTER_HEIGHT - 1 > f->in_height;
}

/* For a group whose outputs end before this sample and this row. */
DEVICE bool stores_need_care(const frame *f, int end, int bottom) {
    return !f->aligned || end > out_samples(f) || bottom > f->out_height;
}

/* The sample of a row that stands for `sample`, or a negative number for a zero. */
DEVICE int fold_sample(const frame *f, int sample) {
    int x = (sample < 0 ? sample - (CHANNELS - 1) : sample) / CHANNELS;
    return (fold(f, x, f->in_width) - x) * CHANNELS + sample;
}

DEVICE void premultiply(loaded *values) {
    UNROLL
    for (int k = 0; k < RUN; k++)
        if (ALPHA == RULE_WEIGHTED && k % CHANNELS != CHANNELS - 1)
            values[k] *= values[(k | (CHANNELS - 1)) % RUN];
}

/* The sample that starts at a byte of a word. */
DEVICE loaded unpack(uint word, int byte) {
    if (IN_SIZE == 4)
        return as_float(word);
    if (IN_SIZE == 2)
        return short_value(IN_TYPE, (ushort)(word >> 8 * byte));
#if NVIDIA_ARCHITECTURE
    /* One instruction, where NVIDIA's compilers would shift and then mask. */
    asm("prmt.b32 %0, %0, 0, %1;" : "+r"(word) : "r"(0x4440 + byte));
    return word;
#else
    return (uchar)(word >> 8 * byte);
#endif
}

/* Zeros, unless `wanted`. */
DEVICE void load_run(GLOBAL const uchar *row, int first, bool wanted, loaded *values) {
    GLOBAL const uchar *address = row + first * IN_SIZE;
#if PRECISE
    UNROLL
    for (int k = 0; k < RUN; k += LANES) {
        real_vector vector = {0, 0};
        if (wanted)
            vector = ((GLOBAL const real_vector *)address)[k / LANES];
        split_vector(vector, values + k);
    }
#else
#if IN_WORDS == 1
    uint words[] = {wanted ? *(GLOBAL const uint *)address : 0};
#elif IN_WORDS == 2
    uint2 two = {0, 0};
    if (wanted)
        two = *(GLOBAL const uint2 *)address;
    uint words[] = {two.x, two.y};
#else
    uint words[IN_WORDS];
    UNROLL
    for (int w = 0; w < IN_WORDS; w += 4) {
        uint4 four = {0, 0, 0, 0};
        if (wanted)
            four = ((GLOBAL const uint4 *)address)[w / 4];
        words[w] = four.x, words[w + 1] = four.y, words[w + 2] = four.z, words[w + 3] = four.w;
    }
#endif
    UNROLL
    for (int k = 0; k < RUN; k++)
        values[k] = unpack(words[k * IN_SIZE / 4], k * IN_SIZE % 4);
    premultiply(values);
#endif
}

/* `y` comes from fold(), and `samples` from fold_sample(). */
DEVICE void gather_run(const frame *f, GLOBAL const uchar *in, int y, const int *samples,
                       loaded *values) {
    UNROLL
    for (int k = 0; k < RUN; k++)
        values[k] = BORDER == FOLD_ZERO && (y | samples[k]) < 0
                        ? 0
                        : load_sample(IN_TYPE, input_row(f, in, y), samples[k]);
    premultiply(values);
}

/* The same for the run from `first`. ANYWHERE has no branch, so many such loads can be under way.
 */
DEVICE void fetch_run(const frame *f, GLOBAL const uchar *in, int y, int first, int zone,
                      loaded *values) {
    if (zone == INSIDE) {
        load_run(input_row(f, in, y), first, true, values);
        return;
    }
    if (zone == NEAR_EDGE && is_whole(f, first, first + RUN)) {
        load_run(input_row(f, in, y), first, y != OUTSIDE, values);
        return;
    }
    int samples[RUN];
    UNROLL
    for (int k = 0; k < RUN; k++)
        samples[k] = fold_sample(f, first + k);
    gather_run(f, in, y, samples, values);
}

DEVICE void store_words(GLOBAL uchar *address, const uint *words) {
#if OUT_WORDS == 1
    *(GLOBAL uint *)address = words[0];
#elif OUT_WORDS == 2
    uint2 two = {words[0], words[1]};
    *(GLOBAL uint2 *)address = two;
#else
    UNROLL
    for (int w = 0; w < OUT_WORDS; w += 4) {
        uint4 four = {words[w], words[w + 1], words[w + 2], words[w + 3]};
        ((GLOBAL uint4 *)address)[w / 4] = four;
    }
#endif
}

DEVICE void store_whole_run(GLOBAL uchar *address, const encoded *bits) {
#if PRECISE
    UNROLL
    for (int k = 0; k < RUN; k += LANES)
        ((GLOBAL real_vector *)address)[k / LANES] = join_vector(bits + k);
#else
    uint words[OUT_WORDS];
    UNROLL
    for (int k = 0; k < RUN; k++) {
        int w = k * OUT_SIZE / 4, shift = k * OUT_SIZE % 4 * 8;
        words[w] = shift ? words[w] + (bits[k] << shift) : bits[k];
    }
    store_words(address, words);
#endif
}

#if NVIDIA_ARCHITECTURE >= 75 && !PRECISE
/* These GPUs clamp and pack two bytes in one instruction. Counting is left for when it is due. */
#define PACKS_BYTES (OUT_TYPE == SAMPLE_U8 && !is_float_type(IN_TYPE) && ALPHA == RULE_ABSENT)

DEVICE void pack_bytes(const frame *f, const float *sums, uint *words, uint *clamped) {
    uint levels[RUN], seen = 0;
    UNROLL
    for (int k = 0; k < RUN; k++) {
        asm("cvt.rni.s32.f32 %0, %1;" : "=r"(levels[k]) : "f"(finish_colour(f, sums[k], 0, true)));
        seen |= levels[k];
    }
    UNROLL
    for (int k = RUN - 2; k >= 0; k -= 2)
        asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %0;"
            : "+r"(words[k / 4])
            : "r"(levels[k + 1]), "r"(levels[k]));
    if (MAY_CLAMP && __builtin_expect(seen > 255, 0)) {
        UNROLL
        for (int k = 0; k < RUN; k++)
            *clamped += levels[k] > 255;
    }
}
#endif

/* Finishes a run of sums and stores what lies inside the output. */
DEVICE void store_run(const frame *f, GLOBAL const uchar *in, GLOBAL uchar *out, int y, int first,
                      const real *sums, bool careful, uint *clamped) {
    int count = careful ? out_samples(f) - first : RUN;
    if (careful && (y >= f->out_height || count <= 0))
        return;
    GLOBAL uchar *row = output_row(f, out, y);
#if NVIDIA_ARCHITECTURE >= 75 && !PRECISE
    if (!careful && PACKS_BYTES) {
        uint packed[RUN] = {0};
        pack_bytes(f, sums, packed, clamped);
        return store_words(row + first, packed);
    }
#endif
    encoded bits[RUN];
    UNROLL
    for (int k = 0; k < RUN; k++) {
        real sum = sums[k];
        if (is_alpha(f, k % CHANNELS)) {
            if (ALPHA == RULE_KEPT && k < count)
                sum = sample_under(f, in, y, first + k);
            bits[k] = encode_alpha(f, finish_alpha(f, sum));
        } else {
            uint missed = 0;
            real value = finish_colour(f, sum, sums[(k | (CHANNELS - 1)) % RUN], true);
            bits[k] = encode(f, value, MAY_CLAMP, &missed);
            *clamped += k < count ? missed : 0;
        }
    }
    if (!careful || (f->aligned && count >= RUN)) {
        store_whole_run(row + first * OUT_SIZE, bits);
        return;
    }
    UNROLL
    for (int k = 0; k < RUN; k++)
        if (k < count)
            store_sample(OUT_TYPE, row, first + k, bits[k]);
}
