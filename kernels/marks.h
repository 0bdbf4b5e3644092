/* A bit for each output of a band that a transform could not serve. `f` is turned to its page. */

DEVICE int64_t mark_place(const frame *f, const mark_frame *marked, int item, int channel, int x,
                          int y) {
    int64_t plane = (int64_t)item * marked->channels + min(channel, marked->channels - 1);
    int64_t page = plane * marked->depth + f->front - marked->front;
    return (page * marked->height + f->top + y - marked->top) * marked->words * 32 + f->left + x -
           marked->left;
}

DEVICE void mark(const frame *f, GLOBAL uint *marks, const mark_frame *marked, int item,
                 int channel, int x, int y) {
    int64_t place = mark_place(f, marked, item, channel, x, y);
    atomic_or(marks + (place >> 5), 1u << (place & 31));
}

DEVICE bool is_marked(const frame *f, GLOBAL const uint *marks, const mark_frame *marked, int item,
                      int channel, int x, int y) {
    int64_t place = mark_place(f, marked, item, channel, x, y);
    return marks[place >> 5] >> (place & 31) & 1;
}
