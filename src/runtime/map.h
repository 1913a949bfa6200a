/* The Map engine computes y = formula(inputs), element by element. It broadcasts, follows any
 * strides, and converts dtypes as it loads and stores. This is its plan; cpu/kernels/map.h and
 * gpu/map.h run it. */
#pragma once

#include "runtime/backend.h"
#include "runtime/layout.h"

typedef struct iso_map {
    iso_layout layout; /* not empty, and in the order of y's memory */
    iso_dtype dtype;   /* that the formula takes and gives */
    iso_dtype dtypes[ISO_MAX_OPERANDS];
    bool on_cpu[ISO_MAX_OPERANDS]; /* with a GPU's stream, only a scalar can be */
} iso_map;

/* views[0] is the output. Each input must broadcast to it, and be exactly it or lie apart from it.
 * An input with no dimensions may be on the CPU. Dtypes are left to the caller. */
iso_status iso_check_map(const iso_stream *stream, int operands, const iso_tensor *const *views,
                         const char *const *names);

iso_map iso_map_plan(iso_dtype dtype, int operands, const iso_tensor *const *views);
