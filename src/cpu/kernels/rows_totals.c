#include "cpu/kernels/rows_totals.h"

#include "runtime/sizes.h"

/* The blocks that a power of two lacks count as the identity. */
ISO_MATH void join_blocks(total_kind kind, bool along, vf32 *totals, int64_t blocks, int64_t lines)
{
    for (; blocks > 1; blocks = (blocks + 1) / 2) {
        for (int64_t line = 0; line < lines; line++) {
            const vf32 *from = totals + line;
            vf32 *to = totals + line;
            for (int64_t i = 0; i < blocks / 2; i++, from += 2 * lines, to += lines)
                *to = total_join(kind, along, from[0], from[lines]);
            if (blocks % 2)
                *to = total_join(kind, along, *from, total_identity(kind));
        }
    }
}

/* Each line's lanes become one. The last line fills those that are left over. */
ISO_MATH void fold_lines(total_kind kind, vf32 *totals, int64_t lines)
{
    for (int lanes = 4 * LANES / kind.size; lanes > 1; lanes /= 2, lines = (lines + 1) / 2)
        for (int64_t i = 0; i < lines; i += 2)
            totals[i / 2] = total_pairs(kind, totals[i], totals[min_i64(i + 1, lines - 1)]);
}

ISO_MATH void collapse(total_kind kind, const row_tile *tile, vf32 *totals)
{
    const int64_t blocks = ceil_div(tile->steps, ROW_BLOCK);
    if (tile->along) {
        join_blocks(kind, true, totals, blocks, tile->lines);
        fold_lines(kind, totals, tile->lines);
    } else {
        join_blocks(kind, false, totals, blocks, tile->lines);
    }
}

ISO_MATH void push(total_kind kind, total_stack *stack, const vf32 *totals)
{
    const int64_t width = stack->width;
    const int64_t full = __builtin_ctzll(~(uint64_t)stack->count++);
    for (int64_t i = 0; i < width; i++) {
        vf32 total = totals[i];
        for (int64_t level = 0; level < full; level++)
            total = total_combine(kind, stack->levels[level * width + i], total);
        stack->levels[full * width + i] = total;
    }
}

ISO_MATH void finish(total_kind kind, const total_stack *stack, vf32 *totals)
{
    for (int64_t i = 0; i < stack->width; i++) {
        vf32 total = total_identity(kind);
        for (int level = 0; stack->count >> level; level++)
            if (stack->count >> level & 1)
                total = total_combine(kind, stack->levels[level * stack->width + i], total);
        totals[i] = total;
    }
}

/* Makes the call with the kind as a constant. */
#define KIND(total, is_float, size, function, ...)                                                 \
    case (total) + 4 * (is_float) + 2 * (size):                                                    \
        function((total_kind){total, is_float, size}, __VA_ARGS__);                                \
        break;
#define SIZES(total, is_float, ...)                                                                \
    KIND(total, is_float, 4, __VA_ARGS__) KIND(total, is_float, 8, __VA_ARGS__)
#define LANE_TYPES(total, ...) SIZES(total, true, __VA_ARGS__) SIZES(total, false, __VA_ARGS__)
#define WITH_KIND(kind, ...)                                                                       \
    do {                                                                                           \
        switch ((kind).total + 4 * (kind).is_float + 2 * (kind).size) {                            \
            LANE_TYPES(ROW_SUM, __VA_ARGS__)                                                       \
            LANE_TYPES(ROW_MAX, __VA_ARGS__)                                                       \
        default:                                                                                   \
            break;                                                                                 \
        }                                                                                          \
    } while (0)

void PER_ISA(iso_cpu_total_collapse)(total_kind kind, const row_tile *tile, vf32 *totals)
{
    WITH_KIND(kind, collapse, tile, totals);
}

void PER_ISA(iso_cpu_total_push)(total_stack *stack, const vf32 *totals)
{
    WITH_KIND(stack->kind, push, stack, totals);
}

void PER_ISA(iso_cpu_total_finish)(const total_stack *stack, vf32 *totals)
{
    WITH_KIND(stack->kind, finish, stack, totals);
}
