#include "ops/random/torch.h"

#include "ops/random/engine.h"
#include "runtime/stream.h"
#include "ops/random/torch_pieces.h"

static iso_status draw_cuda(iso_stream *stream, const iso_rng *rng, const iso_random_plan *draw,
                            int64_t whole)
{
    iso_torch_cuda_plan plan = {*draw, whole, (uint32_t)rng->setting};
    iso_torch_piece piece = {0};
    while (iso_torch_next_piece(&plan, &piece)) {
    }
    plan.draw.advance = iso_engine_skip(rng->engine, 4 * piece.rounds);
    return draw->layout.count ? rng->backend->torch_cuda(stream, &plan)
                              : rng->backend->change(stream, draw->cell, plan.draw.advance, NULL);
}

/* If the groups of normals do not come out even, one more is drawn over the last values. For the
 * 16-bit types, torch takes no words for the incomplete group before that. */
static iso_status draw_cpu(iso_stream *stream, const iso_rng *rng, const iso_random_plan *draw,
                           int64_t whole)
{
    iso_twister_plan plan = {*draw, rng->words, {{0, whole, whole}}};
    const iso_distribution *d = &draw->distribution;
    if (d->formula == FORMULA_twister_normal && whole % TWISTER_GROUP) {
        plan.segments[0].kept -= TWISTER_GROUP;
        plan.segments[0].drawn -= iso_dtype_size(d->dtype) == 2 ? whole % TWISTER_GROUP : 0;
        plan.segments[1] =
            (iso_twister_segment){whole - TWISTER_GROUP, TWISTER_GROUP, TWISTER_GROUP};
    }
    return rng->backend->twister(stream, &plan);
}

iso_status iso_draw_torch(iso_stream *stream, const iso_rng *rng, const iso_random_plan *draw,
                          int64_t whole)
{
    if (whole > INT64_C(1) << 40)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "the whole has %" PRId64 " values; %s's limit is 2^40",
                        whole, iso_engine_name(rng->engine));
    return (rng->engine == ISO_TORCH_CUDA ? draw_cuda : draw_cpu)(stream, rng, draw, whole);
}
