/* Reading and writing runs of samples, in any type and with any strides, for kernels/steps.cl.
 *
 * A run is up to RUN pixels of one row. On a host they are neighbours, and each loop over them
 * becomes vector code. On a GPU they are one thread's, and the loops unroll. */

#if PRECISE
#ifdef __OPENCL_VERSION__
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
typedef double real;
#else
typedef float real;
#endif

/* An unrolled loop whose turns do not wait for one another. The inner loop is an `if` that can take
 * no `else`. */
#define EACH_BELOW(index, most, count)                                                             \
    UNROLL                                                                                         \
    for (int index = 0; index < (most); index++)                                                   \
        for (bool is_due = index < (count); is_due; is_due = false)

#ifdef ON_HOST
enum { RUN = 256, RUN_PITCH = 1 };
#define STEP_FUNCTION static __attribute__((noinline))
#define EACH for (int k = 0; k < run->count; k++)
#else
#define ON_HOST 0
#define STEP_FUNCTION DEVICE
#ifndef RUN
#define RUN STEP_RUN
#endif
#define RUN_PITCH (RUN > 1 ? GROUP_SIZE : 1)
#define EACH EACH_BELOW(k, RUN, run->count)

DEVICE int border_fold(int border, int index, int size) {
    frame with_border;
    with_border.border = border;
    return fold(&with_border, index, size);
}
#endif

typedef struct pixel_run {
    GLOBAL uchar *bases[STEP_OPERANDS];
    int64_t item;
    int x, y, z, count; /* the place of the first pixel */
    bool is_folded;     /* reads go to `columns`, which may be OUTSIDE */
    int columns[RUN];
} pixel_run;

DEVICE real real_of(real_bits bits) {
    union {
        real_bits bits;
        real value;
    } both = {bits};
    return both.value;
}

DEVICE real select_real(bool condition, real if_true, real if_false) {
    return condition ? if_true : if_false;
}

DEVICE GLOBAL uchar *row_of(const step_frame *f, const pixel_run *run, int index, int channel) {
    const operand *view = &f->operands[index];
    return run->bases[index] +
           (view->offset + run->y * view->strides[1] + run->z * view->strides[2] +
            channel * view->strides[3] + run->item * view->strides[4]);
}

#define NARROW_TYPES(X)                                                                            \
    X(UNSIGNED_TYPE, uchar)                                                                        \
    X(UNSIGNED_TYPE, ushort)                                                                       \
    X(SIGNED_TYPE, signed char)                                                                    \
    X(SIGNED_TYPE, short)                                                                          \
    X(FLOAT_TYPE, float)
#if PRECISE
#define OPERAND_TYPES(X)                                                                           \
    NARROW_TYPES(X)                                                                                \
    X(UNSIGNED_TYPE, uint)                                                                         \
    X(UNSIGNED_TYPE, unsigned long)                                                                \
    X(SIGNED_TYPE, int)                                                                            \
    X(SIGNED_TYPE, long)                                                                           \
    X(FLOAT_TYPE, double)
#else
#define OPERAND_TYPES NARROW_TYPES
#endif

/* Runs a statement on each `sample`. The commonest spacings get loops of their own on a host. */
#define EACH_SAMPLE(type, statement)                                                               \
    if (ON_HOST && stride == sizeof(type))                                                         \
        EACH_SAMPLE_APART(type, 1, statement)                                                      \
    else if (ON_HOST && stride == 2 * sizeof(type))                                                \
        EACH_SAMPLE_APART(type, 2, statement)                                                      \
    else                                                                                           \
        EACH_SAMPLE_APART(type, stride / (int64_t)sizeof(type) * RUN_PITCH, statement)
#define EACH_SAMPLE_APART(type, spacing, statement)                                                \
    {                                                                                              \
        EACH {                                                                                     \
            GLOBAL type *sample = (GLOBAL type *)(row + run->x * stride) + (int64_t)k * (spacing); \
            statement;                                                                             \
        }                                                                                          \
    }

/* `lane` is 1 for the weight of a pair. `outside` stands for a constant border. */
STEP_FUNCTION void read_run(const step_frame *f, const pixel_run *run, int index, int channel,
                            int lane, real outside, real *restrict values) {
    GLOBAL uchar *row = row_of(f, run, index, channel) + lane * sizeof(real);
    int64_t stride = f->operands[index].strides[0];
    switch (f->operands[index].type) {
#define READ_CASE(kind, type)                                                                      \
    case (kind) + sizeof(type):                                                                    \
        if (run->is_folded) {                                                                      \
            EACH values[k] = run->columns[k] == OUTSIDE                                            \
                                 ? outside                                                         \
                                 : (real) * (GLOBAL type *)(row + run->columns[k] * stride);       \
        } else                                                                                     \
            EACH_SAMPLE(type, values[k] = (real)*sample)                                           \
        break;
        OPERAND_TYPES(READ_CASE)
    default:
        EACH values[k] = 0;
    }
}

/* The values fit the operand's type. */
STEP_FUNCTION void write_run(const step_frame *f, const pixel_run *run, int index, int channel,
                             const real *restrict values) {
    GLOBAL uchar *row = row_of(f, run, index, channel);
    int64_t stride = f->operands[index].strides[0];
    switch (f->operands[index].type) {
#define WRITE_CASE(kind, type)                                                                     \
    case (kind) + sizeof(type):                                                                    \
        EACH_SAMPLE(type, *sample = (type)values[k])                                               \
        break;
        OPERAND_TYPES(WRITE_CASE)
    default:
        break;
    }
}

/* For an operand of packed reals. With no test of its type, the loads of several overlap. */
DEVICE GLOBAL real *real_at(const step_frame *f, const pixel_run *run, int index, int k) {
    return (GLOBAL real *)row_of(f, run, index, 0) + run->x + (int64_t)k * RUN_PITCH;
}

DEVICE void write_pairs(const step_frame *f, const pixel_run *run, int channel, const real *values,
                        const real *weights) {
    GLOBAL real *pairs = (GLOBAL real *)row_of(f, run, TARGET, channel) + (int64_t)run->x * 2;
    EACH {
        pairs[(int64_t)k * RUN_PITCH * 2] = values[k];
        pairs[(int64_t)k * RUN_PITCH * 2 + 1] = weights[k];
    }
}

/* Rows are counted through all pages of all items. */
DEVICE void place_run(const step_frame *f, int64_t row, pixel_run *run) {
    uint page = (uint)(f->rows < 1 << 30 ? (uint)row / (uint)f->size[1] : row / f->size[1]);
    run->y = (int)(row - page * f->size[1]);
    run->z = (int)(page % (uint)f->size[2]);
    run->item = page / (uint)f->size[2];
}
