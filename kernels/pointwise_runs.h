/* Reading and writing runs of samples, in any type and with any strides, for pointwise.cl.
 *
 * A run is up to RUN pixels of one row. On a host they are neighbours, and each loop over them
 * becomes vector code. On a GPU they are one thread's, and the loops unroll. */

#ifdef ON_HOST
#if PRECISE
typedef double real;
#else
typedef float real;
#endif
enum { RUN = 1024 / sizeof(real), RUN_PITCH = 1 };
#define RUN_FUNCTION static __attribute__((noinline))
#define EACH for (int k = 0; k < count; k++)
#else
#define ON_HOST 0
#define RUN_FUNCTION DEVICE
#ifndef RUN
#define RUN THREAD_RUN
#endif
#define RUN_PITCH (RUN > 1 ? GROUP_SIZE : 1)
/* Its turns do not wait for one another. The inner loop is an `if` that can take no `else`. */
#define EACH                                                                                       \
    UNROLL                                                                                         \
    for (int k = 0; k < RUN; k++)                                                                  \
        for (bool is_due = k < count; is_due; is_due = false)

DEVICE int border_fold(int border, int index, int size) {
    frame with_border;
    with_border.border = border;
    return fold(&with_border, index, size);
}
#endif

/* The place of a run's first pixel in the box. */
typedef struct pixel_run {
    int64_t item;
    int x, y, z, channel, count;
} pixel_run;

DEVICE real select_real(bool condition, real if_true, real if_false) {
    return condition ? if_true : if_false;
}

DEVICE GLOBAL uchar *row_of(GLOBAL uchar *base, FRAME_SPACE pointwise_view *view,
                            const pixel_run *run, int y, int z) {
    return base + (view->offset + y * view->strides[1] + z * view->strides[2] +
                   run->channel * view->strides[3] + run->item * view->strides[4]);
}

/* X(kind, type in memory, what reads it, what writes it) */
#define NARROW_TYPES(X)                                                                            \
    X(UNSIGNED_TYPE, uchar, , )                                                                    \
    X(UNSIGNED_TYPE, ushort, , )                                                                   \
    X(SIGNED_TYPE, signed char, , )                                                                \
    X(SIGNED_TYPE, short, , )                                                                      \
    X(FLOAT_TYPE, ushort, f16_value, f16_bits)                                                     \
    X(BFLOAT_TYPE, ushort, bf16_value, bf16_bits)                                                  \
    X(FLOAT_TYPE, float, , )
#if PRECISE
#define VIEW_TYPES(X)                                                                              \
    NARROW_TYPES(X)                                                                                \
    X(UNSIGNED_TYPE, uint, , )                                                                     \
    X(UNSIGNED_TYPE, uint64_t, , )                                                                 \
    X(SIGNED_TYPE, int, , )                                                                        \
    X(SIGNED_TYPE, int64_t, , )                                                                    \
    X(FLOAT_TYPE, double, , )
#else
#define VIEW_TYPES NARROW_TYPES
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
            GLOBAL type *sample = (GLOBAL type *)first + (int64_t)k * (spacing);                   \
            statement;                                                                             \
        }                                                                                          \
    }

RUN_FUNCTION void read_run(GLOBAL uchar *first, int64_t stride, int format, int count,
                           real *restrict values) {
    switch (format & TYPE_BITS) {
#define READ_CASE(kind, type, read, write)                                                         \
    case (kind) + sizeof(type):                                                                    \
        EACH_SAMPLE(type, values[k] = (real)read(*sample))                                         \
        break;
        VIEW_TYPES(READ_CASE)
    default:
        EACH values[k] = 0;
    }
}

/* The same for any columns of a row. One that is OUTSIDE gives the first. */
RUN_FUNCTION void gather_run(GLOBAL uchar *row, int64_t stride, const int *columns, int format,
                             int count, real *restrict values) {
    switch (format & TYPE_BITS) {
#define GATHER_CASE(kind, type, read, write)                                                       \
    case (kind) + sizeof(type):                                                                    \
        EACH values[k] =                                                                           \
            (real)read(*(GLOBAL type *)(row + (columns[k] > 0 ? columns[k] : 0) * stride));        \
        break;
        VIEW_TYPES(GATHER_CASE)
    default:
        EACH values[k] = 0;
    }
}

/* The values fit the type. */
RUN_FUNCTION void write_run(GLOBAL uchar *first, int64_t stride, int format, int count,
                            const real *restrict values) {
    switch (format & TYPE_BITS) {
#define WRITE_CASE(kind, type, read, write)                                                        \
    case (kind) + sizeof(type):                                                                    \
        EACH_SAMPLE(type, *sample = (type)write(values[k]))                                        \
        break;
        VIEW_TYPES(WRITE_CASE)
    default:
        break;
    }
}

/* Rows are counted through all pages of all items. */
DEVICE void place_run(FRAME_SPACE pointwise_frame *f, int64_t row, pixel_run *run) {
    const uint inner = (uint)f->size[1 + f->counts_z_first],
               outer = (uint)f->size[2 - f->counts_z_first];
    const int64_t line = f->rows < 1 << 30 ? (uint)row / inner : row / inner;
    run->item = f->rows < 1 << 30 ? (uint)line / outer : line / outer;
    const int along = (int)(row - line * inner), across = (int)(line - run->item * outer);
    run->y = f->counts_z_first ? across : along;
    run->z = f->counts_z_first ? along : across;
}
