#include "gpu/recipe.h"

#include <assert.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "gpu/cache.h"
#include "gpu/sources.h"

static const recipe ready_recipes[READY_COUNT] = {
    [READY_GENERAL] = {.functions = {"general"}, .files = {general_source}},
    [READY_FFT] = {.functions = {"cut_tiles", "multiply_spectra", "paste_tiles"},
                   .files = {general_source, fft_source}},
    [READY_PEAK] = {.functions = {"peak"}, .files = {peak_source}},
};

void recipe_define(recipe *steps, const char *name, int value) {
    assert(steps->define_count < MOST_DEFINES);
    steps->defines[steps->define_count].name = name;
    steps->defines[steps->define_count++].value = value;
}

/* An integer times a power of two: exact, and with no decimal point for a locale to change. */
static void write_float(FILE *text, float value) {
    int exponent;
    float fraction = frexpf(fabsf(value), &exponent);
    fprintf(text, "%s0x%xp%df,", value < 0 ? "-" : "", (unsigned)ldexpf(fraction, FLT_MANT_DIG),
            exponent - FLT_MANT_DIG);
}

/* The text is also the cache's key, so it starts with all else that shapes the binary. */
char *recipe_text(const gpu *card, const recipe *steps) {
    char *source = NULL;
    size_t size;
    FILE *text = open_memstream(&source, &size);
    if (!text)
        return NULL;
    fprintf(text, "// %s, %s\n", card->base.name, card->compiler);
    fprintf(text, "#define NVIDIA_ARCHITECTURE %d\n", card->architecture);
    for (int i = 0; i < steps->define_count; i++)
        fprintf(text, "#define %s %d\n", steps->defines[i].name, steps->defines[i].value);
    for (int i = 0; i < MOST_LISTS && steps->lists[i].name; i++) {
        fprintf(text, "#define %s ", steps->lists[i].name);
        for (int k = 0; k < steps->lists[i].count; k++)
            if (steps->lists[i].values)
                write_float(text, steps->lists[i].values[k]);
            else
                fprintf(text, "%d,", steps->lists[i].integers[k]);
        fputc('\n', text);
    }
    fprintf(text, "%s%s%s", dialect_source, frame_source, samples_source);
    for (int i = 0; i < MOST_FILES && steps->files[i]; i++)
        fputs(steps->files[i], text);
    bool failed = ferror(text);
    if (fclose(text) == 0 && !failed)
        return source;
    free(source);
    return NULL;
}

bool recipe_is_cached(const gpu *card, const recipe *steps) {
    char *source = recipe_text(card, steps);
    bool cached = source && cache_seems_to_hold(source);
    free(source);
    return cached;
}

static conv_status find_functions(gpu *card, const recipe *steps, gpu_program *program,
                                  conv_error *error) {
    conv_status status = CONV_OK;
    for (int i = 0; i < MOST_FUNCTIONS && steps->functions[i] && status == CONV_OK; i++)
        status = card->api->find(card, program->module, steps->functions[i], &program->functions[i],
                                 error);
    if (status != CONV_OK)
        gpu_unload(card, program);
    return status;
}

static conv_status load(gpu *card, const recipe *steps, bytes binary, gpu_program *program,
                        conv_error *error) {
    TRY(card->api->load(card, binary, &program->module, error));
    return find_functions(card, steps, program, error);
}

static conv_status compile(gpu *card, const recipe *steps, const char *source, gpu_program *program,
                           conv_error *error) {
    bytes binary = {0};
    conv_status status = card->api->compile(card, source, &program->module, &binary, error);
    if (status == CONV_OK)
        status = find_functions(card, steps, program, error);
    if (status == CONV_OK && binary.data)
        cache_store(source, binary);
    free(binary.data);
    return status;
}

conv_status recipe_build(gpu *card, const recipe *steps, gpu_program *program, conv_error *error) {
    *program = (gpu_program){0};
    char *source = recipe_text(card, steps);
    if (!source)
        return OUT_OF_MEMORY(error);
    bytes binary = cache_fetch(source);
    bool loaded = binary.data && load(card, steps, binary, program, NULL) == CONV_OK;
    conv_status status = loaded ? CONV_OK : compile(card, steps, source, program, error);
    free(binary.data);
    free(source);
    return status;
}

conv_status recipe_build_ready(gpu *card, gpu_ready which, conv_error *error) {
    gpu_program *program = &card->ready[which];
    if (program->module)
        return CONV_OK;
    bytes built_in = {(void *)card->api->ready_binary, 0};
    return built_in.data ? load(card, &ready_recipes[which], built_in, program, error)
                         : recipe_build(card, &ready_recipes[which], program, error);
}
