#include "io/metadata/imagej.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "io/file/bytes.h"
#include "io/metadata/units.h"

/* Each key is given with the line break before it and the sign after it. */
static const char *value_of(const blob *text, const char *key) {
    const char *line = strstr(blob_text(text), key);
    return line ? line + strlen(key) : "";
}

static int64_t count_of(const blob *text, const char *key) {
    return min64(max64(strtoll(value_of(text, key), NULL, 10), 1), INT32_MAX);
}

/* Changes a key that is there. */
static conv_status set_value(blob *text, const char *key, double value, conv_error *error) {
    const char *old = value_of(text, key);
    char number[32];
    int size = snprintf(number, sizeof number, "%.15g", value);
    return *old ? blob_splice(text, (size_t)(old - blob_text(text)), strcspn(old, "\n"), number,
                              (size_t)size, error)
                : CONV_OK;
}

static void remove_key(blob *text, const char *key) {
    const char *line = strstr(blob_text(text), key);
    if (line)
        blob_remove(text, (size_t)(line - blob_text(text)), 1 + strcspn(line + 1, "\n"));
}

static conv_status add_lines(blob *text, const char *lines, conv_error *error) {
    size_t end = text->size - (text->data[text->size - 1] == '\n');
    return blob_splice(text, end, 0, lines, strlen(lines), error);
}

array_axes imagej_axes(const blob *text, int samples) {
    int64_t images = count_of(text, "\nimages="), channels = count_of(text, "\nchannels=");
    int64_t slices = count_of(text, "\nslices="), frames = count_of(text, "\nframes=");
    if (channels == 1 && slices == 1 && frames == 1)
        slices = images;
    if (channels == samples && !*value_of(text, "\nmode=")) /* Bio-Formats counts the samples */
        channels = 1;
    char order[4] = "";
    snprintf(order, sizeof order, "%s", value_of(text, "\norder="));
    bool has_order = strchr(order, 'c') && strchr(order, 'z') && strchr(order, 't');
    array_axes axes = {0};
    for (int i = 2; i >= 0; i--) {
        char letter = (char)toupper((has_order ? order : "czt")[i]);
        int64_t extent = letter == 'C' ? channels : letter == 'Z' ? slices : frames;
        if (extent > 1)
            axes_append(&axes, letter, extent);
    }
    return axes;
}

conv_status imagej_flatten(blob *text, int64_t pages, conv_error *error) {
    TRY(set_value(text, "\nimages=", (double)pages, error));
    TRY(set_value(text, "\nslices=", (double)pages, error));
    TRY(set_value(text, "\nchannels=", 1, error));
    return set_value(text, "\nframes=", 1, error);
}

conv_status imagej_set_axes(blob *text, const array_axes *axes, conv_error *error) {
    static const char *const keys[] = {"\nimages=",     "\nchannels=", "\nslices=", "\nframes=",
                                       "\nhyperstack=", "\nmode=",     "\norder="};
    for (int i = 0; i < COUNT_OF(keys); i++)
        remove_key(text, keys[i]);
    stack_layout stack = axes_stack(axes);
    char lines[192];
    snprintf(lines, sizeof lines,
             "\nimages=%" PRId64 "\nchannels=%" PRId64 "\nslices=%" PRId64 "\nframes=%" PRId64
             "\nhyperstack=true\nmode=grayscale",
             axes_pages(axes), stack.channels, stack.depth,
             axes_pages(axes) / stack.channels / stack.depth);
    return add_lines(text, lines, error);
}

bool imagej_forget_unit(blob *text) {
    const char *unit = value_of(text, "\nvunit=");
    bool had_unit = *unit && !starts_with(unit, "Gray Value");
    remove_key(text, "\nvunit=");
    remove_key(text, "\nmin=");
    remove_key(text, "\nmax=");
    return had_unit;
}

/* ---- Spacing: the resolution is in pixels to a `unit`, which y and z may have their own of ----
 */

conv_spacing imagej_spacing(const blob *text, resolution density) {
    static const char *const keys[] = {"\nunit=", "\nyunit=", "\nzunit="};
    double steps[] = {1 / density.x, 1 / density.y, strtod(value_of(text, "\nspacing="), NULL)};
    conv_spacing spacing = {0};
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        const char *own = value_of(text, keys[axis]);
        spacing_set(&spacing, axis, steps[axis], unit_named(*own ? own : value_of(text, *keys)));
    }
    return spacing;
}

