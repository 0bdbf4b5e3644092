#include "base/spelling.h"

#include <string.h>

#include "base/numbers.h"

enum { LONGEST_WORD = 31, SHORTEST_STEM = 3, STEM_DISTANCE = 2 };

static bool same_letter(char typed, char known) {
    return typed == known || (typed >= 'A' && typed <= 'Z' && typed - 'A' + 'a' == known);
}

bool spelling_starts_with(const char *typed, const char *word, size_t letters) {
    for (size_t i = 0; i < letters; i++)
        if (!same_letter(typed[i], word[i]) && !(typed[i] == '_' && word[i] == '-'))
            return false;
    return true;
}

/* The fewest insertions, deletions, changes and swaps of neighbours, in any letter case. */
static int edit_distance(const char *typed, int length, const char *word, int word_length) {
    int cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};
    for (int i = 0; i <= length; i++) {
        for (int j = 0; j <= word_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            int64_t best = min64(min64(cost[i - 1][j], cost[i][j - 1]) + 1,
                                 cost[i - 1][j - 1] + !same_letter(typed[i - 1], word[j - 1]));
            if (i > 1 && j > 1 && same_letter(typed[i - 1], word[j - 2]) &&
                same_letter(typed[i - 2], word[j - 1]))
                best = min64(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (int)best;
        }
    }
    return cost[length][word_length];
}

void spelling_offer(spelling *search, const char *word) {
    if (search->length > LONGEST_WORD || strlen(word) > LONGEST_WORD)
        return;
    int length = (int)search->length, word_length = (int)strlen(word);
    int distance = edit_distance(search->typed, length, word, word_length);
    bool near = distance <= (word_length + 1) / 3;

    /* One word starts the other, as "gauss" and "gaussian-blur" for "gaussian". */
    int stem = (int)min64(length, word_length);
    if ((!near || distance > STEM_DISTANCE) && stem >= SHORTEST_STEM &&
        edit_distance(search->typed, stem, word, stem) == 0) {
        near = true;
        distance = STEM_DISTANCE;
    }
    if (near && (!search->nearest || distance < search->distance)) {
        search->nearest = word;
        search->distance = distance;
    }
}

static bool starts_with_word(const char *typed, size_t length, const char *word, size_t letters) {
    if (length < letters || !spelling_starts_with(typed, word, letters))
        return false;
    return letters == length || typed[letters] == '-' || typed[letters] == '_';
}

const char *spelling_advice(const foreign_word *table, const char *typed, size_t length) {
    for (; table->words; table++)
        for (const char *word = table->words; *word; word += strspn(word, " ")) {
            size_t letters = strcspn(word, " ");
            if (starts_with_word(typed, length, word, letters))
                return table->advice;
            word += letters;
        }
    return NULL;
}
