/* Makes an operator of runtime/rows.h into a cpu_row_operator. The includer defines the type of the
 * lanes, as math/sum.h says. */
#pragma once

#include "cpu/kernels/rows.h"
#include "math/sum.h"

ISO_MATH bool reads_input(const iso_row_steps *steps, int k, int pass)
{
    if (k < 2 || steps->extras[0] == ROW_RECORDS)
        return k >= 2 || k < steps->inputs;
    return k < 2 + ROW_EXTRAS && steps->extras[k - 2] == ROW_WEIGHTS &&
           steps->weighted_passes % (2U << pass);
}

/* No values are kept between passes, so the earlier ones are made again for their changes to x. The
 * compiler drops the rest of them. */
#define CPU_ROW_OPERATOR(family, name, lanes, resident)                                            \
    ISO_MATH void name##_tile(int pass, const row_tile *given)                                     \
    {                                                                                              \
        const row_tile tile = *given;                                                              \
        const int totals = pass < name##_steps.passes && name##_steps.totals[pass][1] ? 2 : 1;     \
        for (int64_t column = 0; column < tile.width; column++) {                                  \
            vsum stats[ROW_STATS];                                                                 \
            sum parameters[ROW_PARAMETERS];                                                        \
            memcpy(stats, tile.stats + column, sizeof stats);                                      \
            memcpy(parameters, tile.parameters, sizeof parameters);                                \
            vposition position = (vposition)tile.position;                                         \
            for (int64_t i = column; i < tile.height * tile.width; i += tile.width) {              \
                vsum x[2 + ROW_RECORD] = {0};                                                      \
                vsum terms[ROW_TOTALS] = {0};                                                      \
                UNROLL                                                                             \
                for (int k = 0; k < 2 + ROW_RECORD; k++)                                           \
                    if (reads_input(&name##_steps, k, pass))                                       \
                        x[k] = (vsum)v_load(tile.x[k] + i * sizeof(vsum));                         \
                UNROLL                                                                             \
                for (int earlier = 0; earlier <= pass; earlier++)                                  \
                    name##_terms(earlier, terms, x, stats, position, parameters);                  \
                UNROLL                                                                             \
                for (int t = 0; t < totals; t++)                                                   \
                    tile.terms[t][i] = (vf32)terms[t];                                             \
                position += (vposition)tile.step;                                                  \
            }                                                                                      \
        }                                                                                          \
    }                                                                                              \
                                                                                                   \
    static void name##_any_tile(int pass, const row_tile *tile)                                    \
    {                                                                                              \
        UNROLL                                                                                     \
        for (int known = 0; known < name##_steps.passes + name##_steps.maps; known++)              \
            if (pass == known)                                                                     \
                name##_tile(known, tile);                                                          \
    }                                                                                              \
                                                                                                   \
    static void name##_any_finish(int pass, row_stats *stats, const vf32 *totals,                  \
                                  const void *parameters)                                          \
    {                                                                                              \
        name##_finish(pass, (vsum *)stats->each, (const vsum *)totals, parameters);                \
    }                                                                                              \
                                                                                                   \
    const cpu_row_operator PER_ISA(iso_cpu_##name##_##lanes) = {                                   \
        &name##_steps, SUM_FLOAT, name##_any_tile, name##_any_finish};
