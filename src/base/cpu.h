/* Counts the CPUs that a container really has. Its quota is often far below the machine's count,
 * and threads past the quota only wait. vinfer_cpu_count is the public call. */
#pragma once

/* Whole CPUs that the cgroup quotas allow, rounded up; 0 for no limit. `membership` is a file like
 * /proc/self/cgroup, and `root` a folder like /sys/fs/cgroup. */
int cgroup_cpu_limit(const char *membership, const char *root);
