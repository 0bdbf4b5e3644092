#include "io/formats/fits_file.h"

#include <pthread.h>

#include "base/numbers.h"

#define QUOTED(text) #text
#define SONAME(version) LIBRARY_FILE("cfitsio", QUOTED(version))

cfitsio_functions cfitsio;

static late_library library = {
    .file = SONAME(CFITSIO_SONAME),
    .names = (const char *const[]){CFITSIO_FUNCTIONS(LATE_NAME) NULL},
    .table = &cfitsio,
};

/* Held only for a CFITSIO that was built without threads. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* A driver's functions get no pointer of their own. */
static _Thread_local fits_file *current;

static int driver_open(char *name, int mode,
                       int *handle) { // NOLINT(readability-non-const-parameter)
    (void)name, (void)mode;
    *handle = 0;
    return 0;
}

static int driver_close(int handle) {
    (void)handle;
    return 0;
}

/* Some programs do not pad the last block, so the file reads as if they had. */
static int driver_size(int handle, LONGLONG *size) {
    (void)handle;
    *size = round_up(source_size(current->source), FITS_BLOCK_BYTES);
    return 0;
}

static int driver_seek(int handle, LONGLONG offset) {
    (void)handle;
    current->position = offset;
    return 0;
}

static int driver_read(int handle, void *data, long size) {
    (void)handle;
    source *in = current->source;
    source_seek(in, current->position);
    int64_t count = source_read_some(in, data, size);
    memset((char *)data + count, 0, (size_t)(size - count));
    current->has_shrunk |= count < size && current->position + count < source_size(in);
    current->position += size;
    current->ran_dry |= count < size;
    if (current->has_shrunk || source_check(in, NULL) != CONV_OK)
        return READ_ERROR;
    return current->position > round_up(source_size(in), FITS_BLOCK_BYTES) ? END_OF_FILE : 0;
}

/* If this fails, so does every open. */
static void register_driver(void) {
    cfitsio.fits_init_cfitsio();
    cfitsio.fits_register_driver("conv://", NULL, NULL, NULL, NULL, NULL, NULL, driver_open, NULL,
                                 NULL, driver_close, NULL, driver_size, driver_close, driver_seek,
                                 driver_read, NULL);
}

conv_status fits_file_enter(fits_file *file, conv_error *error) {
    static pthread_once_t registered = PTHREAD_ONCE_INIT;
    TRY(late_library_load(&library, error));
    pthread_once(&registered, register_driver);
    if (!cfitsio.fits_is_reentrant())
        pthread_mutex_lock(&lock);
    current = file;
    return CONV_OK;
}

void fits_file_leave(void) {
    if (!cfitsio.fits_is_reentrant())
        pthread_mutex_unlock(&lock);
}

conv_status fits_file_open(fits_file *file, conv_error *error) {
    char name[64]; /* CFITSIO takes two open files of one name for the same */
    snprintf(name, sizeof name, "conv://%p", (void *)file);
    cfitsio.ffopen(&file->handle, name, READONLY, &file->status);
    return fits_file_check(file, error);
}

conv_status fits_file_check(const fits_file *file, conv_error *error) {
    if (file->has_shrunk && source_check(file->source, NULL) == CONV_OK)
        return BAD_FILE(error, "the file was cut short while it was being read");
    if (file->status == 0)
        return CONV_OK;
    if (file->ran_dry || file->status == END_OF_FILE || file->status == READ_ERROR)
        return source_failure(file->source, error);
    char cause[FLEN_STATUS];
    cfitsio.ffgerr(file->status, cause);
    return BAD_FILE(error, "damaged FITS: %s", cause);
}

double fits_file_number(fits_file *file, const char *keyword, double otherwise) {
    double value;
    int status = file->status;
    cfitsio.ffgky(file->handle, TDOUBLE, keyword, &value, NULL, &status);
    if (status != 0 && status != KEY_NO_EXIST && status != VALUE_UNDEFINED)
        file->status = status;
    return status == 0 ? value : otherwise;
}
