#include "filter/named.h"

#include "filter/makers.h"

#define TAKES(count) (1u << (count))
#define PER_AXIS (TAKES(1) | TAKES(2) | TAKES(3))

const named_filter named_filters[] = {
    {"identity", "", "changes nothing", .rows = "1"},
    {"box", "N", "blur: the mean of N x N pixels", .make = make_box, PER_AXIS, "W,H[,D]"},
    {"disk", "RADIUS", "blur: the mean of a disk, like a lens out of focus", .make = make_disk,
     TAKES(1)},
    {"gaussian", "SIGMA", "blur: a Gaussian, cut off at 4 SIGMA", .make = make_gaussian, PER_AXIS,
     "SX,SY[,SZ]"},
    {"motion", "LENGTH,ANGLE", "blur: a line, ANGLE degrees anticlockwise from horizontal",
     .make = make_motion, TAKES(2)},
    {"unsharp", "SIGMA,AMOUNT", "sharpen: adds AMOUNT times what gaussian:SIGMA removes",
     .make = make_unsharp, PER_AXIS << 1, "SX,SY[,SZ],AMOUNT"},
    {"sharpen", "", "sharpen: 3 x 3", .rows = "0 -1 0; -1 5 -1; 0 -1 0"},
    {"highpass", "SIGMA", "detail: what gaussian:SIGMA removes", .make = make_highpass, PER_AXIS,
     "SX,SY[,SZ]"},
    {"dog", "A,B", "blobs: gaussian:A less gaussian:B", .make = make_dog,
     TAKES(2) | TAKES(4) | TAKES(6), "AX,AY[,AZ],BX,BY[,BZ]"},
    {"gabor", "SIGMA,WAVELENGTH,ANGLE", "texture: a wave under a Gaussian", .make = make_gabor,
     TAKES(3) | TAKES(4), "SIGMA,WAVELENGTH,ANGLE,PHASE"},
    {"emboss", "", "relief along the diagonal", .rows = "-2 -1 0; -1 1 1; 0 1 2"},
    {"laplacian", "", "edges: the second derivative", .rows = "0 1 0; 1 -4 1; 0 1 0"},
    {"log", "SIGMA", "edges and blobs: the Laplacian of a Gaussian", .make = make_log, PER_AXIS,
     "SX,SY[,SZ]"},
    {"gradient", "SIGMA", "edges: the steepness after gaussian:SIGMA", .make = make_gradient,
     PER_AXIS, "SX,SY[,SZ]"},
    {"sobel", "", "edges: the magnitude of sobel-x and sobel-y", .make = make_sobel},
    {"sobel-x", "", "edges: the slope from left to right", .rows = "-1 0 1; -2 0 2; -1 0 1"},
    {"sobel-y", "", "edges: the slope from top to bottom", .rows = "-1 -2 -1; 0 0 0; 1 2 1"},
    {"scharr", "", "edges: the magnitude of scharr-x and scharr-y", .make = make_scharr},
    {"scharr-x", "", "edges: as sobel-x, truer on diagonals", .rows = "-3 0 3; -10 0 10; -3 0 3"},
    {"scharr-y", "", "edges: as sobel-y, truer on diagonals", .rows = "-3 -10 -3; 0 0 0; 3 10 3"},
    {0},
};
