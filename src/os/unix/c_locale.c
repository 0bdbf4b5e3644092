#include "os/c_locale.h"

#include <locale.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

bool in_c_locale(void (*task)(void *argument), void *argument) {
    locale_t c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!c_locale)
        return false;
    locale_t previous = uselocale(c_locale);
    task(argument);
    uselocale(previous);
    freelocale(c_locale);
    return true;
}
