/* Walks down a line of the Rows engine's tile, in blocks of steps. The includer defines the type of
 * the lanes, as math/sum.h says. */
#pragma once

#include "cpu/kernels/prefetch.h"
#include "cpu/kernels/rows_totals.h"
#include "math/sum.h"
#include "runtime/sizes.h"

enum { ROW_LANES = sizeof(vsum) / sizeof(sum) };

/* An operator's inputs, as the compiler knows them for one pass. */
typedef struct row_pass {
    const iso_row_steps *steps;
    int pass;
    bool along, halves;
} row_pass;

/* A walk down one line of a tile. */
typedef struct row_walk {
    vposition position;
    vsum stats[ROW_STATS];
    uintptr_t x[2 + ROW_RECORD], ahead[ROW_FIRST_EXTRA];
    sum parameters[ROW_PARAMETERS];
} row_walk;

ISO_MATH uintptr_t grid_address(row_grid grid, int64_t line, int64_t step)
{
    return grid.at + (uintptr_t)(line * grid.line + step * grid.step);
}

ISO_MATH vsum repeated(const void *from)
{
    sum value = 0;
    memcpy(&value, from, sizeof value);
    return v_like((vsum){0}, value);
}

/* Across rows, x[2] is the place's whole record. */
ISO_MATH bool is_record(row_pass p, int k)
{
    return k >= 2 && !p.along && p.steps->extras[0] == ROW_RECORDS;
}

ISO_MATH int64_t step_bytes(row_pass p, const row_tile *tile, int k)
{
    if (p.along)
        return (int64_t)sizeof(vsum) >> p.halves;
    return is_record(p, k) ? ROW_RECORD * (int64_t)sizeof(sum) : tile->x[k].step;
}

/* Hides an address from gcc, which would otherwise keep those of a whole block in memory. */
ISO_MATH uintptr_t opaque(uintptr_t address)
{
    __asm__("" : "+r"(address));
    return address;
}

ISO_MATH vsum load_input(row_pass p, const void *from, int words)
{
#ifdef LANES_HALVES
    if (p.halves && words == LANES)
        return (vsum)v_load_halves(from, false);
    if (p.halves) {
        uint16_t part[LANES] = {0};
        memcpy(part, from, (size_t)words % LANES * sizeof *part);
        return (vsum)v_load_halves(part, false);
    }
#endif
    (void)p;
    return (vsum)(words < LANES ? v_load_part(from, words) : v_load(from));
}

ISO_MATH row_walk start_walk(row_pass p, const row_tile *tile, int64_t line, int64_t first)
{
    row_walk walk;
    UNROLL
    for (int k = 0; k < 2 + ROW_RECORD; k++)
        walk.x[k] = grid_address(tile->x[k], line, 0) + (uintptr_t)(first * step_bytes(p, tile, k));
    UNROLL
    for (int k = 0; k < ROW_FIRST_EXTRA; k++)
        walk.ahead[k] = grid_address(tile->ahead[k], line, first);
    UNROLL
    for (int i = 0; i < ROW_STATS; i++)
        walk.stats[i] =
            p.along ? repeated((const sum *)tile->stats[i] + line) : (vsum)tile->stats[i][line];
    memcpy(walk.parameters, tile->parameters, sizeof walk.parameters);
    walk.position = v_uint(tile->first + first * (p.along ? ROW_LANES : 1));
    if (p.along)
        walk.position += (vposition)v_lane_numbers() >> (SUM_BITS == 64 ? 33 : 0);
    return walk;
}

/* Prefetches for so many steps. What is needed at once goes to the first-level cache. */
ISO_MATH void look_ahead(row_pass p, const row_tile *tile, row_walk *walk, int steps)
{
    const bool maps = p.pass == p.steps->passes;
    const int last = maps && p.along && !row_map_prefetches(p.steps) ? 0 : p.steps->inputs;
    UNROLL
    for (int k = !maps; k <= last; k++) {
        if (p.along && (!k || row_reads_once(p.steps)))
            __builtin_prefetch((const void *)walk->ahead[k]);
        else
            prefetch_bytes((const void *)walk->ahead[k], 0, 1);
        walk->ahead[k] = opaque(walk->ahead[k] + (uintptr_t)(steps * tile->ahead[k].step));
    }
}

/* Loads the first `words` words of each input, and moves on. Gives their position. */
ISO_MATH vposition take_step(row_pass p, const row_tile *tile, row_walk *walk, vsum *x, int words)
{
    UNROLL
    for (int k = 0; k < 2 + ROW_RECORD; k++) {
        x[k] = (vsum){0};
        if (!row_pass_reads(p.steps, p.pass, k))
            continue;
        if (is_record(p, k))
            x[k] = repeated((const sum *)walk->x[2] + k - 2);
        else if (k >= 2 && !p.along)
            x[k] = repeated((const void *)walk->x[k]);
        else
            x[k] = load_input(p, (const void *)walk->x[k], words);
    }
    UNROLL
    for (int k = 0; k < 2 + ROW_RECORD; k++) {
        walk->x[k] += (uintptr_t)step_bytes(p, tile, k);
        if (!p.along && !is_record(p, k))
            walk->x[k] = opaque(walk->x[k]);
    }
    const vposition position = walk->position;
    walk->position += v_uint(p.along ? ROW_LANES : 1);
    return position;
}

