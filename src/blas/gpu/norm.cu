/* nrm2. Each block sums its squares, and then one block adds those sums and takes the root.
 *
 * Method: Blue's, in float64. Values above 2^480 and below 2^-480 have sums of their own, and are
 * first scaled by 2^-600 and 2^600. Every square is then a normal number, and 2^32 of them have a
 * finite sum. A float32 needs only the middle sum, which is also the one that a NaN goes to. */
#include "blas/gpu/reduce.h"

#define LEAST_UNSCALED 0x1p-480
#define MOST_UNSCALED 0x1p480
#define UP 0x1p600
#define DOWN 0x1p-600

DEVICE gpu_squares add(gpu_squares a, gpu_squares b)
{
    return {a.small + b.small, a.middle + b.middle, a.large + b.large};
}

DEVICE gpu_squares with_square(gpu_squares sums, float value)
{
    return {0, v_fma((double)value, value, sums.middle), 0};
}

DEVICE gpu_squares with_square(gpu_squares sums, double value)
{
    const bool small = __builtin_fabs(value) < LEAST_UNSCALED;
    const bool large = __builtin_fabs(value) > MOST_UNSCALED;
    const double scaled = value * (small ? UP : large ? DOWN : 1);
    const double square = scaled * scaled;
    return add(sums, {small ? square : 0, small || large ? 0 : square, large ? square : 0});
}

/* A sum that vanishes at the next one's scale is below that one's last digit. */
DEVICE double root(gpu_squares sums)
{
    if (sums.large != 0)
        return v_sqrt(sums.large + sums.middle * DOWN * DOWN) * UP;
    if (sums.middle != 0)
        return v_sqrt(sums.middle + sums.small * DOWN * DOWN);
    return v_sqrt(sums.small) * DOWN;
}

template <class Real> DEVICE gpu_squares squares_of_thread(const gpu_norm_args &args)
{
    constexpr uint32_t BATCH = GPU_NORM_PIECE / GPU_THREADS;
    gpu_squares sums = {};
    for (uint32_t first = block_id() * GPU_NORM_PIECE + thread_id(); first < args.count;
         first += args.blocks * GPU_NORM_PIECE) {
        for (uint32_t part = 0; part < args.parts; part++) {
            Real values[BATCH];
            UNROLL
            for (uint32_t i = 0; i < BATCH; i++) {
                const uint32_t index = v_min_u32(first + i * GPU_THREADS, args.count - 1);
                values[i] = ((const Real *)args.x)[index * args.stride + part];
            }
            UNROLL
            for (uint32_t i = 0; i < BATCH; i++)
                sums = with_square(sums, first + i * GPU_THREADS < args.count ? values[i] : 0);
        }
    }
    return sums;
}

KERNEL(norm_squares, gpu_norm_args, 4)
{
    const gpu_squares sums = reduce_block<gpu_squares, add>(
        args.real == ISO_F32 ? squares_of_thread<float>(args) : squares_of_thread<double>(args));
    if (thread_id() == 0)
        args.sums[block_id()] = sums;
}

KERNEL(norm_finish, gpu_norm_args, 1)
{
    gpu_squares sums = {};
    for (uint32_t i = thread_id(); i < args.blocks; i += GPU_THREADS)
        sums = add(sums, args.sums[i]);
    sums = reduce_block<gpu_squares, add>(sums);
    if (thread_id() == 0 && args.real == ISO_F32)
        *(float *)args.result = (float)root(sums);
    else if (thread_id() == 0)
        *(double *)args.result = root(sums);
}
