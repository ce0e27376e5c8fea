#include "core/sys/posix/linux/quota.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/sys/path.h"

/* The limit that one group sets. `folder` holds its files. */
typedef int64_t limit_reader(const char *folder, bool is_version_2);

/* Reads up to two numbers from a group's file. Anything else, such as "max", reads as 0. */
static void read_numbers(const char *folder, const char *name, int64_t numbers[2])
{
    char path[2 * SN_PATH_MAX + 64], line[64] = "";
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (file && !fgets(line, sizeof line, file))
        line[0] = '\0';
    if (file)
        fclose(file);
    char *end = NULL;
    numbers[0] = strtoll(line, &end, 10);
    numbers[1] = strtoll(end, NULL, 10);
}

static int64_t read_cpus(const char *folder, bool is_version_2)
{
    int64_t quota[2], period[2];
    if (is_version_2) {
        read_numbers(folder, "cpu.max", quota);
        period[0] = quota[1];
    } else {
        read_numbers(folder, "cpu.cfs_quota_us", quota);
        read_numbers(folder, "cpu.cfs_period_us", period);
    }
    return quota[0] > 0 && period[0] > 0 ? sn_divide_up(quota[0], period[0]) : INT64_MAX;
}

static int64_t read_memory(const char *folder, bool is_version_2)
{
    int64_t bytes[2];
    read_numbers(folder, is_version_2 ? "memory.max" : "memory.limit_in_bytes", bytes);
    return bytes[0] > 0 ? bytes[0] : INT64_MAX;
}

/* A limit on any group from ours up to the top binds us. `controller` is "" under version 2. */
static int64_t tightest_above(const char *root, const char *controller, const char *group,
                              limit_reader *read_limit)
{
    char folder[2 * SN_PATH_MAX];
    snprintf(folder, SN_PATH_MAX, "%s/sys/fs/cgroup/%s", root, controller);
    char *below_top = folder + strlen(folder);
    snprintf(below_top, SN_PATH_MAX, "%s", strcmp(group, "/") == 0 ? "" : group);

    int64_t limit = read_limit(folder, !*controller);
    for (char *slash = strrchr(below_top, '/'); slash; slash = strrchr(below_top, '/')) {
        *slash = '\0';
        limit = sn_min(limit, read_limit(folder, !*controller));
    }
    return limit;
}

static bool is_listed(char *controllers, const char *wanted)
{
    char *rest;
    for (char *name = strtok_r(controllers, ",", &rest); name; name = strtok_r(NULL, ",", &rest))
        if (strcmp(name, wanted) == 0)
            return true;
    return false;
}

/* Lines are "ID:CONTROLLERS:PATH", with no controllers under version 2. */
static int64_t tightest(const char *root, const char *controller, limit_reader *read_limit)
{
    int64_t limit = INT64_MAX;
    char line[SN_PATH_MAX];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *groups = fopen(line, "re");
    while (groups && fgets(line, sizeof line, groups)) {
        line[strcspn(line, "\n")] = '\0';
        char *controllers = strchr(line, ':');
        char *group = controllers ? strchr(++controllers, ':') : NULL;
        if (!group)
            continue;
        *group++ = '\0';
        if (!*controllers)
            limit = sn_min(limit, tightest_above(root, "", group, read_limit));
        else if (is_listed(controllers, controller))
            limit = sn_min(limit, tightest_above(root, controller, group, read_limit));
    }
    if (groups)
        fclose(groups);
    return limit;
}

int64_t sn_quota_of_cpus(const char *root)
{
    return tightest(root, "cpu", read_cpus);
}

int64_t sn_quota_of_memory(const char *root)
{
    return tightest(root, "memory", read_memory);
}
