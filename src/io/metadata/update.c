#include "io/metadata/update.h"

#include "base/error.h"
#include "io/metadata/exif.h"
#include "io/metadata/fits_coordinates.h"
#include "io/metadata/fits_header.h"
#include "io/metadata/georeference.h"
#include "io/metadata/imagej.h"
#include "io/metadata/iptc.h"
#include "io/metadata/ome.h"
#include "io/metadata/shape_json.h"
#include "io/metadata/stack.h"
#include "io/metadata/xmp.h"

conv_status metadata_clean(image_metadata *metadata, bool is_oriented, bool swaps_axes,
                           conv_error *error) {
    for (int i = 0; i < metadata->block_count; i++) {
        metadata_block *block = &metadata->blocks[i];
        if (block->kind == BLOCK_EXIF) {
            if (metadata->resolution.x == 0)
                metadata->resolution = exif_resolution(&block->bytes);
            exif_make_upright(&block->bytes, swaps_axes);
            exif_remove_pictures(&block->bytes);
        } else if (block->kind == BLOCK_XMP || block->kind == BLOCK_XMP_EXTENSION) {
            TRY(xmp_clean(&block->bytes, is_oriented, swaps_axes, error));
        } else if (block->kind == BLOCK_IPTC) {
            iptc_remove_preview(&block->bytes);
        }
    }
    if (swaps_axes) {
        resolution stored = metadata->resolution;
        metadata->resolution = (resolution){stored.y, stored.x, stored.unit};
        metadata_remove(metadata, KIND(BLOCK_STACK_AXES) | KIND(BLOCK_IMAGEJ));
        metadata->is_imagej = false;
    }
    return CONV_OK;
}

conv_status metadata_strip(image_metadata *metadata, conv_error *error) {
    const blob *text = metadata_bytes(metadata, BLOCK_STACK_AXES);
    bool is_ome = ome_images(text) > 0;
    unsigned kept = KIND(BLOCK_ICC_PROFILE) | KIND(BLOCK_PNG_COLOUR) | KIND(BLOCK_PNG_SRGB) |
                    KIND(BLOCK_LUT) | KIND(BLOCK_TIFF_BANDS) | KIND(BLOCK_ARRAY_SHAPE) |
                    KIND(BLOCK_CALIBRATION) | KIND(BLOCK_MAP_LAYOUT) | KIND(BLOCK_FILE_SET) |
                    KIND(BLOCK_JPEG_CODING);
    if (is_ome || imagej_describes(text)) /* tifffile's is written anew from the shape */
        kept |= KIND(BLOCK_STACK_AXES);
    if (!text->size) /* a stack's resolution is the scale of its axes */
        metadata->resolution = (resolution){0};
    metadata_block *header = metadata_find(metadata, BLOCK_FITS_HEADER, 0);
    if (header)
        fits_header_strip(&header->bytes);
    metadata_remove(metadata, ~(kept | KIND(BLOCK_FITS_HEADER)));
    return is_ome ? ome_strip(&metadata_find(metadata, BLOCK_STACK_AXES, 0)->bytes, error)
                  : CONV_OK;
}

void metadata_cover_stack(image_metadata *metadata, int64_t pages) {
    const array_axes *axes = metadata_axes(metadata);
    if (axes && axes_pages(axes) != pages &&
        shape_json_describes(metadata_bytes(metadata, BLOCK_STACK_AXES)))
        metadata_remove(metadata, KIND(BLOCK_STACK_AXES) | KIND(BLOCK_ARRAY_SHAPE));
}

static conv_status move_stack(image_metadata *metadata, const sample_grid *grid,
                              conv_error *error) {
    array_axes none = {0}, *axes = metadata_axes(metadata) ? metadata_axes(metadata) : &none;
    stack_layout old = axes_stack(axes);
    int z = axes_z(axes);
    if (z >= 0)
        axes->leading[z] = grid_extent(grid, AXIS_Z, axes->leading[z]);
    metadata_block *text = metadata_find(metadata, BLOCK_STACK_AXES, 0);
    if (text && imagej_describes(&text->bytes))
        return imagej_move(metadata, old, grid, error);
    return text && ome_images(&text->bytes) ? ome_move(&text->bytes, grid, axes_pages(axes), error)
                                            : CONV_OK;
}

