/* Reading, finishing and writing one sample, as src/serial/reference.c defines them. */

#define OUTSIDE (-1)

/* Adding this to a small float rounds it, half to even, into the low bits of the sum. */
#define ROUNDER 0x1.8p23f

/* Rare and long, so it is not inlined. */
CALLED int fold_repeating(int border, int index, int size) {
    int period = border == FOLD_WRAP        ? size
                 : border == FOLD_SYMMETRIC ? 2 * size
                                            : max(2 * size - 2, 1);
    int phase = index % period;
    phase += phase < 0 ? period : 0;
    return phase < size ? phase : period - phase - (border == FOLD_SYMMETRIC);
}

DEVICE int fold(const frame *f, int index, int size) {
    if (f->border == FOLD_EDGE)
        return min(max(index, 0), size - 1);
    if ((uint)index < (uint)size)
        return index;
    return f->border == FOLD_ZERO ? OUTSIDE : fold_repeating(f->border, index, size);
}

/* Moves the frame to one page of the output, counted through all items, and to the input's page
 * under it, which `front` then names. Returns the page's filter in a bank.
 * `f` must be a copy of the kernel's argument, which PoCL shares among a group's threads. */
DEVICE int turn_to_page(frame *f, uint page) {
    uint item = page, z = 0;
    if (f->out_depth > 1)
        item = page / f->out_depth, z = page % f->out_depth;
    f->front += z;
    f->in_offset += item * f->in_item_stride + f->front * f->in_page_stride;
    f->out_offset += item * f->out_item_stride + z * f->out_page_stride;
    return f->items_per_member ? f->first_member + item / f->items_per_member : 0;
}

#ifdef IN_TYPE
/* Lets the compiler drop every branch on the format, and turns to the page. */
DEVICE int specialise(frame *f, uint page) {
    f->in_type = IN_TYPE;
    f->out_type = OUT_TYPE;
    f->channels = CHANNELS;
    f->border = BORDER;
    f->alpha = ALPHA;
    f->absolute = ABSOLUTE;
    return turn_to_page(f, page);
}
#endif

/* The samples in a row. */
DEVICE int in_samples(const frame *f) {
    return f->in_width * f->channels;
}

DEVICE int out_samples(const frame *f) {
    return f->out_width * f->channels;
}

DEVICE GLOBAL const uchar *input_row(const frame *f, GLOBAL const uchar *in, int y) {
    return in + f->in_offset + y * f->in_stride;
}

DEVICE GLOBAL uchar *output_row(const frame *f, GLOBAL uchar *out, int y) {
    return out + f->out_offset + y * f->out_stride;
}

DEVICE float load_sample(int type, GLOBAL const uchar *row, int index) {
    if (type == SAMPLE_U8)
        return row[index];
    if (type == SAMPLE_U16)
        return ((GLOBAL const ushort *)row)[index];
    return ((GLOBAL const float *)row)[index];
}

/* The input under a sample of output row y. */
DEVICE float sample_under(const frame *f, GLOBAL const uchar *in, int y, int sample) {
    return load_sample(f->in_type, input_row(f, in, f->top + y), f->left * f->channels + sample);
}

DEVICE void store_sample(int type, GLOBAL uchar *row, int index, uint bits) {
    if (type == SAMPLE_U8)
        row[index] = (uchar)bits;
    else if (type == SAMPLE_U16)
        ((GLOBAL ushort *)row)[index] = (ushort)bits;
    else
        ((GLOBAL uint *)row)[index] = bits;
}

/* Four floats, aligned as a vector. */
DEVICE void load_local(LOCAL const float *address, float *values) {
    float4 four = *(LOCAL const float4 *)address;
    values[0] = four.x, values[1] = four.y, values[2] = four.z, values[3] = four.w;
}

DEVICE void load_global(GLOBAL const float4 *address, float *values) {
#ifdef __OPENCL_VERSION__
    float4 four = *address;
#else
    float4 four = __ldg(address); /* a plain load would be split into four */
#endif
    values[0] = four.x, values[1] = four.y, values[2] = four.z, values[3] = four.w;
}

DEVICE void store_local(LOCAL float *address, const float *values) {
    float4 four = {values[0], values[1], values[2], values[3]};
    *(LOCAL float4 *)address = four;
}

DEVICE bool is_alpha(const frame *f, int channel) {
    return f->alpha != RULE_ABSENT && channel == f->channels - 1;
}

DEVICE float full_scale(int type) {
    return type == SAMPLE_U8 ? 255.0f : type == SAMPLE_U16 ? 65535.0f : 1.0f;
}

DEVICE float finish_colour(const frame *f, float sum, float alpha_sum, bool fused) {
    if (f->alpha == RULE_WEIGHTED)
        sum = alpha_sum != 0 ? sum / alpha_sum : 0;
    float scale = f->absolute ? fabs(f->scale) : f->scale;
    sum = f->absolute ? fabs(sum) : sum;
    return fused ? fma(scale, sum, f->bias) : scale * sum + f->bias;
}

DEVICE float finish_alpha(const frame *f, float alpha_sum) {
    float opaque = full_scale(f->out_type), alpha = f->alpha_gain * alpha_sum;
    bool nearly_opaque = fabs(alpha - opaque) <= f->opaque_margin * opaque;
    return f->alpha != RULE_KEPT && nearly_opaque ? opaque : alpha;
}

/* The bits to store for a value. Adds 1 to *clamped if it is out of range. */
DEVICE uint encode(const frame *f, float value, bool may_clamp, uint *clamped) {
    if (f->out_type == SAMPLE_F32)
        return as_uint(value);
    float rounded = value + ROUNDER;
    uint bits = as_uint(rounded);
    if (may_clamp) {
        /* The upper limit is taken on the bits: nvcc 13.0 never finishes compiling an fmin here. */
        bits = min(as_uint(fmax(rounded, ROUNDER)), as_uint(ROUNDER + full_scale(f->out_type)));
        *clamped += bits != as_uint(rounded);
    }
    return bits - as_uint(ROUNDER);
}

DEVICE uint encode_alpha(const frame *f, float alpha) {
    uint uncounted = 0;
    return encode(f, alpha, true, &uncounted);
}

DEVICE void count_clamped(GLOBAL uint *counters, uint clamped) {
    uint thread = (uint)(GROUP_X + GROUP_Y + GROUP_Z) * GROUP_SIZE + THREAD;
    if (clamped)
        atomic_add(counters + thread % CLAMP_COUNTERS, clamped);
}
