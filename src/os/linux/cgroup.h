/* The limits that containers and job schedulers set through Linux control groups. */
#ifndef CONV_OS_LINUX_CGROUP_H
#define CONV_OS_LINUX_CGROUP_H

/* The tightest limit on this process's group or one above it, or infinity. `root` is the folder
 * that holds proc/ and sys/. */
double cgroup_cores(const char *root);
double cgroup_memory(const char *root);

#endif
