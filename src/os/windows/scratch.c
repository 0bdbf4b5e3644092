#include <errno.h>

#include "os/memory.h"
#include "os/windows/wide.h"

static HANDLE open_scratch(void) {
    wide_path folder, path;
    if (!GetTempPathW(LONGEST_PATH, folder.text) ||
        !GetTempFileNameW(folder.text, L"conv", 0, path.text))
        return INVALID_HANDLE_VALUE;
    return CreateFileW(path.text, GENERIC_READ | GENERIC_WRITE, 0, NULL, CREATE_ALWAYS,
                       FILE_FLAG_DELETE_ON_CLOSE, NULL);
}

/* The mapping lengthens the file, and the view keeps it until it is unmapped. */
void *memory_map_scratch(int64_t bytes) {
    HANDLE file = open_scratch();
    if (file == INVALID_HANDLE_VALUE) {
        errno = EACCES;
        return NULL;
    }
    HANDLE mapping =
        CreateFileMappingW(file, NULL, PAGE_READWRITE, (DWORD)(bytes >> 32), (DWORD)bytes, NULL);
    void *view = mapping ? MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, 0) : NULL;
    if (!view)
        errno = GetLastError() == ERROR_DISK_FULL ? ENOSPC : ENOMEM;
    if (mapping)
        CloseHandle(mapping);
    CloseHandle(file);
    return view;
}

void memory_unmap_scratch(void *memory, int64_t bytes) {
    (void)bytes;
    UnmapViewOfFile(memory);
}

/* Unlocking pages that are not locked takes them out of the working set. */
void memory_shed_scratch(void *memory, int64_t bytes) {
    VirtualUnlock(memory, (size_t)bytes);
}
