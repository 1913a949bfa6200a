/* One pass of a radix sort of index_add's keys, by a digit of their slots. It is stable, so the
 * positions stay in order. Each tile is sorted by itself, and then its keys move to their places.
 *
 * A table has a row for each tile. It first holds how many of the tile's keys have less than each
 * digit, and then the running sums of those down each column. */
#include "gpu/kernels/elements.h"
#include "ops/index/gpu/arguments.h"

constexpr uint32_t TILE = 1U << INDEX_RADIX_TILE_BITS;
constexpr uint32_t OWN = TILE / GPU_THREADS; /* the keys of a thread, and the bins of a round */
constexpr uint32_t ROUND_BITS = INDEX_RADIX_TILE_BITS - GPU_THREAD_BITS;
constexpr uint32_t TAG_BITS = INDEX_RADIX_TILE_BITS + INDEX_MOST_DIGIT_BITS + ROUND_BITS;

/* With a gap after each 32 words, threads that take OWN neighbours each use all the banks. */
DEVICE uint32_t padded(uint32_t i) { return i + i / 32; }

DEVICE uint64_t key_at(const gpu_index_radix_args &args, int64_t at)
{
    return args.from ? args.from[at] : index_key(&args.plan, at);
}

DEVICE uint32_t digit_of(const gpu_index_radix_args &args, uint64_t key)
{
    return (uint32_t)(key >> args.shift) & ((1U << args.bits) - 1);
}

DEVICE uint32_t *table_row(const gpu_index_radix_args &args, int64_t tile)
{
    return args.table + tile * ((1 << args.bits) + 1);
}

/* The sum of the earlier threads' counts. */
DEVICE uint32_t count_before(uint32_t count, uint32_t *warp_counts)
{
    uint32_t before = 0;
    UNROLL
    for (uint32_t bit = 1; bit < 32; bit *= 2) {
        const uint32_t other = v_bits(shuffle_xor(v_float(count), bit));
        before += thread_id() & bit ? other : 0;
        count += other;
    }
    if (thread_id() % 32 == 0)
        warp_counts[thread_id() / 32] = count;
    barrier();
    UNROLL
    for (uint32_t warp = 0; warp < GPU_THREADS / 32; warp++)
        before += warp < thread_id() / 32 ? warp_counts[warp] : 0;
    return before;
}

/* Sorts the tags by ROUND_BITS of their bits. Each thread has a counter for each bin. */
DEVICE void sort_round(uint32_t *tags, uint32_t *counters, uint32_t *warp_counts, uint32_t shift)
{
    const uint32_t thread = thread_id();
    uint32_t own[OWN]; /* a tag, and above it the number of earlier ones in its counter */
    UNROLL
    for (uint32_t bin = 0; bin < OWN; bin++)
        counters[padded(bin * GPU_THREADS + thread)] = 0;
    UNROLL
    for (uint32_t i = 0; i < OWN; i++) {
        const uint32_t tag = tags[padded(thread * OWN + i)];
        own[i] = tag | counters[padded((tag >> shift) % OWN * GPU_THREADS + thread)]++ << TAG_BITS;
    }
    barrier();
    uint32_t *neighbours = counters + padded(thread * OWN);
    uint32_t counts[OWN];
    uint32_t total = 0;
    UNROLL
    for (uint32_t i = 0; i < OWN; i++)
        total += counts[i] = neighbours[i];
    total = count_before(total, warp_counts);
    UNROLL
    for (uint32_t i = 0; i < OWN; i++) {
        neighbours[i] = total;
        total += counts[i];
    }
    barrier();
    UNROLL
    for (uint32_t i = 0; i < OWN; i++) {
        const uint32_t start = counters[padded((own[i] >> shift) % OWN * GPU_THREADS + thread)];
        tags[padded(start + (own[i] >> TAG_BITS))] = own[i] % (1U << TAG_BITS);
    }
    barrier();
}

/* It sorts tags, which have a key's digit above its place in the tile. A place past the end repeats
 * the greatest digit, and so stays last. */
