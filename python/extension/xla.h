/* A call of an operator from XLA, for isobit.jax.
 *
 * While JAX traces, xla_plan.c reads the arguments by the operator's row, and makes a plan. The
 * plan goes into XLA's program. Each time that runs, xla_handler.c makes the call from it. */
#pragma once

#include "call.h"

/* isobit/jax/_ffi.py has the same numbers for the sources of arrays. */
typedef enum xla_source {
    FROM_OPERAND = 0,    /* XLA's next operand */
    FROM_TRANSPOSED = 1, /* the same, with its last two axes swapped */
    FROM_RESULT = 2,     /* XLA's next result. The first result is the call's own */
    FROM_PLAN = 3,
    FROM_NONE = 4
} xla_source;

/* A plan has one of these for each of the row's parameters. */
typedef struct xla_planned {
    int64_t source;
    int64_t dtype; /* of a number that the library takes as a tensor; otherwise 0 */
    int64_t bits;  /* of the integer or the real */
} xla_planned;

static inline void swap_last_axes(iso_tensor *t)
{
    const iso_tensor old = *t;
    for (int i = 1; i <= 2 && t->ndim >= 2; i++) {
        t->shape[t->ndim - i] = old.shape[t->ndim - 3 + i];
        t->strides[t->ndim - i] = old.strides[t->ndim - 3 + i];
    }
}
