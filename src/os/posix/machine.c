#include "os/machine.h"

#include <unistd.h>

#include "base/numbers.h"
#include "os/opencl_drivers.h"

int machine_cores(void) {
    return (int)max64(sysconf(_SC_NPROCESSORS_ONLN), 1);
}

int64_t machine_memory(void) {
    return (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

int64_t machine_cache_bytes(void) {
    return 0;
}

bool opencl_may_reach_gpu(void) {
    return true;
}
