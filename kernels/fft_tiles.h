/* Where the tiles of kernels/fft.cl lie, and reading their samples. */

/* Even a group that ends at once takes time, so a kernel that mostly has nothing to do is given few
 * groups, whose threads take several columns each. */
#define EACH_COLUMN(i, end)                                                                        \
    NO_UNROLL                                                                                      \
    for (int i = GROUP_X * FFT_THREADS + THREAD; i < (end); i += GROUPS_ACROSS * FFT_THREADS)

typedef struct tile_origin {
    int x, y, z, item, channel; /* of its first output */
    bool exists;
} tile_origin;

DEVICE tile_origin locate_tile(const frame *f, const tiling *tiling, int pair, int half_index) {
    pair += tiling->first_pair;
    int tile = pair % tiling->pairs * 2 + half_index, row = tile / tiling->across,
        plane = pair / tiling->pairs;
    tile_origin found = {tile % tiling->across * tiling->useful_width,
                         row % tiling->down * tiling->useful_height,
                         row / tiling->down * tiling->useful_depth,
                         plane / f->channels,
                         plane % f->channels,
                         row < tiling->down * tiling->deep};
    return found;
}

/* The filter of a bank that serves a pair of tiles. */
DEVICE int member_of_pair(const frame *f, const tiling *tiling, int pair) {
    if (!f->items_per_member)
        return 0;
    return f->first_member + locate_tile(f, tiling, pair, 0).item / f->items_per_member;
}

DEVICE int filter_pages(const tiling *tiling) {
    return tiling->depth - tiling->useful_depth + 1;
}

/* The transformed pages that lie under a page of results. Both are counted through the batch. */
DEVICE tap_range pages_under(const tiling *tiling, int page) {
    int z = page % tiling->useful_depth - tiling->first_page;
    int first = page / tiling->useful_depth * tiling->pages;
    tap_range pages = {first + max(z, 0), first + min(z + filter_pages(tiling), tiling->pages)};
    return pages;
}

/* The pages of results that lie over a transformed page. */
DEVICE tap_range pages_over(const tiling *tiling, int page) {
    int end = page % tiling->pages + tiling->first_page + 1;
    int first = page / tiling->pages * tiling->useful_depth;
    tap_range pages = {first + max(end - filter_pages(tiling), 0),
                       first + min(end, tiling->useful_depth)};
    return pages;
}

DEVICE int64_t place_in_tiles(const tiling *tiling, int page, int i, int j) {
    return ((int64_t)page * tiling->height + j) * tiling->width + i;
}

/* FFT_ROWS samples from (i, j) down, in one half of a transformed page. Past the inputs that the
 * output needs they are zeros, since more would only add to the error. */
DEVICE void load_column(const frame *whole, GLOBAL const uchar *in, const tiling *tiling,
                        const stencil_frame *filter, int tile_page, int half_index, int i, int j,
                        real *values) {
    tile_origin from = locate_tile(whole, tiling, tile_page / tiling->pages, half_index);
    frame f = *whole;
    turn_to_page(&f, from.item * f.out_depth);
    const place top = {from.x + i, from.y}, first = below(top, j, tiling->piece);
    const int z = from.z + tiling->first_page + tile_page % tiling->pages;
    const bool is_needed = from.exists && i < tiling->width && z < f.out_depth + filter->depth - 1;
    const int page = is_needed ? fold(&f, f.front + z - filter->anchor_z, f.in_depth) : OUTSIDE;
    const int needed = rows_within(first, f.out_width + filter->width - 1,
                                   f.out_height + filter->height - 1, tiling->piece);
    const place source = {f.left + first.x - filter->anchor_x, f.top + first.y - filter->anchor_y};
    load_down(&f, in + (page - f.front) * f.in_page_stride, source, from.channel, tiling->piece,
              page == OUTSIDE ? 0 : min(needed, tiling->height - j), values);
}

/* Some outputs of one column of a page of results, from row j of the tile down. */
typedef struct output_column {
    frame f; /* turned to their page */
    place first;
    int piece, item, channel;
    int rows; /* those that lie in the output */
} output_column;

DEVICE place output_at(const output_column *outputs, int row) {
    return below(outputs->first, row, outputs->piece);
}

DEVICE output_column locate_outputs(const frame *whole, const tiling *tiling, int page,
                                    int half_index, int i, int j, int rows) {
    tile_origin to = locate_tile(whole, tiling, page / tiling->useful_depth, half_index);
    const place top = {to.x + i, to.y};
    output_column found = {*whole, below(top, j, tiling->piece), tiling->piece, to.item, to.channel,
                           0};
    int z = to.z + page % tiling->useful_depth;
    if (to.exists && z < whole->out_depth)
        found.rows = min(
            rows, rows_within(found.first, min(to.x + tiling->useful_width, whole->out_width),
                              min(to.y + tiling->useful_height, whole->out_height), tiling->piece));
    turn_to_page(&found.f, to.item * whole->out_depth + z);
    return found;
}
