/* Pieces: boxes of the output, with the samples that each stage needs for them. Cutting by pieces
 * keeps work in a cache, within the memory cap, and moving to and from a GPU, and leaves no seams.
 */
#ifndef CONV_ENGINE_PIECES_H
#define CONV_ENGINE_PIECES_H

#include "engine/rules.h"
#include "engine/workspace.h"

typedef struct span {
    int64_t first, count;
} span;

typedef struct box {
    span along[AXES];
} box;

box box_of(const window *part);

/* The reverse, with that array's memory and strides. */
window window_over(const array *like, box part);

/* The inputs under some outputs, in an image of that extent. The border rule gives the same samples
 * at the edges of this span as at the image's. Under a wrapping border it may reach outside. */
span span_needed(const conv_filter *filter, int axis, conv_border border, span outputs,
                 int64_t extent);

/* Where each stage of a chain reads and writes, for one piece. */
typedef struct piece_map {
    window in[CONV_MAX_CHAIN], out[CONV_MAX_CHAIN];
} piece_map;

typedef struct piece_request {
    box piece;
    bool is_anywhere;           /* ignore its place, and leave room for any */
    bool copies_in, copies_out; /* the job's arrays get stand-ins in the workspace */
} piece_request;

void piece_lay_out(const conv_plan *plan, const rules *laws, const job *work, piece_request request,
                   workspace *space, piece_map *map);

/* The part of a window in a box. Along an axis where the box reaches outside it, all of it. */
window window_crop(const window *whole, const box *part);

typedef conv_status copy_fn(void *user, const window *from, const array *to, conv_error *error);

/* Fills `to` from `from`, where places past one end stand for those at the other, by calling `copy`
 * on parts that are whole in both. */
conv_status window_gather(const window *from, const window *to, copy_fn *copy, void *user,
                          conv_error *error);

#endif
