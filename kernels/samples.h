/* Reading, finishing and writing one sample, as src/serial/reference.c defines them.
 *
 * Every kernel computes in `real`. With PRECISE that is double, and so are the samples. A vector
 * is VECTOR_BYTES of them, so a kernel has the same shape in bytes and registers either way. */

#ifndef PRECISE
#define PRECISE 0
#endif
#if PRECISE
#ifdef __OPENCL_VERSION__
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
typedef double real;
typedef double2 real2, real_vector;
typedef double encoded; /* a sample that is ready to store */
#else
typedef float real;
typedef float2 real2;
typedef float4 real_vector;
typedef uint encoded;
#endif
#undef TYPED
#if PRECISE
#define TYPED(name)                                                                                \
    precise_##name /* a built-in kernel's name, which one binary has for each type */
#else
#define TYPED(name) name
#endif
#define LANES (PRECISE ? 2 : 4) /* the reals in a vector */

/* The preprocessor knows SAMPLE_U8 and SAMPLE_F32 only by their numbers. */
#define SIZE_OF(type) (PRECISE ? 8 : (type) == 0 ? 1 : (type) == 2 ? 4 : 2)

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
    if (f->border == FOLD_ZERO)
        return OUTSIDE;
#ifdef BORDER
    /* A small page is mostly border, so a kernel that is built for one makes the first fold itself.
     */
    const int last = size - 1, step = BORDER == FOLD_SYMMETRIC;
    int near = BORDER == FOLD_WRAP ? index + (index < 0 ? size : -size)
               : index < 0         ? -index - step
                                   : last - (index - last) + step;
    if ((uint)near < (uint)size)
        return near;
#endif
    return fold_repeating(f->border, index, size);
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
    f->ones_margin = ROUNDS_TO_ONE ? f->ones_margin : 0;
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

/* For kernels whose threads are numbered through rows and pages alike, so that none idles however
 * narrow the array is. Each has `rows` rows of one sample, unless its page is past the last. */
typedef struct numbered_column {
    int sample, y;
    uint page;
} numbered_column;

DEVICE numbered_column column_of_thread(const frame *f, int rows) {
    const uint number = (uint)GROUP_X * GROUP_SIZE + THREAD, samples = out_samples(f);
    const uint band = number / samples, bands = DIVIDE_UP(f->out_height, rows), page = band / bands;
    numbered_column found = {(int)(number - band * samples), (int)(band - page * bands) * rows,
                             page};
    return found;
}

DEVICE GLOBAL const uchar *input_row(const frame *f, GLOBAL const uchar *in, int y) {
    return in + f->in_offset + y * f->in_stride;
}

DEVICE GLOBAL uchar *output_row(const frame *f, GLOBAL uchar *out, int y) {
    return out + f->out_offset + y * f->out_stride;
}

DEVICE bool is_float_type(int type) {
    return PRECISE || type == SAMPLE_F32 || type == SAMPLE_F16 || type == SAMPLE_BF16;
}

/* For the types of 16 bits. */
DEVICE float short_value(int type, ushort bits) {
    return type == SAMPLE_U16   ? (float)bits
           : type == SAMPLE_I16 ? (float)(short)bits
           : type == SAMPLE_F16 ? f16_value(bits)
                                : bf16_value(bits);
}

DEVICE real load_sample(int type, GLOBAL const uchar *row, int index) {
    if (PRECISE || type == SAMPLE_F32)
        return ((GLOBAL const real *)row)[index];
    if (type == SAMPLE_U8)
        return row[index];
    return short_value(type, ((GLOBAL const ushort *)row)[index]);
}

/* One sample of each of `count` rows, which come from fold(); 0 where either is negative. */
#define LOAD_ROWS_AS(type)                                                                         \
    UNROLL                                                                                         \
    for (int r = 0; r < count; r++)                                                                \
    values[r] = (rows[r] | sample) < 0 ? 0 : load_sample(type, input_row(f, in, rows[r]), sample)

/* The type is tested before the loads, so that they can all be under way at once. */
DEVICE void load_rows(const frame *f, GLOBAL const uchar *in, const int *rows, int count,
                      int sample, real *values) {
    if (PRECISE || f->in_type == SAMPLE_F32) {
        LOAD_ROWS_AS(SAMPLE_F32);
    } else if (f->in_type == SAMPLE_U8) {
        LOAD_ROWS_AS(SAMPLE_U8);
    } else {
        LOAD_ROWS_AS(SAMPLE_U16);
        UNROLL
        for (int r = 0; r < count; r++)
            values[r] =
                f->in_type == SAMPLE_U16 ? values[r] : short_value(f->in_type, (ushort)values[r]);
    }
}

