/* A stage decodes its source, filters it, scales the result and encodes it. Where some samples must
 * count less than others, because they are missing or see-through, a blur becomes a weighted mean:
 *
 *     mean = correlate(weight * sample) / correlate(weight) */
#include "graph/stages.h"

#include "base/error.h"
#include "filter/terms.h"

typedef struct builder {
    graph *graph;
    node_id source;
    const stage *stage;
    const filter_traits *traits;
    conv_mode mode;
    int64_t colours;
    double sum; /* of the weights, as the arithmetic holds them */
    bool skips_missing;
    bool pads; /* the samples are read with their border, since a kernel's is only ever 0 */
} builder;

/* Some channels, as the filter takes them and as they lie under its outputs. */
typedef struct channels {
    node_id samples, centre;
} channels;

/* A value that is still to be multiplied by a number, which joins the stage's scale. */
typedef struct scaled {
    node_id value;
    double gain;
} scaled;

static node_id number(const builder *self, double value) {
    return graph_constant(self->graph, value);
}

static node_id apply(const builder *self, int operation, node_id a, node_id b) {
    return graph_arithmetic(self->graph, operation, a, b, NO_NODE);
}

static node_id choose(const builder *self, node_id condition, node_id if_true, node_id if_false) {
    return graph_arithmetic(self->graph, OP_SELECT, condition, if_true, if_false);
}

static node_id is_number(const builder *self, node_id value) {
    return apply(self, OP_IS_NUMBER, value, NO_NODE);
}

/* ---- Decoding ---- */

static node_id convert(const builder *self, int64_t first, int64_t count, double nodata,
                       double outside, bool is_centre) {
    node made = convert_node(self->graph, self->source, first, count);
    made.convert.nodata = nodata;
    made.convert.outside = outside;
    if (is_centre && self->mode != CONV_MODE_SAME) {
        node_set_footprint(&made, self->stage->filter, self->mode, self->stage->border);
    } else if (!is_centre && self->pads) {
        made.footprint.border = CONV_BORDER_CONSTANT;
        made.footprint.has_border = true;
    }
    return graph_add(self->graph, &made);
}

static node_id decode(const builder *self, bool is_alpha, bool is_centre) {
    const stage *stage = self->stage;
    double nodata = stage->in.has_nodata ? stage->in.nodata : NAN;
    node_id value = is_alpha
                        ? convert(self, self->colours, 1, nodata, stage->border_alpha, is_centre)
                        : convert(self, 0, self->colours, nodata, stage->border_colour, is_centre);
    if (stage->in.alpha == CONV_ALPHA_MASK) {
        node_id mask = convert(self, self->colours, 1, NAN, 1, is_centre);
        value = choose(self, mask, value, number(self, NAN));
    }
    if (stage->in.white != 0 && !is_alpha)
        value = apply(self, OP_SRGB_DECODE, value, number(self, stage->in.white));
    return value;
}

static channels decode_both(const builder *self, bool is_alpha) {
    return (channels){decode(self, is_alpha, false), decode(self, is_alpha, true)};
}

/* ---- Filtering ---- */

static node_id correlate(const builder *self, node_id samples, int term) {
    node made =
        correlate_node(self->graph, samples, self->stage->filter, self->mode, self->stage->border);
    made.correlate.term = term;
    made.correlate.keeps_digits = stage_keeps_digits(self->stage);
    made.correlate.has_missing = encoding_has_missing(&self->stage->in);
    made.footprint.has_border = !self->pads;
    return graph_add(self->graph, &made);
}

static node_id keep_holes(const builder *self, channels from, node_id value) {
    if (!self->skips_missing || self->stage->missing == CONV_MISSING_FILL)
        return value;
    return choose(self, is_number(self, from.centre), value, number(self, NAN));
}

/* The samples times their weights, and those weights. `alpha` may be NO_NODE. */
static node_id weigh(const builder *self, node_id samples, node_id alpha) {
    node_id weights = alpha;
    if (self->skips_missing) {
        node_id zero = number(self, 0), is_valid = is_number(self, samples);
        weights =
            alpha ? choose(self, is_valid, apply(self, OP_COALESCE, alpha, zero), zero) : is_valid;
        samples = apply(self, OP_COALESCE, samples, zero);
    }
    return graph_pair(self->graph, alpha ? apply(self, OP_MULTIPLY, samples, weights) : samples,
                      weights);
}

static node_id mean_or(const builder *self, node_id sums, node_id otherwise) {
    node_id products = graph_part(self->graph, sums, 0);
    return graph_arithmetic(self->graph, OP_DIVIDE_OR, products, graph_part(self->graph, sums, 1),
                            otherwise);
}

