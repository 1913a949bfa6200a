#include "ops/matmul/gpu/gather.h"

#include "ops/matmul/gpu/arguments.h"

GATHER_KERNELS(GPU_DECLARE_KERNEL)

/* A smaller c is spread over more threads. */
enum { LEAST_FOR_VECTORS = 1 << 16 };

static int64_t width_of(const iso_matmul_plan *plan)
{
    const int64_t width = plan->dtype == ISO_F64 ? 2 : 4;
    return plan->b.size % width || iso_matmul_sum_count(plan) < LEAST_FOR_VECTORS ? 1 : width;
}

static gpu_kernel *kernel_for(const iso_matmul_plan *plan)
{
    static gpu_kernel *const kernels[] = {GATHER_KERNELS(GPU_KERNEL_ENTRY)};
    return kernels[2 * (plan->dtype == ISO_F64) + (width_of(plan) > 1)];
}

iso_status iso_matmul_load_gather(iso_stream *stream, const iso_matmul_plan *plan)
{
    return iso_gpu_load(stream, kernel_for(plan), NULL);
}

iso_status iso_matmul_gather(iso_stream *stream, const iso_matmul_plan *plan, void *sums,
                             int64_t pieces, bool by_runs)
{
    gpu_gather_args args = {.plan = *plan,
                            .sums = sums,
                            .count = iso_matmul_sum_count(plan),
                            .pieces = (uint32_t)pieces,
                            .panel_pieces = by_runs ? MATMUL_PANEL_RUNS : 1};
    while ((int64_t)args.panel_pieces << args.panel_bits < pieces)
        args.panel_bits++;
    args.leaves = (uint32_t)plan->parts << args.panel_bits;

    const int64_t vectors = args.count / width_of(plan);
    const int64_t enough = (int64_t)iso_gpu_device(stream->device)->processors * 2 * GPU_THREADS;
    while (args.leaves > (by_runs ? 1 : GPU_GATHER_BATCH) && vectors << args.slice_bits < enough &&
           1 << args.slice_bits < GPU_THREADS) {
        args.leaves /= 2;
        args.slice_bits++;
    }
    return iso_gpu_launch_all(stream, kernel_for(plan),
                              ceil_div(vectors, GPU_THREADS >> args.slice_bits), &args,
                              &args.first);
}
