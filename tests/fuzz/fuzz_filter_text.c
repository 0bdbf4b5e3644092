#include <assert.h>
#include <math.h>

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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    parse_as(true, (const char *)data, size);
    parse_as(false, (const char *)data, size);
    return 0;
}
