/* Sums the segments of index_add. ops/index/gpu/arguments.h describes the levels. */
#include "gpu/kernels/elements.h"
#include "gpu/kernels/sums.h"
#include "ops/index/gpu/segments.h"

/* ---- Elements ---- */

template <class Sum> DEVICE Sum widened(iso_dtype dtype, unsigned_of<sizeof(Sum)> bits)
{
    if constexpr (is_float<Sum> && sizeof(Sum) == 4)
        return dtype == ISO_F32 ? v_float(bits) : half_first(dtype, bits);
    else
        return same_bits<Sum>(bits);
}

template <class Sum> DEVICE unsigned_of<sizeof(Sum)> narrowed(iso_dtype dtype, Sum value)
{
    if constexpr (!is_float<Sum>)
        return value;
    else if constexpr (sizeof(Sum) == 8)
        return v_bits(v_canonical(value));
    else
        return dtype == ISO_F32 ? v_bits(v_canonical(value)) : half_pack_canonical(dtype, value, 0);
}

/* WIDTH neighbouring elements, which move in one access. 16-bit floats stay in pairs. */
template <iso_dtype DTYPE, class Element, class Sum, int WIDTH> struct elements {
    static constexpr int PER_WORD = sizeof(Element) == 2 && WIDTH > 1 ? 2 : 1;
    using Word = unsigned_of<sizeof(Element) * PER_WORD>;

    pack<Word, WIDTH / PER_WORD> words;

    /* Elements that change no sum. */
    static MEMBER elements identity()
    {
        constexpr Word SIGN = Word(1) << (8 * sizeof(Element) - 1);
        elements result;
        UNROLL
        for (Word &word : result.words.v)
            word = !is_float<Sum> ? 0 : PER_WORD == 2 ? Word(0x80008000) : SIGN;
        return result;
    }

    static MEMBER elements load(const Element *from)
    {
        return {load_global((const decltype(words) *)from)};
    }

    MEMBER Sum operator[](int i) const
    {
        if constexpr (PER_WORD == 2)
            return i % 2 ? half_second(DTYPE, words.v[i / 2]) : half_first(DTYPE, words.v[i / 2]);
        else
            return widened<Sum>(DTYPE, words.v[i]);
    }

    /* Stores these plus `more`. */
    template <class More> MEMBER void store_sum(Element *to, const More &more) const
    {
        decltype(words) result;
        UNROLL
        for (int i = 0; i < WIDTH; i += PER_WORD) {
            if constexpr (PER_WORD == 2)
                result.v[i / 2] =
                    half_pack_canonical(DTYPE, (*this)[i] + more[i], (*this)[i + 1] + more[i + 1]);
            else
                result.v[i] = (Word)narrowed<Sum>(DTYPE, (*this)[i] + more[i]);
        }
        store_global((decltype(words) *)to, result);
    }
};

/* ---- What a thread works on ---- */

struct share {
    uint32_t row;
    int64_t column;       /* its first, within the batch */
    uint32_t step, steps; /* the columns from one access to the next, and how many it has */
};

DEVICE share share_of(const gpu_index_add_args &args, uint32_t width, uint32_t most_steps)
{
    const auto block = (uint64_t)(args.first + block_id());
    const uint64_t rows = args.tiles == 1 ? block : block / args.tiles;
    const uint32_t step = width << args.lane_bits;
    const int64_t column = (int64_t)(block - rows * args.tiles) * step * most_steps +
                           (int64_t)(thread_id() % (1U << args.lane_bits)) * width;
    const auto left = (uint32_t)v_min_u64(column < args.columns ? args.columns - column : 0,
                                          (uint64_t)step * most_steps);
    return {(uint32_t)(rows << (GPU_THREAD_BITS - args.lane_bits)) +
                (thread_id() >> args.lane_bits),
            column, step, ((left + step - 1) / width) >> args.lane_bits};
}

