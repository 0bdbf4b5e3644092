#include "os/machine.h"

#include <math.h>
#include <sched.h>
#include <unistd.h>

#include "base/numbers.h"
#include "os/linux/cgroup.h"

enum { CPU_SETS = 8 }; /* room for the most processors that Linux supports */

int machine_cores(void) {
    cpu_set_t allowed[CPU_SETS];
    if (sched_getaffinity(0, sizeof allowed, allowed) != 0)
        return 1;
    return (int)fmin(CPU_COUNT_S(sizeof allowed, allowed), ceil(cgroup_cores("")));
}

int64_t machine_memory(void) {
    double installed = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    return (int64_t)fmin(installed, cgroup_memory(""));
}

int64_t machine_cache_bytes(void) {
#ifdef _SC_LEVEL2_CACHE_SIZE /* musl lacks it */
    return max64(sysconf(_SC_LEVEL2_CACHE_SIZE), 0);
#else
    return 0;
#endif
}
