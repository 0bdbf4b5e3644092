/* A bit for each output that a transform could not serve. They follow MARK_HEAD words.
 * `f` is turned to the output's page. */

DEVICE int64_t mark_bit(const frame *f, const mark_frame *marked, int item, int channel, int x,
                        int y) {
    int64_t plane = (int64_t)item * marked->channels + min(channel, marked->channels - 1);
    int64_t page = plane * marked->depth + f->front - marked->front;
    return (page * marked->height + f->top + y - marked->top) * marked->words * 32 + f->left + x -
           marked->left;
}

/* The caller also sets the first word. */
DEVICE void mark(const frame *f, GLOBAL uint *marks, const mark_frame *marked, int item,
                 int channel, int x, int y) {
    int64_t bit = mark_bit(f, marked, item, channel, x, y);
    atomic_or(marks + MARK_HEAD + (bit >> 5), 1u << (bit & 31));
}

DEVICE bool is_marked(const frame *f, GLOBAL const uint *marks, const mark_frame *marked, int item,
                      int channel, int x, int y) {
    int64_t bit = mark_bit(f, marked, item, channel, x, y);
    return marks[MARK_HEAD + (bit >> 5)] >> (bit & 31) & 1;
}