DEVICE iso_dim offsets_of(const gpu_index_add_args &args, int64_t column)
{
    const iso_layout &columns = args.plan.columns;
    column += args.first_column;
    if (columns.ndim == 1)
        return iso_dim_of(0, column * columns.dims[0].y, column * columns.dims[0].x);
    return iso_layout_offsets(&columns, 2, column);
}

/* Indices that are out of range sort last. */
DEVICE bool has_fault(const gpu_index_add_args &args, const sorted_keys &sorted)
{
    return sorted.slot(sorted.count - 1) == (uint64_t)args.plan.slots;
}

DEVICE void report(const gpu_index_add_args &args, const sorted_keys &sorted)
{
    iso_index_fault fault = {0, 0};
    if (has_fault(args, sorted)) {
        const uint64_t key = sorted.keys[sorted.search(args.plan.slots, 0, sorted.position_bits)];
        const int64_t position = key_position(&args.plan, key);
        fault = {position + 1, index_at(&args.plan, position)};
    }
    if (args.plan.status)
        *args.plan.status = fault.status;
    else
        *args.fault = fault;
}

/* ---- The first level ---- */

template <iso_dtype DTYPE, class Element, class Sum, int WIDTH> struct first_level {
    using vector = elements<DTYPE, Element, Sum, WIDTH>;
    static constexpr uint32_t BATCH = INDEX_GROUP / 4, ALONE_BATCH = INDEX_STEPS / 2;

    /* A segment of one row, where the columns are one axis. The loads of several steps overlap. */
    static MEMBER void add_alone(const gpu_index_add_args &args, const share &own, uint64_t key)
    {
        const iso_index_plan &plan = args.plan;
        const int64_t column = args.first_column + own.column;
        const int64_t x_stride = WIDTH > 1 ? 1 : plan.columns.dims[0].y;
        const int64_t value_stride = WIDTH > 1 ? 1 : plan.columns.dims[0].x;
        Element *x =
            (Element *)plan.columns.y + key_slot(&plan, key) * plan.slot_stride + column * x_stride;
        const Element *values = (const Element *)plan.columns.x +
                                key_position(&plan, key) * plan.position_stride +
                                column * value_stride;
        NO_UNROLL
        for (uint32_t done = 0; done < own.steps; done += ALONE_BATCH) {
            vector before[ALONE_BATCH] = {};
            vector more[ALONE_BATCH] = {};
            UNROLL
            for (uint32_t i = 0; i < ALONE_BATCH; i++) {
                if (done + i < own.steps) {
                    before[i] = vector::load(x + x_stride * own.step * (done + i));
                    more[i] = vector::load(values + value_stride * own.step * (done + i));
                }
            }
            UNROLL
            for (uint32_t i = 0; i < ALONE_BATCH; i++)
                if (done + i < own.steps)
                    before[i].store_sum(x + x_stride * own.step * (done + i), more[i]);
        }
    }

    /* A group is up to four batches, which are summed as (0 + 1) + (2 + 3). */
    static MEMBER void sum_group(const gpu_index_add_args &args, const row_group &group,
                                 const Element *values, Sum *totals)
    {
        Sum earlier[WIDTH];
        UNROLL
        for (int k = 0; k < WIDTH; k++)
            totals[k] = earlier[k] = sum_identity<Sum>;
        NO_UNROLL
        for (uint32_t done = 0; done < group.size; done += BATCH) {
            uint32_t positions[BATCH];
            vector rows[BATCH];
            UNROLL
            for (uint32_t i = 0; i < BATCH; i++)
                positions[i] = (uint32_t)key_position(
                    &args.plan, args.keys[group.begin + v_min_u32(done + i, group.size - 1)]);
            UNROLL
            for (uint32_t i = 0; i < BATCH; i++) {
                rows[i] = vector::identity();
                if (done + i < group.size)
                    rows[i] = vector::load(values + positions[i] * args.plan.position_stride);
            }
            UNROLL
            for (int k = 0; k < WIDTH; k++) {
                Sum terms[BATCH];
                UNROLL
                for (uint32_t i = 0; i < BATCH; i++)
                    terms[i] = rows[i][k];
                if (done == 2 * BATCH) {
                    earlier[k] = totals[k];
                    totals[k] = sum_identity<Sum>;
                }
                totals[k] += pairwise<BATCH>(terms);
            }
        }
        UNROLL
        for (int k = 0; k < WIDTH; k++)
            totals[k] += earlier[k];
    }

    static MEMBER void add_group(const gpu_index_add_args &args, const share &own,
                                 const row_group &group)
    {
        const iso_index_plan &plan = args.plan;
        NO_UNROLL
        for (uint32_t step = group.rank; step < own.steps; step += group.size) {
            const int64_t column = own.column + (int64_t)step * own.step;
            const iso_dim at = offsets_of(args, column);
            Element *x = (Element *)plan.columns.y + (int64_t)group.slot * plan.slot_stride + at.y;
            vector before = {};
            if (group.is_whole)
                before = vector::load(x);
            Sum totals[WIDTH];
            sum_group(args, group, (const Element *)plan.columns.x + at.x, totals);
            if (group.is_whole) {
                before.store_sum(x, totals);
                continue;
            }
            Sum *to = (Sum *)args.to + column +
                      scratch_row(group.begin, INDEX_GROUP_BITS, group.is_first) * args.columns;
            UNROLL
            for (int k = 0; k < WIDTH; k++)
                to[k] = totals[k];
        }
    }

    static MEMBER void run(const gpu_index_add_args &args)
    {
        const sorted_keys sorted(args);
        if (args.first + block_id() == 0 && thread_id() == 0)
            report(args, sorted);
        const share own = share_of(args, WIDTH, INDEX_STEPS);
        if (own.row >= sorted.count)
            return;
        const uint64_t key = sorted.keys[own.row];
        const uint64_t slot = key >> sorted.position_bits;
        const bool is_first = sorted.slot(own.row - 1) != slot;
        const bool is_last = sorted.slot(own.row + 1) != slot;
        if (has_fault(args, sorted) || !own.steps)
            return;
        if (is_first && is_last && args.plan.columns.ndim == 1) {
            add_alone(args, own, key);
            return;
        }
        const uint32_t start = is_first ? own.row : sorted.start(slot, own.row);
        if ((own.row - start) % INDEX_GROUP < own.steps)
            add_group(args, own, group_of(sorted, slot, start, own.row, 0, INDEX_GROUP_BITS));
    }
};