static double term_sum(const conv_filter *filter, int t) {
    double sum = filter->terms[t].gain;
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        signed_sums line = signed_sums_of(filter->terms[t].lines[axis], filter->size[axis]);
        sum *= line.positive + line.negative;
    }
    return sum;
}

/* Each term is a mean of its own. One that met nothing borrows another's. */
static node_id sum_of_means(const builder *self, node_id pair, node_id of_nothing) {
    const conv_filter *filter = self->stage->filter;
    node_id sums[CONV_MAX_TERMS], any = of_nothing, total = number(self, 0);
    for (int t = 0; t < filter->term_count; t++) {
        sums[t] = correlate(self, pair, t + 1);
        any = mean_or(self, sums[t], any);
    }
    for (int t = 0; t < filter->term_count; t++) {
        node_id mean = mean_or(self, sums[t], any);
        total =
            graph_arithmetic(self->graph, OP_SCALE, mean, number(self, term_sum(filter, t)), total);
    }
    return total;
}

/* A valid pixel whose taps are all clear is 0, and a hole with no valid tap stays one. */
static scaled weighted_mean(const builder *self, channels from, node_id alpha) {
    const conv_filter *filter = self->stage->filter;
    node_id pair = weigh(self, from.samples, alpha), of_nothing = number(self, alpha ? 0 : NAN);
    if (alpha && self->skips_missing) {
        node_id is_valid = is_number(self, from.centre);
        of_nothing = choose(self, is_valid, of_nothing, number(self, NAN));
    }
    if (filter->terms_are_blurs && filter->term_count > 1)
        return (scaled){keep_holes(self, from, sum_of_means(self, pair, of_nothing)), 1};
    node_id mean = mean_or(self, correlate(self, pair, 0), of_nothing);
    return (scaled){keep_holes(self, from, mean), self->sum};
}

/* With weights of both signs, the valid ones can add up to nearly nothing. */
static scaled signed_mean(const builder *self, channels from) {
    node_id products = correlate(self, apply(self, OP_COALESCE, from.samples, number(self, 0)), 0);
    node_id weights = correlate(self, is_number(self, from.samples), 0);
    node_id size = apply(self, OP_ABSOLUTE, weights, NO_NODE);
    node_id is_enough = apply(self, OP_GREATER, size,
                              number(self, LEAST_VALID_WEIGHT * self->traits->absolute_sum));
    node_id mean = apply(self, OP_DIVIDE, products, weights);
    return (scaled){keep_holes(self, from, choose(self, is_enough, mean, number(self, NAN))),
                    self->sum};
}

/* As far as a neighbour is see-through, the pixel's own colour c stands in for it:
 *
 *     SUM(w * (a * sample + (1 - a) * c)) = correlate(a * sample) + c * (SUM(w) - correlate(a)) */
static scaled sharpen_visible(const builder *self, channels from, node_id alpha) {
    node_id cover =
        apply(self, OP_DIVIDE, alpha, number(self, type_full_scale(self->stage->in.type)));
    node_id seen = correlate(self, apply(self, OP_MULTIPLY, from.samples, cover), 0);
    node_id covered = correlate(self, cover, 0);
    node_id hidden = apply(self, OP_SUBTRACT, number(self, self->sum), covered);
    return (scaled){graph_arithmetic(self->graph, OP_SCALE, from.centre, hidden, seen), 1};
}

/* `alpha` is NO_NODE unless it is straight, and these are colours. */
static scaled filter_channels(const builder *self, channels from, node_id alpha) {
    const filter_traits *traits = self->traits;
    /* One tap mixes nothing, so the colour under a clear pixel can stay. */
    alpha = traits->has_several_taps ? alpha : NO_NODE;
    if (traits->is_blur || self->stage->filter->terms_are_blurs) {
        if (alpha || self->skips_missing)
            return weighted_mean(self, from, alpha);
    } else if (self->skips_missing) {
        return signed_mean(self, from);
    } else if (alpha && traits->sharpens) {
        return sharpen_visible(self, from, alpha);
    }
    return (scaled){correlate(self, from.samples, 0), 1};
}

/* ---- Encoding ---- */

static node_id finish_colours(const builder *self, scaled result) {
    const stage *stage = self->stage;
    double scale = (stage->normalize ? stage->scale / self->sum : stage->scale) * result.gain;
    node_id factor = number(self, scale);
    node_id value = graph_arithmetic(self->graph, stage->absolute ? OP_SCALE_ABSOLUTE : OP_SCALE,
                                     result.value, factor, number(self, stage->bias));
    if (stage->out.white == 0)
        return value;
    return apply(self, OP_SRGB_ENCODE, value, number(self, stage->out.white));
}

