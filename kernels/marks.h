/* The outputs that a transform could not serve, and that must be summed directly. Each has a bit,
 * after MARK_HEAD words, and as many as fit are listed too. `f` is turned to the output's page. */

DEVICE int64_t mark_bit(const frame *f, const mark_frame *marked, int item, int channel, place at) {
    int64_t plane = (int64_t)item * marked->channels + min(channel, marked->channels - 1);
    int64_t page = plane * marked->depth + f->front - marked->front;
    return (page * marked->height + f->top + at.y - marked->top) * marked->words * 32 + f->left +
           at.x - marked->left;
}

DEVICE bool is_marked(GLOBAL const uint *marks, int64_t bit) {
    return marks[MARK_HEAD + (bit >> 5)] >> (bit & 31) & 1;
}

/* Marks the outputs whose bits lie `spacing` apart from `first`, wherever `rows` has a bit. */
DEVICE void mark(GLOBAL uint *marks, GLOBAL int64_t *list, const mark_frame *marked, int64_t first,
                 int64_t spacing, uint rows) {
    for (int r = 0; r < 32; r++) {
        const int64_t bit = first + r * spacing;
        if (rows >> r & 1 &&
            atomic_or(marks + MARK_HEAD + (bit >> 5), 1u << (bit & 31)) >> (bit & 31) & 1)
            rows ^= 1u << r; /* a sum and its divisor share their marks */
    }
    if (!rows)
        return;
    uint slot = atomic_add(marks + MARK_LISTED, (uint)popcount(rows));
    if (slot >= (uint)marked->room || slot + popcount(rows) > (uint)marked->room) {
        atomic_or(marks + MARK_OVERFLOWS, 1);
        return;
    }
    for (int r = 0; r < 32; r++)
        if (rows >> r & 1)
            list[slot++] = first + r * spacing;
}
