/* Finds the first place of each row's greatest key, for an operator that picks. It reads memory
 * once. Only a block that beats all earlier ones is searched, by the operator's second pass. */
#pragma once

#include "cpu/kernels/rows_walk.h"

typedef void row_finish(int pass, vsum *stats, const vsum *totals, const sum *parameters);

#if !SUM_FLOAT
ISO_MATH vsum greatest_lane(vsum a)
{
    UNROLL
    for (uint32_t words = SUM_BITS / 32; words < LANES; words *= 2)
        a = v_max(a, (vsum)v_pick((vf32)a, v_lane_numbers() ^ words));
    return a;
}

ISO_MATH vsum block_key(row_step *step, row_finish *finish, row_pass p, const row_tile *tile,
                        row_walk *walk, int64_t first)
{
    vf32 total;
    vsum stats[ROW_STATS] = {0};
    next_block(step, p, tile, walk, first, &total);
    finish(0, stats, (vsum[]){(vsum)total}, walk->parameters);
    return stats[0];
}

/* In each lane, the complement of the block's first place that has the key, or else 0. */
ISO_MATH vsum search_block(row_step *step, row_pass p, const row_tile *tile, int64_t line,
                           int64_t first, vsum key)
{
    p.pass = 1;
    row_walk walk = start_walk(p, tile, line, first);
    walk.stats[0] = key;
    vf32 found;
    next_block(step, p, tile, &walk, first, &found);
    return (vsum)found;
}

ISO_MATH void pick_along(row_step *step, row_finish *finish, row_pass p, const row_tile *tile,
                         int64_t line)
{
    row_walk walk = start_walk(p, tile, line, 0);
    vsum best = {0};
    vsum where = {0};
    for (int64_t first = 0; first < tile->steps; first += ROW_BLOCK) {
        const vsum key = block_key(step, finish, p, tile, &walk, first);
        where = v_select(v_less(best, key), v_uint(first), where);
        best = v_max(best, key);
    }
    const vsum key = greatest_lane(best);
    if (key[0] <= ((sum *)tile->totals[0])[line])
        return;
    sum first = 0;
    if (tile->steps > ROW_BLOCK)
        first = ~greatest_lane(v_select(v_less(best, key), v_uint(0), ~where))[0];
    ((sum *)tile->totals[0])[line] = key[0];
    ((sum *)tile->totals[1])[line] =
        ~greatest_lane(search_block(step, p, tile, line, (int64_t)first, key))[0];
}

ISO_MATH void pick_across(row_step *step, row_finish *finish, row_pass p, const row_tile *tile,
                          int64_t line, int64_t first)
{
    row_walk walk = start_walk(p, tile, line, first);
    const vsum key = block_key(step, finish, p, tile, &walk, first);
    const vsum best = (vsum)tile->totals[0][line];
    if (!v_any(v_less(best, key)))
        return;
    const vsum place = ~search_block(step, p, tile, line, first, key);
    tile->totals[0][line] = (vf32)v_max(best, key);
    tile->totals[1][line] = (vf32)v_select(v_less(best, key), place, (vsum)tile->totals[1][line]);
}
#endif

ISO_MATH void pick_in_tile(ROW_UNUSED row_step *step, ROW_UNUSED row_finish *finish,
                           ROW_UNUSED row_pass p, ROW_UNUSED const row_tile *tile)
{
#if !SUM_FLOAT
    for (int64_t line = 0; p.along && line < tile->lines; line++)
        pick_along(step, finish, p, tile, line);
    for (int64_t first = 0; !p.along && first < tile->steps; first += ROW_BLOCK)
        for (int64_t line = 0; line < tile->lines; line++)
            pick_across(step, finish, p, tile, line, first);
#endif
}