conv_status imagej_describe(image_metadata *metadata, const conv_spacing *spacing, int64_t depth,
                            conv_error *error) {
    const char *names[] = {
        [CONV_UNIT_NONE] = "pixel", [CONV_UNIT_METRE] = "micron", [CONV_UNIT_DEGREE] = "arcsec"};
    double steps[FILTER_AXES];
    for (int axis = 0; axis < FILTER_AXES; axis++)
        steps[axis] = spacing->unit[axis]
                          ? spacing->step[axis] / unit_named(names[spacing->unit[axis]]).size
                          : 1;
    char text[256];
    int size = snprintf(text, sizeof text,
                        "ImageJ=1.11a\nimages=%" PRId64 "\nslices=%" PRId64
                        "\nunit=%s\nyunit=%s\nzunit=%s\nspacing=%.15g\n",
                        depth, depth, names[spacing->unit[AXIS_X]], names[spacing->unit[AXIS_Y]],
                        names[spacing->unit[AXIS_Z]], steps[AXIS_Z]);
    metadata->resolution = (resolution){1 / steps[AXIS_X], 1 / steps[AXIS_Y], UNIT_NONE};
    metadata->is_imagej = true;
    return metadata_add(metadata, (metadata_block){.kind = BLOCK_STACK_AXES}, text, size, error);
}

/* ---- Calibration: function number cf, with the coefficients c0, c1 and so on ---- */

bool imagej_calibrates(const conv_image *shape) {
    return shape->type == CONV_U8 || shape->type == CONV_U16;
}

static bool has_line(const blob *text) {
    return imagej_describes(text) && starts_with(value_of(text, "\ncf="), "0");
}

bool imagej_has_curve(const blob *text) {
    enum { NO_FUNCTION = 20 };
    long function = strtol(value_of(text, "\ncf="), NULL, 10);
    return imagej_describes(text) && function > 0 && function != NO_FUNCTION;
}

calibration imagej_calibration(const blob *text, const conv_image *shape) {
    calibration line = {strtod(value_of(text, "\nc1="), NULL),
                        strtod(value_of(text, "\nc0="), NULL)};
    if (!has_line(text) || line.scale == 0)
        return UNCALIBRATED;
    if (shape->type == CONV_I16) /* ImageJ makes them unsigned first */
        return (calibration){line.scale, line.offset - line.scale * INT16_MIN};
    return imagej_calibrates(shape) ? line : UNCALIBRATED;
}

conv_status imagej_set_calibration(blob *text, const conv_image *shape, calibration line,
                                   conv_error *error) {
    static const char *const keys[] = {"\ncf=", "\nc0=", "\nc1=", "\nc2=", "\nc3=", "\nc4=",
                                       /* The displayed range is in the old samples. */
                                       "\nmin=", "\nmax="};
    bool is_calibrated = line.scale != 1 || line.offset != 0;
    if (imagej_calibrates(shape)) {
        calibration old = imagej_calibration(text, shape);
        if (old.scale == line.scale && old.offset == line.offset)
            return CONV_OK;
    } else if (!*value_of(text, "\ncf=")) {
        return CONV_OK;
    }
    for (int i = 0; i < COUNT_OF(keys); i++)
        remove_key(text, keys[i]);
    char lines[96];
    snprintf(lines, sizeof lines, "\ncf=0\nc0=%.17g\nc1=%.17g", line.offset, line.scale);
    return is_calibrated ? add_lines(text, lines, error) : CONV_OK;
}

/* ---- The private data: a header, then pieces. The other field has the size of each. ---- */

/* The header is "IJIJ", then a type and a number of pieces for each list. */
enum { HEADER_MARK_BYTES = 4, LIST_ENTRY_BYTES = 8 };
enum { LABELS = 0x6c61626c, SELECTION = 0x726f6920, OVERLAY = 0x6f766572 };

bool imagej_is_big_endian(const image_metadata *metadata) {
    const metadata_block *data = metadata_find(metadata, BLOCK_IMAGEJ, TAG_IMAGEJ_DATA);
    return data ? starts_with(blob_text(&data->bytes), "IJIJ") : HOST_IS_BIG_ENDIAN;
}

typedef struct rebuilding {
    const blob *data;
    const uint32_t *sizes;
    int64_t *offsets, count; /* of the pieces, of which the header is the first */
    bool big_endian;
    stack_layout old;
    int64_t depth;
    const sample_grid *grid;
    blob header, new_data, new_sizes;
} rebuilding;

/* Piece -1 is an empty one. */
static conv_status copy_piece(rebuilding *work, int64_t piece, conv_error *error) {
    uint32_t size = piece < 0 ? 0 : work->sizes[piece];
    TRY(blob_append(&work->new_sizes, &size, sizeof size, error));
    return blob_append(&work->new_data, work->data->data + work->offsets[max64(piece, 0)], size,
                       error);
}

