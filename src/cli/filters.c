/* conv filters */
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "cli/apply/weights.h"
#include "cli/chain.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/signals.h"
#include "io/filter_image.h"

enum { WEIGHT_TEXT = 32, NAME_COLUMN = 24 };

static void list_named_filters(void) {
    const conv_filter_name *named;
    for (int i = 0; (named = conv_filter_name_at(i)); i++) {
        fputs(style_code(stdout, STYLE_BOLD), stdout);
        int used = printf("%s%s%s", named->name, *named->parameters ? ":" : "", named->parameters);
        printf("%s%*s%s", style_code(stdout, STYLE_PLAIN), (int)max64(NAME_COLUMN - used, 1), "",
               named->summary);
        if (named->long_parameters)
            printf("; or %s", named->long_parameters);
        putchar('\n');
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

/* One term of what conv_filter_draw() gave. */
static void print_term(const conv_array *drawn, int64_t term) {
    const double *weights = (const double *)drawn->data + term;
    int64_t page = drawn->width * drawn->height, count = page * drawn->depth;
    int widest = 0;
    char text[WEIGHT_TEXT];
    for (int64_t i = 0; i < count; i++)
        widest = (int)max64(widest, format_weight((float)weights[i * drawn->channels], text));

    /* A lone whole number above its square of weights would read back as the course's header. */
    float first = (float)weights[0];
    bool like_header = drawn->width == 1 && first >= 1 && first == floorf(first) &&
                       first * first == (float)(count - 1);
    for (int64_t i = 0; i < count; i++) {
        if (drawn->depth > 1 && i % page == 0)
            printf("%s# z = %" PRId64 "\n", i ? "\n" : "", i / page);
        format_weight((float)weights[i * drawn->channels], text);
        printf("%*s%s%c", widest, text, i == 0 && like_header ? ".0" : "",
               (i + 1) % drawn->width ? ' ' : '\n');
    }
}

static void print_terms(const conv_array *drawn) {
    for (int64_t term = 0; term < drawn->channels; term++) {
        if (drawn->channels > 1)
            printf("%s# hypot, term %" PRId64 " of %" PRId64 "\n", term ? "\n" : "", term + 1,
                   drawn->channels);
        print_term(drawn, term);
    }
}

static conv_status show_filter(const conv_filter *filter, const char *path,
                               const conv_spacing *spacing, conv_error *error) {
    conv_array drawn;
    conv_status status = weights_draw(filter, &drawn, error);
    if (status == CONV_OK && path)
        status = filter_image_save(path, &drawn, spacing, error);
    else if (status == CONV_OK)
        print_terms(&drawn);
    free(drawn.data);
    return status;
}

static conv_status show_chain(const settings *request, const filter_names *names,
                              conv_error *error) {
    if (request->output && names->count > 1)
        return FAIL(error, CONV_ERROR_ARGUMENT, "-o writes one filter, but a chain was given");
    if (request->output)
        signals_protect_outputs();
    filter_chain chain;
    conv_spacing spacing;
    TRY(chain_spacing(request, &spacing, error));
    conv_status status = chain_load(names, (filter_options){.spacing = &spacing}, &chain, error);
    if (*chain.remarks.note)
        print_note("%s", chain.remarks.note);
    for (int i = 0; status == CONV_OK && i < chain.count; i++) {
        if (chain.count > 1) {
            printf("%s# chain, filter %d of %d: ", i ? "\n" : "", i + 1, chain.count);
            print_text(stdout, names->names[i]);
            putchar('\n');
        }
        status = show_filter(chain.filters[i], request->output,
                             request->spacing ? &spacing : &chain.remarks.spacing, error);
    }
    chain_release(&chain);
    return status;
}

conv_status command_filters(const settings *request, conv_error *error) {
    if (request->operand_count + (request->filters.count > 0) > 1)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "give one filter, or -f before each; rows need quotes, as in conv filters \"1 "
                    "2 1; 2 4 2\"");
    if (request->operand_count)
        return show_chain(request, &(filter_names){{request->operands[0]}, 1}, error);
    if (request->filters.count)
        return show_chain(request, &request->filters, error);
    if (request->output)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "-o needs a filter to write, as in: conv filters gaussian:2 -o psf.tif");
    list_named_filters();
    return CONV_OK;
}
