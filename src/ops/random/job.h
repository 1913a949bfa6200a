/* Plans the steps of a draw that has no recipe, and its scratch. */
#pragma once

#include "ops/random/parameters.h"
#include "ops/random/source.h"

/* The longest permutation of torch-cuda. */
enum { ISO_MOST_SORTED = 1 << 28 };

/* The lengths of a permutation's or a choice's rows, for a call that has passed its checks. */
iso_status iso_check_lengths(const iso_tensor *y, const iso_source *source, iso_engine engine,
                             const iso_draw_call *call);

/* The scratch that a call takes with this engine. */
iso_status iso_job_scratch(const iso_tensor *y, const iso_source *source, iso_engine engine,
                           const iso_draw_call *call, size_t *bytes);

/* For a job whose draw has its parameters, and a whole that is not empty. */
iso_status iso_run_job(iso_stream *stream, iso_draw_job *job, const iso_tensor *y,
                       const iso_source *source, const iso_draw_call *call, int64_t whole);
