/* What conv deconvolve says about a file, in one line that each of its volumes adds to. */
#ifndef CONV_CLI_DECONVOLVE_NOTES_H
#define CONV_CLI_DECONVOLVE_NOTES_H

#include "cli/apply/operation.h"

/* The count that was found for a volume. */
void note_count(const volume *work, int64_t iterations);

/* What the result has lost, and a stack that was taken for pages. */
void note_warnings(const volume *work, const conv_report *report, bool lacks_depth);

#endif
