#include "os/linux/cgroup.h"

#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef double limit_reader(const char *folder, bool is_version_2);

/* The first or second number in a file. "max", -1 and a missing file all give NaN. */
static double read_number(const char *folder, const char *name, bool second) {
    char path[PATH_MAX], text[64] = "";
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path)
        return NAN;
    FILE *file = fopen(path, "re");
    if (!file)
        return NAN;
    const char *start = fgets(text, sizeof text, file);
    fclose(file);
    if (start && second)
        start = strchr(start, ' ');
    long long number = start ? strtoll(start, NULL, 10) : 0;
    return number > 0 ? (double)number : NAN;
}

static double read_cores(const char *folder, bool is_version_2) {
    double quota = read_number(folder, is_version_2 ? "cpu.max" : "cpu.cfs_quota_us", false);
    if (isnan(quota))
        return NAN;
    return quota /
           read_number(folder, is_version_2 ? "cpu.max" : "cpu.cfs_period_us", is_version_2);
}

static double read_memory(const char *folder, bool is_version_2) {
    return read_number(folder, is_version_2 ? "memory.max" : "memory.limit_in_bytes", false);
}

static bool lists(char *names, const char *wanted) {
    for (const char *name; (name = strsep(&names, ","));)
        if (strcmp(name, wanted) == 0)
            return true;
    return false;
}

/* A container may see its own group mounted at the top, so the search goes all the way up. */
static double tightest_above(const char *root, const char *mount, char *group, limit_reader *read) {
    double limit = INFINITY;
    for (char *end = strcmp(group, "/") == 0 ? group : strchr(group, '\0'); end;
         end = strrchr(group, '/')) {
        *end = '\0';
        char folder[PATH_MAX];
        if (snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s%s", root, mount, group) <
            (int)sizeof folder)
            limit = fmin(limit, read(folder, *mount == '\0'));
    }
    return limit;
}

/* Each line is ID:CONTROLLERS:GROUP, and version 2 names no controllers. */
static double tightest(const char *root, const char *controller, limit_reader *read) {
    char line[PATH_MAX];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *file = fopen(line, "re");
    if (!file)
        return INFINITY;
    double limit = INFINITY;
    while (fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        char *group = line;
        strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        if (group && *controllers == '\0')
            limit = fmin(limit, tightest_above(root, "", group, read));
        else if (group && lists(controllers, controller))
            limit = fmin(limit, tightest_above(root, controller, group, read));
    }
    fclose(file);
    return limit;
}

double cgroup_cores(const char *root) {
    return tightest(root, "cpu", read_cores);
}

double cgroup_memory(const char *root) {
    return tightest(root, "memory", read_memory);
}
