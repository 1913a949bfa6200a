#include "cpu/pool.h"

#include "cpu/cores.h"
#include "runtime/fpmode.h"
#include "runtime/sizes.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* An idle worker spins, then yields its core, and then sleeps. The yields last about a millisecond,
 * which covers the Python between two of a model's products. */
enum { MAX_THREADS = 1024, SPINS = 2048, YIELDS = 4096 };

/* The caller owns the job while `busy`, and posts a permit for each worker that it wants. It takes
 * back the unclaimed permits when the tasks run out, so it never waits for a worker to wake.
 * Futexes hold no state in the process, so fork leaves none half changed. */
static struct {
    _Alignas(64) _Atomic int64_t next;
    int64_t count;
    iso_task *task;
    void *context;
    int workers;
    atomic_bool busy;
    _Alignas(64) atomic_int permits;
    atomic_int sleepers;
    atomic_int working; /* permits posted and not yet finished with */
} pool;

static pthread_once_t once = PTHREAD_ONCE_INIT;
static bool bad_setting;

/* The first of these that is not 0 is the number of threads. */
static atomic_int chosen_threads;
static int environment_threads;
static atomic_int usable_cpus;

/* A child often sets an affinity of its own, so it counts its CPUs again. */
static void reset_in_child(void)
{
    usable_cpus = 0;
    pool.workers = 0;
    pool.permits = 0;
    pool.sleepers = 0;
    pool.working = 0;
    pool.busy = false;
}

static void initialize(void)
{
    const char *setting = getenv("ISOBIT_NUM_THREADS");
    if (setting && *setting) {
        char *end = NULL;
        const long count = strtol(setting, &end, 10);
        bad_setting = *end || count < 0 || count > MAX_THREADS;
        if (!bad_setting)
            environment_threads = (int)count;
    }
    pthread_atfork(NULL, NULL, reset_in_child);
}

iso_status iso_check_thread_setting(void)
{
    pthread_once(&once, initialize);
    if (bad_setting)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "ISOBIT_NUM_THREADS is \"%.32s\"; use 1 to %d",
                        getenv("ISOBIT_NUM_THREADS"), MAX_THREADS);
    return ISO_OK;
}

iso_status iso_set_num_threads(int count)
{
    iso_begin(__func__);
    if (count < 0 || count > MAX_THREADS)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "count is %d; use 1 to %d, or 0 for the default", count,
                        MAX_THREADS);
    chosen_threads = count;
    return ISO_OK;
}

static int count_usable_cpus(void)
{
    const iso_cpu_mask mask = iso_process_affinity();
    const int allowed = CPU_COUNT_S(sizeof mask, mask.sets);
    const int64_t count = min_i64(allowed, iso_cpu_quota("/proc/self"));
    return count ? (int)min_i64(count, MAX_THREADS) : 1;
}

int iso_get_num_threads(void)
{
    pthread_once(&once, initialize);
    const int chosen = chosen_threads;
    if (chosen || environment_threads)
        return chosen ? chosen : environment_threads;
    if (!usable_cpus)
        usable_cpus = count_usable_cpus();
    return usable_cpus;
}

void iso_pause(unsigned *spins)
{
    if (++*spins > SPINS) {
        sched_yield();
        return;
    }
#if defined(__x86_64__)
    __builtin_ia32_pause();
#else
    __asm__ volatile("isb");
#endif
}

static void run_tasks(void)
{
    for (int64_t index = pool.next++; index < pool.count; index = pool.next++)
        pool.task(pool.context, index);
}

/* Spins for a moment first: calls often come in runs, and waking is slow. */
static void take_permit(void)
{
    for (unsigned spins = 0;;) {
        int permits = pool.permits;
        if (permits) {
            if (atomic_compare_exchange_weak(&pool.permits, &permits, permits - 1))
                return;
        } else if (spins < SPINS + YIELDS) {
            iso_pause(&spins);
        } else {
            pool.sleepers++;
            syscall(SYS_futex, &pool.permits, FUTEX_WAIT_PRIVATE, 0, NULL, NULL, 0);
            pool.sleepers--;
            spins = 0;
        }
    }
}

static void *work(void *unused)
{
    iso_fpmode_standard();
    for (;;) {
        take_permit();
        run_tasks();
        pool.working--;
    }
    return unused;
}

/* Workers block every signal, which leaves them to the program's own threads. They get the
 * process's affinity, since the thread that starts them may be bound to one core. */
static void start_workers(int wanted)
{
    const iso_cpu_mask mask = iso_process_affinity();
    sigset_t all;
    sigset_t saved;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    for (pthread_t thread; pool.workers < wanted && !pthread_create(&thread, NULL, work, NULL);) {
        pthread_setaffinity_np(thread, sizeof mask, mask.sets);
        pthread_detach(thread);
        pool.workers++;
    }
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
}

static void run_with_helpers(int helpers)
{
    if (pool.workers < helpers)
        start_workers(helpers);
    pool.next = 0;
    pool.working = helpers;
    pool.permits = helpers;
    if (pool.sleepers)
        syscall(SYS_futex, &pool.permits, FUTEX_WAKE_PRIVATE, helpers, NULL, NULL, 0);
    run_tasks();
    pool.working -= atomic_exchange(&pool.permits, 0);
    for (unsigned spins = 0; pool.working;)
        iso_pause(&spins);
}

void iso_parallel(int64_t count, iso_task *task, void *context)
{
    const iso_fpmode saved = iso_fpmode_standard();
    const int threads = count > 1 ? iso_get_num_threads() : 1;
    if (threads > 1 && !atomic_exchange(&pool.busy, true)) {
        pool.task = task;
        pool.context = context;
        pool.count = count;
        run_with_helpers((count < threads ? (int)count : threads) - 1);
        pool.busy = false;
    } else {
        for (int64_t index = 0; index < count; index++)
            task(context, index);
    }
    iso_fpmode_set(saved);
}
