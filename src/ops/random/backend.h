/* What the CPU and the GPUs each do for generators. */
#pragma once

#include "ops/backends.h"
#include "ops/random/draw_plan.h"
#include "ops/random/torch_plan.h"
#include "runtime/stream.h"

#include <isobit/random.h>

typedef struct iso_random_backend {
    /* Gives a generator its cell, and seeds any engines. Any stream can then use it. After a
     * failure it is still closed, if it has a cell. */
    iso_status (*open)(iso_rng *rng, iso_rng_state state);
    iso_status (*close)(iso_rng *rng);
    /* With `before` set, waits, and gives the state that the change found. */
    iso_status (*change)(iso_stream *stream, iso_rng_cell *cell, iso_rng_change change,
                         iso_rng_state *before);
    size_t workspace;
    iso_status (*draw)(iso_stream *stream, const iso_random_plan *plan);
    /* Loads a job's kernels, if there is anything to load. Neither takes a hold on the stream. */
    iso_status (*load_job)(iso_stream *stream, const iso_draw_job *job);
    iso_status (*run_job)(iso_stream *stream, const iso_draw_job *job);
    /* Builds the engines anew from the cell's state. */
    iso_status (*xorwow_seed)(iso_stream *stream, const iso_rng *rng);
    iso_status (*xorwow)(iso_stream *stream, const iso_xorwow_plan *plan);
    iso_status (*torch_cuda)(iso_stream *stream, const iso_torch_cuda_plan *plan);
    iso_status (*twister)(iso_stream *stream, const iso_twister_plan *plan);
    /* For words that a draw has made from the seed. The position within them stays. */
    iso_status (*twister_jump)(iso_stream *stream, const iso_twister_jump *jump);
    /* These copy a generator's words, and wait. */
    iso_status (*words_save)(iso_stream *stream, const iso_rng *rng, void *to);
    iso_status (*words_restore)(iso_stream *stream, const iso_rng *rng, const void *from);
} iso_random_backend;

ISO_DECLARE_BACKENDS(iso_random_backend);
