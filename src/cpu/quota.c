/* A container's CPU limit, such as `docker run --cpus` sets. A cgroup may run for `quota`
 * microseconds in each `period`, and its ancestors' limits hold too. More threads than that would
 * use the quota up early, and then all be stopped. */
#include "cpu/cores.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LINE_BYTES = PATH_MAX };

static FILE *open_in(const char *folder, const char *name)
{
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX ? fopen(path, "re") : NULL;
}

/* A file's first two numbers. What is missing, or is "max", gives 0. */
static void read_numbers(const char *folder, const char *name, long long numbers[2])
{
    char text[64] = "";
    FILE *file = open_in(folder, name);
    if (file) {
        text[fread(text, 1, sizeof text - 1, file)] = 0;
        fclose(file);
    }
    char *rest = NULL;
    numbers[0] = strtoll(text, &rest, 10);
    numbers[1] = strtoll(rest, NULL, 10);
}

static int own_quota(const char *folder, bool version2)
{
    long long numbers[3] = {0};
    read_numbers(folder, version2 ? "cpu.max" : "cpu.cfs_quota_us", numbers);
    if (!version2)
        read_numbers(folder, "cpu.cfs_period_us", numbers + 1);
    const long long quota = numbers[0];
    const long long period = numbers[1];
    if (quota <= 0 || period <= 0 || quota / period >= INT_MAX)
        return INT_MAX;
    return (int)((quota - 1) / period + 1);
}

static bool lists_cpu(char *controllers)
{
    for (const char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, "cpu") == 0)
            return true;
    return false;
}

/* Lines are "id:controllers:path", with no controllers for version 2. Gives a part of `line`. */
static const char *find_cgroup(const char *process, bool version2, char line[LINE_BYTES])
{
    FILE *file = open_in(process, "cgroup");
    if (!file)
        return NULL;
    const char *path = NULL;
    while (!path && fgets(line, LINE_BYTES, file)) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        if (rest && (version2 ? !*controllers : lists_cpu(controllers)))
            path = strsep(&rest, "\n");
    }
    fclose(file);
    return path;
}

/* The mount shows the cgroup `root` and those below it. In a container, that is often its own. */
static int mount_quota(const char *process, const char *root, const char *mount, bool version2)
{
    char line[LINE_BYTES];
    const char *cgroup = find_cgroup(process, version2, line);
    if (!cgroup)
        return INT_MAX;
    const size_t hidden = strcmp(root, "/") == 0 ? 0 : strlen(root);
    const char *below = strncmp(cgroup, root, hidden) == 0 ? cgroup + hidden : "";
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%s", mount, *below == '/' ? below : "");
    int least = INT_MAX;
    for (char *end = strchr(folder, 0); end; end = strrchr(folder + strlen(mount), '/')) {
        *end = 0;
        const int quota = own_quota(folder, version2);
        least = quota < least ? quota : least;
    }
    return least;
}

/* A line is "id parent device root mount options... - type source controllers". */
static int line_quota(const char *process, char *line)
{
    char *tail = strstr(line, " - cgroup");
    if (!tail)
        return INT_MAX;
    const bool version2 = tail[strlen(" - cgroup")] == '2';
    char *controllers = strrchr(tail, ' ') + 1;
    if (!version2 && !lists_cpu(strsep(&controllers, "\n")))
        return INT_MAX;
    const char *fields[5];
    for (int i = 0; i < 5; i++)
        fields[i] = strsep(&line, " ");
    return line ? mount_quota(process, fields[3], fields[4], version2) : INT_MAX;
}

int iso_cpu_quota(const char *process)
{
    int least = INT_MAX;
    FILE *mounts = open_in(process, "mountinfo");
    if (!mounts)
        return least;
    for (char line[LINE_BYTES]; fgets(line, sizeof line, mounts);) {
        const int quota = line_quota(process, line);
        least = quota < least ? quota : least;
    }
    fclose(mounts);
    return least;
}
