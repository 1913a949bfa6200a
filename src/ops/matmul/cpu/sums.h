/* What the kernels of the fma order share. The includer defines REAL_BITS: see math/real.h. */
#pragma once

#include "cpu/kernels/matrix.h"
#include "cpu/kernels/prefetch.h"
#include "math/real.h"
#include "ops/matmul/cpu/work.h"
#include "runtime/sizes.h"

#define REAL_DTYPE (REAL_BITS == 64 ? ISO_F64 : ISO_F32)

enum { WIDTH = sizeof(vreal) / sizeof(real), VECTORS = 2, COLUMNS = VECTORS * WIDTH };

/* Adds a run to up to `count` sums of a panel. */
ISO_MATH void add_run(real *to, vreal run, int64_t count, bool first)
{
    const int words = (int)(min_i64(count, WIDTH) * (int64_t)sizeof(real) / 4);
    if (!first)
        run += (vreal)v_load_part((float *)to, words);
    v_store_part((float *)to, (vf32)v_canonical(run), words);
}

/* Some rows of the panel's a, from (row, k) on, to rows that lie `pitch` values apart. */
ISO_MATH void pack_rows(real *to, int64_t pitch, const matmul_panel *p, int64_t row, int64_t rows,
                        int64_t k, int64_t depth)
{
    const iso_matmul_plan *plan = &p->work->plan;
    const iso_matmul_side *a = &plan->a;
    const strided_matrix x = {p->a + (row * a->stride + k * a->k_stride) * dtype_bytes(plan->dtype),
                              plan->dtype,
                              a->stride,
                              a->k_stride,
                              rows,
                              depth};
    PER_ISA(iso_cpu_read_matrix)((vf32 *)to, pitch / WIDTH, 1, &x);
}

/* Some columns of its b, to strips that are one vector wide, and lie `pitch` vectors apart. */
ISO_MATH void pack_columns(vreal *to, int64_t pitch, const matmul_panel *p, int64_t column,
                           int64_t columns, int64_t k, int64_t depth)
{
    const iso_matmul_plan *plan = &p->work->plan;
    const iso_matmul_side *b = &plan->b;
    const strided_matrix x = {p->b +
                                  (column * b->stride + k * b->k_stride) * dtype_bytes(plan->dtype),
                              plan->dtype,
                              b->k_stride,
                              b->stride,
                              depth,
                              columns};
    PER_ISA(iso_cpu_read_matrix)((vf32 *)to, 1, pitch, &x);
}
