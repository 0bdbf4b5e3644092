/* Mesa unloads the module that it probes with, after which LeakSanitizer takes what the module held
 * for a leak and cannot name its owner. So under ASan nothing is unloaded. */
#ifdef __SANITIZE_ADDRESS__
#include <dlfcn.h>

__attribute__((visibility("default"))) int dlclose(void *library) {
    (void)library;
    return 0;
}
#endif
