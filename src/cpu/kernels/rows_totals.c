#include "cpu/kernels/rows_totals.h"

#include "math/floats.h"
#include "runtime/sizes.h"

enum { BLOCK = 8 };

ISO_MATH vf32 identity(total_kind kind)
{
    const float value = !kind.is_float ? 0 : kind.total == ROW_SUM ? -0.0F : -__builtin_inff();
    return kind.size == 4 ? v_splat_f32(value) : (vf32)v_splat_f64(value);
}

/* In a maximum of floats, only a may be NaN. */
ISO_MATH vf32 combine(total_kind kind, vf32 a, vf32 b)
{
    const bool adds = kind.total == ROW_SUM;
    if (kind.is_float && kind.size == 4)
        return adds ? a + b : v_at_least(a, b);
    if (kind.is_float)
        return (vf32)(adds ? (vf64)a + (vf64)b : v_at_least((vf64)a, (vf64)b));
    if (kind.size == 4)
        return (vf32)(adds ? (vu32)a + (vu32)b : v_max((vu32)a, (vu32)b));
    return (vf32)(adds ? (vu64)a + (vu64)b : v_max((vu64)a, (vu64)b));
}

/* Combines neighbouring lanes: those of a, and then those of b. */
ISO_MATH vf32 combine_pairs(total_kind kind, vf32 a, vf32 b)
{
    if (kind.is_float && kind.size == 4 && kind.total == ROW_SUM)
        return v_pair_sums(a, b);
    const uint32_t words = (uint32_t)kind.size / 4;
    const vu32 word = v_lane_numbers();
    const vmask odd = v_equal(word & words, words);
    const vf32 mixed =
        combine(kind, v_select(odd, b, a), v_pick(v_select(odd, a, b), word ^ words));
    return v_pick(mixed,
                  word / words * 2 * words % LANES + word / (LANES / 2) * words + word % words);
}

/* The totals of two blocks that follow each other. Only sums of floats have an order. */
ISO_MATH vf32 join(total_kind kind, vf32 earlier, vf32 later)
{
    const bool ordered = kind.along && kind.is_float && kind.total == ROW_SUM;
    return ordered ? combine_pairs(kind, earlier, later) : combine(kind, earlier, later);
}

ISO_MATH void push(total_kind kind, total_stack *stack, int64_t column, vf32 total)
{
    int level = 0;
    for (; stack->count >> level & 1; level++)
        total = join(kind, stack->levels[level][column], total);
    stack->levels[level][column] = total;
}

/* Vector i of a block, of which only `count` values or steps exist. */
ISO_MATH vf32 load_term(total_kind kind, const char *from, int64_t pitch, int i, int64_t count)
{
    const int64_t words =
        kind.along ? count * (kind.size / 4) - (int64_t)i * LANES : (count - i) * LANES;
    if (words <= 0)
        return identity(kind);
    vf32 term = v_load(from + i * pitch);
    if (words < LANES)
        term = v_select(v_less(v_lane_numbers(), (uint32_t)words), term, identity(kind));
    return kind.total == ROW_MAX && kind.is_float ? combine(kind, term, identity(kind)) : term;
}

ISO_MATH void add_block(total_kind kind, total_stack *stack, const char *terms, int64_t count)
{
    const int64_t width = kind.along ? 1 : stack->width;
    for (int64_t column = 0; column < width; column++) {
        vf32 v[BLOCK];
        UNROLL
        for (int i = 0; i < BLOCK; i++)
            v[i] = load_term(kind, terms + column * sizeof(vf32), width * (int64_t)sizeof(vf32), i,
                             count);
        push(kind, stack, column,
             join(kind, join(kind, join(kind, v[0], v[1]), join(kind, v[2], v[3])),
                  join(kind, join(kind, v[4], v[5]), join(kind, v[6], v[7]))));
    }
    stack->count++;
}

ISO_MATH void add_blocks(total_kind kind, total_stack *stack, const char *terms, int64_t count)
{
    const int64_t whole = kind.along ? BLOCK * (int64_t)sizeof(vf32) / kind.size : BLOCK;
    for (; count >= whole; count -= whole, terms += BLOCK * stack->width * sizeof(vf32))
        add_block(kind, stack, terms, whole);
    if (count)
        add_block(kind, stack, terms, count);
}

/* The blocks that a power of two lacks count as the identity. */
ISO_MATH void finish(total_kind kind, const total_stack *stack, vf32 *totals)
{
    const int64_t count = stack->count;
    const int lowest = count ? __builtin_ctzll((uint64_t)count) : 0;
    for (int64_t column = 0; column < stack->width; column++) {
        vf32 total = count ? stack->levels[lowest][column] : identity(kind);
        for (int level = lowest; count & (count - 1) && count >> level; level++)
            total = level > lowest && count >> level & 1
                        ? join(kind, stack->levels[level][column], total)
                        : join(kind, total, identity(kind));
        totals[column] = total;
    }
}

ISO_MATH void fold(total_kind kind, vf32 *rows, int64_t count)
{
    for (int lanes = sizeof(vf32) / kind.size; lanes > 1; lanes /= 2, count = (count + 1) / 2)
        for (int64_t i = 0; i < count; i += 2)
            rows[i / 2] = combine_pairs(kind, rows[i], rows[min_i64(i + 1, count - 1)]);
}

/* Makes the call with `kind` as a constant. */
#define KIND(total, is_float, size, along, ...)                                                    \
    case (total) + 4 * (is_float) + 2 * (size) + 32 * (along): {                                   \
        const total_kind kind = {total, is_float, size, along};                                    \
        __VA_ARGS__;                                                                               \
        break;                                                                                     \
    }
#define SIZES(total, is_float, ...)                                                                \
    KIND(total, is_float, 4, false, __VA_ARGS__)                                                   \
    KIND(total, is_float, 8, false, __VA_ARGS__) KIND(total, is_float, 4, true, __VA_ARGS__)       \
        KIND(total, is_float, 8, true, __VA_ARGS__)
#define WITH_KIND(given, ...)                                                                      \
    switch ((given).total + 4 * (given).is_float + 2 * (given).size + 32 * (given).along) {        \
        SIZES(ROW_SUM, true, __VA_ARGS__)                                                          \
        SIZES(ROW_SUM, false, __VA_ARGS__) SIZES(ROW_MAX, true, __VA_ARGS__)                       \
            SIZES(ROW_MAX, false, __VA_ARGS__) default : break;                                    \
    }

void PER_ISA(iso_cpu_total_add)(total_stack *stack, const char *terms, int64_t count)
{
    WITH_KIND(stack->kind, add_blocks(kind, stack, terms, count))
}

void PER_ISA(iso_cpu_total_push)(total_stack *stack, const vf32 *totals)
{
    for (int64_t column = 0; column < stack->width; column++)
        push(stack->kind, stack, column, totals[column]);
    stack->count++;
}

void PER_ISA(iso_cpu_total_finish)(const total_stack *stack, vf32 *totals){
    WITH_KIND(stack->kind, finish(kind, stack, totals))}

vf32 PER_ISA(iso_cpu_total_fold)(total_kind given, vf32 *rows, int64_t count)
{
    given.along = true;
    WITH_KIND(given, fold(kind, rows, count))
    return rows[0];
}
