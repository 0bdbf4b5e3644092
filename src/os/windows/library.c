#include "os/library.h"

#include "os/windows/wide.h"

/* These flags leave out the working directory, which Windows would otherwise search. */
void *library_open(const char *file) {
    DWORD places = LOAD_LIBRARY_SEARCH_DEFAULT_DIRS |
                   (path_is_absolute(file) ? LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR : 0);
    return LoadLibraryExW(path_widen(file).text, NULL, places);
}

void *library_preloaded(const char *function) {
    (void)function;
    return NULL;
}

void *library_function(void *library, const char *name) {
    return (void *)GetProcAddress(library, name);
}

bool library_folder(void *function, char folder[LONGEST_PATH]) {
    HMODULE library;
    wide_path file;
    if (!GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, function, &library) ||
        !GetModuleFileNameW(library, file.text, LONGEST_PATH))
        return false;
    wchar_t *slash = wcsrchr(file.text, L'\\');
    if (slash)
        *slash = L'\0';
    return slash && path_narrow(file.text, folder);
}
