#include "os/machine.h"

#include <windows.h>

#include "base/numbers.h"
#include "os/opencl_drivers.h"

/* The mask is empty for a process that spans several groups of 64 processors. */
int machine_cores(void) {
    DWORD_PTR allowed, all;
    if (GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all) && allowed)
        return __builtin_popcountll(allowed);
    return (int)max64(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS), 1);
}

int64_t machine_memory(void) {
    MEMORYSTATUSEX status = {.dwLength = sizeof status};
    GlobalMemoryStatusEx(&status);
    return (int64_t)status.ullTotalPhys;
}

int64_t machine_cache_bytes(void) {
    SYSTEM_LOGICAL_PROCESSOR_INFORMATION parts[512];
    DWORD bytes = sizeof parts;
    if (!GetLogicalProcessorInformation(parts, &bytes))
        return 0;
    for (size_t i = 0; i < bytes / sizeof *parts; i++)
        if (parts[i].Relationship == RelationCache && parts[i].Cache.Level == 2)
            return parts[i].Cache.Size;
    return 0;
}

bool opencl_may_reach_gpu(void) {
    return true;
}
