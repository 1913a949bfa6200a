#include "cpu/pool.h"

#include "runtime/fpmode.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_THREADS = 1024, SPINS = 2048 };

/* The caller owns the job while `busy`, and offers `seats` to workers. It takes
 * back the unclaimed ones when the tasks run out, so it never waits for a worker
 * to wake. Futexes hold no state in the process, so fork leaves none half changed. */
static struct {
    _Alignas(64) _Atomic int64_t next;
    int64_t count;
    iso_task *task;
    void *context;
    int workers;
    atomic_bool busy;
    _Alignas(64) atomic_int seats;
    atomic_int sleepers;
    atomic_int working; /* seats offered and not yet given up */
} pool;

static pthread_once_t once = PTHREAD_ONCE_INIT;
static int default_threads;
static bool bad_setting;
static atomic_int chosen_threads;

static void forget_workers(void)
{
    pool.workers = 0;
    pool.seats = 0;
    pool.sleepers = 0;
    pool.working = 0;
    pool.busy = false;
}

static void initialize(void)
{
    cpu_set_t cores;
    default_threads = sched_getaffinity(0, sizeof cores, &cores) ? 1 : CPU_COUNT(&cores);
    const char *setting = getenv("ISOBIT_NUM_THREADS");
    if (setting && *setting) {
        char *end = NULL;
        const long count = strtol(setting, &end, 10);
        bad_setting = *end || count < 0 || count > MAX_THREADS;
        if (!bad_setting && count)
            default_threads = (int)count;
    }
    pthread_atfork(NULL, NULL, forget_workers);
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

int iso_get_num_threads(void)
{
    pthread_once(&once, initialize);
    const int count = chosen_threads;
    return count ? count : default_threads;
}

void iso_pause(unsigned *turns)
{
    if (++*turns > SPINS) {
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
static void take_seat(void)
{
    for (unsigned turns = 0;;) {
        int seats = pool.seats;
        if (seats) {
            if (atomic_compare_exchange_weak(&pool.seats, &seats, seats - 1))
                return;
        } else if (turns < SPINS) {
            iso_pause(&turns);
        } else {
            pool.sleepers++;
            syscall(SYS_futex, &pool.seats, FUTEX_WAIT_PRIVATE, 0, NULL, NULL, 0);
            pool.sleepers--;
            turns = 0;
        }
    }
}

static void *work(void *unused)
{
    iso_fpmode_standard();
    for (;;) {
        take_seat();
        run_tasks();
        pool.working--;
    }
    return unused;
}

/* Workers block every signal, which leaves them to the program's own threads. */
static void start_workers(int wanted)
{
    sigset_t all;
    sigset_t saved;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    for (pthread_t thread; pool.workers < wanted && !pthread_create(&thread, NULL, work, NULL);) {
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
    pool.seats = helpers;
    if (pool.sleepers)
        syscall(SYS_futex, &pool.seats, FUTEX_WAKE_PRIVATE, helpers, NULL, NULL, 0);
    run_tasks();
    pool.working -= atomic_exchange(&pool.seats, 0);
    for (unsigned turns = 0; pool.working;)
        iso_pause(&turns);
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
