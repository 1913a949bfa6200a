/* What lets a forked child use the streams and generators that other threads were using. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

/* fork waits for the work between these two, so a child never finds it half done. That work may
 * not wait for a stream or run a program's own code. */
void iso_fork_delay(void);
void iso_fork_allow(void);

/* A mutex that a child finds free, whoever held it. */
typedef struct iso_lock {
    pthread_mutex_t mutex;
    atomic_uint forks; /* that led to the last process to take it */
} iso_lock;

void iso_lock_take(iso_lock *lock);
static inline void iso_lock_give(iso_lock *lock) { pthread_mutex_unlock(&lock->mutex); }
