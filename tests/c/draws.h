/* A call that draws, held as data. */
#pragma once

#include "arrays.h"

typedef enum draw_kind {
    BITS,
    UNIFORM,
    NORMAL,
    TRUNCATED,
    INTEGERS,
    BERNOULLI,
    EXPONENTIAL,
    LOGNORMAL,
    GAMMA,
    BETA,
    POISSON,
    BINOMIAL,
    PERMUTATION
} draw_kind;

typedef struct draw_call {
    draw_kind kind;
    iso_dtype dtype;
    double a, b;      /* the real parameters, in order */
    double cuts[2];   /* of a truncated normal */
    int64_t min, max; /* a binomial's n is `max` */
} draw_call;

iso_status run_draw(iso_stream *stream, const iso_tensor *y, iso_rng *rng, const draw_call *call,
                    const iso_shard *shard);

/* Any engine, with a card if it needs one. */
const iso_rng_options *any_options(const char *engine);
iso_rng *any_engine(iso_device device, const char *engine, uint64_t seed);

/* The values of a draw into a vector. */
void *drawn(const target *t, iso_rng *rng, const draw_call *call, int64_t count);

/* Its saved bytes. */
void *state_of(iso_stream *stream, iso_rng *rng, size_t *size);

/* That `rng` on the target has the state of `host` on the CPU. */
void expect_same_state(const target *t, iso_rng *rng, iso_rng *host);
