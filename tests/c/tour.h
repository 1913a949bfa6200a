/* A tour of the interface, for tests that compare one made under strain with a reference one. Any
 * thread may visit a stop. At each, one call does all that can fail. */
#pragma once

#include "draws.h"

enum { ENGINES = 7, MOST_STOPS = 384, MOST_STATE_BYTES = (3 << 20) + 60, SUBNORMALS = 320 };

/* Values in a tour: the fewest, and enough for the CPU to share a call among its threads. */
enum { SHORT_TOUR = 1 << 10, LONG_TOUR = 67 << 10 };

enum { TOUR_SLOTS = 16 };

extern const char *const engine_names[ENGINES];

/* The stand-in takes seconds to seed rocRAND's engines. cuRAND's run the same code. */
static inline bool is_too_slow(const target *t, const char *engine)
{
    return t->emulated && strcmp(engine, "rocrand-xorwow") == 0;
}

typedef struct tour {
    iso_stream *stream;
    const char *engine;
    iso_rng *rng;     /* made by the first stop */
    iso_tensor x, y;  /* float32 vectors; the first SUBNORMALS of x are so */
    iso_tensor index; /* as long as x, of int32 values below TOUR_SLOTS */
    uint32_t *seen;   /* y, as tour_look found it */
    void *state;
    size_t state_bytes;
} tour;

typedef struct stop {
    const char *name;
    iso_status (*visit)(tour *t, const draw_call *with);
    draw_call with; /* other calls than draws take its dtype and `a` */
} stop;

/* Each ends in a stop without a name. An engine refuses the stops that it lacks. */
extern const stop generator_stops[], blas_stops[];

/* Made at startup. It has stops for each row of cli/operators.c but the draws. */
extern stop operator_stops[MOST_STOPS];

/* These two are for the test's own thread. `engine` is NULL unless the stops are a generator's. */
tour tour_begin(const target *t, const char *engine, int64_t count);
void tour_end(tour *t);

/* Waits, and gives a hash of y. */
uint64_t tour_look(tour *t);

/* What came of each stop. */
typedef struct journal {
    iso_status statuses[MOST_STOPS];
    uint64_t hashes[MOST_STOPS]; /* of y */
} journal;

journal tour_make(tour *t, const stop *stops);

/* A whole tour, under no strain. It fails unless the engine has several stops, or without one, all
 * succeed. */
journal reference_tour(const target *t, const char *engine, int64_t count, const stop *stops);

void expect_same_journal(const journal *got, const journal *want, const stop *stops);
