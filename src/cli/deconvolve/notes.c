#include "cli/deconvolve/notes.h"

#include <math.h>
#include <stdio.h>

/* The list of counts ends where it is this long. */
enum { LONGEST_LIST = 60 };

#define LEAST_NOTED_LOSS 0.005

void note_count(const volume *work, int64_t iterations) {
    char before[NOTE_BYTES];
    snprintf(before, sizeof before, "%s", work->note);
    const char *unit = strstr(before, " iteration");
    const int listed = unit ? (int)(unit - before) : 0;
    const char *rest = unit ? unit + strcspn(unit, ";") : "";
    if (!unit)
        snprintf(work->note, NOTE_BYTES, "stopped after %d iteration%s", (int)iterations,
                 iterations == 1 ? "" : "s");
    else if (listed < LONGEST_LIST)
        snprintf(work->note, NOTE_BYTES, "%.*s, %d iterations, volume by volume%s", listed, before,
                 (int)iterations, rest);
    else if (unit[-1] != '.')
        snprintf(work->note, NOTE_BYTES, "%.*s, ... iterations, volume by volume%s", listed, before,
                 rest);
}

/* Unless the line already has such a remark, which `key` is a part of. */
static void add_remark(char *note, const char *key, const char *remark) {
    const size_t used = strlen(note);
    if (!strstr(note, key))
        snprintf(note + used, NOTE_BYTES - used, "%s%s", used ? "; " : "", remark);
}

void note_warnings(const volume *work, const conv_report *report, bool lacks_depth) {
    char remark[NOTE_BYTES];
    if (report->light_lost >= LEAST_NOTED_LOSS) {
        snprintf(remark, sizeof remark,
                 "%.2g%% of the light was clamped away at its peaks, which a .fits or a .tif holds "
                 "as floats",
                 fmin(100 * report->light_lost, 99));
        add_remark(work->note, "clamped", remark);
    }
    if (lacks_depth && work->stack.depth > 1)
        add_remark(work->note, "--spacing",
                   "each page was done alone, so for a z-stack give --spacing X,Y,Z");
    if (report->negatives)
        add_remark(work->note, "negative", "stray negative samples count as darkness");
}
