/* test_cgroup ROOT: prints the limits on cores and memory found in a made-up /proc and /sys. */
#include "check.h"
#include "os/linux/cgroup.h"

int main(int argc, char **argv) {
    CHECK_THAT(argc == 2, "usage: test_cgroup ROOT");
    printf("%.17g %.17g\n", cgroup_cores(argv[1]), cgroup_memory(argv[1]));
    return EXIT_SUCCESS;
}
