/* The kernels behind blas/zero_alpha.c. */
#include "gpu/kernels/port.h"

#include "blas/scaling.h"

DEVICE void copy_element(void *to, const void *from, iso_dtype dtype)
{
    for (int i = 0; i < dtype_bytes(dtype) / 2; i++)
        ((uint16_t *)to)[i] = ((const uint16_t *)from)[i];
}

/* Calls visit(element, its saved copy, whether it lies on the diagonal) for each that is in use. */
template <class Visit> DEVICE void for_each_element(const blas_scaling_args &args, Visit visit)
{
    if (args.alpha && !is_zero(load_value(args.alpha_dtype, args.alpha)))
        return;
    const auto rows = (uint64_t)args.rows;
    const auto columns = (uint64_t)args.columns;
    for (uint64_t i = (uint64_t)block_id() * GPU_THREADS + thread_id();
         i < rows * columns * (uint64_t)args.batch; i += (uint64_t)args.blocks * GPU_THREADS) {
        const auto row = (int64_t)(i % rows);
        const auto column = (int64_t)(i / rows % columns);
        if (args.triangle == BLAS_LOWER ? row < column
                                        : args.triangle == BLAS_UPPER && row > column)
            continue;
        char *element = element_at(&args, (int64_t)(i / rows / columns), column, row);
        visit(element, args.saved ? (char *)args.saved + i * dtype_bytes(args.dtype) : element,
              row == column);
    }
}

KERNEL(save_output, blas_scaling_args, 1)
{
    for_each_element(args, [&](const char *element, char *saved, bool) {
        copy_element(saved, element, args.dtype);
    });
}

KERNEL(scale_output, blas_scaling_args, 1)
{
    const blas_value beta = args.beta ? load_value(args.beta_dtype, args.beta) : args.host_beta;
    for_each_element(args, [&](char *element, const char *saved, bool on_diagonal) {
        if (!is_one(beta))
            scale_element(args.dtype, element, saved, beta, args.hermitian && on_diagonal);
        else if (args.saved)
            copy_element(element, saved, args.dtype);
    });
}

template <class Real> DEVICE void add_multiple(const blas_axpy_args &args)
{
    constexpr uint32_t PIECE = BLAS_AXPY_BATCH * GPU_THREADS;
    const Real alpha = *(const Real *)args.alpha;
    Real *y = (Real *)args.y;
    for (uint32_t first = block_id() * PIECE + thread_id(); alpha != 0 && first < args.count;
         first += args.blocks * PIECE) {
        Real sums[BLAS_AXPY_BATCH];
        UNROLL
        for (uint32_t i = 0; i < BLAS_AXPY_BATCH; i++) {
            const uint32_t at =
                first + i * GPU_THREADS < args.count ? first + i * GPU_THREADS : first;
            sums[i] =
                v_fma(alpha, ((const Real *)args.x)[at * args.x_stride], y[at * args.y_stride]);
        }
        UNROLL
        for (uint32_t i = 0; i < BLAS_AXPY_BATCH; i++)
            if (first + i * GPU_THREADS < args.count)
                y[(first + i * GPU_THREADS) * args.y_stride] = sums[i];
    }
}

KERNEL(real_axpy, blas_axpy_args, 4)
{
    if (args.dtype == ISO_F32)
        add_multiple<float>(args);
    else
        add_multiple<double>(args);
}
