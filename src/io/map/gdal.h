/* GDAL, loaded when the first map is met, and confined to local files and a list of drivers.
 *
 * What is used of its C interface is declared here. That has been stable since GDAL 3.4, so one
 * build runs with any later release, and needs none of its headers. */
#ifndef CONV_IO_MAP_GDAL_H
#define CONV_IO_MAP_GDAL_H

#include <stdarg.h>

#include "io/codec.h"

typedef struct gdal_object gdal_object; /* a dataset or a band */
typedef gdal_object gdal_dataset, gdal_band;
typedef const char *const *gdal_list; /* ends in NULL */

typedef struct gdal_control_point {
    const char *name, *remark;
    double column, row, x, y, z;
} gdal_control_point;

typedef struct gdal_colour {
    short levels[4]; /* red, green, blue, alpha */
} gdal_colour;

enum { GDAL_OK };
enum { GDAL_READ, GDAL_WRITE };
enum { GDAL_BYTE = 1 };
enum { GDAL_ALL_VALID = 1, GDAL_MASK_PER_DATASET = 2, GDAL_MASK_ALPHA = 4, GDAL_MASK_NODATA = 8 };
enum { GDAL_PALETTE_BAND = 2, GDAL_RED_BAND = 3, GDAL_ALPHA_BAND = 6 };

/* X(result, name, parameters...) */
#define GDAL_FUNCTIONS(X)                                                                          \
    X(char *, CPLBase64Encode, int, const uint8_t *)                                               \
    X(double, CPLAtof, const char *)                                                               \
    X(int, CPLVASPrintf, char **, const char *, va_list)                                           \
    X(void, CPLHTTPSetFetchCallback, void *(*)(const char *), void *)                              \
    X(void, CPLSetConfigOption, const char *, const char *)                                        \
    X(void *, CPLSetErrorHandler, void (*)(int, int, const char *))                                \
    X(void, CSLDestroy, gdal_list)                                                                 \
    X(gdal_list, CSLAddString, gdal_list, const char *)                                            \
    X(int, GDALBuildOverviews, gdal_dataset *, const char *, int, const int *, int, const int *,   \
      void *, void *)                                                                              \
    X(void, GDALClose, gdal_dataset *)                                                             \
    X(gdal_dataset *, GDALCreate, void *, const char *, int, int, int, int, gdal_list)             \
    X(gdal_dataset *, GDALCreateCopy, void *, const char *, gdal_dataset *, int, gdal_list,        \
      void *, void *)                                                                              \
    X(int, GDALCreateDatasetMaskBand, gdal_dataset *, int)                                         \
    X(int, GDALDatasetRasterIOEx, gdal_dataset *, int, int, int, int, int, void *, int, int, int,  \
      int, const int *, int64_t, int64_t, int64_t, void *)                                         \
    X(int, GDALDataTypeUnion, int, int)                                                            \
    X(void, GDALFlushCache, gdal_dataset *)                                                        \
    X(int, GDALFlushRasterCache, gdal_band *)                                                      \
    X(void, GDALGetBlockSize, gdal_band *, int *, int *)                                           \
    X(const gdal_colour *, GDALGetColorEntry, void *, int)                                         \
    X(int, GDALGetColorEntryCount, void *)                                                         \
    X(void *, GDALGetDefaultRAT, gdal_band *)                                                      \
    X(const char *, GDALGetDescription, gdal_object *)                                             \
    X(void *, GDALGetDriverByName, const char *)                                                   \
    X(int, GDALGetGCPCount, gdal_dataset *)                                                        \
    X(const gdal_control_point *, GDALGetGCPs, gdal_dataset *)                                     \
    X(void *, GDALGetGCPSpatialRef, gdal_dataset *)                                                \
    X(int, GDALGetGeoTransform, gdal_dataset *, double *)                                          \
    X(gdal_band *, GDALGetMaskBand, gdal_band *)                                                   \
    X(int, GDALGetMaskFlags, gdal_band *)                                                          \
    X(gdal_list, GDALGetMetadata, gdal_object *, const char *)                                     \
    X(gdal_list, GDALGetMetadataDomainList, gdal_object *)                                         \
    X(const char *, GDALGetMetadataItem, gdal_object *, const char *, const char *)                \
    X(gdal_band *, GDALGetOverview, gdal_band *, int)                                              \
    X(int, GDALGetOverviewCount, gdal_band *)                                                      \
    X(gdal_band *, GDALGetRasterBand, gdal_dataset *, int)                                         \
    X(int, GDALGetRasterBandXSize, gdal_band *)                                                    \
    X(int, GDALGetRasterBandYSize, gdal_band *)                                                    \
    X(gdal_list, GDALGetRasterCategoryNames, gdal_band *)                                          \
    X(int, GDALGetRasterColorInterpretation, gdal_band *)                                          \
    X(void *, GDALGetRasterColorTable, gdal_band *)                                                \
    X(int, GDALGetRasterCount, gdal_dataset *)                                                     \
    X(int, GDALGetRasterDataType, gdal_band *)                                                     \
    X(double, GDALGetRasterNoDataValue, gdal_band *, int *)                                        \
    X(double, GDALGetRasterOffset, gdal_band *, int *)                                             \
    X(double, GDALGetRasterScale, gdal_band *, int *)                                              \
    X(const char *, GDALGetRasterUnitType, gdal_band *)                                            \
    X(void *, GDALGetSpatialRef, gdal_dataset *)                                                   \
    X(int, GDALGetDataTypeByName, const char *)                                                    \
    X(const char *, GDALGetDataTypeName, int)                                                      \
    X(gdal_dataset *, GDALOpenEx, const char *, unsigned, gdal_list, gdal_list, gdal_list)         \
    X(int, GDALRasterIOEx, gdal_band *, int, int, int, int, int, void *, int, int, int, int64_t,   \
      int64_t, void *)                                                                             \
    X(void, GDALSetCacheMax64, int64_t)                                                            \
    X(void, GDALSetDescription, gdal_object *, const char *)                                       \
    X(int, GDALSetGCPs2, gdal_dataset *, int, const gdal_control_point *, void *)                  \
    X(int, GDALSetGeoTransform, gdal_dataset *, const double *)                                    \
    X(int, GDALSetMetadata, gdal_object *, gdal_list, const char *)                                \
    X(int, GDALSetMetadataItem, gdal_object *, const char *, const char *, const char *)           \
    X(int, GDALSetRasterCategoryNames, gdal_band *, gdal_list)                                     \
    X(int, GDALSetRasterColorInterpretation, gdal_band *, int)                                     \
    X(int, GDALSetRasterNoDataValue, gdal_band *, double)                                          \
    X(int, GDALSetRasterOffset, gdal_band *, double)                                               \
    X(int, GDALSetRasterScale, gdal_band *, double)                                                \
    X(int, GDALSetRasterUnitType, gdal_band *, const char *)                                       \
    X(int, GDALSetSpatialRef, gdal_dataset *, void *)                                              \
    X(int, GDALWriteWorldFile, const char *, const char *, const double *)                         \
    X(double, OSRGetAngularUnits, void *, char **)                                                 \
    X(double, OSRGetLinearUnits, void *, char **)                                                  \
    X(int, OSRIsGeographic, void *)                                                                \
    X(void, OSRSetPROJEnableNetwork, int)                                                          \
    X(void *, VSIAllocFilesystemPluginCallbacksStruct, void)                                       \
    X(void *, VSICalloc, size_t, size_t)                                                           \
    X(void, VSIFree, void *)                                                                       \
    X(gdal_list, VSIGetFileSystemsPrefixes, void)                                                  \
    X(int, VSIInstallPluginHandler, const char *, const void *)

