/* A program's source: a list of defines and of kernel files, joined in order. Only numbers ever
 * enter the text. */
#ifndef CONV_GPU_RECIPE_H
#define CONV_GPU_RECIPE_H

#include "gpu/gpu.h"

enum { MOST_DEFINES = 40, MOST_LISTS = 4, MOST_FILES = 6 };

/* Its strings live for ever. */
typedef struct recipe {
    const char *functions[MOST_FUNCTIONS];
    const char *files[MOST_FILES]; /* after dialect.h, frame.h and samples.h */
    bool is_built_in;              /* cuda/built_in.cu has these functions too */
    struct {
        const char *name;
        int value;
    } defines[MOST_DEFINES];
    struct {
        const char *name;
        int count;
        const float *values;
        const int32_t *integers; /* instead of `values` */
    } lists[MOST_LISTS];
    int define_count;
} recipe;

void recipe_define(recipe *source, const char *name, int value);

/* From malloc(); NULL when out of memory. */
char *recipe_text(const gpu *card, const recipe *source);

/* A hash of all that shapes the binary, the same in every process. Takes under a microsecond, and
 * a nanosecond for each number in a list. */
uint64_t recipe_key(const gpu *card, const recipe *source);

#endif
