/* What the host passes to the kernels. Both sides compile this file. */
#ifndef CONV_KERNELS_FRAME_H
#define CONV_KERNELS_FRAME_H

/* Threads spread their counts of clamped samples over this many words, so that few wait. */
enum { CLAMP_COUNTERS = 1024 };

enum { VECTOR_BYTES = 16 };

/* The rows that each thread of the built-in kernels makes, and the peak kernel's multiply-adds. */
enum { GENERAL_ROWS = 4, FFT_ROWS = 8, PEAK_MULTIPLIES = 16384 };

/* Twins of conv_type, conv_border and alpha_rule. */
enum { SAMPLE_U8, SAMPLE_U16, SAMPLE_F32, SAMPLE_F64 = 6 };
enum { FOLD_EDGE, FOLD_ZERO, FOLD_SYMMETRIC, FOLD_REFLECT101, FOLD_WRAP };
enum { RULE_ABSENT, RULE_KEPT, RULE_BLURRED, RULE_WEIGHTED };

/* A band and its problem. Output (x, y, z) lies over input (left + x, top + y, front + z). */
typedef struct frame {
    int64_t in_offset, in_stride, in_page_stride, in_item_stride; /* bytes */
    int64_t out_offset, out_stride, out_page_stride, out_item_stride;
    int in_width, in_height, in_depth, out_width, out_height, out_depth;
    int left, top, front;
    int first_member, items_per_member; /* as in a band */
    /* In every row, the output's first sample and the input's column `left` lie on multiples of
     * VECTOR_BYTES. */
    int aligned;
    int in_type, out_type, channels, border, alpha, absolute;
    float scale, bias, alpha_gain, opaque_margin;
} frame;

/* The part of a filter's row that has all its non-zero weights. */
typedef struct span {
    int first, end;
} span;

/* The filter of a kernel that takes any. */
typedef struct stencil_frame {
    int width, height, depth, anchor_x, anchor_y, anchor_z;
    int64_t rows;                        /* of all pages of all of a bank's filters */
    int64_t precise_scale, precise_bias; /* the bits of doubles, which not every device has */
} stencil_frame;

/* How a band is cut up for transforms. A piece is one channel of one tile, and each transform takes
 * two pieces, as its real and imaginary parts. */
typedef struct tiling {
    int width, height;               /* of a transform */
    int useful_width, useful_height; /* the outputs that it yields */
    int across, down;                /* the tiles of a page */
    int first_piece, piece_count;    /* of this launch */
    int whole;                       /* the weights are whole numbers */
    float gain;                      /* taken out of the filter's spectrum */
} tiling;

#endif
