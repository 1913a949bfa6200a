#include "ops/random/xorwow.h"

#include "lanes/host.h"

#include "ops/random/formulas/xorwow.h"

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
    return run(stream, rng, draw, ((uint64_t)whole + values - 1) / values);
}

iso_status iso_skip_xorwow(iso_stream *stream, const iso_rng *rng, uint64_t words)
{
    const iso_random_plan empty = {.cell = rng->cell,
                                   .distribution = {FORMULA_bits, .dtype = ISO_U32}};
    return run(stream, rng, &empty, words);
}
