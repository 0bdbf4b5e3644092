/* What a program is built from: a list of defines and of kernel files, joined in order. Only
 * numbers ever enter the text. */
#ifndef CONV_GPU_PROGRAM_SPEC_H
#define CONV_GPU_PROGRAM_SPEC_H

#include "gpu/gpu.h"

enum { MOST_DEFINES = 40, MOST_FILES = 9, MOST_POSITIONS = 2560 };
enum { MOST_LISTS = 6, MOST_LISTED = 2 * MOST_INSTRUCTIONS + 320 };

/* Its strings live for ever, so it can be copied. */
typedef struct program_spec {
    const char *functions[MOST_FUNCTIONS];
    const char *files[MOST_FILES]; /* after dialect.h, frame.h, halves.h and samples.h */
    bool is_built_in;              /* cuda/built_in.cu has these functions too */
    struct {
        const char *name;
        int value;
    } defines[MOST_DEFINES];
    int define_count;
    /* Which of a filter's positions have a weight. TAPS lists the number of each, or -1 for none.
     */
    uint64_t tap_bits[MOST_POSITIONS / 64];
    int position_count;
    /* Each becomes a macro NAME(X), which has X(field, ...) for each of its rows. */
    struct spec_list {
        const char *name;
        int fields, end;
    } lists[MOST_LISTS];
    int list_count, listed[MOST_LISTED];
} program_spec;

void spec_define(program_spec *spec, const char *name, int value);

/* Starts a list, and adds a row to the last one. */
void spec_begin_list(program_spec *spec, const char *name, int fields);
void spec_add_row(program_spec *spec, const int *fields);

/* A list of some instructions, each with the format of its view. */
void spec_list_instructions(program_spec *spec, const char *name, const pointwise_program *program,
                            int first, int end);

/* From malloc(); NULL when out of memory. */
char *spec_source(const gpu *gpu, const program_spec *spec);

/* A hash of all that shapes the binary, the same in every process. Takes under a microsecond. */
uint64_t spec_hash(const gpu *gpu, const program_spec *spec);

#endif