/* The input under a sample of output row y. */
DEVICE real sample_under(const frame *f, GLOBAL const uchar *in, int y, int sample) {
    return load_sample(f->in_type, input_row(f, in, f->top + y), f->left * f->channels + sample);
}

DEVICE void store_sample(int type, GLOBAL uchar *row, int index, encoded bits) {
    if (PRECISE || type == SAMPLE_F32)
        ((GLOBAL encoded *)row)[index] = bits;
    else if (type == SAMPLE_U8)
        row[index] = (uchar)bits;
    else
        ((GLOBAL ushort *)row)[index] = (ushort)bits;
}

#if PRECISE
DEVICE void split_vector(real_vector vector, real *values) {
    values[0] = vector.x, values[1] = vector.y;
}

DEVICE real_vector join_vector(const real *values) {
    real_vector vector = {values[0], values[1]};
    return vector;
}
#else
DEVICE void split_vector(real_vector vector, real *values) {
    values[0] = vector.x, values[1] = vector.y, values[2] = vector.z, values[3] = vector.w;
}

DEVICE real_vector join_vector(const real *values) {
    real_vector vector = {values[0], values[1], values[2], values[3]};
    return vector;
}
#endif

/* These move LANES reals, aligned as a vector. */
DEVICE void load_local(LOCAL const real *address, real *values) {
    split_vector(*(LOCAL const real_vector *)address, values);
}

DEVICE void load_global(GLOBAL const real_vector *address, real *values) {
#ifdef __OPENCL_VERSION__
    split_vector(*address, values);
#else
    split_vector(__ldg(address), values); /* a plain load would be split into one for each */
#endif
}

DEVICE void store_local(LOCAL real *address, const real *values) {
    *(LOCAL real_vector *)address = join_vector(values);
}

DEVICE bool is_alpha(const frame *f, int channel) {
    return !PRECISE && f->alpha != RULE_ABSENT && channel == f->channels - 1;
}

DEVICE float full_scale(int type) {
    return type == SAMPLE_U8    ? 255.0f
           : type == SAMPLE_U16 ? 65535.0f
           : type == SAMPLE_I16 ? 32767.0f
                                : 1.0f;
}

DEVICE real finish_colour(const frame *f, real sum, real alpha_sum, bool fused) {
#if PRECISE
    real scale = as_double(f->precise_scale), bias = as_double(f->precise_bias);
#else
    real scale = f->scale, bias = f->bias;
    if (f->alpha == RULE_WEIGHTED)
        sum = alpha_sum != 0 ? sum / alpha_sum : 0;
#endif
    scale = f->absolute ? fabs(scale) : scale;
    sum = f->absolute ? fabs(sum) : sum;
    const real value = fused ? fma(scale, sum, bias) : scale * sum + bias;
    return f->ones_margin > 0 && fabs(value - 1) <= f->ones_margin ? 1 : value;
}

DEVICE float finish_alpha(const frame *f, float alpha_sum) {
    float opaque = full_scale(f->out_type), alpha = f->alpha_gain * alpha_sum;
    bool nearly_opaque = fabs(alpha - opaque) <= f->opaque_margin * opaque;
    return f->alpha != RULE_KEPT && nearly_opaque ? opaque : alpha;
}

/* The bits to store for a value. Adds 1 to *clamped if it is out of range. */
DEVICE encoded encode(const frame *f, real value, bool may_clamp, uint *clamped) {
#if PRECISE
    return value;
#else
    if (f->out_type == SAMPLE_F32)
        return as_uint(value);
    if (is_float_type(f->out_type))
        return f->out_type == SAMPLE_F16 ? f16_bits(value) : bf16_bits(value);
    const bool is_signed = f->out_type == SAMPLE_I16;
    float rounded = value + ROUNDER;
    uint bits = as_uint(rounded);
    if (may_clamp) {
        float lowest = is_signed && !isnan(value) ? ROUNDER - 32768 : ROUNDER; /* NaN becomes 0 */
        /* The upper limit is taken on the bits: nvcc 13.0 never finishes compiling an fmin here. */
        bits = min(as_uint(fmax(rounded, lowest)), as_uint(ROUNDER + full_scale(f->out_type)));
        *clamped += bits != as_uint(rounded);
    }
    return is_signed ? bits & 0xffff : bits - as_uint(ROUNDER);
#endif
}

DEVICE encoded encode_alpha(const frame *f, float alpha) {
    uint uncounted = 0;
    return encode(f, alpha, true, &uncounted);
}

DEVICE void count_clamped(GLOBAL uint *counters, uint clamped) {
    uint thread = (uint)(GROUP_X + GROUP_Y + GROUP_Z) * GROUP_SIZE + THREAD;
    if (clamped)
        atomic_add(counters + thread % CLAMP_COUNTERS, clamped);
}
