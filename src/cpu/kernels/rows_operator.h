/* Makes an operator of runtime/rows.h into a cpu_row_operator. The includer defines the type of the
 * lanes, as math/sum.h says. */
#pragma once

#include "cpu/kernels/prefetch.h"
#include "cpu/kernels/rows_totals.h"
#include "math/sum.h"

/* An operator's inputs, as the compiler knows them for one pass. */
typedef struct row_pass {
    const iso_row_steps *steps;
    int pass;
    bool along;
} row_pass;

/* A walk down one line of a tile. */
typedef struct row_walk {
    vposition position;
    vsum stats[ROW_STATS];
    uintptr_t x[2 + ROW_RECORD], ahead[ROW_FIRST_EXTRA];
    sum parameters[ROW_PARAMETERS];
} row_walk;

ISO_MATH uintptr_t line_start(row_grid grid, int64_t line)
{
    return grid.at + (uintptr_t)(line * grid.line);
}

ISO_MATH vsum repeated(const void *from)
{
    sum value = 0;
    memcpy(&value, from, sizeof value);
    return v_like((vsum){0}, value);
}

ISO_MATH row_walk start_walk(row_pass p, const row_tile *tile, int64_t line)
{
    row_walk walk;
    UNROLL
    for (int k = 0; k < 2 + ROW_RECORD; k++)
        walk.x[k] = line_start(tile->x[k], line);
    UNROLL
    for (int k = 0; k < ROW_FIRST_EXTRA; k++)
        walk.ahead[k] = line_start(tile->ahead[k], line);
    UNROLL
    for (int i = 0; i < ROW_STATS; i++)
        walk.stats[i] =
            p.along ? repeated((const sum *)tile->stats[i] + line) : (vsum)tile->stats[i][line];
    memcpy(walk.parameters, tile->parameters, sizeof walk.parameters);
    walk.position = v_uint(tile->first);
    if (p.along)
        walk.position += (vposition)v_lane_numbers() >> (SUM_BITS == 64 ? 33 : 0);
    return walk;
}

/* Loads the first `words` words of each input, and moves on. Gives their position. */
ISO_MATH vposition take_step(row_pass p, const row_tile *tile, row_walk *walk, vsum *x, int words)
{
    UNROLL
    for (int k = 0; k < 2 + ROW_RECORD; k++) {
        const float *from = (const float *)walk->x[k];
        x[k] = (vsum){0};
        if (row_pass_reads(p.steps, p.pass, k) && k >= 2 && !p.along)
            x[k] = repeated(from);
        else if (row_pass_reads(p.steps, p.pass, k))
            x[k] = (vsum)(words < LANES ? v_load_part(from, words) : v_load(from));
        walk->x[k] += p.along ? sizeof(vsum) : (uintptr_t)tile->x[k].step;
    }
    UNROLL
    for (int k = !p.steps->maps; k <= p.steps->inputs; k++) {
        prefetch_bytes((const void *)walk->ahead[k], 0, 1);
        walk->ahead[k] += (uintptr_t)tile->ahead[k].step;
    }
    const vposition position = walk->position;
    walk->position += v_uint(p.along ? sizeof(vsum) / sizeof(sum) : 1);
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

/* Takes a step, and gives its terms. The earlier passes are run again for their changes to x, and
 * the compiler drops the rest of them. */
typedef void row_step(row_pass p, const row_tile *tile, row_walk *walk, vsum *terms, int words);

ISO_MATH void map_line(row_step *step, row_pass p, const row_tile *tile, int64_t line)
{
    row_walk walk = start_walk(p, tile, line);
    uintptr_t to = line_start(tile->y, line);
    const bool is_partial = tile->last_words < LANES && (p.along || line == tile->lines - 1);
    const int64_t whole = !is_partial ? tile->steps : p.along ? tile->steps - 1 : 0;
    vsum terms[ROW_TOTALS];
    for (int64_t i = 0; i < whole; i++, to += (uintptr_t)tile->y.step) {
        step(p, tile, &walk, terms, LANES);
        store_result(tile, to, terms[0], LANES);
    }
    for (int64_t left = tile->steps - whole; left > 0; left--, to += (uintptr_t)tile->y.step) {
        step(p, tile, &walk, terms, tile->last_words);
        store_result(tile, to, terms[0], tile->last_words);
    }
}

ISO_MATH void total_line(row_step *step, row_pass p, const row_tile *tile, int64_t line)
{
    const int totals = row_total_count(p.steps, p.pass);
    const bool is_partial = p.along && tile->last_words < LANES;
    row_walk walk = start_walk(p, tile, line);
    vsum terms[ROW_TOTALS];
    int64_t left = tile->steps - is_partial;
    int64_t block = line;
    for (; left >= ROW_BLOCK; left -= ROW_BLOCK, block += tile->lines) {
        vf32 found[ROW_TOTALS][ROW_BLOCK];
        UNROLL
        for (int i = 0; i < ROW_BLOCK; i++) {
            step(p, tile, &walk, terms, LANES);
            found[0][i] = (vf32)terms[0];
            found[1][i] = (vf32)terms[1];
        }
        UNROLL
        for (int t = 0; t < totals; t++)
            tile->totals[t][block] =
                total_of_terms(kind_in_pass(p, t), p.along, found[t], ROW_BLOCK);
    }
    vf32 found[ROW_TOTALS][ROW_BLOCK + ROW_BLOCK / 2];
    NO_UNROLL
    for (int64_t i = 0; i < left; i++) {
        step(p, tile, &walk, terms, LANES);
        UNROLL
        for (int t = 0; t < totals; t++)
            found[t][i] = (vf32)terms[t];
    }
    if (is_partial) {
        step(p, tile, &walk, terms, tile->last_words);
        const vmask exists = v_less(v_lane_numbers(), (uint32_t)tile->last_words);
        UNROLL
        for (int t = 0; t < totals; t++)
            found[t][left] = v_select(exists, (vf32)terms[t], total_identity(kind_in_pass(p, t)));
        left++;
    }
    UNROLL
    for (int t = 0; t < totals; t++)
        if (left)
            tile->totals[t][block] = last_total(p, tile, t, found[t], left);
}

ISO_MATH void run_lines(row_step *step, row_pass p, const row_tile *given)
{
    const row_tile tile = *given; /* a copy, which the compiler knows no store can change */
    for (int64_t line = 0; line < tile.lines; line++) {
        if (p.pass == p.steps->passes)
            map_line(step, p, &tile, line);
        else
            total_line(step, p, &tile, line);
    }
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
        if (pass != wanted || pass >= name##_steps.passes + name##_steps.maps)                     \
            return;                                                                                \
        if (tile->along)                                                                           \
            run_lines(name##_step, (row_pass){&name##_steps, pass, true}, tile);                   \
        else                                                                                       \
            run_lines(name##_step, (row_pass){&name##_steps, pass, false}, tile);                  \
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
