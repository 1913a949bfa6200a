#include "ops/random/xorwow.h"

#include "lanes/host.h"

#include "ops/random/formulas/xorwow.h"
#include "ops/random/shard.h"

/* A jump costs about as much as this many rounds. */
enum { JUMP_ROUNDS = 512 };

/* Makes the next `items`, of which the draw's layout holds some or none. */
static iso_status run(iso_stream *stream, const iso_rng *rng, const iso_random_plan *draw,
                      uint64_t items)
{
    iso_xorwow_plan plan = {.draw = *draw, .xorwow = rng->xorwow};
    plan.draw.advance = (iso_rng_change){{.position = items}, ISO_ADVANCE};
    if (draw->layout.count) {
        const uint64_t round =
            (uint64_t)item_values(draw->distribution.formula) * rng->xorwow.engines;
        const int64_t last = draw->first + iso_layout_reach(&draw->layout) - 1;
        plan.first_round = (uint64_t)draw->first / round;
        plan.end_round = (uint64_t)last / round + 1;
    }
    return rng->backend->xorwow(stream, &plan);
}

iso_status iso_draw_xorwow(iso_stream *stream, const iso_rng *rng, const iso_random_plan *draw,
                           int64_t whole)
{
    const uint64_t values = (uint64_t)item_values(draw->distribution.formula);
    const uint64_t items = ((uint64_t)whole + values - 1) / values;
    iso_shard_parts parts;
    ISO_TRY(iso_cut_shard(&parts, draw, (int64_t)JUMP_ROUNDS * rng->xorwow.engines));
    if (parts.count <= 1)
        return run(stream, rng, draw, items);
    /* Each part is a shard of a draw of its own, which starts where the last one ended. */
    uint64_t made = 0;
    for (int64_t i = 0; i < parts.count; i++) {
        iso_random_plan part = iso_shard_part(&parts, i);
        const uint64_t end = i + 1 < parts.count
                                 ? ((uint64_t)(part.first + parts.reach) + values - 1) / values
                                 : items;
        part.first -= (int64_t)(made * values);
        ISO_TRY(run(stream, rng, &part, end - made));
        made = end;
    }
    return ISO_OK;
}

iso_status iso_skip_xorwow(iso_stream *stream, const iso_rng *rng, uint64_t words)
{
    const iso_random_plan empty = {.cell = rng->cell,
                                   .distribution = {FORMULA_bits, .dtype = ISO_U32}};
    return run(stream, rng, &empty, words);
}
