/* Sorts index_add's keys. They all differ, so any sort gives the same order. */
#include "gpu/kernels/port.h"
#include "ops/index/gpu/arguments.h"

/* A bitonic sort, in which each thread compares one pair in each step. */
KERNEL(index_sort_tiles, gpu_index_tiles_args, 6)
{
    constexpr uint32_t TILE = 1U << INDEX_TILE_BITS;
    SHARED uint64_t keys[TILE];
    const uint32_t thread = thread_id();
    const int64_t start = (args.first + block_id()) * TILE;
    UNROLL
    for (uint32_t i = 0; i < TILE; i += GPU_THREADS) {
        const int64_t position = start + i + thread;
        keys[i + thread] =
            position < args.plan.count ? index_key(&args.plan, position) : UINT64_MAX;
    }
    barrier();
    UNROLL_LONG
    for (uint32_t run = 1; run < TILE; run *= 2) {
        UNROLL_LONG
        for (uint32_t gap = run; gap; gap /= 2) {
            const uint32_t low = 2 * thread - (thread & (gap - 1));
            const uint32_t high = low ^ (gap == run ? 2 * gap - 1 : gap);
            const uint64_t a = keys[low];
            const uint64_t b = keys[high];
            keys[low] = a < b ? a : b;
            keys[high] = a < b ? b : a;
            /* With a gap of up to 32, a warp keeps to its own 64 keys. */
            if (gap > 32 || (gap == 1 && run >= 32))
                barrier();
            else
                warp_barrier();
        }
    }
    UNROLL
    for (uint32_t i = 0; i < TILE; i += GPU_THREADS)
        if (start + i + thread < args.plan.count)
            args.keys[start + i + thread] = keys[i + thread];
}

/* How many keys are less than `key`, in the runs that one thread searches. The searches go in step,
 * so their loads overlap. A place past the end reads the last key, and is cut back afterwards. */
DEVICE uint32_t count_less(const gpu_index_merge_args &args, uint64_t first_run, uint64_t key)
{
    constexpr uint32_t RUNS = 1U << INDEX_SEARCH_BITS;
    const uint32_t last = args.count - 1;
    uint32_t starts[RUNS];
    uint32_t places[RUNS];
    UNROLL
    for (uint32_t i = 0; i < RUNS; i++)
        places[i] = starts[i] = (uint32_t)v_min_u64((first_run + i) << args.run_bits, args.count);
    NO_UNROLL
    for (uint32_t step = 1U << args.run_bits >> 1; step; step /= 2) {
        UNROLL
        for (uint32_t i = 0; i < RUNS; i++)
            places[i] += args.from[v_min_u32(places[i] + step - 1, last)] < key ? step : 0;
    }
    uint32_t less = 0;
    UNROLL
    for (uint32_t i = 0; i < RUNS; i++) {
        const uint32_t place = places[i] + (args.from[v_min_u32(places[i], last)] < key);
        less += v_min_u32(place, args.count) - starts[i];
    }
    return less;
}

/* A key's new place is the number of keys that are less. A warp takes neighbouring keys, whose
 * searches read the same lines of cache. A key's team has one thread in each of several warps. */
KERNEL(index_sort_merge, gpu_index_merge_args, 4)
{
    SHARED uint32_t counts[GPU_THREADS];
    const uint32_t key_bits = GPU_THREAD_BITS - args.team_bits;
    const uint32_t member = thread_id() >> key_bits;
    const auto at =
        (uint32_t)((args.first + block_id()) << key_bits) + thread_id() % (1U << key_bits);
    const uint32_t merged_bits = INDEX_SEARCH_BITS + args.team_bits;
    const uint64_t first_run = at >> args.run_bits >> merged_bits << merged_bits;
    const uint64_t key = args.from[v_min_u32(at, args.count - 1)];
    counts[thread_id()] = count_less(args, first_run + (member << INDEX_SEARCH_BITS), key);
    barrier();
    if (member || at >= args.count)
        return;
    uint64_t place = first_run << args.run_bits;
    for (uint32_t i = thread_id(); i < GPU_THREADS; i += 1U << key_bits)
        place += counts[i];
    args.to[place] = key;
}
