/* conv filters */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "filter/named.h"
#include "io/filter_file.h"

enum { WEIGHT_TEXT = 32, NAME_COLUMN = 24 };

static void list_named_filters(void) {
    for (const named_filter *named = named_filters; named->name; named++) {
        fputs(style_code(stdout, STYLE_BOLD), stdout);
        int used = printf("%s%s%s", named->name, *named->parameters ? ":" : "", named->parameters);
        printf("%s%*s%s\n", style_code(stdout, STYLE_PLAIN), NAME_COLUMN - used, "",
               named->summary);
    }
}

/* The fewest digits that read back as the same float. */
static int format_weight(float weight, char text[WEIGHT_TEXT]) {
    for (int digits = FLT_DIG;; digits++) {
        int length = snprintf(text, WEIGHT_TEXT, "%.*g", digits, weight == 0 ? 0.0 : weight);
        if (digits == FLT_DECIMAL_DIG || (float)strtod(text, NULL) == weight)
            return length;
    }
}

static void print_weights(const conv_filter *filter) {
    int width, height, widest = 0;
    const float *weights = conv_filter_weights(filter, &width, &height);
    char text[WEIGHT_TEXT];
    for (int i = 0; i < width * height; i++)
        widest = (int)max64(widest, format_weight(weights[i], text));

    /* A lone whole number above its square of weights would read back as the course's header. */
    bool like_header = width == 1 && weights[0] >= 1 && weights[0] == floorf(weights[0]) &&
                       weights[0] * weights[0] == height - 1;
    for (int i = 0; i < width * height; i++) {
        format_weight(weights[i], text);
        printf("%*s%s%c", widest, text, i == 0 && like_header ? ".0" : "",
               (i + 1) % width ? ' ' : '\n');
    }
}

conv_status command_filters(const settings *request, conv_error *error) {
    if (request->operand_count > 1)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "give one filter; rows need quotes, as in conv filters \"1 2 1; 2 4 2\"");
    if (request->operand_count == 0) {
        list_named_filters();
        return CONV_OK;
    }
    conv_filter *filter;
    TRY(filter_load(request->operands[0], &filter, error));
    print_weights(filter);
    conv_filter_destroy(filter);
    return CONV_OK;
}
