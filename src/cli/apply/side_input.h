/* An image file as a further input of a formula: it gives the values that its samples stand for,
 * and for each page of the command's input, the page of its own that goes with that. */
#ifndef CONV_CLI_APPLY_SIDE_INPUT_H
#define CONV_CLI_APPLY_SIDE_INPUT_H

#include "cli/apply/row_stream.h"

typedef struct side_input {
    row_stream stream;
    const char *name;
    conv_array values; /* of one of its pages */
    /* Of the input: */
    stack_layout stack;
    int64_t pages, first_page, items;
} side_input;

/* `file` starts as zeros. Close it after a failure too. */
conv_status side_input_open(side_input *file, const char *path, const settings *request,
                            int64_t memory, conv_error *error);
void side_input_close(side_input *file);

/* Describes its reader's page. A mask becomes missing values, and alpha is left out unless it is to
 * count as a colour. */
conv_status side_input_describe(side_input *file, const settings *request, bool counts_alpha,
                                conv_error *error);

/* Fails unless it can go with the input's pages, which are like `in`. */
conv_status side_input_align(side_input *file, image_reader *input, const conv_array *in,
                             conv_error *error);

/* Whether both are maps, but of different ground. */
bool side_input_lies_elsewhere(const side_input *file, image_reader *input);

/* What reads it for a run over `in`, which starts on that page of the input. */
conv_source side_input_source(side_input *file, const conv_array *in, int64_t first_page);

int64_t side_input_memory(const side_input *file);

#endif
