/* BMP's run-length coding, RLE4 and RLE8. */
#include "base/numbers.h"
#include "io/file/bytes.h"
#include "io/formats/bmp.h"

/* A pair that starts with 0 is one of these, or the length of a literal run. */
enum { END_OF_ROW, END_OF_IMAGE, MOVE };

/* Encoders may code a row's padding too, but nothing beyond it. */
static conv_status put_run(bmp_runs *runs, const uint8_t *packed, int count, bool repeats,
                           uint8_t *indices, int64_t width, conv_error *error) {
    if (runs->x + count > bmp_row_bytes(width, runs->bits) * 8 / runs->bits)
        return BAD_FILE(error, "damaged BMP: a run of pixels passes the end of its row");
    int visible = (int)min64(count, width - runs->x);
    for (int i = 0; i < visible; i++) {
        int index = repeats ? i % (8 / runs->bits) : i;
        indices[runs->x + i] = (uint8_t)load_packed(packed, index, runs->bits);
    }
    runs->x += count;
    return CONV_OK;
}

conv_status bmp_read_runs(source *in, bmp_runs *runs, uint8_t *indices, int64_t width,
                          conv_error *error) {
    memset(indices, 0, (size_t)width);
    while (!runs->ended && runs->rows_to_skip == 0) {
        uint8_t code[2], operand[256];
        TRY(source_read(in, code, sizeof code, error));
        if (code[0] > 0) {
            TRY(put_run(runs, &code[1], code[0], true, indices, width, error));
        } else if (code[1] == END_OF_ROW) {
            runs->x = 0;
            runs->rows_to_skip = 1;
        } else if (code[1] == END_OF_IMAGE) {
            runs->ended = true;
        } else if (code[1] == MOVE) {
            TRY(source_read(in, operand, 2, error));
            runs->x += operand[0];
            runs->rows_to_skip = operand[1];
        } else {
            TRY(source_read(in, operand, divide_up((int64_t)code[1] * runs->bits, 16) * 2, error));
            TRY(put_run(runs, operand, code[1], false, indices, width, error));
        }
    }
    runs->rows_to_skip -= !runs->ended;
    return CONV_OK;
}
