#include "io/foreign.h"

#include <strings.h>

#include "base/numbers.h"
#include "io/codec.h"
#include "io/format.h"

#define CONVERT(command) "convert it first, as with `" command "`"
#define TO_ARRAY(module, array)                                                                    \
    CONVERT("python3 -c 'import " module ", numpy; numpy.save(\"in.npy\", " array ")'")
#define FRAMES                                                                                     \
    "pipe its frames in, as with `ffmpeg -i IN -f image2pipe -c:v ppm - | conv apply -f FILTER - " \
    "-o frames.tif`; `conv apply --help` shows the way back to a video"
#define FROM_MRC TO_ARRAY("mrcfile", "mrcfile.read(\"IN\")")
#define FROM_NIFTI TO_ARRAY("nibabel", "nibabel.load(\"IN\").get_fdata().T")

/* The first row that matches counts. */
static const struct foreign_format {
    const char *name;
    int offset;
    const char *signatures[5];
    const char *advice;
    const char *ending; /* of the name, if the signature is only gzip's; or NULL */
} foreign_formats[] = {
    {"GIF", 0, {"GIF87a", "GIF89a"}, CONVERT("ffmpeg -i IN frame%03d.png"), NULL},
    {"AVIF", 4, {"ftypavif", "ftypavis"}, CONVERT("avifdec IN in.png"), NULL},
    {"HEIC",
     4,
     {"ftyphei", "ftyphev", "ftypmif1", "ftypmsf1"},
     CONVERT("heif-convert IN in.png"),
     NULL},
    {"camera raw", 4, {"ftypcrx"}, "develop it to TIFF first", NULL},
    {"JPEG XL", 0, {"\xff\x0a"}, CONVERT("djxl IN in.png"), NULL},
    {"JPEG XL", 4, {"JXL "}, CONVERT("djxl IN in.png"), NULL},
    {"JPEG 2000", 0, {"\xff\x4f\xff\x51"}, CONVERT("gdal_translate IN in.tif"), NULL},
    {"JPEG 2000", 4, {"jP  "}, CONVERT("gdal_translate IN in.tif"), NULL},
    {"OpenEXR", 0, {"v/1\x01"}, CONVERT("vips copy IN in.tif"), NULL},
    {"Radiance HDR", 0, {"#?RADIANCE", "#?RGBE"}, CONVERT("vips rad2float IN in.tif"), NULL},
    {"Photoshop", 0, {"8BPS"}, CONVERT("convert 'IN[0]' in.tif"), NULL},
    {"PAM", 0, {"P7\n"}, CONVERT("ffmpeg -i IN in.png"), NULL},
    {"QOI", 0, {"qoif"}, CONVERT("ffmpeg -i IN in.png"), NULL},
    {"PDF", 0, {"%PDF-"}, CONVERT("pdftoppm -png IN page"), NULL},
    {"y4m video", 0, {"YUV4MPEG2"}, FRAMES, NULL},
    {"MP4 or QuickTime video", 4, {"ftyp", "moov"}, FRAMES, NULL},
    {"Matroska or WebM video", 0, {"\x1a\x45\xdf\xa3"}, FRAMES, NULL},
    {"AVI video", 8, {"AVI "}, FRAMES, NULL},
    {"NIfTI", 344, {"n+1", "ni1"}, FROM_NIFTI, NULL},
    {"NIfTI", 4, {"n+2", "ni2"}, FROM_NIFTI, NULL},
    {"NIfTI", 0, {"\x1f\x8b"}, FROM_NIFTI, ".nii.gz"},
    {"MRC", 208, {"MAP "}, FROM_MRC, NULL},
    {"MRC", 0, {"\x1f\x8b"}, FROM_MRC, ".mrc.gz"},
    {"MRC", 0, {"\x1f\x8b"}, FROM_MRC, ".map.gz"},
    {"NRRD", 0, {"NRRD0"}, TO_ARRAY("nrrd", "nrrd.read(\"IN\")[0].T"), NULL},
    {"DICOM", 128, {"DICM"}, TO_ARRAY("pydicom", "pydicom.dcmread(\"IN\").pixel_array"), NULL},
    {"HDF5", 0, {"\x89HDF"}, TO_ARRAY("h5py", "h5py.File(\"IN\")[\"DATASET\"]"), NULL},
    {"netCDF", 0, {"CDF\x01", "CDF\x02"}, CONVERT("gdal_translate -sds IN in.tif"), NULL},
    {"ERDAS Imagine", 0, {"EHFA_HEADER_TAG"}, CONVERT("gdal_translate IN in.tif"), NULL},
    {"Esri ASCII grid", 0, {"ncols", "NCOLS"}, CONVERT("gdal_translate IN in.tif"), NULL},
};

static bool ends_with(const char *name, const char *ending) {
    return strlen(name) >= strlen(ending) &&
           strcasecmp(name + strlen(name) - strlen(ending), ending) == 0;
}

bool foreign_is_gzipped(const char *name) {
    for (int i = 0; i < COUNT_OF(foreign_formats); i++)
        if (foreign_formats[i].ending && ends_with(name, foreign_formats[i].ending))
            return true;
    return false;
}

conv_status foreign_refuse(const char *name, const uint8_t start[FOREIGN_SIGNATURE_BYTES],
                           conv_error *error) {
    for (int i = 0; i < COUNT_OF(foreign_formats); i++) {
        const struct foreign_format *format = &foreign_formats[i];
        for (const char *const *known = format->signatures; *known; known++)
            if (memcmp(start + format->offset, *known, strlen(*known)) == 0 &&
                (!format->ending || ends_with(name, format->ending)))
                return BAD_FILE(error, "it is %s, which conv does not read; %s", format->name,
                                format->advice);
    }
    return BAD_FILE(error, "not an image in a format that conv reads (%s vrt)",
                    format_list_built().text);
}
