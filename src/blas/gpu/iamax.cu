/* iamax and iamin. Each block finds a candidate, and then one block chooses among them. */
#include "blas/gpu/reduce.h"
#include "blas/iamax_rank.h"

DEVICE gpu_candidate better(gpu_candidate a, gpu_candidate b)
{
    return b.rank > a.rank || (b.rank == a.rank && b.index < a.index) ? b : a;
}

DEVICE gpu_candidate best_of_block(gpu_candidate own)
{
    return reduce_block<gpu_candidate, better>(own);
}

DEVICE int32_t rank_of(float real, float imaginary, bool least)
{
    return iamax_rank_f32(real, imaginary, least);
}
DEVICE int64_t rank_of(double real, double imaginary, bool least)
{
    return iamax_rank_f64(real, imaginary, least);
}

template <class Real, int PARTS> DEVICE gpu_candidate best_of_thread(const gpu_iamax_args &args)
{
    constexpr int BATCH = GPU_IAMAX_PIECE / GPU_THREADS;
    const iso_iamax_plan &plan = args.plan;
    decltype(rank_of(Real(), Real(), false)) best = -1;
    uint32_t index = 0;
    const auto count = (uint32_t)plan.count;
    for (uint32_t first = block_id() * GPU_IAMAX_PIECE + thread_id(); first < count;
         first += args.blocks * GPU_IAMAX_PIECE) {
        decltype(best) ranks[BATCH];
        UNROLL
        for (uint32_t i = 0; i < BATCH; i++) {
            const Real *x = (const Real *)plan.x +
                            v_min_u32(first + i * GPU_THREADS, count - 1) * plan.stride * PARTS;
            ranks[i] = rank_of(x[0], PARTS == 2 ? x[1] : Real(0), plan.least);
        }
        UNROLL
        for (uint32_t i = 0; i < BATCH; i++) {
            index = ranks[i] > best ? first + i * GPU_THREADS : index;
            best = ranks[i] > best ? ranks[i] : best;
        }
    }
    return {best, v_min_u32(index, count - 1)};
}

KERNEL(iamax_search, gpu_iamax_args, 6)
{
    const iso_dtype dtype = args.plan.dtype;
    const gpu_candidate best = best_of_block(dtype == ISO_F32   ? best_of_thread<float, 1>(args)
                                             : dtype == ISO_F64 ? best_of_thread<double, 1>(args)
                                             : dtype == ISO_C64 ? best_of_thread<float, 2>(args)
                                                                : best_of_thread<double, 2>(args));
    if (thread_id() == 0 && args.blocks == 1)
        *args.plan.result = best.index;
    else if (thread_id() == 0)
        args.candidates[block_id()] = best;
}

KERNEL(iamax_finish, gpu_iamax_args, 1)
{
    gpu_candidate best = {-1, -1};
    for (uint32_t i = thread_id(); i < args.blocks; i += GPU_THREADS)
        best = better(best, args.candidates[i]);
    best = best_of_block(best);
    if (thread_id() == 0)
        *args.plan.result = best.index;
}
