/* The size of a GPU's transforms, and the memory and time that they take. */
#ifndef CONV_GPU_VARIANTS_FFT_LAYOUT_H
#define CONV_GPU_VARIANTS_FFT_LAYOUT_H

#include "gpu/variant.h"

typedef struct fft_layout {
    int width, height, useful_depth; /* under a filter of one row, the height is 1 too */
    int batch; /* the pairs of tiles that go at once; 0 when not even one fits */
    /* Unless 0, a tile whose other pages lie in a zero border has only this many to transform. */
    int lean_depth;
} fft_layout;

/* As a cost's `layout`, and back. */
int64_t fft_pack_layout(fft_layout layout);
fft_layout fft_unpack_layout(int64_t packed);

/* Whether even the smallest tiles fit the memory. If so, there is one to choose. */
bool fft_has_layout(const gpu *gpu, const problem *problem, const operands *operands);
fft_layout fft_choose_layout(const gpu *gpu, const problem *problem, const operands *operands);

static inline int fft_tile_depth(fft_layout layout, const problem *problem) {
    return layout.useful_depth + problem->filter->trimmed.depth - 1;
}

/* Of all the filters of a bank. */
static inline int64_t fft_filter_pages(const problem *problem) {
    return problem->filter->members * problem->filter->trimmed.depth;
}

static inline int64_t fft_page_bytes(fft_layout layout, const problem *problem) {
    return (int64_t)layout.width * layout.height * 2 * gpu_real_bytes(problem);
}

/* With all of a tile's pages. */
tiling fft_tiling(fft_layout layout, const problem *problem, const operands *operands);

/* The same without those that the layout lets it leave out. */
tiling fft_lean_tiling(fft_layout layout, const problem *problem, const operands *operands);

/* The bytes of scratch for one page of a pair of tiles. There are two buffers of `tile`. */
typedef struct fft_scratch {
    int64_t tile, cells, pending;
} fft_scratch;

fft_scratch fft_page_scratch(const tiling *tiling, const problem *problem);

/* How many outputs may be listed to be summed directly. */
int fft_list_room(const gpu *gpu, const operands *operands);

double fft_run_ms(const gpu *gpu, fft_layout layout, const problem *problem,
                  const operands *operands);

#endif
