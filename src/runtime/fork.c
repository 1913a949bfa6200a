#include "runtime/fork.h"

#include <stdbool.h>
#include <unistd.h>

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER; /* held across fork */
static atomic_bool forking;
static _Alignas(64) atomic_int delays;
static _Alignas(64) unsigned forks;

static void before_fork(void)
{
    pthread_mutex_lock(&gate);
    forking = true;
    while (delays)
        usleep(50);
}

static void after_fork(void)
{
    forking = false;
    pthread_mutex_unlock(&gate);
}

static void in_child(void)
{
    delays = 0;
    forks++;
    after_fork();
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(before_fork, after_fork, in_child);
}

/* New work stands back, or busy threads could put a fork off for ever. */
void iso_fork_delay(void)
{
    for (delays++; forking; delays++) {
        delays--;
        pthread_mutex_lock(&gate);
        pthread_mutex_unlock(&gate);
    }
}

void iso_fork_allow(void) { delays--; }

void iso_lock_take(iso_lock *lock)
{
    if (lock->forks != forks) {
        pthread_mutex_lock(&gate);
        if (lock->forks != forks)
            pthread_mutex_init(&lock->mutex, NULL);
        lock->forks = forks;
        pthread_mutex_unlock(&gate);
    }
    pthread_mutex_lock(&lock->mutex);
}
