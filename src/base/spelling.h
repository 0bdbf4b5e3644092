/* Suggestions for mistyped words. */
#ifndef CONV_BASE_SPELLING_H
#define CONV_BASE_SPELLING_H

#include <stddef.h>

/* Start with `typed` and `length` set and the rest zero, then offer every known word. */
typedef struct spelling {
    const char *typed;
    size_t length;
    const char *nearest; /* NULL while no word is near enough to suggest */
    int distance;
} spelling;

void spelling_offer(spelling *search, const char *word);

#endif
