#include "io/formats/fits_tiles.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "io/formats/fits_gzip.h"

/* A tile's size and its offset in the heap, each of 64 bits. */
enum { DESCRIPTOR_BYTES = 16 };

conv_status fits_tiles_describe(const fits_tiles *tiles, int axis_count, blob *cards,
                                conv_error *error) {
    const struct {
        const char *keyword;
        fits_text value;
    } table[] = {{"XTENSION", {"'BINTABLE'"}},
                 {"BITPIX", {"8"}},
                 {"NAXIS", {"2"}},
                 {"NAXIS1", fits_integer(DESCRIPTOR_BYTES)},
                 {"NAXIS2", fits_integer(tiles->count)},
                 {"PCOUNT", fits_integer(tiles->heap_bytes)},
                 {"GCOUNT", {"1"}},
                 {"TFIELDS", {"1"}},
                 {"TTYPE1", {"'COMPRESSED_DATA'"}},
                 {"TFORM1", fits_format("'1QB(%" PRId64 ")'", tiles->largest)},
                 {"ZIMAGE", {"T"}},
                 {"ZCMPTYPE", {"'GZIP_2  '"}}};
    for (int i = 0; i < COUNT_OF(table); i++)
        TRY(fits_cards_add_value(cards, table[i].keyword, table[i].value.text, error));
    if (type_is_float(tiles->type))
        TRY(fits_cards_add_value(cards, "ZQUANTIZ", "'NONE    '", error));
    for (int axis = 1; axis <= axis_count; axis++)
        TRY(fits_cards_add_value(cards, fits_format("ZTILE%d", axis).text,
                                 fits_integer(axis == 1 ? tiles->width : 1).text, error));
    return CONV_OK;
}

/* The buffer takes a row, the row with its samples' first bytes first, and `room` bytes of gzip. */
static conv_status write_all(fits_tiles *tiles, const scratch *rows, fits_output *file,
                             int64_t position, z_stream *stream, uint8_t *buffer, int64_t room,
                             conv_error *error) {
    int sample_bytes = type_size(tiles->type);
    int64_t row_bytes = tiles->width * sample_bytes;
    int64_t heap = position + tiles->count * DESCRIPTOR_BYTES;
    uint8_t *shuffled = buffer + row_bytes, *packed = shuffled + row_bytes;
    for (int64_t tile = 0; tile < tiles->count; tile++) {
        TRY(scratch_read(rows, tile * row_bytes, buffer, row_bytes, error));
        for (int byte = 0; byte < sample_bytes; byte++)
            for (int64_t x = 0; x < tiles->width; x++)
                shuffled[byte * tiles->width + x] = buffer[x * sample_bytes + byte];
        deflateReset(stream);
        stream->next_in = shuffled;
        stream->avail_in = (uInt)row_bytes;
        stream->next_out = packed;
        stream->avail_out = (uInt)room;
        if (deflate(stream, Z_FINISH) != Z_STREAM_END)
            return OUT_OF_MEMORY(error);
        int64_t size = room - stream->avail_out;
        uint8_t descriptor[DESCRIPTOR_BYTES];
        for (int i = 0; i < DESCRIPTOR_BYTES; i++)
            descriptor[i] = (uint8_t)((i < 8 ? size : tiles->heap_bytes) >> (56 - i % 8 * 8));
        TRY(fits_output_put(file, position + tile * DESCRIPTOR_BYTES, descriptor, sizeof descriptor,
                            error));
        TRY(fits_output_put(file, heap + tiles->heap_bytes, packed, size, error));
        tiles->heap_bytes += size;
        tiles->largest = max64(tiles->largest, size);
    }
    return CONV_OK;
}

conv_status fits_tiles_write(fits_tiles *tiles, const scratch *rows, fits_output *file,
                             int64_t position, conv_error *error) {
    z_stream stream;
    TRY(fits_gzip_start(&stream, error));
    uLong row_bytes = (uLong)(tiles->width * type_size(tiles->type));
    uLong room = deflateBound(&stream, row_bytes);
    uint8_t *buffer = malloc(2 * row_bytes + room);
    conv_status status =
        buffer ? write_all(tiles, rows, file, position, &stream, buffer, (int64_t)room, error)
               : OUT_OF_MEMORY(error);
    free(buffer);
    deflateEnd(&stream);
    return status;
}
