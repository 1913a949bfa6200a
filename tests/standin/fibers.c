#include "fibers.h"

#include "runtime/fpmode.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

enum { STACK_BYTES = (128 << 10) + 192 }; /* the odd part spreads the stacks over cache sets */

typedef void *context[5];

typedef struct gate {
    uint32_t arrived, round;
} gate;

typedef struct block {
    bool ready;
    uint32_t id, current;
    char *shared;
    gate all, warps[STANDIN_THREADS / 32];
    float posted[2][STANDIN_THREADS];  /* two sets, so that one gate a shuffle is enough */
    uint32_t napping[STANDIN_THREADS]; /* by wave */
    context scheduler;
    struct {
        context saved;
        uint32_t shuffles;
        bool done;
    } fibers[STANDIN_THREADS];
    char stacks[STANDIN_THREADS][STACK_BYTES];
} block;

static struct {
    pthread_mutex_t lock;
    const standin_kernel *kernel;
    const void *args;
    standin_shape shape;
    bool backwards; /* every other launch: no kernel may count on an order */
    _Atomic uint32_t started;
} launch = {.lock = PTHREAD_MUTEX_INITIALIZER};

static block workers[STANDIN_RESIDENT];
static _Thread_local block *self;

#ifdef __clang__
#define OPAQUE __attribute__((noinline))
#else /* or gcc concludes that a jump leaves memory and registers as they were */
#define OPAQUE __attribute__((noipa))
#endif

/* swapcontext makes a system call, and sanitizers take offence at longjmp. */
OPAQUE static void resume(context to) { __builtin_longjmp(to, 1); }

OPAQUE static void jump(context from, context to)
{
    if (!__builtin_setjmp(from))
        resume(to);
}

static void yield(block *b) { jump(b->fibers[b->current].saved, b->scheduler); }

static void pass(block *b, gate *g, uint32_t members)
{
    while (b->napping[b->current / launch.shape.wave])
        yield(b);
    const uint32_t round = g->round;
    if (++g->arrived == members) {
        g->arrived = 0;
        g->round++;
    }
    do /* even the last to arrive, so that it gets no head start */
        yield(b);
    while (g->round == round);
}

uint32_t thread_id(void) { return self->current; }
uint32_t block_id(void) { return self->id; }
void barrier(void) { pass(self, &self->all, launch.shape.threads); }
char *standin_shared(void) { return self->shared; }

void nap(void)
{
    uint32_t *napping = &self->napping[self->current / launch.shape.wave];
    sched_yield();
    ++*napping;
    yield(self);
    --*napping;
}

float shuffle_xor(float value, uint32_t mask)
{
    block *b = self;
    const uint32_t thread = b->current;
    if (mask >= 32) {
        fputs("stand-in: a shuffle reads outside its warp\n", stderr);
        abort();
    }
    float *posted = b->posted[b->fibers[thread].shuffles++ & 1];
    posted[thread] = value;
    pass(b, &b->warps[thread / 32], 32);
    return posted[thread ^ mask];
}

static void run_fiber(void)
{
    for (block *b = self;;) {
        yield(b);
        launch.kernel->run(launch.args);
        b->fibers[b->current].done = true;
    }
}

OPAQUE static void start_fiber(block *b)
{
    ucontext_t start;
    getcontext(&start);
    start.uc_stack = (stack_t){.ss_sp = b->stacks[b->current], .ss_size = STACK_BYTES};
    start.uc_link = NULL;
    makecontext(&start, run_fiber, 0);
    if (!__builtin_setjmp(b->scheduler))
        setcontext(&start);
}

static void run_block(block *b)
{
    const uint32_t threads = launch.shape.threads;
    for (uint32_t t = 0; t < threads; t++)
        b->fibers[t].shuffles = b->fibers[t].done = false;
    const uint32_t step = launch.backwards ? threads - 1 : 1;
    for (uint32_t t = 0, live = threads; live; t = (t + step) % threads) {
        if (b->fibers[t].done)
            continue;
        b->current = t;
        jump(b->scheduler, b->fibers[t].saved);
        live -= b->fibers[t].done;
    }
}

static void *run_blocks(void *worker)
{
    iso_fpmode_standard(); /* a GPU does not take its caller's */
    block *b = self = worker;
    for (b->current = 0; !b->ready && b->current < STANDIN_THREADS; b->current++)
        start_fiber(b);
    b->ready = true;
    char *const shared = b->shared = malloc(launch.shape.shared_bytes + 1);
    for (uint32_t n = launch.started++; n < launch.shape.blocks; n = launch.started++) {
        b->id = launch.backwards ? launch.shape.blocks - 1 - n : n;
        run_block(b);
    }
    free(shared);
    return NULL;
}

void standin_launch(const standin_kernel *kernel, standin_shape shape, const void *args)
{
    pthread_mutex_lock(&launch.lock);
    launch.kernel = kernel;
    launch.args = args;
    launch.shape = shape;
    launch.backwards = !launch.backwards;
    launch.started = 0;
    pthread_t threads[STANDIN_RESIDENT];
    uint32_t count = 0;
    for (; count < STANDIN_RESIDENT && count < shape.blocks; count++)
        if (pthread_create(&threads[count], NULL, run_blocks, &workers[count]))
            abort();
    while (count)
        pthread_join(threads[--count], NULL);
    pthread_mutex_unlock(&launch.lock);
}
