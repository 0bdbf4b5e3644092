#include "io/formats/late_library.h"

#include <dlfcn.h>
#include <pthread.h>

#include "io/codec.h"
#include "os/library.h"

static bool load(const late_library *library) {
    return library_bind(library_open(library->file), library->names, library->table);
}

conv_status late_library_load(late_library *library, conv_error *error) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    bool is_loaded = library->is_loaded = library->is_loaded || load(library);
    pthread_mutex_unlock(&lock);
    return is_loaded ? CONV_OK
                     : BAD_FILE(error, "this format needs %s; install the package that has it (%s)",
                                library->file, dlerror());
}
