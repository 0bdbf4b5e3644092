#include "os/path.h"

#include "os/windows/wide.h"

wide_path path_widen(const char *path) {
    wide_path wide;
    if (!MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, wide.text, LONGEST_PATH))
        wide.text[0] = L'\0';
    for (wchar_t *slash = wide.text; (slash = wcschr(slash, L'/'));)
        *slash = L'\\';
    return wide;
}

bool path_narrow(const wchar_t *wide, char path[LONGEST_PATH]) {
    return WideCharToMultiByte(CP_UTF8, 0, wide, -1, path, LONGEST_PATH, NULL, NULL) > 0;
}

static bool is_slash(char letter) {
    return letter == '/' || letter == '\\';
}

/* C:\folder or \\server\folder */
bool path_is_absolute(const char *path) {
    return is_slash(path[0]) ? is_slash(path[1]) : path[0] && path[1] == ':' && is_slash(path[2]);
}

bool path_from_environment(const char *name, char value[LONGEST_PATH]) {
    wide_path wide;
    DWORD length = GetEnvironmentVariableW(path_widen(name).text, wide.text, LONGEST_PATH);
    return length > 0 && length < LONGEST_PATH && path_narrow(wide.text, value);
}
