#include "os/c_locale.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

bool in_c_locale(void (*task)(void *argument), void *argument) {
    int sharing = _configthreadlocale(_ENABLE_PER_THREAD_LOCALE);
    wchar_t *previous = _wcsdup(_wsetlocale(LC_NUMERIC, NULL));
    bool can_restore = previous != NULL;
    if (can_restore) {
        _wsetlocale(LC_NUMERIC, L"C");
        task(argument);
        _wsetlocale(LC_NUMERIC, previous);
    }
    free(previous);
    _configthreadlocale(sharing);
    return can_restore;
}
