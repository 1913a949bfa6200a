/* The Rows engine's kernels for dense rows and columns. gpu/dense.c says which plans they take.
 *
 * One stages values in shared memory, and the other loads them directly into registers. As one
 * kernel, both would get the greater count of registers, and fewer warps would fit. */
#pragma once

#include "gpu/kernels/dense_columns.h"
#include "gpu/kernels/dense_held.h"
#include "gpu/kernels/dense_rows.h"
#include "gpu/kernels/dense_short.h"
#include "gpu/kernels/early.h"

/* As GPU_ROW_OPERATOR. */
#define GPU_DENSE_OPERATOR(family, name, lanes, resident)                                          \
    GPU_ROW_FORMULAS(name, lanes)                                                                  \
    DENSE_KERNEL(name##_staged_##lanes, gpu_dense_args, resident)                                  \
    {                                                                                              \
        run_staged<name##_on_##lanes>(args);                                                       \
    }                                                                                              \
    DENSE_KERNEL(name##_direct_##lanes, gpu_dense_args, resident)                                  \
    {                                                                                              \
        run_direct<name##_on_##lanes>(args);                                                       \
    }

template <class Worker> DEVICE void run_dense_worker(const gpu_dense_args &args)
{
    SHARED typename Worker::memory shared;
    Worker(args, shared).run();
}

template <class Operator> DEVICE void run_staged(const gpu_dense_args &args)
{
    follow_earlier_kernels();
    if constexpr (row_traits<Operator>::EXTRA_0 != ROW_RECORDS) {
        if (args.walk == GPU_DENSE_ROWS)
            return run_dense_worker<dense_row_worker<Operator>>(args);
        run_dense_worker<dense_short_worker<Operator>>(args);
    }
}

template <class Operator> DEVICE void run_direct(const gpu_dense_args &args)
{
    using traits = row_traits<Operator>;
    constexpr bool WEIGHTED = traits::EXTRA_0 == ROW_WEIGHTS;
    follow_earlier_kernels();
    if constexpr (!WEIGHTED) {
        if (args.walk == GPU_DENSE_DOWN_COLUMNS)
            return run_dense_worker<dense_column_worker<Operator>>(args);
    }
    if constexpr (!WEIGHTED && traits::MAPS) {
        if (args.walk == GPU_DENSE_SHIFTED_HALVES)
            return run_dense_worker<dense_held_worker<Operator, 2, true>>(args);
    }
    if constexpr (WEIGHTED && traits::INPUTS == 1) {
        if (args.walk == GPU_DENSE_HELD_FLOATS)
            return run_dense_worker<dense_held_worker<Operator, 4, false>>(args);
    }
    if constexpr (traits::PASSES > 1)
        run_dense_worker<dense_held_worker<Operator, 2, false>>(args);
}