/* ---- The first level, for a few columns ---- */

template <class Sum>
DEVICE void add_to_slot(const gpu_index_add_args &args, uint64_t slot, int64_t offset, Sum total)
{
    const iso_index_plan &plan = args.plan;
    const auto size = (uint32_t)dtype_bytes(plan.dtype);
    char *x = (char *)plan.columns.y + ((int64_t)slot * plan.slot_stride + offset) * size;
    const Sum before = widened<Sum>(plan.dtype, load_bits(x, size));
    store_bits(x, size, narrowed<Sum>(plan.dtype, before + total));
}

/* A block takes a window of keys. Each thread loads values, and the groups are then added up in
 * shared memory, a level of pairs at a time. */
template <class Sum>
DEVICE void narrow_level(const gpu_index_add_args &args, uint64_t *slots, Sum *sums,
                         uint32_t *shared)
{
    constexpr uint32_t OWN = INDEX_WINDOW / GPU_THREADS;
    const iso_index_plan &plan = args.plan;
    const sorted_keys sorted(args);
    const uint32_t first = (uint32_t)(args.first + block_id()) * INDEX_WINDOW_STEP;
    if (!first && !thread_id())
        report(args, sorted);
    uint32_t positions[OWN];
    UNROLL
    for (uint32_t i = 0, at = thread_id(); i < OWN; i++, at += GPU_THREADS) {
        positions[i] =
            (uint32_t)key_position(&plan, sorted.keys[v_min_u32(first + at, sorted.count - 1)]);
        slots[at] = sorted.slot(first + at);
    }
    if (has_fault(args, sorted))
        return;
    const uint32_t earlier = first - start_by_block(sorted, first, shared);
    uint32_t ranks[OWN]; /* within the segment */
    UNROLL
    for (uint32_t i = 0, at = thread_id(); i < OWN; i++, at += GPU_THREADS) {
        uint32_t start = 0;
        NO_UNROLL
        for (uint32_t step = INDEX_WINDOW / 2; step; step /= 2)
            start += slots[start + step - 1] < slots[at] ? step : 0;
        ranks[i] = start ? at - start : at + earlier;
    }
    const auto size = (uint32_t)dtype_bytes(plan.dtype);
    NO_UNROLL
    for (int64_t column = 0; column < args.columns; column++) {
        const iso_dim offsets = offsets_of(args, column);
        Sum totals[OWN];
        UNROLL
        for (uint32_t i = 0; i < OWN; i++) {
            const int64_t offset = positions[i] * plan.position_stride + offsets.x;
            totals[i] = widened<Sum>(plan.dtype,
                                     load_bits((const char *)plan.columns.x + offset * size, size));
        }
        NO_UNROLL
        for (uint32_t gap = 1; gap < INDEX_GROUP; gap *= 2) {
            UNROLL
            for (uint32_t i = 0, at = thread_id(); i < OWN; i++, at += GPU_THREADS)
                if ((ranks[i] & (2 * gap - 1)) == gap)
                    sums[at] = totals[i];
            barrier();
            UNROLL
            for (uint32_t i = 0, at = thread_id(); i < OWN; i++, at += GPU_THREADS)
                if (!(ranks[i] & (2 * gap - 1)) && at + gap < INDEX_WINDOW &&
                    slots[at + gap] == slots[at])
                    totals[i] += sums[at + gap];
        }
        UNROLL
        for (uint32_t i = 0, at = thread_id(); i < OWN; i++, at += GPU_THREADS) {
            if (ranks[i] % INDEX_GROUP || at >= INDEX_WINDOW_STEP || first + at >= sorted.count)
                continue;
            if (!ranks[i] && slots[at + INDEX_GROUP] != slots[at])
                add_to_slot(args, slots[at], offsets.y, totals[i]);
            else
                ((Sum *)
                     args.to)[scratch_row(first + at, INDEX_GROUP_BITS, !ranks[i]) * args.columns +
                              column] = totals[i];
        }
        barrier();
    }
}

