/* Makes an operator of runtime/rows.h into a cpu_row_operator. The includer defines the type of the
 * lanes, as math/sum.h says. */
#pragma once

#include "cpu/kernels/rows_pick.h"

ISO_MATH void store_result(const row_tile *tile, uintptr_t to, vsum result, int words)
{
#if SUM_FLOAT
    result = v_canonical(result);
#endif
    if (words < LANES)
        v_store_part((float *)to, (vf32)result, words);
    else if (STREAMS && tile->streams)
        v_stream((float *)to, (vf32)result);
    else
        v_store((void *)to, (vf32)result);
}

ISO_MATH void map_line(row_step *step, row_pass p, const row_tile *tile, int64_t line)
{
    row_walk walk = start_walk(p, tile, line, 0);
    uintptr_t to = grid_address(tile->y, line, 0);
    const bool is_partial = tile->last_words < LANES && (p.along || line == tile->lines - 1);
    const int64_t whole = !is_partial ? tile->steps : p.along ? tile->steps - 1 : 0;
    const uintptr_t stride = p.along ? sizeof(vsum) : (uintptr_t)tile->y.step;
    vsum terms[ROW_TOTALS];
    for (int64_t i = 0; i < whole; i++, to += stride) {
        look_ahead(p, tile, &walk, 1);
        step(p, tile, &walk, terms, LANES);
        store_result(tile, to, terms[0], LANES);
    }
    for (int64_t left = tile->steps - whole; left > 0; left--, to += stride) {
        look_ahead(p, tile, &walk, 1);
        step(p, tile, &walk, terms, tile->last_words);
        store_result(tile, to, terms[0], tile->last_words);
    }
}

/* Blocks join as in a binary counter. After the last one, each level that is empty counts as the
 * identity, since a sum's lanes stand for other places at each level. */
ISO_MATH void total_along(row_step *step, row_pass p, const row_tile *tile, int64_t line)
{
    const int count = row_total_count(p.steps, p.pass);
    row_walk walk = start_walk(p, tile, line, 0);
    vf32 levels[ROW_LENGTH_BITS][ROW_TOTALS];
    vf32 totals[ROW_TOTALS];
    vf32 unordered[ROW_TOTALS] = {total_identity(kind_in_pass(p, 0)),
                                  total_identity(kind_in_pass(p, 1))};
    const bool has_order =
        total_has_order(kind_in_pass(p, 0)) || total_has_order(kind_in_pass(p, 1));
    int64_t block = 0;
    for (;; block++) {
        next_block(step, p, tile, &walk, block * ROW_BLOCK, totals);
        UNROLL
        for (int t = 0; t < count; t++)
            unordered[t] = total_combine(kind_in_pass(p, t), totals[t], unordered[t]);
        if ((block + 1) * ROW_BLOCK >= tile->steps)
            break;
        vf32(*level)[ROW_TOTALS] = levels;
        for (int64_t bits = block; has_order && bits & 1; bits >>= 1, level++) {
            UNROLL
            for (int t = 0; t < count; t++)
                totals[t] = total_join(kind_in_pass(p, t), true, (*level)[t], totals[t]);
        }
        UNROLL
        for (int t = 0; t < count; t++)
            (*level)[t] = totals[t];
    }
    for (int level = 0; has_order && block; block >>= 1, level++) {
        UNROLL
        for (int t = 0; t < count; t++) {
            const total_kind kind = kind_in_pass(p, t);
            totals[t] = block & 1 ? total_join(kind, true, levels[level][t], totals[t])
                                  : total_join(kind, true, totals[t], total_identity(kind));
        }
    }
    UNROLL
    for (int t = 0; t < count; t++)
        tile->totals[t][line] = total_has_order(kind_in_pass(p, t)) ? totals[t] : unordered[t];
}

/* One block of every line, so that memory is read in its own order. */
ISO_MATH void total_across(row_step *step, row_pass p, const row_tile *tile, int64_t first)
{
    const int count = row_total_count(p.steps, p.pass);
    const int64_t full = __builtin_ctzll(~(uint64_t)(tile->blocks + first / ROW_BLOCK));
    for (int64_t line = 0; line < tile->lines; line++) {
        row_walk walk = start_walk(p, tile, line, first);
        vf32 totals[ROW_TOTALS];
        next_block(step, p, tile, &walk, first, totals);
        UNROLL
        for (int t = 0; t < count; t++)
            total_push(kind_in_pass(p, t), tile->totals[t] + line, tile->lines, full, totals[t]);
    }
}

