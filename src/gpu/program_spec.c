#include "gpu/program_spec.h"

#include <assert.h>
#include <stdarg.h>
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

/* Like snprintf(), it counts what has no room. */
typedef struct text {
    char *data;
    size_t room, length;
} text;

__attribute__((format(printf, 2, 3))) static void append(text *text, const char *format, ...) {
    size_t room = text->room > text->length ? text->room - text->length : 0;
    va_list arguments;
    va_start(arguments, format);
    text->length +=
        (size_t)vsnprintf(room ? text->data + text->length : NULL, room, format, arguments);
    va_end(arguments);
}

/* The text is also the cache's key, so it starts with all else that shapes the binary. */
static void write_source(const gpu *gpu, const program_spec *spec, text *text) {
    append(text, "// %s, %s\n", gpu->base.name, gpu->compiler);
    append(text, "#define NVIDIA_ARCHITECTURE %d\n", gpu->architecture);
    for (int i = 0; i < spec->define_count; i++)
        append(text, "#define %s %d\n", spec->defines[i].name, spec->defines[i].value);
    append(text, "#define TAPS ");
    for (int k = 0, taps = 0; k < spec->position_count; k++)
        append(text, "%d,", spec->tap_bits[k / 64] >> k % 64 & 1 ? taps++ : -1);
    for (int i = 0; i < spec->pointwise.instruction_count; i++)
        append(text, "%s X(%uu, %d)", i ? "" : "\n#define INSTRUCTIONS(X)",
               spec->pointwise.instructions[i], format_of(&spec->pointwise, i));
    append(text, "\n%s%s%s%s", dialect_source, frame_source, halves_source, samples_source);
    for (int i = 0; i < MOST_FILES && spec->files[i]; i++)
        append(text, "%s", spec->files[i]);
}

char *spec_source(const gpu *gpu, const program_spec *spec) {
    text measured = {0};
    write_source(gpu, spec, &measured);
    text source = {.data = malloc(measured.length + 1), .room = measured.length + 1};
    if (source.data)
        write_source(gpu, spec, &source);
    return source.data;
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
                              hash_of_literal(halves_source) + hash_of_literal(samples_source));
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