/* ---- The levels above ---- */

/* `rows` points into the group's window of scratch. Each later row lies one window on. */
template <class Sum>
DEVICE Sum sum_scratch(const row_group &group, const Sum *rows, uint32_t columns)
{
    constexpr uint32_t BATCH_BITS = sizeof(Sum) == 4 ? 5 : 4;
    constexpr uint32_t BATCH = 1U << BATCH_BITS;
    constexpr uint32_t LEVELS = INDEX_UPPER_GROUP_BITS - BATCH_BITS + 1;
    Sum pending[LEVELS] = {}; /* one for each set bit of the count of batches */
    uint32_t batches = 0;
    NO_UNROLL
    for (uint32_t done = 0; done < group.size; done += BATCH, batches++) {
        Sum terms[BATCH];
        UNROLL
        for (uint32_t i = 0; i < BATCH; i++) {
            const uint32_t offset = (!i && !done && group.is_first ? 1 : 2 * i) * columns;
            terms[i] = sum_identity<Sum>;
            if (done + i < group.size)
                terms[i] = rows[offset];
        }
        rows += (size_t)2 * BATCH * columns;
        Sum total = pairwise<BATCH>(terms);
        const auto merges = (uint32_t)count_trailing_zeros(~batches);
        UNROLL
        for (uint32_t level = 0; level < LEVELS; level++) {
            total = level < merges ? pending[level] + total : total;
            pending[level] = either(level == merges, total, pending[level]);
        }
    }
    Sum total = sum_identity<Sum>;
    UNROLL
    for (uint32_t level = 0; level < LEVELS; level++)
        total = batches >> level & 1 ? pending[level] + total : total;
    return total;
}

/* Gives false if the level below left nothing in this row of scratch. A segment's first row is an
 * odd one, and that segment reaches its window's end. A later row's segment holds the window's
 * start. */