#define GDAL_MEMBER(result, name, ...) result (*name)(__VA_ARGS__);
extern struct gdal_functions { GDAL_FUNCTIONS(GDAL_MEMBER) } gdal;

/* Any thread may call this, any number of times. The error names the package. */
conv_status gdal_load(conv_error *error);

/* Judges this thread's calls since its last check: it fails if GDAL reported an error in any. */
conv_status gdal_check(bool succeeded, conv_error *error);

/* Makes the next check fail with this message, unless an earlier one waits. */
__attribute__((format(printf, 1, 2))) void gdal_report(const char *format, ...);

/* `name` may be in any of GDAL's syntaxes. Returns NULL on failure. */
gdal_dataset *gdal_open(const char *name, const char *driver, gdal_list options);

/* An item of the domain that tells how a dataset or a band is stored; or "". */
const char *gdal_structure(gdal_object *object, const char *name);

/* Appends NAME=VALUE to a list that starts as NULL, and returns the list. */
__attribute__((format(printf, 2, 3))) gdal_list gdal_option(gdal_list options, const char *format,
                                                            ...);

/* What one row of such pixels takes in GDAL's cache, up to the end of its last block. */
int64_t gdal_cached_row_bytes(gdal_dataset *dataset, const conv_image *shape);

/* GDAL's cache of blocks is shared by all threads, and is as large as their shares together. This
 * changes one share, which starts and ends as 0. */
void gdal_share_cache(int64_t *share, int64_t bytes);

/* GDAL's number for a type, or 0 if this release lacks it. */
int gdal_type(conv_type type);

/* The type that holds all values of one of GDAL's. False for complex numbers. */
bool gdal_sample_type(int type, conv_type *found);

/* Moves the first `bands` channels of `rows` from or to the rows from `y` on. */
conv_status gdal_transfer(gdal_dataset *dataset, int direction, int64_t y, const conv_image *rows,
                          int bands, conv_error *error);

/* The same between a mask band and packed bytes, of which 0 is missing. */
conv_status gdal_transfer_mask(gdal_band *mask, int direction, int64_t y, const conv_image *rows,
                               uint8_t *bytes, conv_error *error);

/* A 64-bit type's highest value is given as the double just past it. */
void gdal_set_nodata(gdal_band *band, conv_type type, double nodata);

#endif
