/* A bit for each output of a band that a transform could not serve. A first word says whether there
 * is any. `f` is turned to the output's page. */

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
    if (!atomic_or(marks + 1 + (place >> 5), 1u << (place & 31)) && !marks[0])
        atomic_or(marks, 1);
}

DEVICE bool is_marked(const frame *f, GLOBAL const uint *marks, const mark_frame *marked, int item,
                      int channel, int x, int y) {
    int64_t place = mark_place(f, marked, item, channel, x, y);
    return marks[1 + (place >> 5)] >> (place & 31) & 1;
}
