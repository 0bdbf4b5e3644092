#include "required.h"

#include "base/numbers.h"

enum {
    BYTES = 1 << CONV_U8,
    INTEGERS = BYTES | 1 << CONV_U16,
    SIGNED = 1 << CONV_I16,
    NARROW = INTEGERS | 1 << CONV_F32,
    ALL = NARROW | 1 << CONV_F64,
    SHORT = SIGNED | 1 << CONV_F16 | 1 << CONV_BF16
};

static const struct requirement {
    const char *backends, *variant;
    unsigned types;
} requirements[] = {
    {"serial", "reference", ALL},
    {"cpu", "float tiles", ALL | SIGNED},
    {"cpu", "integer tiles", BYTES},
    {"cpu", "16-bit tiles", BYTES},
    {"cpu", "16-bit lines", BYTES},
    {"cpu", "reference order", ALL | SIGNED},
    {"cpu", "rows then columns", ALL | SIGNED},
    {"cpu", "line by line", ALL | SIGNED},
    {"cpu", "multipole", NARROW | SIGNED},
    {"cpu", "box", ALL | SIGNED},
    {"cpu", "sliding box", INTEGERS | SIGNED},
    {"cpu", "kept rows", ALL | SIGNED},
    {"cpu", "transform tiles", ALL | SIGNED},
    {"opencl cuda", "general", ALL | SHORT},
    {"opencl cuda", "rolled", ALL | SHORT},
    {"opencl cuda", "volume", ALL | SHORT},
    {"opencl cuda", "separable volume", ALL | SHORT},
    {"opencl cuda", "lines", ALL | SHORT},
    {"opencl cuda", "multipole", ALL | SHORT},
    {"opencl cuda", "blocked", ALL | SHORT},
    {"opencl cuda", "packed", BYTES},
    {"opencl cuda", "narrow", ALL | SHORT},
    {"opencl cuda", "tiled", ALL | SHORT},
    {"opencl cuda", "separable", ALL | SHORT},
    {"opencl cuda", "transform", ALL | SHORT},
    {"cuda", "halves", NARROW | SHORT},
    {"cuda", "bytes", BYTES},
};

unsigned required_types(const backend *backend, const variant *variant) {
    for (const struct requirement *row = requirements; row < requirements + COUNT_OF(requirements);
         row++)
        if (strstr(row->backends, backend->name) && strcmp(row->variant, variant->name) == 0)
            return row->types;
    return 0;
}

bool gives_only_short_integers(const variant *variant) {
    return strcmp(variant->name, "16-bit lines") == 0;
}

const char *missing_variant(const backend *backend) {
    for (const struct requirement *row = requirements; row < requirements + COUNT_OF(requirements);
         row++) {
        const variant *const *variant = backend->variants;
        while (*variant && strcmp((*variant)->name, row->variant) != 0)
            variant++;
        if (!*variant && strstr(row->backends, backend->name))
            return row->variant;
    }
    return NULL;
}

bool refusal_is_excused(const char *refusal) {
    static const char *const lacks[] = {"the processor has no", "the device has no",
                                        "this build has no", "needs a GPU of compute capability"};
    for (int i = 0; i < COUNT_OF(lacks); i++)
        if (strstr(refusal, lacks[i]))
            return true;
    return false;
}