ISO_MATH total_kind kind_in_pass(row_pass p, int total)
{
    return (total_kind){p.steps->totals[p.pass][total], SUM_FLOAT, sizeof(sum)};
}

/* The total of a line's last block, whose first `count` terms exist. A line of one block needs no
 * lanes like those of other blocks, so it can stop early. */
ISO_MATH vf32 last_total(row_pass p, const row_tile *tile, int total, vf32 *terms, int64_t count)
{
    const total_kind kind = kind_in_pass(p, total);
    if (tile->steps == 1)
        return total_of_terms(kind, p.along, terms, 1);
    UNROLL
    for (int i = 0; i < ROW_BLOCK / 2; i++)
        terms[count + i] = total_identity(kind);
    const vf32 first = total_of_terms(kind, p.along, terms, ROW_BLOCK / 2);
    if (tile->steps <= ROW_BLOCK / 2)
        return first;
    if (count <= ROW_BLOCK / 2)
        return total_join(kind, p.along, first, total_identity(kind));
    return total_join(kind, p.along, first,
                      total_of_terms(kind, p.along, terms + ROW_BLOCK / 2, ROW_BLOCK / 2));
}

/* Takes a step, and gives its terms. The earlier passes are run again for their changes to x, and
 * the compiler drops the rest of them. */
typedef void row_step(row_pass p, const row_tile *tile, row_walk *walk, vsum *terms, int words);

/* A step prefetches half a cache line or less, if it reads halves, or if passes share that work. */
ISO_MATH void whole_block(row_step *step, row_pass p, const row_tile *tile, row_walk *walk,
                          vf32 *totals)
{
    const int stride = p.along && (p.halves || row_sharing_passes(p.steps) > 1) ? 2 : 1;
    vf32 found[ROW_TOTALS][ROW_BLOCK];
    UNROLL
    for (int i = 0; i < ROW_BLOCK; i++) {
        vsum terms[ROW_TOTALS];
        if (i % stride == 0)
            look_ahead(p, tile, walk, stride);
        step(p, tile, walk, terms, LANES);
        found[0][i] = (vf32)terms[0];
        found[1][i] = (vf32)terms[1];
    }
    const int count = row_total_count(p.steps, p.pass);
    UNROLL
    for (int t = 0; t < count; t++)
        totals[t] = total_of_terms(kind_in_pass(p, t), p.along, found[t], ROW_BLOCK);
}

/* The steps of a line that are whole vectors. */
ISO_MATH int64_t whole_steps(row_pass p, const row_tile *tile)
{
    return tile->steps - (p.along && tile->last_words < LANES);
}

/* The block that starts at step `first`, whether it is whole or not. */
ISO_MATH void any_block(row_step *step, row_pass p, const row_tile *tile, row_walk *walk,
                        int64_t first, vf32 *totals)
{
    const int count = row_total_count(p.steps, p.pass);
    const int64_t steps = min_i64(tile->steps - first, ROW_BLOCK);
    const int64_t whole = min_i64(whole_steps(p, tile) - first, ROW_BLOCK);
    vsum terms[ROW_TOTALS];
    vf32 found[ROW_TOTALS][ROW_BLOCK + ROW_BLOCK / 2];
    NO_UNROLL
    for (int64_t i = 0; i < whole; i++) {
        look_ahead(p, tile, walk, 1);
        step(p, tile, walk, terms, LANES);
        UNROLL
        for (int t = 0; t < count; t++)
            found[t][i] = (vf32)terms[t];
    }
    if (p.along && whole < steps) {
        look_ahead(p, tile, walk, 1);
        step(p, tile, walk, terms, tile->last_words);
        const vmask exists = v_less(v_lane_numbers(), (uint32_t)tile->last_words);
        UNROLL
        for (int t = 0; t < count; t++)
            found[t][whole] = v_select(exists, (vf32)terms[t], total_identity(kind_in_pass(p, t)));
    }
    UNROLL
    for (int t = 0; t < count; t++)
        totals[t] = last_total(p, tile, t, found[t], steps);
}

ISO_MATH void next_block(row_step *step, row_pass p, const row_tile *tile, row_walk *walk,
                         int64_t first, vf32 *totals)
{
    if (__builtin_expect(first + ROW_BLOCK <= whole_steps(p, tile), 1))
        whole_block(step, p, tile, walk, totals);
    else
        any_block(step, p, tile, walk, first, totals);
}
