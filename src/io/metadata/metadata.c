#include "io/metadata/metadata.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"

enum { MOST_BLOCKS = 65536, MOST_METADATA_MIB = 256, BLOCKS_AT_A_TIME = 16 };

conv_status metadata_add(image_metadata *metadata, metadata_block label, const void *data,
                         int64_t size, conv_error *error) {
    if (metadata->block_count == MOST_BLOCKS ||
        size > MOST_METADATA_MIB * MIB - metadata->block_bytes)
        return FAIL(error, CONV_ERROR_DATA, "the metadata is over the limit of %d MiB in %d blocks",
                    MOST_METADATA_MIB, MOST_BLOCKS);
    size_t room = (size_t)round_up(metadata->block_count + 1, BLOCKS_AT_A_TIME);
    metadata_block *blocks = realloc(metadata->blocks, room * sizeof *blocks);
    if (!blocks)
        return OUT_OF_MEMORY(error);
    metadata->blocks = blocks;
    label.bytes = (blob){0};
    TRY(blob_set(&label.bytes, data, (size_t)size, error));
    blocks[metadata->block_count++] = label;
    metadata->block_bytes += size;
    return CONV_OK;
}

conv_status metadata_read(image_metadata *metadata, metadata_block label, source *in, int64_t size,
                          conv_error *error) {
    TRY(source_require(in, source_position(in) + size, error));
    TRY(metadata_add(metadata, label, NULL, size, error));
    return source_read(in, metadata->blocks[metadata->block_count - 1].bytes.data, size, error);
}

conv_status metadata_adopt(image_metadata *metadata, metadata_block label, blob *bytes,
                           conv_status status, conv_error *error) {
    if (status == CONV_OK && bytes->size)
        status = metadata_add(metadata, label, bytes->data, (int64_t)bytes->size, error);
    blob_release(bytes);
    return status;
}

metadata_block *metadata_find(const image_metadata *metadata, block_kind kind, uint32_t tag) {
    for (int i = 0; i < metadata->block_count; i++)
        if (metadata->blocks[i].kind == kind && (!tag || metadata->blocks[i].tag == tag))
            return &metadata->blocks[i];
    return NULL;
}

const blob *metadata_bytes(const image_metadata *metadata, block_kind kind) {
    static const blob empty;
    const metadata_block *block = metadata_find(metadata, kind, 0);
    return block ? &block->bytes : &empty;
}

array_axes *metadata_axes(const image_metadata *metadata) {
    return (array_axes *)metadata_bytes(metadata, BLOCK_ARRAY_SHAPE)->data;
}

conv_status metadata_calibrate(image_metadata *metadata, const calibration *channels, int count,
                               conv_error *error) {
    bool are_alike = true;
    for (int c = 0; c < count; c++) {
        if (!isfinite(channels[c].scale) || !isfinite(channels[c].offset) || channels[c].scale == 0)
            return FAIL(error, CONV_ERROR_DATA,
                        "a scale of %g and an offset of %g give its samples no meaning",
                        channels[c].scale, channels[c].offset);
        are_alike &= same_calibration(channels[c], channels[0]);
    }
    metadata_remove(metadata, KIND(BLOCK_CALIBRATION));
    if (count == 0 || (are_alike && same_calibration(channels[0], UNCALIBRATED)))
        return CONV_OK;
    return metadata_add(metadata, (metadata_block){.kind = BLOCK_CALIBRATION}, channels,
                        (are_alike ? 1 : count) * (int64_t)sizeof *channels, error);
}

int metadata_calibration_count(const image_metadata *metadata) {
    return (int)(metadata_bytes(metadata, BLOCK_CALIBRATION)->size / sizeof(calibration));
}

calibration metadata_calibration(const image_metadata *metadata, int channel) {
    const calibration *channels = (calibration *)metadata_bytes(metadata, BLOCK_CALIBRATION)->data;
    int count = metadata_calibration_count(metadata);
    return count == 1 ? channels[0] : channel < count ? channels[channel] : UNCALIBRATED;
}

unsigned metadata_kinds(const image_metadata *metadata) {
    unsigned kinds = 0;
    for (int i = 0; i < metadata->block_count; i++)
        kinds |= KIND(metadata->blocks[i].kind);
    return kinds;
}

void metadata_remove(image_metadata *metadata, unsigned kinds) {
    int kept = 0;
    for (int i = 0; i < metadata->block_count; i++)
        if (kinds & KIND(metadata->blocks[i].kind))
            blob_release(&metadata->blocks[i].bytes);
        else
            metadata->blocks[kept++] = metadata->blocks[i];
    metadata->block_count = kept;
}

conv_status metadata_copy(const image_metadata *from, unsigned kinds, image_metadata *to,
                          conv_error *error) {
    *to = *from;
    to->blocks = NULL;
    to->block_bytes = to->block_count = 0;
    for (int i = 0; i < from->block_count; i++) {
        const metadata_block *block = &from->blocks[i];
        if (kinds & KIND(block->kind))
            TRY(metadata_add(to, *block, block->bytes.data, (int64_t)block->bytes.size, error));
    }
    return CONV_OK;
}

void metadata_release(image_metadata *metadata) {
    metadata_remove(metadata, ALL_KINDS);
    free(metadata->blocks);
    *metadata = (image_metadata){0};
}

resolution resolution_in(resolution from, length_unit unit) {
    static const double metres[] = {
        [UNIT_INCH] = 0.0254, [UNIT_CENTIMETRE] = 0.01, [UNIT_METRE] = 1};
    if (from.unit == UNIT_NONE)
        return from;
    double factor = metres[unit] / metres[from.unit];
    return (resolution){from.x * factor, from.y * factor, unit};
}

uint32_t resolution_field(double value, uint32_t largest) {
    return value > 0 && value <= largest ? (uint32_t)llround(value) : 0;
}
