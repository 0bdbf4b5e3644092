#include "gpu/staging.h"

#include "base/numbers.h"
#include "core/image.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { PIECE_BYTES = 256 << 10, LINE_BYTES = 64 };

typedef struct copy_job {
    const conv_image *from, *to;
    int64_t piece_rows;
} copy_job;

static void stream_bytes(char *to, const char *from, int64_t size) {
    int64_t done = 0;
#ifdef __SSE2__
    done = min64((int64_t)(-(uintptr_t)to % LINE_BYTES), size);
    memcpy(to, from, (size_t)done);
    for (; done + LINE_BYTES <= size; done += LINE_BYTES)
        for (int64_t at = done; at < done + LINE_BYTES; at += (int64_t)sizeof(__m128i))
            _mm_stream_si128((__m128i *)(to + at), _mm_loadu_si128((const __m128i *)(from + at)));
#endif
    memcpy(to + done, from + done, (size_t)(size - done));
}

static void stream_piece(void *argument, int index) {
    const copy_job *copy = argument;
    int64_t end = min64((index + 1) * copy->piece_rows, copy->from->height);
    for (int64_t y = index * copy->piece_rows; y < end; y++)
        stream_bytes(image_row(copy->to, y), image_row(copy->from, y), image_row_bytes(copy->from));
#ifdef __SSE2__
    _mm_sfence();
#endif
}

void staging_copy(thread_pool *pool, const conv_image *from, const conv_image *to) {
    copy_job copy = {from, to, divide_up(PIECE_BYTES, image_row_bytes(from))};
    pool_run(pool, (int)divide_up(from->height, copy.piece_rows), stream_piece, &copy);
}
