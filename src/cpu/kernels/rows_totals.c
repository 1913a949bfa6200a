#include "cpu/kernels/rows_totals.h"

/* The last line fills the lanes that are left over. */
ISO_MATH void fold(total_kind kind, vf32 *to, vf32 *totals, int64_t lines)
{
    for (int lanes = 4 * LANES / kind.size; lanes > 1; lanes /= 2) {
        vf32 *next = lanes > 2 ? totals : to;
        const vf32 last = totals[lines - 1];
        for (int64_t i = 0; i < lines / 2; i++)
            next[i] = total_pairs(kind, totals[2 * i], totals[2 * i + 1]);
        if (lines % 2)
            next[lines / 2] = total_pairs(kind, last, last);
        lines = (lines + 1) / 2;
    }
}

ISO_MATH void push(total_kind kind, total_stack *stack, const vf32 *totals)
{
    const int64_t full = __builtin_ctzll(~(uint64_t)stack->count++);
    for (int64_t i = 0; i < stack->width; i++)
        total_push(kind, stack->levels + i, stack->width, full, totals[i]);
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

void PER_ISA(iso_cpu_total_fold)(total_kind kind, vf32 *to, vf32 *totals, int64_t lines)
{
    WITH_KIND(kind, fold, to, totals, lines);
}

void PER_ISA(iso_cpu_total_push)(total_stack *stack, const vf32 *totals)
{
    WITH_KIND(stack->kind, push, stack, totals);
}

void PER_ISA(iso_cpu_total_finish)(const total_stack *stack, vf32 *totals)
{
    WITH_KIND(stack->kind, finish, stack, totals);
}
