#include "io/map/gdal.h"

#include <pthread.h>
#include <stdio.h>

#include "base/numbers.h"
#include "core/image.h"
#include "io/formats/late_library.h"
#include "io/map/gdal_files.h"
#include "os/library.h"
#include "os/memory.h"

/* libgdal.so.30 is GDAL 3.4, and each minor release adds one. */
enum { OLDEST_LIBRARY = 30, NEWEST_LIBRARY = 50 };

struct gdal_functions gdal;

static void *library_handle;
static conv_error load_error;
static _Thread_local conv_error first_error;

/* ---- Errors ---- */

void gdal_report(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!first_error.message[0])
        vsnprintf(first_error.message, sizeof first_error.message, format, arguments);
    va_end(arguments);
}

static void on_error(int severity, int number, const char *message) {
    enum { FAILURE = 3 };
    (void)number;
    if (severity >= FAILURE)
        gdal_report("GDAL: %.*s", (int)strcspn(message, "\n"), message);
}

conv_status gdal_check(bool succeeded, conv_error *error) {
    if (succeeded && !first_error.message[0])
        return CONV_OK;
    gdal_report("GDAL failed, and gave no reason");
    conv_status status = BAD_FILE(error, "%s", first_error.message);
    first_error.message[0] = '\0';
    return status;
}

/* ---- Loading ---- */

/* Returns a CPLHTTPResult, which starts with a status, and is otherwise empty. */
static void *refuse_to_fetch(const char *address) {
    enum { ROOM_FOR_RESULT = 256 };
    gdal_report(GDAL_NOT_LOCAL, "", address);
    int *result = gdal.VSICalloc(1, ROOM_FOR_RESULT);
    if (result)
        *result = 1;
    return result;
}

/* A VRT or a sidecar may name any dataset, at any depth. So names are not checked. Instead, all
 * that could lead beyond local files is taken out of GDAL. */
static void confine(void) {
    /* conv's own formats, then those that mosaics are usually made of. None uses a network, and
     * none takes an address for a name, as MEM does. */
    static const char *const drivers[] = {"GTiff", "VRT",  "PNG",     "JPEG",       "BMP",
                                          "WEBP",  "PNM",  "HFA",     "SRTMHGT",    "AAIGrid",
                                          "ENVI",  "EHdr", "USGSDEM", "JP2OpenJPEG"};
    static const char *const settings[][2] = {
        {"GDAL_VRT_ENABLE_PYTHON", "NO"},
        {"GDAL_PAM_ENABLED", "YES"},
        {"GDAL_DISABLE_READDIR_ON_OPEN", "YES"}, /* sidecars are then looked for by name */
        {"GDAL_NUM_THREADS", "1"},
        {"GDAL_TIFF_INTERNAL_MASK", "YES"},
        {"GDAL_ERROR_ON_LIBJPEG_WARNING", "YES"}, /* or it makes up what a file lacks */
        {"GTIFF_IGNORE_READ_ERRORS", "NO"},
        {"CHECK_DISK_FREE_SPACE", "NO"},
    };
    gdal.CPLSetErrorHandler(on_error);
    for (int i = 0; i < COUNT_OF(drivers); i++) {
        char name[32];
        snprintf(name, sizeof name, "GDALRegister_%s", drivers[i]);
        void (*add_driver)(void) = (void (*)(void))library_function(library_handle, name);
        if (add_driver)
            add_driver();
    }
    for (int i = 0; i < COUNT_OF(settings); i++)
        gdal.CPLSetConfigOption(settings[i][0], settings[i][1]);
    gdal.CPLHTTPSetFetchCallback(refuse_to_fetch, NULL);
    gdal.OSRSetPROJEnableNetwork(false);
    gdal_files_install();
}

static void load(void) {
    /* GDAL's large blocks would riddle the heap as they come and go, so that memory grew with a
     * map's height. */
    memory_map_large_blocks();
#define GDAL_NAME(result, name, ...) #name,
    static const char *const names[] = {GDAL_FUNCTIONS(GDAL_NAME) NULL};
    char file[32];
    for (int version = NEWEST_LIBRARY; !library_handle && version >= OLDEST_LIBRARY; version--) {
        snprintf(file, sizeof file, LIBRARY_FILE("gdal", "%d"), version);
        library_handle = library_open(file);
    }
    late_library library = {.file = file, .names = names, .table = &gdal};
    if (!library_handle)
        error_format(&load_error, "it is a map, which needs GDAL 3.4 or later; install the package "
                                  "libgdal, as scripts/setup does, or gdal-bin, which brings it");
    else if (late_library_load(&library, &load_error) == CONV_OK)
        confine();
}

