/* Suggestions for mistyped words. */
#ifndef CONV_BASE_SPELLING_H
#define CONV_BASE_SPELLING_H

#include <stdbool.h>
#include <stddef.h>

/* Whether `typed` starts with so many letters of `word`, in any letter case and with _ for -. */
bool spelling_starts_with(const char *typed, const char *word, size_t letters);

/* Start with `typed` and `length` set and the rest zero, then offer every known word. */
typedef struct spelling {
    const char *typed;
    size_t length;
    const char *nearest; /* NULL while no word is near enough to suggest */
    int distance;
} spelling;

void spelling_offer(spelling *search, const char *word);

/* Words that other tools use for one thing, and what to do about it here. */
typedef struct foreign_word {
    const char *words; /* parted by spaces; NULL ends a table */
    const char *advice;
} foreign_word;

/* For the first row that has the typed word, in any letter case, alone or before a - or _. NULL if
 * none has. */
const char *spelling_advice(const foreign_word *table, const char *typed, size_t length);

#endif
