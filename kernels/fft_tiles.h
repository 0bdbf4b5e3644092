/* Where the tiles of kernels/fft.cl lie, and reading their samples. */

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
    int x = from.x + i, y = from.y + j, z = from.z + tiling->first_page + tile_page % tiling->pages;
    bool is_needed =
        from.exists && x < f.out_width + filter->width - 1 && z < f.out_depth + filter->depth - 1;
    int column = fold(&f, f.left + x - filter->anchor_x, f.in_width), rows[FFT_ROWS];
    int page = is_needed ? fold(&f, f.front + z - filter->anchor_z, f.in_depth) : OUTSIDE;
    in += (page - f.front) * f.in_page_stride;
    const int count = min(f.out_height + filter->height - 1 - y, tiling->height - j);
    UNROLL
    for (int r = 0; r < FFT_ROWS; r++)
        rows[r] = r < count ? fold(&f, f.top + y + r - filter->anchor_y, f.in_height) : OUTSIDE;
    load_rows(&f, in, rows, FFT_ROWS, page < 0 ? OUTSIDE : column * f.channels + from.channel,
              values);
}

/* Some outputs of one column of a page of results, from row j of the tile down. */
typedef struct output_column {
    frame f; /* turned to their page */
    int x, y, item, channel;
    int rows; /* those that lie in the output; not positive if none do */
} output_column;

DEVICE output_column locate_outputs(const frame *whole, const tiling *tiling, int page,
                                    int half_index, int i, int j, int rows) {
    tile_origin to = locate_tile(whole, tiling, page / tiling->useful_depth, half_index);
    output_column found = {*whole, to.x + i, to.y + j, to.item, to.channel, 0};
    int z = to.z + page % tiling->useful_depth;
    if (to.exists && found.x < whole->out_width && z < whole->out_depth)
        found.rows = min(min(rows, tiling->useful_height - j), whole->out_height - found.y);
    turn_to_page(&found.f, to.item * whole->out_depth + z);
    return found;
}
