/* Work that one thread does for all, with no lock held meanwhile. A once starts as zeros. */
#ifndef CONV_BASE_ONCE_H
#define CONV_BASE_ONCE_H

#include <stdatomic.h>
#include <stdbool.h>

typedef struct once {
    atomic_bool done;
    unsigned begun_in; /* a fork_generation(), so that a child takes over unfinished work */
} once;

/* True if the caller must do the work and then call once_finish(). Otherwise it has been done. */
bool once_begin(once *work);
void once_finish(once *work);

#endif
