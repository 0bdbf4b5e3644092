#include "os/library.h"

#include <string.h>

bool library_bind(void *library, const char *const *names, void *table) {
    for (size_t i = 0; library && names[i]; i++) {
        void *function = library_function(library, names[i]);
        if (!function)
            return false;
        memcpy((char *)table + i * sizeof function, (const void *)&function, sizeof function);
    }
    return library != NULL;
}
