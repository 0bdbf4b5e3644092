#include "io/formats/fits_output.h"

#include "base/numbers.h"
#include "io/formats/fits_file.h"

static void add_to_lanes(uint64_t lanes[4], int64_t position, const uint8_t *data, int64_t size) {
    for (int64_t first = 0; first < 4; first++) {
        uint64_t sum = 0;
        for (int64_t i = first; i < size; i += 4)
            sum += data[i];
        lanes[(position + first) % 4] += sum;
    }
}

/* In ones' complement, a carry comes round to the lowest bit. */
static uint64_t fold(uint64_t sum) {
    while (sum > UINT32_MAX)
        sum = (sum & UINT32_MAX) + (sum >> 32);
    return sum;
}

static uint32_t sum_of_words(const uint64_t lanes[4]) {
    uint64_t sum = 0;
    for (int i = 0; i < 4; i++)
        sum = fold((sum << 8) + lanes[i]);
    return (uint32_t)sum;
}

conv_status fits_output_put(fits_output *file, int64_t position, const void *data, int64_t size,
                            conv_error *error) {
    if (file->is_summing)
        add_to_lanes(file->lanes, position, data, size);
    file->end = max64(file->end, position + size);
    if (file->is_gzipped)
        return scratch_write(&file->unpacked, position, data, size, error);
    sink_seek(file->sink, position);
    return sink_write(file->sink, data, size, error);
}

conv_status fits_output_pad(fits_output *file, conv_error *error) {
    static const uint8_t zeros[FITS_BLOCK_BYTES];
    return fits_output_put(file, file->end, zeros,
                           round_up(file->end, FITS_BLOCK_BYTES) - file->end, error);
}

int64_t fits_output_header_bytes(const fits_output *file, const blob *cards, int spare) {
    int64_t more = spare + (file->is_summing ? 2 : 0) + 1;
    return round_up((int64_t)cards->size + more * FITS_CARD_BYTES, FITS_BLOCK_BYTES);
}

conv_status fits_output_header(fits_output *file, int64_t position, int64_t size, blob *cards,
                               conv_error *error) {
    size_t checksum_at = cards->size;
    if (file->is_summing) {
        TRY(fits_cards_add_value(cards, "CHECKSUM", "'0000000000000000'", error));
        TRY(fits_cards_add_value(cards, "DATASUM",
                                 fits_format("'%u'", sum_of_words(file->lanes)).text, error));
    }
    while ((int64_t)cards->size + FITS_BLOCK_BYTES < size) /* END lies in the last block */
        TRY(fits_cards_add(cards, "", error));
    for (const char *text = "END"; (int64_t)cards->size < size; text = "")
        TRY(fits_cards_add(cards, text, error));
    if (file->is_summing) { /* only a FITS input asks for it, so CFITSIO is loaded */
        char encoded[FITS_CARD_BYTES];
        add_to_lanes(file->lanes, position, cards->data, size);
        cfitsio.ffesum(sum_of_words(file->lanes), true, encoded);
        fits_card_set((char *)cards->data + checksum_at, fits_format("'%.16s'", encoded).text);
    }
    file->is_summing = false;
    memset(file->lanes, 0, sizeof file->lanes);
    return fits_output_put(file, position, cards->data, size, error);
}
