#include "unit.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <vinfer/vinfer.h>

#include "base/cpu.h"
#include "base/numbers.h"

static void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_true(fputs(text, file) >= 0);
    assert_int_equal(fclose(file), 0);
}

static void the_tightest_quota_counts(void **state)
{
    (void)state;
    char folder[] = "/tmp/vinfer-cpu-XXXXXX";
    assert_true(mkdtemp(folder) && !chdir(folder));
    assert_false(mkdir("a", 0700) || mkdir("a/b", 0700) || mkdir("cpu,cpuacct", 0700));
    assert_int_equal(cgroup_cpu_limit("self", "."), 0);

    write_file("self", "0::/a/b\n");
    write_file("a/b/cpu.max", "max 100000\n");
    assert_int_equal(cgroup_cpu_limit("self", "."), 0);
    write_file("a/cpu.max", "250000 100000\n");
    assert_int_equal(cgroup_cpu_limit("self", "."), 3);

    /* Version 1, in a container that sees its own group as the root. */
    write_file("self", "5:memory:/x\n4:cpu,cpuacct:/docker/1\n");
    write_file("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    write_file("cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    assert_int_equal(cgroup_cpu_limit("self", "."), 0);
    write_file("cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
    assert_int_equal(cgroup_cpu_limit("self", "."), 1);

    const char *const made[] = {
        "self",
        "a/b/cpu.max",
        "a/cpu.max",
        "cpu,cpuacct/cpu.cfs_period_us",
        "cpu,cpuacct/cpu.cfs_quota_us",
        "cpu,cpuacct",
        "a/b",
        "a",
        folder,
    };
    for (int i = 0; i < COUNT_OF(made); i++)
        assert_int_equal(remove(made[i]), 0);
}

static void the_affinity_mask_counts(void **state)
{
    (void)state;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(vinfer_cpu_count(), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tightest_quota_counts),
        cmocka_unit_test(the_affinity_mask_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
