/* Reading a control group's limits, from trees laid out as the kernel's documentation gives them.
 */
#include <ftw.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/sys/files.h"
#include "core/sys/posix/linux/quota.h"
#include "tests/unit/harness.h"

typedef struct {
    const char *name, *text;
} kernel_file;

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
    (void)facts;
    (void)kind;
    (void)place;
    return remove(path);
}

/* `files` ends with a zeroed one. */
static void expect_limits(sn_test *t, const kernel_file *files, int64_t cpus, int64_t memory)
{
    char root[] = "/tmp/sennet-quota-XXXXXX";
    if (!SN_EXPECT(t, mkdtemp(root) != NULL))
        return;
    for (; files->name; files++) {
        char path[256];
        sn_error error;
        snprintf(path, sizeof path, "%s/%s", root, files->name);
        FILE *file = sn_file_make_parents(path, &error) == SN_OK ? fopen(path, "w") : NULL;
        SN_EXPECT(t, file && fputs(files->text, file) >= 0 && fclose(file) == 0);
    }
    SN_EXPECT(t, sn_quota_of_cpus(root) == cpus);
    SN_EXPECT(t, sn_quota_of_memory(root) == memory);
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void the_tightest_group_above_binds_under_version_2(sn_test *t)
{
    const kernel_file files[] = {
        { "proc/self/cgroup", "0::/job/step\n" },
        { "sys/fs/cgroup/job/memory.max", "2147483648\n" },
        { "sys/fs/cgroup/job/cpu.max", "max 100000\n" },
        { "sys/fs/cgroup/job/step/memory.max", "max\n" },
        { "sys/fs/cgroup/job/step/cpu.max", "250000 100000\n" },
        { "sys/fs/cgroup/other/memory.max", "4096\n" },
        { 0 },
    };
    expect_limits(t, files, 3, 2147483648);
}

static void a_container_sees_its_own_group_at_the_top(sn_test *t)
{
    const kernel_file files[] = {
        { "proc/self/cgroup", "0::/\n" },
        { "sys/fs/cgroup/memory.max", "536870912\n" },
        { 0 },
    };
    expect_limits(t, files, INT64_MAX, 536870912);
}

static void each_controller_has_its_own_tree_under_version_1(sn_test *t)
{
    const kernel_file files[] = {
        { "proc/self/cgroup", "5:cpuset:/a\n4:memory:/docker/b\n3:cpuacct,cpu:/c\n0::/\n" },
        { "sys/fs/cgroup/memory/memory.limit_in_bytes", "1048576\n" },
        { "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n" },
        { "sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n" },
        { "sys/fs/cgroup/cpu/a/cpu.cfs_quota_us", "100000\n" },
        { "sys/fs/cgroup/cpu/a/cpu.cfs_period_us", "100000\n" },
        { "sys/fs/cgroup/cpu/c/cpu.cfs_quota_us", "200000\n" },
        { "sys/fs/cgroup/cpu/c/cpu.cfs_period_us", "50000\n" },
        { 0 },
    };
    expect_limits(t, files, 4, 1048576);
}

static void no_groups_are_no_limit(sn_test *t)
{
    expect_limits(t, &(kernel_file){ 0 }, INT64_MAX, INT64_MAX);
}

int main(void)
{
    static const sn_test_case cases[] = {
        SN_TEST_CASE(the_tightest_group_above_binds_under_version_2),
        SN_TEST_CASE(a_container_sees_its_own_group_at_the_top),
        SN_TEST_CASE(each_controller_has_its_own_tree_under_version_1),
        SN_TEST_CASE(no_groups_are_no_limit),
    };
    return sn_test_main(cases, SN_COUNT_OF(cases));
}
