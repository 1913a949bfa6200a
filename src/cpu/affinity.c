/* With OMP_PROC_BIND, an OpenMP runtime binds the main thread to the first of its "places". That
 * hides the affinity that the process started with. But the runtime made its places from that
 * affinity, so together they give it back. */
#include "cpu/cores.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct openmp {
    int (*place_count)(void);
    int (*place_size)(int place);
    void (*place_cpus)(int place, int *cpus);
} openmp;

static void add_place(iso_cpu_mask *mask, const openmp *runtime, int place)
{
    const int size = runtime->place_size(place);
    int *cpus = size > 0 ? calloc((size_t)size, sizeof *cpus) : NULL;
    if (!cpus)
        return;
    runtime->place_cpus(place, cpus);
    for (int i = 0; i < size; i++)
        CPU_SET_S((size_t)cpus[i], sizeof *mask, mask->sets);
    free(cpus);
}

/* A main thread that is not on the first place was bound by someone else, whose choice stands. */
static void add_places(iso_cpu_mask *mask, const iso_cpu_mask *main_thread, void *library)
{
    const openmp runtime = {dlsym(library, "omp_get_num_places"),
                            dlsym(library, "omp_get_place_num_procs"),
                            dlsym(library, "omp_get_place_proc_ids")};
    if (!runtime.place_count || !runtime.place_size || !runtime.place_cpus)
        return;
    const int count = runtime.place_count();
    iso_cpu_mask first = {0};
    add_place(&first, &runtime, 0);
    if (CPU_EQUAL_S(sizeof first, first.sets, main_thread->sets))
        for (int place = 1; place < count; place++)
            add_place(mask, &runtime, place);
}

typedef struct search {
    int to_skip;
    char path[PATH_MAX];
} search;

/* Python's wheels bring runtimes of their own, with names such as libgomp-a34b3233.so.1. */
static int match_runtime(struct dl_phdr_info *library, size_t size, void *context)
{
    (void)size;
    search *s = context;
    const char *name = library->dlpi_name;
    const bool is_openmp =
        strstr(name, "libgomp") || strstr(name, "libomp") || strstr(name, "libiomp");
    if (!is_openmp || s->to_skip--)
        return 0;
    snprintf(s->path, sizeof s->path, "%s", name);
    return 1;
}

/* The loader is locked during its search, so each runtime is opened after a search of its own. */
static void add_openmp_places(iso_cpu_mask *mask, const iso_cpu_mask *main_thread)
{
    search s = {0};
    for (int found = 0; dl_iterate_phdr(match_runtime, &s); s.to_skip = ++found) {
        void *library = dlopen(s.path, RTLD_LAZY | RTLD_NOLOAD);
        if (library) {
            add_places(mask, main_thread, library);
            dlclose(library);
        }
    }
}

iso_cpu_mask iso_process_affinity(void)
{
    iso_cpu_mask main_thread = {0};
    iso_cpu_mask mask = {0};
    sched_getaffinity(getpid(), sizeof main_thread, main_thread.sets);
    sched_getaffinity(0, sizeof mask, mask.sets);
    CPU_OR_S(sizeof mask, mask.sets, mask.sets, main_thread.sets);
    /* A question starts LLVM's runtime, which then binds the calling thread. So none is asked
     * unless the program wants binding, and some CPUs may be hidden. */
    const bool binds = getenv("OMP_PROC_BIND") || getenv("OMP_PLACES") ||
                       getenv("GOMP_CPU_AFFINITY") || getenv("KMP_AFFINITY");
    if (binds && CPU_COUNT_S(sizeof mask, mask.sets) < sysconf(_SC_NPROCESSORS_ONLN))
        add_openmp_places(&mask, &main_thread);
    return mask;
}
