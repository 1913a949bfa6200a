/* arguments.h says how these kernels share the work. Key is uint64_t for 64-bit dtypes. */
#include "ops/sample/gpu/select.h"

/* One thread's entries of a row of x: `first`, and each `step` later, up to `end`. */
template <class Key, int COUNT>
DEVICE void load_entries(entry_for<Key> (&entries)[COUNT], const gpu_topk_args &args,
                         const iso_dim &at, uint32_t first, uint32_t step, uint32_t end)
{
    const iso_topk_plan &plan = args.plan;
    const char *row = operand_at(&plan.rows, TOPK_X, plan.form.dtype, at.x);
    const int size = dtype_bytes(plan.form.dtype);
    Key bits[COUNT];
    if (sizeof(Key) == 8 || size == 4)
        load_words<Key>(bits, row, plan.form.stride, first, step, end, Key());
    else if (size == 2)
        load_words<uint16_t>(bits, row, plan.form.stride, first, step, end, Key());
    else
        load_words<uint8_t>(bits, row, plan.form.stride, first, step, end, Key());
    UNROLL
    for (uint32_t i = 0; i < COUNT; i++) {
        const uint32_t index = first + i * step;
        const auto entry = entry_of(v_rank_key(bits[i], plan.ranking), index, args.index_bits);
        entries[i] = index < end ? entry : 0;
    }
}

template <class Entry> DEVICE void order_pair(Entry &first, Entry &second)
{
    const Entry high = greater_of(first, second);
    second = lesser_of(first, second);
    first = high;
}

/* Batcher's odd-even merge sort. */
template <class Entry> DEVICE void sort_eight(Entry (&e)[8])
{
    constexpr uint8_t PAIRS[] = {001, 023, 045, 067, 002, 013, 046, 057, 012, 056,
                                 004, 015, 026, 037, 024, 035, 012, 034, 056};
    UNROLL
    for (int i = 0; i < 19; i++)
        order_pair(e[PAIRS[i] / 8], e[PAIRS[i] % 8]);
}

/* A lane's entries, from the greatest down. */
template <class Entry> struct queue {
    Entry entries[TOPK_PER_LANE], last;

    MEMBER void insert(Entry entry)
    {
        last = entry;
        order_pair(entries[TOPK_PER_LANE - 1], last);
        UNROLL
        for (int i = TOPK_PER_LANE - 1; i > 0; i--)
            order_pair(entries[i - 1], entries[i]);
    }

    /* Takes the team's best entry `count` times. Member i gets the i-th, or else 0. */
    MEMBER Entry deal(uint32_t count, uint32_t team)
    {
        Entry dealt = 0;
        for (uint32_t turn = 0; turn < count; turn++) {
            Entry best = entries[0];
            UNROLL
            for (uint32_t bit = 1; bit < 32; bit *= 2)
                if (bit < team)
                    best = greater_of(best, shuffled(best, bit));
            dealt = turn == (thread_id() & (team - 1)) ? best : dealt;
            const bool won = best == entries[0];
            UNROLL
            for (int i = 0; i < TOPK_PER_LANE - 1; i++)
                entries[i] = either(won, entries[i + 1], entries[i]);
            entries[TOPK_PER_LANE - 1] = either(won, last, entries[TOPK_PER_LANE - 1]);
            last = either(won, Entry(), last);
        }
        return dealt;
    }
};

/* Each lane of a team sorts its own entries, and the team deals out the best. If the row is longer
 * than a warp holds, k is at most 32. Then each lane takes what it was dealt into the next step. */
template <class Key> DEVICE void rank_short(const gpu_topk_args &args)
{
    using Entry = entry_for<Key>;
    const iso_topk_plan &plan = args.plan;
    const uint32_t team = 1U << args.team_bits;
    const uint32_t member = thread_id() & (team - 1);
    const int64_t row = ((args.first + block_id()) * GPU_THREADS + thread_id()) >> args.team_bits;
    const bool exists = row < plan.rows.count;
    const iso_dim at = iso_layout_offsets(&plan.rows, TOPK_OPERANDS, exists ? row : 0);
    const auto k = (uint32_t)plan.k;
    const auto length = (uint32_t)args.length;
    Entry dealt = 0;
    NO_UNROLL
    for (uint32_t start = 0; start < length; start += TOPK_PER_WARP) {
        queue<Entry> own;
        load_entries<Key>(own.entries, args, at, start + member, team, length);
        sort_eight(own.entries);
        own.last = 0;
        if (start)
            own.insert(dealt);
        for (uint32_t first = 0; first < k; first += team) {
            dealt = own.deal(lesser_of(team, k - first), team);
            if (exists && dealt && start + TOPK_PER_WARP >= length)
                store_ranked(&plan, &at, first + member, index_of(dealt, args.index_bits));
        }
    }
}

