/* What the weights of a filter say about its effect on measurements. */
#ifndef CONV_CLI_APPLY_WEIGHTS_H
#define CONV_CLI_APPLY_WEIGHTS_H

#include "conv.h"

/* As conv_filter_draw(). Release with free(weights->data), after a failure too. */
conv_status weights_draw(const conv_filter *filter, conv_array *weights, conv_error *error);

/* The filter that does to the variances of independent samples what this one does to them. */
conv_status weights_squared(const conv_filter *filter, conv_filter **squared, conv_error *error);

/* Whether the weights, summed along z, are those of a centred Gaussian, out to where it has faded.
 * Then gives its xx, xy and yy, which are 0 along an axis that it does not blur. */
bool weights_fit_gaussian(const conv_filter *filter, double covariance[3]);

#endif
