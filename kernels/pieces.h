/* A tile is many rows high, so one long row would leave most of it idle. Under a filter of one row,
 * the tile can instead hold that row in pieces, each of which continues the one above it:
 *
 *     row    aaaabbbbcccc    ->    tile    aaaa
 *                                          bbbb
 *                                          cccc
 *
 * `piece` is then their length in pixels. Otherwise it is 0. */

typedef struct place {
    int x, y;
} place;

/* The pixel that lies so many of a tile's rows below another. */
DEVICE place below(place from, int rows, int piece) {
    place found = {from.x + rows * piece, from.y + (piece ? 0 : rows)};
    return found;
}

/* How many of a tile's rows, from one pixel down, lie left of `width` and above `height`. */
DEVICE int rows_within(place from, int width, int height, int piece) {
    if (from.x >= width || from.y >= height)
        return 0;
    return piece ? DIVIDE_UP(width - from.x, piece) : height - from.y;
}

/* ROWS_AT_ONCE samples of a page, down a tile's column. All after the first `wanted` are 0. */
DEVICE void load_down(const frame *f, GLOBAL const uchar *page, place from, int channel, int piece,
                      int wanted, real *values) {
    const int first = piece ? from.x : from.y, size = piece ? f->in_width : f->in_height;
    const int across = fold(f, piece ? from.y : from.x, piece ? f->in_height : f->in_width);
    int rows[ROWS_AT_ONCE];
    UNROLL
    for (int r = 0; r < ROWS_AT_ONCE; r++)
        rows[r] = r < wanted ? fold(f, first + r * max(piece, 1), size) : OUTSIDE;
    frame seen = *f; /* with each pixel of a row in pieces as a row of its own */
    seen.in_stride = piece ? f->channels * SIZE_OF(f->in_type) : f->in_stride;
    const int sample = piece ? channel : across * f->channels + channel;
    load_rows(&seen, piece ? page + across * f->in_stride : page, rows, ROWS_AT_ONCE,
              across == OUTSIDE ? OUTSIDE : sample, values);
}
