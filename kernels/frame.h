/* What the host passes to the kernels. Both sides compile this file. */
#ifndef CONV_KERNELS_FRAME_H
#define CONV_KERNELS_FRAME_H

/* Threads spread their counts of clamped samples over this many words, so that few wait. */
enum { CLAMP_COUNTERS = 1024 };

enum { VECTOR_BYTES = 16 };

/* The rows that each thread of the built-in kernels makes, and the peak kernel's multiply-adds. */
enum { GENERAL_ROWS = 4, FFT_ROWS = 8, PEAK_MULTIPLIES = 16384, PEAK_PRODUCTS = 1024 };
enum { ROWS_AT_ONCE = FFT_ROWS }; /* that kernels/pieces.h loads */

/* A group of kernels/rolled.cl and its tile in pixels; and the block of the filter that it takes at
 * once. */
enum { ROLLED_THREADS = 128, ROLLED_WIDTH = 64, ROLLED_HEIGHT = 32 };
enum { ROLLED_BLOCK_WIDTH = 64 };
#define ROLLED_BLOCK_HEIGHT(precise) ((precise) ? 9 : 17)
/* Its rows in local memory are an odd number of vectors long, and so start in different banks. */
#define ROLLED_PITCH(precise) (ROLLED_THREADS + ((precise) ? 6 : 4))

/* A group of kernels/lines.cl has so many columns, by so many blocks. */
enum { GROUP_COLUMNS = 32, GROUP_BLOCKS = 4 };

/* The blocks whose locals one thread finds. */
enum { BLOCKS_PER_THREAD = 2 * GROUP_BLOCKS };

/* A group of kernels/fft.cl; the pages that one thread multiplies; the rows whose doubts one thread
 * settles; and the sizes of what kernels/fft_bounds.cl keeps for a cell and a page. */
enum { FFT_THREADS = 128, FFT_PAGES = 16, WINDOW_ROWS = 32 };
enum { MOST_SPIKES = 4, CELL_REALS = 5 + 2 * MOST_SPIKES, PAGE_STATE_BYTES = 64 };

/* The words before the marks: whether their list has overflowed, its length, and for each round of
 * transforms the outputs that wait for another. */
enum { MOST_ROUNDS = 4 };
enum { MARK_OVERFLOWS, MARK_LISTED, MARK_WAITING, MARK_HEAD = MARK_WAITING + MOST_ROUNDS };

/* Twins of conv_type, conv_border and alpha_rule. */
enum {
    SAMPLE_U8,
    SAMPLE_U16,
    SAMPLE_F32,
    SAMPLE_I16,
    SAMPLE_F64 = 6,
    SAMPLE_F16 = 10,
    SAMPLE_BF16
};
enum { FOLD_EDGE, FOLD_ZERO, FOLD_SYMMETRIC, FOLD_REFLECT101, FOLD_WRAP };
enum { RULE_ABSENT, RULE_KEPT, RULE_BLURRED, RULE_WEIGHTED };

/* A launch. Output (x, y, z) lies over input (left + x, top + y, front + z). */
typedef struct frame {
    int64_t in_offset, in_stride, in_page_stride, in_item_stride; /* bytes */
    int64_t out_offset, out_stride, out_page_stride, out_item_stride;
    int in_width, in_height, in_depth, out_width, out_height, out_depth;
    int left, top, front;
    int first_member, items_per_member; /* as in the operands */
    int first_item;                     /* of all the items, where they take several launches */
    /* In every row, the output's first sample and the input's column `left` lie on multiples of
     * VECTOR_BYTES. */
    int aligned;
    int in_type, out_type, channels, border, alpha, absolute;
    float scale, bias, alpha_gain, opaque_margin;
    int tile_depth;                      /* the pages that a group makes */
    int pages;                           /* of all items of the output */
    float ones_margin;                   /* unless 0, a result so near 1 is taken for 1 */
    int64_t precise_scale, precise_bias; /* the bits of doubles, which not every device has */
} frame; /* It ends in no padding, which rusticl would leave out of the argument's size. */

/* The part of a filter's row that has all its non-zero weights. */
typedef struct tap_range {
    int first, end;
} tap_range;

/* The filter of a kernel that takes any. */
typedef struct stencil_frame {
    int width, height, depth, anchor_x, anchor_y, anchor_z;
    int64_t rows; /* of all pages of all of a bank's filters */
} stencil_frame;

/* One pass of kernels/lines.cl. */
typedef struct line_frame {
    int length, anchor;
    int far_blocks;       /* as multipole_far_blocks(), or 0 */
    int columns, outputs; /* the samples of a row, and the outputs down each column */
    int pages;
    int local_blocks, moment_blocks; /* those down a page that have locals, and moments */
} line_frame;

/* The output that kernels/marks.h covers. */
typedef struct mark_frame {
    int words; /* in a row; 0 where there are no marks */
    int height, depth, channels, left, top, front;
    int room; /* in the list */
} mark_frame;

/* How an output is cut up for transforms. Each transform takes two tiles of one channel of one
 * item, as its real and imaginary parts. A tile's pages are transformed one by one. Under a
 * filter of one row, a page is one row too, in pieces. */
typedef struct tiling {
    int width, height, depth;                      /* of a tile */
    int piece;                                     /* see kernels/pieces.h */
    int useful_width, useful_height, useful_depth; /* the outputs that it yields */
    int result_width, result_height;               /* the part of a page that holds them */
    int across, down, deep;                        /* the tiles of an item */
    int pairs;                                     /* of each channel of an item */
    int first_page, pages;       /* those of a tile that are transformed; any others are zeros */
    int first_pair;              /* of this launch */
    int whole, positive;         /* the weights are */
    int divided_later, is_rough; /* as in the problem */
    int round, rounds;           /* see kernels/fft_bounds.cl */
    int block_shift; /* unless 0, doubts are settled by blocks of 2 to this power of columns */
    int most_spikes; /* taken from a cell; see kernels/fft_spikes.cl */
    int cells_across, cells_down; /* of a page, whose spikes can reach a cell of results */
} tiling;

#define BITS_PITCH(tiling)                                                                         \
    ((tiling)->width + ((tiling)->block_shift ? (tiling)->width >> (tiling)->block_shift : 0))

#endif