DEVICE bool find_group(const gpu_index_add_args &args, uint32_t row, row_group *group)
{
    const sorted_keys sorted(args);
    const uint32_t unit = 1U << args.unit_bits;
    const uint32_t window = row / 2 * unit;
    const uint32_t probe = row % 2 ? window + unit - 1 : window;
    const uint64_t slot = sorted.slot(probe);
    const uint64_t before = sorted.slot(probe - unit / 2);
    const uint64_t after = sorted.slot(probe + unit / 2);
    const bool may_be_long = before == slot || after == slot;
    if (has_fault(args, sorted) || probe >= sorted.count || !may_be_long)
        return false;
    const uint32_t start = sorted.start(slot, probe);
    const uint32_t at = window + start % unit;
    if ((start >= window) != row % 2 || sorted.slot(row % 2 ? at + unit : at) != slot)
        return false;
    *group = group_of(sorted, slot, start, at, args.unit_bits, INDEX_UPPER_GROUP_BITS);
    return true;
}

template <class Sum> DEVICE void upper_level(const gpu_index_add_args &args)
{
    const iso_index_plan &plan = args.plan;
    const share own = share_of(args, 1, INDEX_UPPER_STEPS);
    row_group group;
    if (own.row >= index_scratch_rows(plan.count, args.unit_bits) ||
        !find_group(args, own.row, &group))
        return;
    const Sum *rows =
        (const Sum *)args.from + scratch_row(group.begin, args.unit_bits, false) * args.columns;
    NO_UNROLL
    for (uint32_t step = group.rank; step < own.steps; step += group.size) {
        const int64_t column = own.column + (int64_t)step * own.step;
        const Sum total = sum_scratch(group, rows + column, (uint32_t)args.columns);
        if (group.is_whole) {
            add_to_slot(args, group.slot, offsets_of(args, column).y, total);
        } else {
            const int64_t row =
                scratch_row(group.begin, args.unit_bits + INDEX_UPPER_GROUP_BITS, group.is_first);
            ((Sum *)args.to)[row * args.columns + column] = total;
        }
    }
}

#define FIRST_LEVEL(name, dtype, Element, Sum, width)                                              \
    KERNEL(name##_##dtype, gpu_index_add_args, 3)                                                  \
    {                                                                                              \
        first_level<ISO_##dtype, Element, Sum, width>::run(args);                                  \
    }
#define ELEMENTS(dtype, Element, Sum) FIRST_LEVEL(index_add, dtype, Element, Sum, 1)
#define ELEMENTS_AND_VECTORS(dtype, Element, Sum)                                                  \
    ELEMENTS(dtype, Element, Sum)                                                                  \
    FIRST_LEVEL(index_add_vectors, dtype, Element, Sum, 16 / sizeof(Element))
#define BY_SUM(dtype, Sum)                                                                         \
    KERNEL(index_add_narrow_##dtype, gpu_index_add_args, 6)                                        \
    {                                                                                              \
        SHARED uint64_t slots[INDEX_WINDOW];                                                       \
        SHARED Sum sums[INDEX_WINDOW];                                                             \
        SHARED uint32_t found;                                                                     \
        narrow_level(args, slots, sums, &found);                                                   \
    }                                                                                              \
    KERNEL(index_add_upper_##dtype, gpu_index_add_args, 3) { upper_level<Sum>(args); }

ELEMENTS_AND_VECTORS(F16, uint16_t, float)
ELEMENTS_AND_VECTORS(BF16, uint16_t, float)
ELEMENTS_AND_VECTORS(F32, uint32_t, float)
ELEMENTS_AND_VECTORS(F64, uint64_t, double)
ELEMENTS(U8, uint8_t, uint32_t)
ELEMENTS(U16, uint16_t, uint32_t)
ELEMENTS(U32, uint32_t, uint32_t)
ELEMENTS(U64, uint64_t, uint64_t)
BY_SUM(F32, float)
BY_SUM(F64, double)
BY_SUM(U32, uint32_t)
BY_SUM(U64, uint64_t)
