/* The Rows engine's kernel for dense rows and columns. gpu/dense.c says which plans it takes. */
#pragma once

#include "gpu/kernels/dense_columns.h"
#include "gpu/kernels/dense_rows.h"
#include "gpu/kernels/dense_short.h"

/* As GPU_ROW_OPERATOR. */
#define GPU_DENSE_OPERATOR(family, name, lanes, resident)                                          \
    GPU_ROW_FORMULAS(name, lanes)                                                                  \
    KERNEL(name##_dense_##lanes, gpu_dense_args, resident) { run_dense<name##_on_##lanes>(args); }

template <class Worker> DEVICE void run_dense_worker(const gpu_dense_args &args)
{
    SHARED typename Worker::memory shared;
    Worker(args, shared).run();
}

template <class Operator> DEVICE void run_dense(const gpu_dense_args &args)
{
    using traits = row_traits<Operator>;
#if __CUDA_ARCH__ >= 900
    release_later_kernels();
    wait_for_earlier_kernels();
#endif
    if constexpr (traits::EXTRA_0 != ROW_RECORDS) {
        if (args.walk == GPU_DENSE_ROWS)
            return run_dense_worker<dense_row_worker<Operator>>(args);
        if (args.walk == GPU_DENSE_SHORT_ROWS)
            return run_dense_worker<dense_short_worker<Operator>>(args);
    }
    if constexpr (traits::PASSES == 1 && !traits::MAPS)
        run_dense_worker<dense_column_worker<Operator>>(args);
}