/* A bitonic sort, from the greatest down. A place from `count` on acts as the least entry. */
template <class Entry> DEVICE void sort_shared(Entry *list, uint32_t count)
{
    for (uint32_t size = 2; size < 2 * count; size *= 2) {
        for (uint32_t apart = size / 2; apart; apart /= 2) {
            for (uint32_t pair = thread_id();; pair += GPU_THREADS) {
                const uint32_t first = 2 * pair - (pair & (apart - 1));
                const uint32_t second = first ^ (2 * apart == size ? size - 1 : apart);
                if (first >= count)
                    break;
                if (second < count)
                    order_pair(list[first], list[second]);
            }
            barrier();
        }
    }
}

template <class Entry>
DEVICE void store_entry(const gpu_topk_args &args, const iso_dim &at, int64_t piece, int64_t rank,
                        Entry entry)
{
    if (args.to)
        ((Entry *)args.to)[piece * args.kept + rank] = entry;
    else
        store_ranked(&args.plan, &at, rank, index_of(entry, args.index_bits));
}

template <class Key> DEVICE void keep_best(const gpu_topk_args &args)
{
    using Entry = entry_for<Key>;
    constexpr uint32_t TILE = TOPK_TILE_BYTES / sizeof(Entry);
    SHARED Entry list[TILE];
    SHARED uint32_t listed;
    const int64_t piece = args.first + block_id();
    const int64_t row = piece / args.pieces;
    const uint32_t first = (uint32_t)(piece - row * args.pieces) * TILE + thread_id();
    const iso_dim at = iso_layout_offsets(&args.plan.rows, TOPK_OPERANDS, args.first_row + row);
    const auto kept = (uint32_t)args.kept;
    Entry entries[TILE / GPU_THREADS];
    if (args.from)
        load_words<Entry>(entries, (const char *)((const Entry *)args.from + row * args.length), 1,
                          first, GPU_THREADS, (uint32_t)args.length, Entry());
    else
        load_entries<Key>(entries, args, at, first, GPU_THREADS, (uint32_t)args.length);
    const auto each = [&](auto visit) {
        UNROLL
        for (const Entry entry : entries)
            visit(entry);
    };

    /* The threads' best entries are enough for a small k, so the least of them is a first bound. */
    summary<Entry> all = {0, 0, 0};
    each([&](Entry entry) { all.add({0, entry, entry != 0}); });
    all.low = kept <= GPU_THREADS ? all.high : 0;
    if (thread_id() == 0)
        listed = 0;
    all = block_summary(all);
    Entry bound = 1;
    if (all.total > kept)
        bound = select_bound(greater_of(all.low, bound), all.high, kept, false, each,
                             [](Entry) { return 1; });
    each([&](Entry entry) {
        if (entry >= bound)
            list[shared_add(&listed, 1)] = entry;
    });
    barrier();
    const uint32_t count = listed;
    if (args.sorts)
        sort_shared(list, count);
    for (uint32_t rank = thread_id(); rank < kept; rank += GPU_THREADS)
        store_entry(args, at, piece, rank, rank < count ? list[rank] : 0);
}

/* A thread takes one place of a merged run, and finds by bisection how many entries before it come
 * from the first run. A run that a row lacks is all 0. */
template <class Key> DEVICE void merge_runs(const gpu_topk_args &args)
{
    using Entry = entry_for<Key>;
    const int64_t block = args.first + block_id();
    const int64_t blocks = (args.kept + GPU_THREADS - 1) / GPU_THREADS;
    const int64_t piece = block / blocks;
    const int64_t rank = (block - piece * blocks) * GPU_THREADS + thread_id();
    if (rank >= args.kept)
        return;
    const int64_t row = piece / args.pieces;
    const int64_t start = (piece - row * args.pieces) * 2 * args.run;
    const Entry *a = (const Entry *)args.from + row * args.length + start;
    const Entry *b = a + args.run;
    const int64_t b_count = start + args.run < args.length ? args.run : 0;
    int64_t low = lesser_of(greater_of<int64_t>(rank - b_count, 0), args.run);
    for (int64_t high = lesser_of(rank, args.run); low < high;) {
        const int64_t middle = (low + high) / 2;
        if (a[middle] >= b[rank - middle - 1])
            low = middle + 1;
        else
            high = middle;
    }
    store_entry(
        args, iso_layout_offsets(&args.plan.rows, TOPK_OPERANDS, args.first_row + row), piece, rank,
        greater_of<Entry>(low < args.run ? a[low] : 0, rank - low < b_count ? b[rank - low] : 0));
}

#define DEFINE_KERNELS(width, Key)                                                                 \
    KERNEL(topk_short_##width, gpu_topk_args, 4) { rank_short<Key>(args); }                        \
    KERNEL(topk_tiles_##width, gpu_topk_args, 3) { keep_best<Key>(args); }                         \
    KERNEL(topk_merge_##width, gpu_topk_args, 4) { merge_runs<Key>(args); }

DEFINE_KERNELS(narrow, uint32_t)
DEFINE_KERNELS(wide, uint64_t)
