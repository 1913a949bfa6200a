/* The CPUs that the process may use: which ones, and how much of their time. */
#pragma once

#include <sched.h>

/* Room for 8192 CPUs, the most that Linux supports. It is used with the CPU_*_S macros. */
typedef struct iso_cpu_mask {
    cpu_set_t sets[8];
} iso_cpu_mask;

/* The affinity that the process was given, by taskset, MPI or itself. OpenMP's binding of the
 * main thread does not narrow it. It is empty if the system does not say. */
iso_cpu_mask iso_process_affinity(void);

/* The tightest quota of the process's cgroups, in CPUs, rounded up. INT_MAX if there is none.
 * `process` is its folder in /proc. */
int iso_cpu_quota(const char *process);
