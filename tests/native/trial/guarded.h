/* Arrays with odd spacing, and guard bytes before, between and after their rows. */
#ifndef CONV_TESTS_TRIAL_GUARDED_H
#define CONV_TESTS_TRIAL_GUARDED_H

#include "core/array.h"

/* A block of `bytes` at view.base. */
typedef struct guarded {
    array view;
    int64_t bytes;
} guarded;

/* Packed rows of the type and size of `shape`, all of guard bytes. Unless `aligned`, they start
 * anywhere and may run backwards. Release with free(view.base). */
guarded guarded_create(uint64_t *random, const array *shape, bool aligned);

bool guards_are_intact(const guarded *block);

/* Rows are counted through all pages and items. */
static inline char *nth_row(const array *view, int64_t row) {
    int64_t index = row / view->height;
    array page = array_page(view, index / view->depth, index % view->depth);
    return array_row(&page, row % view->height);
}

static inline int64_t row_count(const array *view) {
    return view->height * array_pages(view);
}

#endif
