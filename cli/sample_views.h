/* A row of the table has one output, but sample and topk have two. */
#pragma once

#include "operators.h"

/* A dense vector of int64 holds both of sample's: each token as int32, and then its
 * log-probability. Any other output is the tokens alone. */
static inline const iso_tensor *sample_output(iso_tensor *part, const iso_tensor *y,
                                              bool is_logprob)
{
    if (!y->data || y->dtype != ISO_I64 || y->ndim != 1 || y->strides[0] != 1)
        return is_logprob ? NULL : y;
    *part = *y;
    part->data = (char *)y->data + is_logprob * sizeof(int32_t);
    part->dtype = is_logprob ? ISO_F32 : ISO_I32;
    part->strides[0] = 2;
    return part;
}

/* The benchmark and the tour give all operators the same reals, which need not be shares. */
static inline double sample_top_p(double real) { return real < 0 || real > 1 ? 0.9 : real; }

#define SCALAR_VIEW(value) (&(iso_tensor){.data = &(double){value}, .dtype = ISO_F64})

/* The views are the output, the logits, and the keys, which are also the positions. */
#define SAMPLE_ARGUMENTS                                                                           \
    sample_output(&(iso_tensor){0}, a->views, false),                                              \
        sample_output(&(iso_tensor){0}, a->views, true), a->views + 1, a->views + 2, a->views + 2, \
        SCALAR_VIEW(0.3), &(iso_tensor){.data = &(unsigned){a->flags}, .dtype = ISO_U32},          \
        SCALAR_VIEW(sample_top_p(a->reals[0])), SCALAR_VIEW(1e-4)

/* An output of x's dtype is the values, and any other the indices. */
#define TOPK_ARGUMENTS                                                                             \
    a->views[0].dtype == a->views[1].dtype ? a->views : NULL,                                      \
        a->views[0].dtype == a->views[1].dtype ? NULL : a->views, a->views + 1, -1, a->flags & 1