conv_status gdal_load(conv_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return load_error.message[0] ? BAD_FILE(error, "%s", load_error.message) : CONV_OK;
}

/* ---- Datasets ---- */

gdal_dataset *gdal_open(const char *name, const char *driver, gdal_list options) {
    enum { RASTER = 0x02, REPORT_ERRORS = 0x40 };
    return gdal.GDALOpenEx(name, RASTER | REPORT_ERRORS, (const char *[]){driver, NULL}, options,
                           NULL);
}

const char *gdal_structure(gdal_object *object, const char *name) {
    const char *value = gdal.GDALGetMetadataItem(object, name, "IMAGE_STRUCTURE");
    return value ? value : "";
}

gdal_list gdal_option(gdal_list options, const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    gdal.CPLVASPrintf(&text, format, arguments);
    va_end(arguments);
    options = gdal.CSLAddString(options, text);
    gdal.VSIFree(text);
    return options;
}

int64_t gdal_cached_row_bytes(gdal_dataset *dataset, const conv_image *shape) {
    int width, height;
    gdal.GDALGetBlockSize(gdal.GDALGetRasterBand(dataset, 1), &width, &height);
    return round_up(shape->width, max64(width, 1)) * shape->channels * type_size(shape->type);
}

void gdal_share_cache(int64_t *share, int64_t bytes) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static int64_t total = MIB;
    pthread_mutex_lock(&lock);
    total += bytes - *share;
    *share = bytes;
    gdal.GDALSetCacheMax64(total + total / 8); /* it counts each block's header too */
    pthread_mutex_unlock(&lock);
}

static const char *const type_names[TYPE_COUNT] = {
    [CONV_U8] = "Byte",     [CONV_I8] = "Int8",     [CONV_U16] = "UInt16", [CONV_I16] = "Int16",
    [CONV_U32] = "UInt32",  [CONV_I32] = "Int32",   [CONV_U64] = "UInt64", [CONV_I64] = "Int64",
    [CONV_F32] = "Float32", [CONV_F64] = "Float64",
};

/* Before GDAL 3.7, signed bytes are bytes with a label. */
int gdal_type(conv_type type) {
    int number = gdal.GDALGetDataTypeByName(type_names[type]);
    return !number && type == CONV_I8 ? GDAL_BYTE : number;
}

bool gdal_sample_type(int type, conv_type *found) {
    const char *name = gdal.GDALGetDataTypeName(type);
    *found = CONV_F32;
    for (int i = 0; name && i < C_TYPE_COUNT; i++)
        if (strcmp(name, type_names[i]) == 0) {
            *found = (conv_type)i;
            return true;
        }
    return name && strcmp(name, "Float16") == 0;
}

conv_status gdal_transfer(gdal_dataset *dataset, int direction, int64_t y, const conv_image *rows,
                          int bands, conv_error *error) {
    int width = (int)rows->width, height = (int)rows->height;
    int64_t size = type_size(rows->type);
    int result = gdal.GDALDatasetRasterIOEx(dataset, direction, 0, (int)y, width, height,
                                            rows->data, width, height, gdal_type(rows->type), bands,
                                            NULL, size * rows->channels, rows->stride, size, NULL);
    return gdal_check(result == GDAL_OK, error);
}

conv_status gdal_transfer_mask(gdal_band *mask, int direction, int64_t y, const conv_image *rows,
                               uint8_t *bytes, conv_error *error) {
    int width = (int)rows->width, height = (int)rows->height;
    int result = gdal.GDALRasterIOEx(mask, direction, 0, (int)y, width, height, bytes, width,
                                     height, GDAL_BYTE, 0, 0, NULL);
    return gdal_check(result == GDAL_OK, error);
}

/* A release that has the 64-bit types has their functions. */
void gdal_set_nodata(gdal_band *band, conv_type type, double nodata) {
    bool is_highest = nodata > facts_of(type)->highest;
    if (type == CONV_I64) {
        int (*set)(gdal_band *, int64_t) =
            library_function(library_handle, "GDALSetRasterNoDataValueAsInt64");
        set(band, is_highest ? INT64_MAX : (int64_t)nodata);
    } else if (type == CONV_U64) {
        int (*set)(gdal_band *, uint64_t) =
            library_function(library_handle, "GDALSetRasterNoDataValueAsUInt64");
        set(band, is_highest ? UINT64_MAX : (uint64_t)nodata);
    } else {
        gdal.GDALSetRasterNoDataValue(band, nodata);
    }
}
