/* The axes of arrays and filters. A filter has the first FILTER_AXES of them. */
#ifndef CONV_BASE_AXES_H
#define CONV_BASE_AXES_H

enum { AXIS_X, AXIS_Y, AXIS_Z, AXIS_CHANNEL, AXIS_ITEM, AXES, FILTER_AXES = AXIS_Z + 1 };

#endif
