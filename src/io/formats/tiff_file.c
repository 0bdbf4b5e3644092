#include "io/formats/tiff_file.h"

#include <stdio.h>

/* Before version 4.5, libtiff's handlers are global and are not always told which file is meant. */
static _Thread_local struct {
    char text[256];
    bool spoils_pixels;
} complaint;

__attribute__((format(printf, 3, 0))) static void on_error(thandle_t file, const char *module,
                                                           const char *format, va_list arguments) {
    (void)file, (void)module;
    if (!complaint.text[0])
        vsnprintf(complaint.text, sizeof complaint.text, format, arguments);
}

/* Most warnings are of odd tags, but these decoders warn and go on with made-up pixels. */
__attribute__((format(printf, 3, 0))) static void
on_warning(thandle_t file, const char *module, const char *format, va_list arguments) {
    static const char *const lenient[] = {"JPEGLib", "Fax3Decode", "Fax4Decode", "PackBitsDecode",
                                          NULL};
    for (const char *const *name = lenient; module && *name; name++)
        if (strncmp(module, *name, strlen(*name)) == 0) {
            complaint.spoils_pixels = true;
            on_error(file, module, format, arguments);
            return;
        }
}

/* libtiff calls two handlers of each kind. The first, which prints, is left for GDAL to set. */
__attribute__((constructor)) static void install_handlers(void) {
    TIFFSetErrorHandler(NULL);
    TIFFSetWarningHandler(NULL);
    TIFFSetErrorHandlerExt(on_error);
    TIFFSetWarningHandlerExt(on_warning);
}

static tmsize_t on_read(thandle_t handle, void *data, tmsize_t size) {
    tiff_file *file = handle;
    if (!file->source)
        return 0;
    if (file->transfer == CONV_OK)
        file->transfer = source_read(file->source, data, size, &file->transfer_error);
    return file->transfer == CONV_OK ? size : 0;
}

static tmsize_t on_write(thandle_t handle, void *data, tmsize_t size) {
    tiff_file *file = handle;
    if (file->sink && file->transfer == CONV_OK) {
        sink_seek(file->sink, file->end);
        file->transfer = sink_write(file->sink, data, size, &file->transfer_error);
        file->end += size;
    }
    return file->transfer == CONV_OK ? size : 0;
}

static toff_t on_size(thandle_t handle) {
    return (toff_t)source_size(((tiff_file *)handle)->source);
}

static toff_t on_seek(thandle_t handle, toff_t offset, int whence) {
    tiff_file *file = handle;
    if (!file->source)
        return whence == SEEK_END ? (toff_t)file->end : offset;
    if (whence == SEEK_END)
        offset += on_size(file);
    if (whence == SEEK_CUR)
        offset += (toff_t)source_position(file->source);
    source_seek(file->source, (int64_t)(offset + (toff_t)file->shift));
    return offset;
}

static int on_close(thandle_t handle) {
    (void)handle;
    return 0;
}

static void forget_complaint(void) {
    complaint.text[0] = '\0';
    complaint.spoils_pixels = false;
}

static conv_status open_file(tiff_file *file, conv_error *error) {
    source_seek(file->source, 0);
    /* "C" cuts one large uncompressed strip into many small ones. */
    file->tiff = TIFFClientOpen("TIFF", "rC", file, on_read, on_write, on_seek, on_close, on_size,
                                NULL, NULL);
    return tiff_check(file, file->tiff != NULL, error);
}

conv_status tiff_turn_to(tiff_file *file, uint64_t directory, conv_error *error) {
    forget_complaint();
    if (!file->tiff)
        TRY(open_file(file, error));
    if (TIFFCurrentDirOffset(file->tiff) == directory)
        return CONV_OK;
    return tiff_check(file, TIFFSetSubDirectory(file->tiff, directory), error);
}

conv_status tiff_create(tiff_file *file, bool big_endian, conv_error *error) {
    forget_complaint();
    /* As a BigTIFF, so that libtiff takes any offset. */
    file->tiff = TIFFClientOpen("TIFF", big_endian ? "w8b" : "w8l", file, on_read, on_write,
                                on_seek, on_close, on_size, NULL, NULL);
    return tiff_check(file, file->tiff != NULL, error);
}

void tiff_close(tiff_file *file) {
    if (file->tiff)
        TIFFClose(file->tiff);
    forget_complaint();
}

conv_status tiff_check(tiff_file *file, bool succeeded, conv_error *error) {
    conv_status status = CONV_OK;
    if (file->transfer != CONV_OK)
        status = FAIL(error, file->transfer, "%s", file->transfer_error.message);
    else if (!succeeded || complaint.spoils_pixels)
        status = BAD_FILE(error, "damaged or unsupported TIFF: %s",
                          complaint.text[0] ? complaint.text : "its structure is broken");
    forget_complaint();
    return status;
}

uint16_t tiff_short(TIFF *tiff, uint32_t tag) {
    uint16_t value = 0;
    TIFFGetFieldDefaulted(tiff, tag, &value);
    return value;
}

uint32_t tiff_long(TIFF *tiff, uint32_t tag) {
    uint32_t value = 0;
    TIFFGetFieldDefaulted(tiff, tag, &value);
    return value;
}