KERNEL(index_radix_tiles, gpu_index_radix_args, 4)
{
    SHARED uint32_t tags[TILE + TILE / 32];
    SHARED uint32_t counters[TILE + TILE / 32];
    SHARED uint32_t warp_counts[GPU_THREADS / 32];
    const int64_t tile = args.first + block_id();
    const int64_t start = tile * TILE;
    const auto count = (uint32_t)v_min_u64(args.plan.count - start, TILE);
    UNROLL_LONG
    for (uint32_t i = 0; i < OWN; i++) {
        const uint32_t at = i * GPU_THREADS + thread_id();
        const uint64_t key = key_at(args, start + v_min_u32(at, count - 1));
        tags[padded(at)] = digit_of(args, at < count ? key : UINT64_MAX) * TILE + at;
    }
    barrier();
    NO_UNROLL
    for (uint32_t bit = 0; bit < args.bits; bit += ROUND_BITS)
        sort_round(tags, counters, warp_counts, INDEX_RADIX_TILE_BITS + bit);
    UNROLL_LONG
    for (uint32_t i = 0; i < OWN; i += 4) {
        uint64_t keys[4];
        UNROLL
        for (uint32_t k = 0; k < 4; k++) {
            const uint32_t tag = tags[padded((i + k) * GPU_THREADS + thread_id())];
            keys[k] = key_at(args, start + v_min_u32(tag % TILE, count - 1));
        }
        UNROLL
        for (uint32_t k = 0; k < 4; k++) {
            const uint32_t at = (i + k) * GPU_THREADS + thread_id();
            if (at < count)
                args.tiles[start + at] = keys[k];
        }
    }
    NO_UNROLL
    for (uint32_t digit = thread_id(); digit <= 1U << args.bits; digit += GPU_THREADS) {
        uint32_t less = 0;
        NO_UNROLL
        for (uint32_t step = TILE / 2; step; step /= 2)
            less += tags[padded(less + step - 1)] < digit * TILE ? step : 0;
        less += tags[padded(less)] < digit * TILE;
        table_row(args, tile)[digit] = v_min_u32(less, count);
    }
}

/* A block takes a few columns of the table, and each of its threads a stretch of one. */
KERNEL(index_radix_sums, gpu_index_radix_args, 4)
{
    constexpr uint32_t STRETCHES = GPU_THREADS / INDEX_RADIX_COLUMNS;
    constexpr uint32_t BATCH = 8;
    SHARED uint32_t totals[GPU_THREADS];
    const auto tiles = (uint32_t)((args.plan.count + TILE - 1) / TILE);
    const uint32_t length = (tiles + STRETCHES - 1) / STRETCHES;
    const uint32_t column = (uint32_t)(args.first + block_id()) * INDEX_RADIX_COLUMNS +
                            thread_id() % INDEX_RADIX_COLUMNS;
    const uint32_t begin = thread_id() / INDEX_RADIX_COLUMNS * length;
    const uint32_t end = column <= 1U << args.bits ? v_min_u32(begin + length, tiles) : 0;
    uint32_t total = 0;
    NO_UNROLL
    for (int writes = 0; writes < 2; writes++) {
        NO_UNROLL
        for (uint32_t tile = begin; tile < end; tile += BATCH) {
            uint32_t counts[BATCH];
            UNROLL
            for (uint32_t i = 0; i < BATCH; i++)
                counts[i] = tile + i < end ? table_row(args, tile + i)[column] : 0;
            UNROLL
            for (uint32_t i = 0; i < BATCH; i++) {
                total += counts[i];
                if (writes && tile + i < end)
                    table_row(args, tile + i)[column] = total;
            }
        }
        if (writes)
            return;
        totals[thread_id()] = total;
        barrier();
        total = 0;
        for (uint32_t i = thread_id() % INDEX_RADIX_COLUMNS; i < thread_id();
             i += INDEX_RADIX_COLUMNS)
            total += totals[i];
    }
}

/* Before a key come those of later tiles that have a lesser digit, those of earlier tiles that have
 * no greater one, and those before it in its own tile. */
KERNEL(index_radix_move, gpu_index_radix_args, 4)
{
    SHARED uint32_t others[1U << INDEX_MOST_DIGIT_BITS];
    const int64_t tile = args.first + block_id();
    const int64_t start = tile * TILE;
    const auto count = (uint32_t)v_min_u64(args.plan.count - start, TILE);
    uint64_t keys[OWN];
    UNROLL
    for (uint32_t i = 0; i < OWN; i++)
        keys[i] = args.tiles[start + v_min_u32(i * GPU_THREADS + thread_id(), count - 1)];
    for (uint32_t digit = thread_id(); digit < 1U << args.bits; digit += GPU_THREADS)
        others[digit] = table_row(args, (args.plan.count - 1) / TILE)[digit] -
                        table_row(args, tile)[digit] +
                        (tile ? table_row(args, tile - 1)[digit + 1] : 0);
    barrier();
    UNROLL
    for (uint32_t i = 0; i < OWN; i++) {
        const uint32_t at = i * GPU_THREADS + thread_id();
        if (at < count)
            args.to[others[digit_of(args, keys[i])] + at] = keys[i];
    }
}
