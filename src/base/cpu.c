#include "base/cpu.h"

#include <limits.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <vinfer/vinfer.h>

#include "base/numbers.h"

/* The number at `position` in a file's first line, or 0 where there is none, as for "max". */
static long long read_number(const char *folder, const char *name, int position)
{
    char path[PATH_MAX], line[64];
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path)
        return 0;
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    char *at = fgets(line, sizeof line, file);
    (void)fclose(file);
    long long number = 0;
    for (int i = 0; at && i <= position; i++)
        number = strtoll(at, &at, 10);
    return number;
}

static int tighter(int a, int b)
{
    return a && b ? min_int(a, b) : a + b;
}

static int folder_limit(const char *folder, bool unified)
{
    const long long quota = read_number(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", 0);
    const long long period =
        unified ? read_number(folder, "cpu.max", 1) : read_number(folder, "cpu.cfs_period_us", 0);
    if (quota <= 0 || period <= 0 || quota / period >= INT_MAX)
        return 0;
    return (int)(quota / period + (quota % period > 0));
}

/* A group is bound by its ancestors too; and a container sees only the last of them. */
static int group_limit(const char *root, const char *controllers, const char *group)
{
    char folder[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s/%s%s", root, controllers, group) >= (int)sizeof folder)
        return 0;
    char *below_mount = folder + strlen(root) + 1 + strlen(controllers);
    int limit = 0;
    for (;;) {
        limit = tighter(limit, folder_limit(folder, !*controllers));
        char *slash = strrchr(below_mount, '/');
        if (!slash)
            return limit;
        *slash = '\0';
    }
}

int cgroup_cpu_limit(const char *membership, const char *root)
{
    FILE *file = fopen(membership, "re");
    if (!file)
        return 0;
    int limit = 0;
    char line[PATH_MAX];
    while (fgets(line, sizeof line, file)) { /* number:controllers:group */
        line[strcspn(line, "\n")] = '\0';
        char *controllers = strchr(line, ':');
        char *group = controllers ? strchr(++controllers, ':') : NULL;
        if (!group)
            continue;
        *group++ = '\0';
        if (!*controllers || strstr(controllers, "cpu"))
            limit = tighter(limit, group_limit(root, controllers, group));
    }
    (void)fclose(file);
    return limit;
}

int vinfer_cpu_count(void)
{
    cpu_set_t allowed;
    const int count = sched_getaffinity(0, sizeof allowed, &allowed)
                          ? (int)sysconf(_SC_NPROCESSORS_ONLN)
                          : CPU_COUNT(&allowed);
    return tighter(max_int(count, 1), cgroup_cpu_limit("/proc/self/cgroup", "/sys/fs/cgroup"));
}