/* Each label stays with its slice. */
static conv_status copy_list(rebuilding *work, uint64_t type, int64_t first, int64_t count,
                             conv_error *error) {
    int64_t step = work->old.z_step, group = work->old.depth * step;
    int64_t copies = type == LABELS ? count / group * work->depth * step : count;
    for (int64_t i = 0; i < copies; i++) {
        int64_t z = i / step % work->depth * work->grid->step[AXIS_Z] + work->grid->origin[AXIS_Z];
        int64_t label = i / (step * work->depth) * group + z * step + i % step;
        bool has_label = z >= 0 && z < work->old.depth;
        TRY(copy_piece(work, type != LABELS ? first + i : has_label ? first + label : -1, error));
    }
    uint8_t entry[LIST_ENTRY_BYTES];
    store_number(entry, 4, work->big_endian, type);
    store_number(entry + 4, 4, work->big_endian, (uint64_t)copies);
    return blob_append(&work->header, entry, copies ? sizeof entry : 0, error);
}

/* Selections and overlays are left out: they would lie in the wrong place. */
static conv_status copy_lists(rebuilding *work, conv_error *error) {
    for (int64_t i = 0; i < work->count; i++)
        work->offsets[i + 1] = work->offsets[i] + work->sizes[i];
    if (work->offsets[work->count] > (int64_t)work->data->size ||
        work->sizes[0] < HEADER_MARK_BYTES)
        return CONV_OK;
    TRY(blob_append(&work->header, work->data->data, HEADER_MARK_BYTES, error));
    int64_t first = 1;
    for (int64_t at = HEADER_MARK_BYTES; at + LIST_ENTRY_BYTES <= work->sizes[0];
         at += LIST_ENTRY_BYTES) {
        uint64_t type = load_number(work->data->data + at, 4, work->big_endian);
        int64_t count = (int64_t)load_number(work->data->data + at + 4, 4, work->big_endian);
        if (first + count <= work->count && type != SELECTION && type != OVERLAY)
            TRY(copy_list(work, type, first, count, error));
        first += count;
    }
    uint32_t size = (uint32_t)work->header.size;
    TRY(blob_splice(&work->new_sizes, 0, 0, &size, sizeof size, error));
    return blob_splice(&work->new_data, 0, 0, work->header.data, size, error);
}

static conv_status move_data(image_metadata *metadata, rebuilding work, conv_error *error) {
    metadata_block *data = metadata_find(metadata, BLOCK_IMAGEJ, TAG_IMAGEJ_DATA);
    metadata_block *sizes = metadata_find(metadata, BLOCK_IMAGEJ, TAG_IMAGEJ_SIZES);
    if (!data || !sizes || sizes->bytes.size < sizeof *work.sizes)
        return CONV_OK;
    work.data = &data->bytes;
    work.sizes = (const uint32_t *)sizes->bytes.data;
    work.count = (int64_t)(sizes->bytes.size / sizeof *work.sizes);
    work.big_endian = imagej_is_big_endian(metadata);
    work.offsets = calloc((size_t)work.count + 1, sizeof *work.offsets);
    conv_status status = work.offsets ? copy_lists(&work, error) : OUT_OF_MEMORY(error);
    free(work.offsets);
    blob_release(&work.header);
    blob_release(&data->bytes);
    blob_release(&sizes->bytes);
    data->bytes = work.new_data;
    sizes->bytes = work.new_sizes;
    if (sizes->bytes.size <= sizeof *work.sizes)
        metadata_remove(metadata, KIND(BLOCK_IMAGEJ));
    return status;
}

conv_status imagej_move(image_metadata *metadata, stack_layout old, const sample_grid *grid,
                        conv_error *error) {
    static const char *const origins[] = {"\nxorigin=", "\nyorigin=", "\nzorigin="};
    blob *text = &metadata_find(metadata, BLOCK_STACK_AXES, 0)->bytes;
    for (int axis = 0; axis < COUNT_OF(origins); axis++)
        TRY(set_value(text, origins[axis],
                      grid_place(grid, axis, strtod(value_of(text, origins[axis]), NULL), 0),
                      error));
    if (grid->step[AXIS_Z] > 1) {
        if (!*value_of(text, "\nspacing="))
            TRY(add_lines(text, "\nspacing=1", error));
        double spacing = strtod(value_of(text, "\nspacing="), NULL);
        TRY(set_value(text, "\nspacing=", spacing * (double)grid->step[AXIS_Z], error));
    }
    int64_t depth = max64(grid_extent(grid, AXIS_Z, old.depth), 1);
    int64_t volumes = count_of(text, "\nimages=") / old.depth;
    if (depth != old.depth) {
        TRY(set_value(text, "\nimages=", (double)(volumes * depth), error));
        TRY(set_value(text, "\nslices=", (double)depth, error));
    }
    return move_data(metadata, (rebuilding){.old = old, .depth = depth, .grid = grid}, error);
}
