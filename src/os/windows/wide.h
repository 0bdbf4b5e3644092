/* Windows takes paths as UTF-16. */
#ifndef CONV_OS_WINDOWS_WIDE_H
#define CONV_OS_WINDOWS_WIDE_H

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include "os/path.h"

typedef struct wide_path {
    wchar_t text[LONGEST_PATH];
} wide_path;

/* With backslashes. What cannot be converted comes out empty, which names no file. */
wide_path path_widen(const char *path);

bool path_narrow(const wchar_t *wide, char path[LONGEST_PATH]);

#endif
