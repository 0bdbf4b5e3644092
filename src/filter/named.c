#include "filter/named.h"

#include "base/numbers.h"
#include "filter/filter.h"
#include "filter/makers.h"
#include "filter/text/text.h"
#include "formula/definitions.h"

#define DERIVATIVE(axes, meaning)                                                                  \
    {                                                                                              \
        {{"gaussian-" axes, "derivative: the " meaning, "SIGMA", "SX,SY[,SZ]"},                    \
         {SIGMAS("sigma")}},                                                                       \
            .make = make_gaussian_derivative                                                       \
    }
#define STAR_WIDTH                                                                                 \
    { "fwhm", PARAMETER_LENGTH, .least = 0.2 }
#define OBJECTIVE_USAGE "na=NA,wavelength=W,immersion=N"
#define OBJECTIVE                                                                                  \
    {"na", .kind = PARAMETER_NUMBER}, {"wavelength", .kind = PARAMETER_METRES},                    \
        {"immersion", PARAMETER_INDEX, .is_optional = true},                                       \
        {"sample", PARAMETER_INDEX, .is_optional = true}, {                                        \
        "depth", PARAMETER_METRES, .is_optional = true                                             \
    }

const named_filter named_filters[] = {
    {{.usage = {"identity", "changes nothing", "", NULL}}, .rows = "1"},
    {{{"box", "blur: the mean of N x N pixels", "N", "W,H[,D]"}, {SIDES("size")}},
     .make = make_box},
    {{{"disk", "blur: the mean of a disk, like a lens out of focus", "RADIUS", NULL},
      {{"radius", PARAMETER_LENGTH, .least = 1}}},
     .make = make_disk},
    {{{"gaussian", "blur: a Gaussian, cut off at 4 SIGMA", "SIGMA", "SX,SY[,SZ]"},
      {SIGMAS("sigma"), {"truncate", PARAMETER_NUMBER, .is_optional = true}}},
     .make = make_gaussian},
    {{{"motion", "blur: a line, ANGLE degrees anticlockwise from horizontal", "LENGTH,ANGLE", NULL},
      {{"length", PARAMETER_LENGTH, .least = 1}, {"angle", .kind = PARAMETER_ANGLE}}},
     .make = make_motion},
    {{{"unsharp", "sharpen: adds AMOUNT times what gaussian:SIGMA removes", "SIGMA,AMOUNT",
       "SX,SY[,SZ],AMOUNT[,threshold=T]"},
      {SIGMAS("sigma"),
       {"amount", .kind = PARAMETER_NUMBER},
       {"threshold", PARAMETER_NUMBER, .is_optional = true}}},
     .make = make_unsharp},
    {{.usage = {"sharpen", "sharpen: 3 x 3", "", NULL}}, .rows = "0 -1 0; -1 5 -1; 0 -1 0"},
    {{{"highpass", "detail: what gaussian:SIGMA removes", "SIGMA", "SX,SY[,SZ]"},
      {SIGMAS("sigma")}},
     .make = make_highpass},
    {{{"dog", "blobs: gaussian:A less gaussian:B", "A,B", "AX,AY[,AZ],BX,BY[,BZ]"},
      {SIGMAS("a"), SIGMAS("b")}},
     .make = make_dog},
    {{{"gabor", "texture: a wave under a Gaussian", "SIGMA,WAVELENGTH,ANGLE",
       "SIGMA,WAVELENGTH,ANGLE,PHASE"},
      {{"sigma", .kind = PARAMETER_SIGMA},
       {"wavelength", .kind = PARAMETER_LENGTH},
       {"angle", .kind = PARAMETER_ANGLE},
       {"phase", PARAMETER_ANGLE, .is_optional = true}}},
     .make = make_gabor},
    {{.usage = {"emboss", "relief along the diagonal", "", NULL}},
     .rows = "-2 -1 0; -1 1 1; 0 1 2"},
    {{.usage = {"laplacian", "edges: the second derivative", "", NULL}},
     .rows = "0 1 0; 1 -4 1; 0 1 0"},
    {{{"log", "edges and blobs: the Laplacian of a Gaussian", "SIGMA", "SX,SY[,SZ]"},
      {SIGMAS("sigma")}},
     .make = make_log},
    {{{"gradient", "edges: the steepness after gaussian:SIGMA", "SIGMA", "SX,SY[,SZ]"},
      {SIGMAS("sigma")}},
     .make = make_gradient},
    DERIVATIVE("x", "slope along x"),
    DERIVATIVE("y", "slope along y"),
    DERIVATIVE("z", "slope along z"),
    DERIVATIVE("xx", "curvature along x"),
    DERIVATIVE("xy", "twist in x and y"),
    DERIVATIVE("xz", "twist in x and z"),
    DERIVATIVE("yy", "curvature along y"),
    DERIVATIVE("yz", "twist in y and z"),
    DERIVATIVE("zz", "curvature along z"),
    {.signature = {{"deviation", "texture: the standard deviation of N x N pixels", "N", "W,H[,D]"},
                   {SIDES("size")}}},
    {.signature = {{"hessian", "ridges and blobs: the second derivatives' eigenvalues", "SIGMA",
                    "SX,SY[,SZ]"},
                   {SIGMAS("sigma")}}},
    {.signature = {{"structure", "direction: the eigenvalues of slopes at A, blurred by B", "A,B",
                    "AX,AY[,AZ],BX,BY[,BZ]"},
                   {SIGMAS("a"), SIGMAS("b")}}},
    {{.usage = {"sobel", "edges: the magnitude of sobel-x and sobel-y", "", NULL}},
     .make = make_sobel},
    {{.usage = {"sobel-x", "edges: the slope from left to right", "", NULL}},
     .rows = "-1 0 1; -2 0 2; -1 0 1"},
    {{.usage = {"sobel-y", "edges: the slope from top to bottom", "", NULL}},
     .rows = "-1 -2 -1; 0 0 0; 1 2 1"},
    {{.usage = {"scharr", "edges: the magnitude of scharr-x and scharr-y", "", NULL}},
     .make = make_scharr},
    {{.usage = {"scharr-x", "edges: as sobel-x, truer on diagonals", "", NULL}},
     .rows = "-3 0 3; -10 0 10; -3 0 3"},
    {{.usage = {"scharr-y", "edges: as sobel-y, truer on diagonals", "", NULL}},
     .rows = "-3 -10 -3; 0 0 0; 3 10 3"},
    {{{"airy", "PSF: a star through a round aperture", "FWHM", NULL}, {STAR_WIDTH}},
     .make = make_airy},
    {{{"moffat", "PSF: a star through the atmosphere", "FWHM,BETA", NULL},
      {STAR_WIDTH, {"beta", .kind = PARAMETER_NUMBER}}},
     .make = make_moffat},
    {{{"widefield", "PSF: a microscope; also takes sample=, depth=", OBJECTIVE_USAGE, NULL},
      {OBJECTIVE}},
     .make = make_widefield},
    {{{"confocal", "PSF: the same, with excitation=, pinhole=", OBJECTIVE_USAGE, NULL},
      {OBJECTIVE,
       {"excitation", PARAMETER_METRES, .is_optional = true},
       {"pinhole", PARAMETER_AIRY_UNITS, .is_optional = true}}},
     .make = make_confocal},
    {.signature.usage.name = NULL},
};

