/* The frame's header (RFC 6386, section 19.2) gives each of four segments a quantiser, 0 to 127.
 * libwebp chooses it as 127 (1 - c^e), where the exponents e average 1 over the picture, and
 *
 *     c^3 = 2/3 quality below a quality of 0.75, and 2 quality - 1 from there on.
 *
 * So c is the geometric mean of 1 - quantiser / 127, weighted by the segments' shares. */
#include "io/formats/webp_quality.h"

#include <math.h>
#include <stdbool.h>

enum { HEADER_START = 10, SEGMENTS = 4, COARSEST = 127 };

/* VP8's arithmetic decoder, for bits that are as often 0 as 1. */
typedef struct bit_reader {
    const uint8_t *data;
    int64_t size, bits_taken;
    unsigned value, range;
} bit_reader;

static void take_bit(bit_reader *in) {
    int64_t byte = in->bits_taken / 8;
    in->value = in->value << 1 | (byte < in->size && in->data[byte] & 0x80 >> in->bits_taken % 8);
    in->bits_taken++;
}

static int read_bits(bit_reader *in, int count) {
    int number = 0;
    while (count-- > 0) {
        unsigned split = (in->range + 1) / 2;
        bool is_set = in->value >= split;
        in->value -= is_set ? split : 0;
        for (in->range = is_set ? in->range - split : split; in->range < 128; in->range *= 2)
            take_bit(in);
        number = number << 1 | is_set;
    }
    return number;
}

/* A flag, and if that is set a magnitude and a sign. */
static int read_optional(bit_reader *in, int count) {
    if (!read_bits(in, 1))
        return 0;
    int magnitude = read_bits(in, count);
    return read_bits(in, 1) ? -magnitude : magnitude;
}

typedef struct segmentation {
    bool is_absolute; /* otherwise the quantisers are added to the frame's */
    int quantisers[SEGMENTS];
    double chances[3]; /* of segments 0 and 1, of 0 among those, and of 2 among the others */
} segmentation;

static void read_segmentation(bit_reader *in, segmentation *segments) {
    bool has_map = read_bits(in, 1);
    if (read_bits(in, 1)) {
        segments->is_absolute = read_bits(in, 1);
        for (int i = 0; i < SEGMENTS; i++)
            segments->quantisers[i] = read_optional(in, 7);
        for (int i = 0; i < SEGMENTS; i++)
            read_optional(in, 6); /* the loop filter's level */
    }
    for (int i = 0; has_map && i < 3; i++)
        if (read_bits(in, 1))
            segments->chances[i] = read_bits(in, 8) / 255.0;
}

int webp_quality(const uint8_t *frame, int64_t size) {
    bit_reader in = {frame, size, .bits_taken = INT64_C(8) * HEADER_START, .range = 255};
    for (int i = 0; i < 8; i++)
        take_bit(&in);
    read_bits(&in, 2); /* colour space and clamping */
    segmentation segments = {.chances = {1, 1, 1}};
    if (read_bits(&in, 1))
        read_segmentation(&in, &segments);
    read_bits(&in, 10); /* the loop filter, and then its adjustments */
    bool is_adjusted = read_bits(&in, 1);
    if (is_adjusted && read_bits(&in, 1))
        for (int i = 0; i < 8; i++)
            read_optional(&in, 6);
    read_bits(&in, 2); /* partitions */
    int base = read_bits(&in, 7);

    double c = 1;
    for (int i = 0; i < SEGMENTS; i++) {
        double pair = segments.chances[0], first = segments.chances[1 + i / 2];
        double share = (i < 2 ? pair : 1 - pair) * (i % 2 ? 1 - first : first);
        double quantiser = segments.quantisers[i] + (segments.is_absolute ? 0 : base);
        c *= pow(fmax(1 - (quantiser + 0.5) / COARSEST, 0), share); /* it was rounded down */
    }
    double cube = c * c * c, quality = cube < 0.5 ? 1.5 * cube : (cube + 1) / 2;
    return (int)fmin(fmax(rint(100 * quality), 1), 100);
}
