#include "gpu/staging.h"

#include "base/numbers.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { CHUNK_BYTES = 256 << 10, LINE_BYTES = 64, SHORTEST_STREAMED_ROW = 8 * LINE_BYTES };

typedef struct chunked_copy {
    const array *from, *to;
    int64_t rows, chunk_rows;
} chunked_copy;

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

/* Rows are counted through all pages of all items. */
static char *row_at(const array *view, int64_t row) {
    int64_t page = row / view->height;
    return array_row(view, row % view->height) + page % view->depth * view->page_stride +
           page / view->depth * view->item_stride;
}

static void stream_chunk(void *argument, int index) {
    const chunked_copy *copy = argument;
    int64_t end = min64((index + 1) * copy->chunk_rows, copy->rows);
    for (int64_t row = index * copy->chunk_rows; row < end; row++)
        stream_bytes(row_at(copy->to, row), row_at(copy->from, row), array_row_bytes(copy->from));
#ifdef __SSE2__
    _mm_sfence();
#endif
}

void staging_copy(thread_pool *pool, const array *from, const array *to) {
    if (!array_has_packed_rows(from) || !array_has_packed_rows(to) ||
        array_row_bytes(from) < SHORTEST_STREAMED_ROW) {
        array_copy(pool, from, to);
        return;
    }
    chunked_copy copy = {from, to, from->height * array_pages(from),
                         divide_up(CHUNK_BYTES, array_row_bytes(from))};
    pool_run(pool, (int)divide_up(copy.rows, copy.chunk_rows), stream_chunk, &copy);
}
