#include "gpu/recipe.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#include "gpu/sources.h"
#include "gpu/store.h"

enum { MOST_KNOWN_TEXTS = 256 };

void recipe_define(recipe *source, const char *name, int value) {
    assert(source->define_count < MOST_DEFINES);
    source->defines[source->define_count].name = name;
    source->defines[source->define_count++].value = value;
}

/* The text is also the cache's key, so it starts with all else that shapes the binary. */
char *recipe_text(const gpu *card, const recipe *source) {
    char *joined = NULL;
    size_t size;
    FILE *text = open_memstream(&joined, &size);
    if (!text)
        return NULL;
    fprintf(text, "// %s, %s\n", card->base.name, card->compiler);
    fprintf(text, "#define NVIDIA_ARCHITECTURE %d\n", card->architecture);
    for (int i = 0; i < source->define_count; i++)
        fprintf(text, "#define %s %d\n", source->defines[i].name, source->defines[i].value);
    fputs("#define TAPS ", text);
    for (int k = 0, taps = 0; k < source->place_count; k++)
        fprintf(text, "%d,", source->tap_bits[k / 64] >> k % 64 & 1 ? taps++ : -1);
    fprintf(text, "\n%s%s%s", dialect_source, frame_source, samples_source);
    for (int i = 0; i < MOST_FILES && source->files[i]; i++)
        fputs(source->files[i], text);
    bool failed = ferror(text);
    if (fclose(text) == 0 && !failed)
        return joined;
    free(joined);
    return NULL;
}

static uint64_t add_string(uint64_t key, const char *string) {
    return key_add_bytes(key, string, strlen(string));
}

/* The hash of a string that lives for ever, remembered by its address. */
static uint64_t text_key(const char *text) {
    static struct {
        _Atomic(const char *) text;
        _Atomic uint64_t key;
    } known[MOST_KNOWN_TEXTS];
    uint64_t first = key_add(0, (uintptr_t)text);
    for (uint64_t tried = 0; tried < MOST_KNOWN_TEXTS; tried++) {
        __typeof__(known[0]) *place = &known[(first + tried) % MOST_KNOWN_TEXTS];
        const char *owner = place->text;
        if (!owner && atomic_compare_exchange_strong(&place->text, &owner, text))
            owner = text;
        if (owner != text)
            continue;
        if (!place->key)
            place->key = add_string(0, text);
        return place->key;
    }
    return add_string(0, text);
}

uint64_t recipe_key(const gpu *card, const recipe *source) {
    uint64_t key = add_string(add_string(0, card->base.name), card->compiler);
    key =
        key_add(key, text_key(dialect_source) + text_key(frame_source) + text_key(samples_source));
    for (int i = 0; i < MOST_FILES && source->files[i]; i++)
        key = key_add(key, text_key(source->files[i]));
    for (int i = 0; i < MOST_FUNCTIONS && source->functions[i]; i++)
        key = key_add(key, text_key(source->functions[i]));
    for (int i = 0; i < source->define_count; i++)
        key = key_add(key, text_key(source->defines[i].name) + (uint64_t)source->defines[i].value);
    for (int k = 0; k < source->place_count; k += 64)
        key = key_add(key, source->tap_bits[k / 64]);
    return key;
}