/* ImageJ names the unit elsewhere. Without any, only the ratio counts, and is kept whole. */
static void move_resolution(image_metadata *metadata, const sample_grid *grid) {
    resolution *density = &metadata->resolution;
    double x = (double)grid->step[AXIS_X], y = (double)grid->step[AXIS_Y];
    if (density->unit != UNIT_NONE || metadata->is_imagej)
        *density = (resolution){density->x / x, density->y / y, density->unit};
    else if (x != y)
        *density = (resolution){density->x * y, density->y * x, UNIT_NONE};
}

conv_status metadata_move(image_metadata *metadata, const conv_image *shape,
                          const sample_grid *grid, conv_error *error) {
    metadata_block *header = metadata_find(metadata, BLOCK_FITS_HEADER, 0);
    if (header)
        TRY(fits_coordinates_move(&header->bytes, header->type, shape, grid, error));
    metadata_block *exif = metadata_find(metadata, BLOCK_EXIF, 0);
    if (exif)
        exif_move(&exif->bytes, shape, grid);
    if (metadata_georeference(metadata))
        georeference_move(metadata_georeference(metadata), grid);
    move_resolution(metadata, grid);
    return move_stack(metadata, grid, error);
}

bool metadata_forget_unit(image_metadata *metadata) {
    metadata_block *header = metadata_find(metadata, BLOCK_FITS_HEADER, 0);
    metadata_block *text = metadata_find(metadata, BLOCK_STACK_AXES, 0);
    bool had_unit = strstr(blob_text(metadata_bytes(metadata, BLOCK_GDAL)), "<UnitType>");
    metadata->is_derived = true;
    if (header)
        had_unit |= fits_header_forget_unit(&header->bytes);
    if (text && imagej_describes(&text->bytes))
        had_unit |= imagej_forget_unit(&text->bytes);
    return had_unit;
}

bool metadata_pages_channels(const image_metadata *metadata) {
    const array_axes *axes = metadata_axes(metadata);
    return imagej_describes(metadata_bytes(metadata, BLOCK_STACK_AXES)) &&
           !metadata_find(metadata, BLOCK_MAP_LAYOUT, 0) && axes &&
           axes_stack(axes).channel_step == 1;
}

static conv_status multiply_in_stack(image_metadata *metadata, blob *text, const conv_image *shape,
                                     int factor, bool as_pages, conv_error *error) {
    array_axes *axes = metadata_axes(metadata);
    if (as_pages) {
        if (axes->count == 0 || axes->letters[axes->count - 1] != 'C')
            axes_append(axes, 'C', 1);
        axes->leading[axes->count - 1] *= shape->channels;
        return imagej_set_axes(text, axes, error);
    }
    if (ome_images(text))
        return ome_multiply_samples(text, factor, shape->channels, error);
    if (shape_json_describes(text))
        return axes && !axes->has_channels && shape->channels == factor
                   ? shape_json_add_samples(text, error)
                   : CONV_OK;
    metadata_remove(metadata, KIND(BLOCK_STACK_AXES));
    metadata->is_imagej = false;
    return CONV_OK;
}

conv_status metadata_multiply_channels(image_metadata *metadata, const conv_image *shape,
                                       int factor, bool as_pages, conv_error *error) {
    metadata_remove(metadata, KIND(BLOCK_ICC_PROFILE) | KIND(BLOCK_LUT) | KIND(BLOCK_TIFF_BANDS) |
                                  KIND(BLOCK_IMAGEJ) | KIND(BLOCK_JPEG_CODING));
    int colours = shape->channels - (shape->alpha != CONV_ALPHA_NONE);
    bool is_picture = colours == 3 && shape->type == CONV_U8 && !as_pages;
    metadata->colours = is_picture ? GRAY_OR_RGB : GRAY_BANDS;
    metadata->is_planar &= shape->channels > factor && !stack_is_from_microscope(metadata);
    metadata->has_new_bands = true;
    metadata_block *header = metadata_find(metadata, BLOCK_FITS_HEADER, 0);
    if (header)
        TRY(fits_coordinates_insert_axis(&header->bytes, error));
    metadata_block *text = metadata_find(metadata, BLOCK_STACK_AXES, 0);
    return text ? multiply_in_stack(metadata, &text->bytes, shape, factor, as_pages, error)
                : CONV_OK;
}
