/* Each band of stored rows is turned in memory and becomes one block of the scratch file: a
 * horizontal stripe of the picture, or a vertical one when the axes swap. */
#include "io/upright.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/numbers.h"
#include "core/image.h"
#include "io/file/descriptor.h"
#include "os/files.h"

#define BAND_BYTES (2 * MIB)

struct upright_copy {
    conv_image stored;
    bool swaps_axes, reverses_rows, reverses_columns; /* of the stored page */
    int64_t pixel_bytes, band_rows;
    int file;
    conv_image buffer; /* room for one block */
};

/* Where a band lands in the picture, and in the file. */
typedef struct block {
    int64_t x, y, width, height;
    int64_t offset;
} block;

static block block_of_band(const upright_copy *copy, int64_t first_row) {
    int64_t rows = min64(copy->band_rows, copy->stored.height - first_row);
    int64_t place = copy->reverses_rows ? copy->stored.height - first_row - rows : first_row;
    int64_t offset = first_row * image_row_bytes(&copy->stored);
    return copy->swaps_axes ? (block){place, 0, rows, copy->stored.width, offset}
                            : (block){0, place, copy->stored.width, rows, offset};
}

static conv_status scratch_failure(conv_error *error) {
    return BAD_FILE(error,
                    "cannot turn the picture upright in a scratch file: %s; set TMPDIR to a "
                    "folder with room",
                    strerror(errno));
}

static inline void gather_sized(uint8_t *to, const uint8_t *from, int64_t step, int64_t count,
                                size_t pixel_bytes) {
    for (int64_t i = 0; i < count; i++, to += pixel_bytes)
        memcpy(to, from + i * step, pixel_bytes);
}

/* Packs pixels that lie `step` bytes apart. A constant size turns each memcpy into moves. */
static void gather(uint8_t *to, const uint8_t *from, int64_t step, int64_t count,
                   int64_t pixel_bytes) {
    if (pixel_bytes == 1)
        gather_sized(to, from, step, count, 1);
    else if (pixel_bytes == 3)
        gather_sized(to, from, step, count, 3);
    else
        gather_sized(to, from, step, count, (size_t)pixel_bytes);
}

static void turn_band(const upright_copy *copy, const conv_image *band, const block *place) {
    conv_image rows = copy->reverses_rows ? rows_bottom_up(band) : *band;
    int64_t column_step = copy->reverses_columns ? -copy->pixel_bytes : copy->pixel_bytes;
    const uint8_t *corner = rows.data;
    if (copy->reverses_columns)
        corner += (rows.width - 1) * copy->pixel_bytes;
    int64_t right = copy->swaps_axes ? rows.stride : column_step;
    int64_t down = copy->swaps_axes ? column_step : rows.stride;
    for (int64_t y = 0; y < place->height; y++)
        gather((uint8_t *)copy->buffer.data + y * place->width * copy->pixel_bytes,
               corner + y * down, right, place->width, copy->pixel_bytes);
}

static conv_status store_bands(upright_copy *copy, conv_image band, conv_rows_fn *read, void *user,
                               conv_error *error) {
    for (int64_t y = 0; y < copy->stored.height; y += copy->band_rows) {
        band.height = min64(copy->band_rows, copy->stored.height - y);
        TRY(read(user, y, &band, error));
        block place = block_of_band(copy, y);
        turn_band(copy, &band, &place);
        if (!descriptor_write_all(copy->file, place.offset, copy->buffer.data,
                                  band.height * band.stride))
            return scratch_failure(error);
    }
    return CONV_OK;
}

static conv_status fill(upright_copy *copy, conv_rows_fn *read, void *user, conv_error *error) {
    copy->file = file_open_scratch();
    if (copy->file < 0)
        return scratch_failure(error);
    copy->buffer = copy->stored;
    copy->buffer.height = copy->band_rows;
    conv_image band = copy->buffer;
    TRY(image_allocate(&copy->buffer, error));
    TRY(image_allocate(&band, error));
    conv_status status = store_bands(copy, band, read, user, error);
    free(band.data);
    return status;
}

static int64_t rows_per_band(const conv_image *stored, int64_t memory) {
    return min64(max64(min64(BAND_BYTES, memory / 4) / image_row_bytes(stored), 1), stored->height);
}

int64_t upright_memory(const conv_image *stored, int64_t memory) {
    return 2 * rows_per_band(stored, memory) * image_row_bytes(stored);
}

conv_status upright_create(const conv_image *stored, orientation turn, int64_t memory,
                           conv_rows_fn *read, void *user, upright_copy **created,
                           conv_error *error) {
    upright_copy *copy = malloc(sizeof *copy);
    if (!copy)
        return OUT_OF_MEMORY(error);
    *copy = (upright_copy){
        .stored = *stored,
        .swaps_axes = turn >= TRANSPOSED,
        .reverses_rows =
            turn == HALF_TURN || turn == BOTTOM_UP || turn == TURN_CLOCKWISE || turn == TRANSVERSE,
        .reverses_columns = turn == MIRRORED || turn == HALF_TURN || turn >= TRANSVERSE,
        .pixel_bytes = (int64_t)stored->channels * type_size(stored->type),
        .band_rows = rows_per_band(stored, memory),
    };
    conv_status status = fill(copy, read, user, error);
    if (status == CONV_OK)
        *created = copy;
    else
        upright_destroy(copy);
    return status;
}

void upright_destroy(upright_copy *copy) {
    if (!copy)
        return;
    if (copy->file >= 0)
        close(copy->file);
    free(copy->buffer.data);
    free(copy);
}

conv_status upright_read(upright_copy *copy, int64_t y, const conv_image *rows, conv_error *error) {
    for (int64_t first_row = 0; first_row < copy->stored.height; first_row += copy->band_rows) {
        block place = block_of_band(copy, first_row);
        int64_t top = max64(y, place.y), bottom = min64(y + rows->height, place.y + place.height);
        if (top >= bottom)
            continue;
        conv_image to = image_rows(rows, top - y, bottom - top);
        to.data = (uint8_t *)to.data + place.x * copy->pixel_bytes;
        to.width = place.width;
        conv_image from = to;
        from.data = copy->buffer.data;
        from.stride = image_row_bytes(&to);
        if (!descriptor_read_all(copy->file, place.offset + (top - place.y) * from.stride,
                                 from.data, from.height * from.stride))
            return scratch_failure(error);
        image_copy(&from, &to);
    }
    return CONV_OK;
}