ISO_MATH void run_lines(row_step *step, row_finish *finish, row_pass p, const row_tile *given)
{
    const row_tile tile = *given; /* a copy, which the compiler knows no store can change */
    if (p.steps->picks) {
        pick_in_tile(step, finish, p, &tile);
    } else if (p.pass == p.steps->passes) {
        for (int64_t line = 0; line < tile.lines; line++)
            map_line(step, p, &tile, line);
    } else if (p.along) {
        for (int64_t line = 0; line < tile.lines; line++)
            total_along(step, p, &tile, line);
    } else {
        for (int64_t first = 0; first < tile.steps; first += ROW_BLOCK)
            total_across(step, p, &tile, first);
    }
}

/* Each of these calls has its own constants. */
ISO_MATH void run_tile(row_step *step, row_finish *finish, row_pass p, const row_tile *tile)
{
    const bool halves = SUM_BITS == 32 && row_takes_halves(p.steps) && tile->halves;
    if (tile->along && halves)
        run_lines(step, finish, (row_pass){p.steps, p.pass, true, true}, tile);
    else if (tile->along)
        run_lines(step, finish, (row_pass){p.steps, p.pass, true, false}, tile);
    else if (halves)
        run_lines(step, finish, (row_pass){p.steps, p.pass, false, true}, tile);
    else
        run_lines(step, finish, p, tile);
}

#define CPU_ROW_OPERATOR(family, name, lanes, resident)                                            \
    ISO_MATH void name##_step(row_pass p, const row_tile *tile, row_walk *walk, vsum *terms,       \
                              int words)                                                           \
    {                                                                                              \
        vsum x[2 + ROW_RECORD];                                                                    \
        const vposition position = take_step(p, tile, walk, x, words);                             \
        terms[0] = terms[1] = (vsum){0};                                                           \
        UNROLL                                                                                     \
        for (int pass = 0; pass <= p.pass; pass++)                                                 \
            name##_terms(pass, terms, x, walk->stats, position, walk->parameters);                 \
    }                                                                                              \
                                                                                                   \
    ISO_MATH void name##_pass(int wanted, int pass, const row_tile *tile)                          \
    {                                                                                              \
        if (pass != wanted || pass >= row_pass_count(&name##_steps))                               \
            return;                                                                                \
        const row_pass p = {&name##_steps, pass, false, false};                                    \
        run_tile(name##_step, name##_finish, p, tile);                                             \
    }                                                                                              \
                                                                                                   \
    static void name##_run(int pass, const row_tile *tile)                                         \
    {                                                                                              \
        name##_pass(pass, 0, tile);                                                                \
        name##_pass(pass, 1, tile);                                                                \
        name##_pass(pass, 2, tile);                                                                \
        name##_pass(pass, ROW_PASSES, tile);                                                       \
    }                                                                                              \
                                                                                                   \
    static void name##_finish_all(int pass, row_lanes *stats, const row_lanes *totals,             \
                                  int64_t width, const void *parameters)                           \
    {                                                                                              \
        const int last = row_total_count(&name##_steps, pass) - 1;                                 \
        for (int64_t i = 0; i < width; i++) {                                                      \
            vsum own[ROW_STATS];                                                                   \
            UNROLL                                                                                 \
            for (int s = 0; s < ROW_STATS; s++)                                                    \
                own[s] = (vsum)stats[s][i];                                                        \
            name##_finish(pass, own, (vsum[]){(vsum)totals[0][i], (vsum)totals[last][i]},          \
                          parameters);                                                             \
            UNROLL                                                                                 \
            for (int s = 0; s < ROW_STATS; s++)                                                    \
                stats[s][i] = (vf32)own[s];                                                        \
        }                                                                                          \
    }                                                                                              \
                                                                                                   \
    const cpu_row_operator PER_ISA(iso_cpu_##name##_##lanes) = {&name##_steps, SUM_FLOAT,          \
                                                                name##_run, name##_finish_all};
