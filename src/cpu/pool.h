/* The CPU's threads. The pool is our own because libgomp hangs after fork, and
 * exits the process when it cannot start a thread. */
#pragma once

#include "runtime/status.h"

typedef void iso_task(void *context, int64_t index);

/* for (i = 0; i < count; i++) task(context, i), in the standard floating-point
 * mode, on up to iso_get_num_threads() threads of which the caller's is one.
 * If the pool is busy or threads cannot be started, fewer run it. */
void iso_parallel(int64_t count, iso_task *task, void *context);

/* One iteration of a spin-wait. After many, it yields the core. `spins` starts at 0. */
void iso_pause(unsigned *spins);

/* Fails if ISOBIT_NUM_THREADS is set to something unusable. */
iso_status iso_check_thread_setting(void);