/* Opaque stays opaque, in any type and whatever the rounding. */
static node_id filter_alpha(const builder *self, channels alpha) {
    double opaque = type_full_scale(self->stage->out.type);
    double gain = opaque / type_full_scale(self->stage->in.type);
    if (!self->traits->is_blur)
        return apply(self, OP_MULTIPLY, alpha.centre, number(self, gain));
    scaled blurred = filter_channels(self, alpha, NO_NODE);
    node_id value =
        apply(self, OP_MULTIPLY, blurred.value, number(self, gain / self->sum * blurred.gain));
    return apply(self, OP_SNAP_TO_OPAQUE, value, number(self, opaque));
}

bool stage_skips_missing(const stage *stage, const filter_traits *traits) {
    if (!encoding_has_missing(&stage->in) || stage->missing == CONV_MISSING_SPREAD)
        return false;
    return traits->is_blur || traits->is_nearly_blur || stage->filter->terms_are_blurs ||
           (traits->keeps_level && stage->missing != CONV_MISSING_AUTO);
}

bool stage_heeds_alpha(const stage *stage, const filter_traits *traits) {
    return traits->has_several_taps && (traits->is_blur || stage->filter->terms_are_blurs ||
                                        (traits->sharpens && !stage_skips_missing(stage, traits)));
}

static builder builder_of(graph *graph, node_id source, const stage *stage,
                          const filter_traits *traits, conv_mode mode) {
    builder self = {graph,
                    source,
                    stage,
                    traits,
                    mode,
                    .colours = graph->nodes[source].extent[AXIS_CHANNEL] -
                               (stage->in.alpha != CONV_ALPHA_NONE),
                    .sum = stage->precise ? traits->sum : traits->rounded_sum,
                    .skips_missing = stage_skips_missing(stage, traits)};
    self.pads =
        stage->border == CONV_BORDER_CONSTANT && (stage->border_colour != 0 || self.skips_missing);
    return self;
}

node_id graph_decode(graph *graph, node_id input, const encoding *as) {
    const builder self =
        builder_of(graph, input, &(stage){.in = *as, .missing = CONV_MISSING_SPREAD},
                   &(filter_traits){0}, CONV_MODE_SAME);
    return decode(&self, false, true);
}

node_id graph_filter(graph *graph, node_id value, node_id alpha, const stage *stage,
                     const filter_traits *traits) {
    const builder self = builder_of(graph, value, stage, traits, CONV_MODE_SAME);
    channels from = {value, value};
    if (self.pads) {
        const node padded = border_node(graph, value, stage->border, stage->border_colour);
        from.samples = graph_add(graph, &padded);
    }
    if (self.pads && alpha) {
        const node padded = border_node(graph, alpha, stage->border, stage->border_alpha);
        alpha = graph_add(graph, &padded);
    }
    const scaled result = filter_channels(&self, from, alpha);
    const double gain = stage->normalize ? result.gain / self.sum : result.gain;
    return gain == 1 ? result.value : apply(&self, OP_MULTIPLY, result.value, number(&self, gain));
}

node_id graph_stage(graph *graph, node_id source, const stage *stage, const filter_traits *traits,
                    conv_mode mode, node_id for_nan) {
    const conv_alpha last = stage->in.alpha;
    const bool has_alpha = last == CONV_ALPHA_STRAIGHT || last == CONV_ALPHA_PREMULTIPLIED;
    const builder self = builder_of(graph, source, stage, traits, mode);
    if (!traits->sums_agree && (self.skips_missing || (has_alpha && traits->is_blur)))
        graph_check(graph, FAIL(graph->error, CONV_ERROR_ARGUMENT,
                                "to blur alpha or missing data, a bank's filters must have one "
                                "sum; normalize them"));
    if (graph->status != CONV_OK)
        return NO_NODE;

    channels alpha = has_alpha ? decode_both(&self, true) : (channels){NO_NODE, NO_NODE};
    node_id colours = finish_colours(
        &self, filter_channels(&self, decode_both(&self, false),
                               last == CONV_ALPHA_STRAIGHT ? alpha.samples : NO_NODE));
    node_id last_channel = has_alpha ? filter_alpha(&self, alpha) : NO_NODE;
    if (stage->out.alpha == CONV_ALPHA_MASK) {
        node_id is_valid = is_number(&self, colours);
        last_channel =
            apply(&self, OP_MULTIPLY, is_valid, number(&self, type_full_scale(stage->out.type)));
    }
    return graph_encode(graph, colours, last_channel, for_nan, &stage->out,
                        encoding_has_missing(&stage->in) || stage->out.has_nodata);
}
