#include "gpu/program_spec.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#include "gpu/object_cache.h"
#include "gpu/sources.h"

enum { MOST_KNOWN_TEXTS = 256 };

void spec_define(program_spec *spec, const char *name, int value) {
    assert(spec->define_count < MOST_DEFINES);
    spec->defines[spec->define_count].name = name;
    spec->defines[spec->define_count++].value = value;
}

/* The format of a load's or a store's view, or else 0. */
static int format_of(const pointwise_program *program, int index) {
    unsigned instruction = program->instructions[index];
    bool has_view = FIELD(instruction, FIELD_OPERATION) <= OP_STORE;
    return has_view ? program->formats[FIELD(instruction, FIELD_A)] : 0;
}

/* The text is also the cache's key, so it starts with all else that shapes the binary. */
char *spec_source(const gpu *gpu, const program_spec *spec) {
    char *joined = NULL;
    size_t size;
    FILE *text = open_memstream(&joined, &size);
    if (!text)
        return NULL;
    fprintf(text, "// %s, %s\n", gpu->base.name, gpu->compiler);
    fprintf(text, "#define NVIDIA_ARCHITECTURE %d\n", gpu->architecture);
    for (int i = 0; i < spec->define_count; i++)
        fprintf(text, "#define %s %d\n", spec->defines[i].name, spec->defines[i].value);
    fputs("#define TAPS ", text);
    for (int k = 0, taps = 0; k < spec->position_count; k++)
        fprintf(text, "%d,", spec->tap_bits[k / 64] >> k % 64 & 1 ? taps++ : -1);
    for (int i = 0; i < spec->pointwise.instruction_count; i++)
        fprintf(text, "%s X(%uu, %d)", i ? "" : "\n#define INSTRUCTIONS(X)",
                spec->pointwise.instructions[i], format_of(&spec->pointwise, i));
    fprintf(text, "\n%s%s%s", dialect_source, frame_source, samples_source);
    for (int i = 0; i < MOST_FILES && spec->files[i]; i++)
        fputs(spec->files[i], text);
    bool failed = ferror(text);
    if (fclose(text) == 0 && !failed)
        return joined;
    free(joined);
    return NULL;
}

static uint64_t add_string(uint64_t hash, const char *string) {
    return hash_add_bytes(hash, string, strlen(string));
}

/* The hash of a string that lives for ever, remembered by its address. */
static uint64_t hash_of_literal(const char *text) {
    static struct {
        _Atomic(const char *) text;
        _Atomic uint64_t hash;
    } known[MOST_KNOWN_TEXTS];
    uint64_t first = hash_add(0, (uintptr_t)text);
    for (uint64_t tried = 0; tried < MOST_KNOWN_TEXTS; tried++) {
        __typeof__(known[0]) *slot = &known[(first + tried) % MOST_KNOWN_TEXTS];
        const char *owner = slot->text;
        if (!owner && atomic_compare_exchange_strong(&slot->text, &owner, text))
            owner = text;
        if (owner != text)
            continue;
        if (!slot->hash)
            slot->hash = add_string(0, text);
        return slot->hash;
    }
    return add_string(0, text);
}

uint64_t spec_hash(const gpu *gpu, const program_spec *spec) {
    uint64_t hash = add_string(add_string(0, gpu->base.name), gpu->compiler);
    hash = hash_add(hash, hash_of_literal(dialect_source) + hash_of_literal(frame_source) +
                              hash_of_literal(samples_source));
    for (int i = 0; i < MOST_FILES && spec->files[i]; i++)
        hash = hash_add(hash, hash_of_literal(spec->files[i]));
    for (int i = 0; i < MOST_FUNCTIONS && spec->functions[i]; i++)
        hash = hash_add(hash, hash_of_literal(spec->functions[i]));
    for (int i = 0; i < spec->define_count; i++)
        hash = hash_add(hash,
                        hash_of_literal(spec->defines[i].name) + (uint64_t)spec->defines[i].value);
    for (int k = 0; k < spec->position_count; k += 64)
        hash = hash_add(hash, spec->tap_bits[k / 64]);
    for (int i = 0; i < spec->pointwise.instruction_count; i++)
        hash = hash_add(hash, (uint64_t)format_of(&spec->pointwise, i) << 32 |
                                  spec->pointwise.instructions[i]);
    return hash;
}