const conv_filter_name *conv_filter_name_at(int index) {
    return index >= 0 && index < COUNT_OF(named_filters) - 1 ? &named_filters[index].signature.usage
                                                             : NULL;
}

const named_filter *named_filter_find(const char *name, size_t length) {
    for (const named_filter *named = named_filters; named->signature.usage.name; named++)
        if (strlen(named->signature.usage.name) == length &&
            spelling_starts_with(name, named->signature.usage.name, length))
            return named;
    return NULL;
}

conv_status named_filter_make(const named_filter *named, const filter_arguments *arguments,
                              const conv_spacing *spacing, int64_t memory, conv_filter **filter,
                              conv_error *error) {
    filter_parameters given = {
        .name = named->signature.usage.name, .spacing = spacing, .memory = memory};
    TRY(parameters_bind(&named->signature, arguments, &given, error));
    if (named->rows)
        return filter_from_rows(named->rows, strlen(named->rows), false, 0, filter, error);
    const definition *formula = definition_of(&named->signature, &given);
    TRY(formula
            ? formula_call_make(&(formula_call){formula, &named->signature, given}, filter, error)
            : named->make(&given, filter, error));
    (*filter)->is_named = true;
    (*filter)->names_z = given.axis_count == FILTER_AXES;
    if (*given.note)
        filter_add_note(*filter, "%s", given.note);
    return CONV_OK;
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
    {"psf born-wolf gibson-lanni epifluorescence wide-field",
     "for a microscope, try widefield:na=1.4,wavelength=520nm,immersion=1.515"},
    {"bandpass band-pass", "to keep a band of sizes, try dog:1,4"},
    {"mexican-hat ricker", "that shape is the Laplacian of a Gaussian, as in log:2"},
    {"frangi sato meijering vesselness vessels tubeness ridge ridges",
     "for bright ridges or vessels, try the formula 'a, b = hessian(x, 2); max(-b, 0)'"},
    {"pixelate pixelize mosaic redact censor hide",
     "a blur can be undone, so to hide something, erase it: -e 0 --region X,Y,W,H"},
    {"median despeckle bilateral rank percentile",
     "that is no weighted sum, so conv lacks it. Its nearest is gaussian:1; ImageMagick has "
     "-statistic Median 3x3"},
    {"min max minimum maximum erode erosion dilate dilation open opening close closing",
     "that is no weighted sum, so conv lacks it; ImageMagick has -morphology"},
    {0},
};
