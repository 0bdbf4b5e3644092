#include "cli/apply/recode.h"

#include <assert.h>

#include "core/types.h"

bool recoding_is_idle(const recoding *recode) {
    const conv_array *from = &recode->from, *to = &recode->to;
    bool same_nodata = from->nodata == to->nodata || (isnan(from->nodata) && isnan(to->nodata));
    bool is_idle = from->type == to->type && from->channels == to->channels &&
                   from->has_nodata == to->has_nodata && (!to->has_nodata || same_nodata);
    for (int c = 0; c < array_colours(to); c++)
        is_idle &= same_calibration(recode->maps[c], UNCALIBRATED);
    return is_idle;
}

void recoding_load(const recoding *recode, const void *row, int64_t width, double *values) {
    const conv_array *from = &recode->from, *to = &recode->to;
    int64_t from_step = from->channels, to_step = to->channels;
    for (int c = 0; c < to->channels; c++) {
        bool is_colour = c < array_colours(to);
        calibration map = is_colour ? recode->maps[c] : UNCALIBRATED;
        if (!is_colour && to->alpha != CONV_ALPHA_MASK)
            map.scale = type_full_scale(to->type) / type_full_scale(from->type);
        double nodata = is_colour && from->has_nodata ? from->nodata : NAN;
        if (from->type == CONV_F32)
            nodata = (float)nodata;
        switch (from->type) {
#define LOAD_CASE(id, c_type, ...)                                                                 \
    case id:                                                                                       \
        for (int64_t x = 0; x < width; x++) {                                                      \
            double sample = (double)((const c_type *)row)[x * from_step + c];                      \
            values[x * to_step + c] = sample == nodata ? NAN : sample * map.scale + map.offset;    \
        }                                                                                          \
        break;
            SAMPLE_TYPES(LOAD_CASE)
#undef LOAD_CASE
        default:
            assert(!"no file holds floats of 16 bits as they are");
        }
    }
    for (int64_t x = 0; from->alpha == CONV_ALPHA_MASK && from_step > to_step && x < width; x++)
        if (sample_load(row, from->type, (x + 1) * from_step - 1) == 0)
            for (int c = 0; c < to_step; c++)
                values[x * to_step + c] = NAN;
    for (int64_t x = 0; to->alpha == CONV_ALPHA_MASK && x < width; x++) {
        double *mask = &values[(x + 1) * to_step - 1];
        *mask = *mask != 0 ? type_full_scale(to->type) : 0;
    }
}

static double to_integer(const conv_array *to, bool has_nodata, double value,
                         recoding_counts *counts) {
    const type_facts *facts = facts_of(to->type);
    if (isnan(value)) {
        counts->lost += !has_nodata && to->alpha != CONV_ALPHA_MASK;
        return has_nodata ? fmin(to->nodata, facts->highest) : 0;
    }
    double whole = rint(value);
    if (whole < facts->lowest || whole > facts->highest) {
        counts->clamped++;
        whole = whole < facts->lowest ? facts->lowest : facts->highest;
    }
    if (!has_nodata || whole != to->nodata)
        return whole;
    bool moves_up = whole == facts->lowest || (value >= whole && whole < facts->highest);
    return moves_up ? whole + 1 : whole - 1;
}

static double to_float(const conv_array *to, double value) {
    if (isnan(value))
        return to->nodata;
    if (to->type == CONV_F64)
        return value == to->nodata ? nextafter(value, value ? 0 : 1) : value;
    return (float)value == (float)to->nodata ? nextafterf((float)value, value ? 0 : 1) : value;
}

void recoding_store(const recoding *recode, double *values, int64_t width, void *row,
                    recoding_counts *counts) {
    const conv_array *to = &recode->to;
    int64_t count = width * to->channels;
    for (int c = 0; c < to->channels; c++) {
        bool has_nodata = c < array_colours(to) && to->has_nodata;
        if (!type_is_float(to->type))
            for (int64_t i = c; i < count; i += to->channels)
                values[i] = to_integer(to, has_nodata, values[i], counts);
        else if (has_nodata && !isnan(to->nodata))
            for (int64_t i = c; i < count; i += to->channels)
                values[i] = to_float(to, values[i]);
    }
    switch (to->type) {
#define STORE_CASE(id, c_type, ...)                                                                \
    case id:                                                                                       \
        for (int64_t i = 0; i < count; i++)                                                        \
            ((c_type *)row)[i] = (c_type)values[i];                                                \
        break;
        SAMPLE_TYPES(STORE_CASE)
#undef STORE_CASE
    default:
        assert(!"no file holds floats of 16 bits as they are");
    }
}
