#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "filter/text/text.h"
#include "tests/fuzz/fuzz.h"

static void parse_as(bool is_file, const char *text, size_t size) {
    conv_filter *filter = NULL;
    conv_error error = {""};
    if (filter_from_rows(text, size, is_file, 0, &filter, &error) != CONV_OK) {
        assert(error.message[0]);
        return;
    }
    int width, height;
    const float *weights = conv_filter_weights(filter, &width, &height);
    assert(width >= 1 && height >= 1 && (size_t)width * (size_t)height <= size);
    for (int i = 0; i < width * height; i++)
        assert(isfinite(weights[i]));
    conv_filter_destroy(filter);
}

/* Under a small cap, whatever would be huge or slow must be refused before it is made. */
static void parse_name(const char *text, size_t size, const conv_spacing *spacing) {
    enum { MEMORY = 1 << 20 };
    conv_filter *filter = NULL;
    conv_error error = {""};
    if (conv_filter_from_text(text, size, false, spacing, MEMORY, &filter, &error) != CONV_OK) {
        assert(error.message[0] && !filter);
        return;
    }
    conv_filter_info info;
    conv_filter_describe(filter, &info);
    assert(isfinite(info.sum) && info.bytes <= MEMORY);
    conv_filter_destroy(filter);
}

static void parse_spacing(const char *text, size_t size) {
    char *ended = calloc(size + 1, 1);
    assert(ended);
    conv_spacing spacing;
    if (conv_spacing_parse(memcpy(ended, text, size), &spacing, NULL) == CONV_OK) {
        assert(spacing.step[0] > 0 && spacing.step[1] > 0 && isfinite(spacing.step[2]));
        const char *const names[] = {"disk:1um", "airy:1arcsec", "widefield:0.8,520nm"};
        for (int i = 0; i < COUNT_OF(names); i++)
            parse_name(names[i], strlen(names[i]), &spacing);
    }
    free(ended);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    parse_as(true, (const char *)data, size);
    parse_as(false, (const char *)data, size);
    const conv_spacing stack = {{2e-7, 3e-7, 1e-6},
                                {CONV_UNIT_METRE, CONV_UNIT_METRE, CONV_UNIT_METRE}};
    parse_name((const char *)data, size, &stack);
    parse_spacing((const char *)data, size);
    return 0;
}
