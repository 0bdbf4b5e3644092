#include "filter/named.h"

#include "base/numbers.h"
#include "filter/makers.h"

#define TAKES(count) (1u << (count))

/* One number for x and y, or one for each of two or three axes; then `others` more. */
#define PER_AXIS(others)                                                                           \
    .counts = (TAKES(1) | TAKES(2) | TAKES(3)) << (others), .count_with_z = 3 + (others)

const named_filter named_filters[] = {
    {{"identity", "changes nothing", "", NULL}, .rows = "1"},
    {{"box", "blur: the mean of N x N pixels", "N", "W,H[,D]"}, .make = make_box, PER_AXIS(0)},
    {{"disk", "blur: the mean of a disk, like a lens out of focus", "RADIUS", NULL},
     .make = make_disk,
     TAKES(1)},
    {{"gaussian", "blur: a Gaussian, cut off at 4 SIGMA", "SIGMA", "SX,SY[,SZ]"},
     .make = make_gaussian,
     PER_AXIS(0)},
    {{"motion", "blur: a line, ANGLE degrees anticlockwise from horizontal", "LENGTH,ANGLE", NULL},
     .make = make_motion,
     TAKES(2)},
    {{"unsharp", "sharpen: adds AMOUNT times what gaussian:SIGMA removes", "SIGMA,AMOUNT",
      "SX,SY[,SZ],AMOUNT"},
     .make = make_unsharp,
     PER_AXIS(1)},
    {{"sharpen", "sharpen: 3 x 3", "", NULL}, .rows = "0 -1 0; -1 5 -1; 0 -1 0"},
    {{"highpass", "detail: what gaussian:SIGMA removes", "SIGMA", "SX,SY[,SZ]"},
     .make = make_highpass,
     PER_AXIS(0)},
    {{"dog", "blobs: gaussian:A less gaussian:B", "A,B", "AX,AY[,AZ],BX,BY[,BZ]"},
     .make = make_dog,
     TAKES(2) | TAKES(4) | TAKES(6),
     .count_with_z = 6},
    {{"gabor", "texture: a wave under a Gaussian", "SIGMA,WAVELENGTH,ANGLE",
      "SIGMA,WAVELENGTH,ANGLE,PHASE"},
     .make = make_gabor,
     TAKES(3) | TAKES(4)},
    {{"emboss", "relief along the diagonal", "", NULL}, .rows = "-2 -1 0; -1 1 1; 0 1 2"},
    {{"laplacian", "edges: the second derivative", "", NULL}, .rows = "0 1 0; 1 -4 1; 0 1 0"},
    {{"log", "edges and blobs: the Laplacian of a Gaussian", "SIGMA", "SX,SY[,SZ]"},
     .make = make_log,
     PER_AXIS(0)},
    {{"gradient", "edges: the steepness after gaussian:SIGMA", "SIGMA", "SX,SY[,SZ]"},
     .make = make_gradient,
     PER_AXIS(0)},
    {{"sobel", "edges: the magnitude of sobel-x and sobel-y", "", NULL}, .make = make_sobel},
    {{"sobel-x", "edges: the slope from left to right", "", NULL},
     .rows = "-1 0 1; -2 0 2; -1 0 1"},
    {{"sobel-y", "edges: the slope from top to bottom", "", NULL},
     .rows = "-1 -2 -1; 0 0 0; 1 2 1"},
    {{"scharr", "edges: the magnitude of scharr-x and scharr-y", "", NULL}, .make = make_scharr},
    {{"scharr-x", "edges: as sobel-x, truer on diagonals", "", NULL},
     .rows = "-3 0 3; -10 0 10; -3 0 3"},
    {{"scharr-y", "edges: as sobel-y, truer on diagonals", "", NULL},
     .rows = "-3 -10 -3; 0 0 0; 3 10 3"},
    {.usage.name = NULL},
};

const conv_filter_name *conv_filter_name_at(int index) {
    return index >= 0 && index < COUNT_OF(named_filters) - 1 ? &named_filters[index].usage : NULL;
}

const foreign_word foreign_names[] = {
    {"blur gblur gaussblur smooth soft soften lowpass low-pass denoise binomial",
     "for a blur, try gaussian:2"},
    {"mean average avg uniform boxcar", "for the mean of 3 x 3 pixels, write box:3"},
    {"defocus lens bokeh circle pillbox tophat", "for a lens out of focus, try disk:5"},
    {"edge edges find-edges outline contour canny prewitt roberts",
     "for edges, try sobel, or gradient:2 on a noisy picture"},
    {"usm enhance deblur",
     "to sharpen, try unsharp:1.5,0.8; `conv deconvolve` undoes a known blur"},
    {"bandpass band-pass", "to keep a band of sizes, try dog:1,4"},
    {"mexican-hat ricker", "that shape is the Laplacian of a Gaussian, as in log:2"},
    {"median despeckle bilateral rank percentile",
     "that is no weighted sum, so conv lacks it. Its nearest is gaussian:1; ImageMagick has "
     "-statistic Median 3x3"},
    {"min max minimum maximum erode erosion dilate dilation open opening close closing",
     "that is no weighted sum, so conv lacks it; ImageMagick has -morphology"},
    {0},
};
