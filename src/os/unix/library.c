#include "os/library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

void *library_open(const char *file) {
    return dlopen(file, RTLD_LAZY);
}

void *library_preloaded(const char *function) {
    void *program = dlopen(NULL, RTLD_LAZY);
    return program && dlsym(program, function) ? program : NULL;
}

void *library_function(void *library, const char *name) {
    return dlsym(library, name);
}

bool library_folder(void *function, char folder[LONGEST_PATH]) {
    Dl_info found;
    const char *slash = dladdr(function, &found) ? strrchr(found.dli_fname, '/') : NULL;
    return slash && snprintf(folder, LONGEST_PATH, "%.*s", (int)(slash - found.dli_fname),
                             found.dli_fname) < LONGEST_PATH;
}
