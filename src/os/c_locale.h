/* Reading and writing numbers with a decimal point, whatever locale the program has set. */
#ifndef CONV_OS_C_LOCALE_H
#define CONV_OS_C_LOCALE_H

#include <stdbool.h>

/* Runs the task with this thread alone in the C locale. False, with nothing run, for want of
 * memory. */
bool in_c_locale(void (*task)(void *argument), void *argument);

#endif
