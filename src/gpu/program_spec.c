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

static int count_listed(const program_spec *spec) {
    return spec->list_count ? spec->lists[spec->list_count - 1].end : 0;
}

void spec_begin_list(program_spec *spec, const char *name, int fields) {
    assert(spec->list_count < MOST_LISTS);
    spec->lists[spec->list_count] = (struct spec_list){name, fields, count_listed(spec)};
    spec->list_count++;
}

void spec_add_row(program_spec *spec, const int *fields) {
    struct spec_list *list = &spec->lists[spec->list_count - 1];
    assert(list->end + list->fields <= MOST_LISTED);
    memcpy(spec->listed + list->end, fields, (size_t)list->fields * sizeof *fields);
    list->end += list->fields;
}

void spec_list_instructions(program_spec *spec, const char *name, const pointwise_program *program,
                            int first, int end) {
    spec_begin_list(spec, name, 2);
    for (int i = first; i < end; i++) {
        const int instruction = (int)program->instructions[i];
        const bool has_view = FIELD(instruction, FIELD_OPERATION) <= OP_STORE;
        spec_add_row(spec, (int[]){instruction,
                                   has_view ? program->formats[FIELD(instruction, FIELD_A)] : 0});
    }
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

static void write_lists(const program_spec *spec, text *text) {
    int next = 0;
    for (const struct spec_list *list = spec->lists; list < spec->lists + spec->list_count;
         list++) {
        append(text, "\n#define %s(X)", list->name);
        while (next < list->end) {
            for (int field = 0; field < list->fields; field++)
                append(text, "%s%d", field ? ", " : " X(", spec->listed[next++]);
            append(text, ")");
        }
    }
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
    write_lists(spec, text);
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
    for (int i = 0; i < spec->list_count; i++)
        hash = hash_add(hash, (uint64_t)spec->lists[i].end);
    for (int i = 0; i < count_listed(spec); i++)
        hash = hash_add(hash, (uint64_t)spec->listed[i]);
    return hash;
}
