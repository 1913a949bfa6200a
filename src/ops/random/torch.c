#include "ops/random/torch.h"

#include "ops/random/engine.h"
#include "ops/random/shard.h"
#include "ops/random/torch_pieces.h"
#include "ops/random/twister_jump.h"
#include "runtime/sizes.h"
#include "runtime/stream.h"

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

/* One of torch-cpu's jumps costs about as much as this many values. */
enum { LONG_GAP = 1 << 21 };

/* A torch-cpu draw that is under way. */
typedef struct progress {
    iso_twister_plan plan; /* for the part that is not drawn yet, or with an empty layout */
    int64_t end;           /* the index after that part */
    int64_t passed;        /* values of the whole; a number of groups */
    int64_t jumped;        /* the values that `jump` passes, or 0 */
    iso_twister_jump jump;
} progress;

/* Draws the waiting part, and jumps over most of the gap after it. A jump passes whole states, so
 * it keeps both the place within the words and the groups of normals. It stops short of the last
 * group, and depends on the gap alone, so that equal gaps share its terms. */
static iso_status cross_gap(iso_stream *stream, const iso_rng *rng, progress *p, int64_t gap)
{
    const iso_distribution *d = &p->plan.draw.distribution;
    const int64_t count = ceil_div(p->end - p->passed, TWISTER_GROUP) * TWISTER_GROUP;
    p->plan.segments[0] = (iso_twister_segment){p->passed, count, count};
    ISO_TRY(rng->backend->twister(stream, &p->plan));
    p->plan.draw.layout.count = 0;
    const int64_t values = (gap - 2 * (int64_t)TWISTER_GROUP) / TWISTER_WORDS * TWISTER_WORDS;
    if (values != p->jumped)
        iso_twister_jump_by(&p->jump, (uint64_t)values << TORCH_IS_WIDE(d->formula, d->dtype));
    p->jumped = values;
    p->passed += count + values;
    return rng->backend->twister_jump(stream, &p->jump);
}

/* Draws and jumps up to the end of the last long gap. Leaves the rest in `plan`. */
static iso_status cross_gaps(iso_stream *stream, const iso_rng *rng, iso_twister_plan *plan,
                             int64_t whole)
{
    iso_shard_parts parts;
    ISO_TRY(iso_cut_shard(&parts, &plan->draw, LONG_GAP));
    progress p = {*plan, .jump = {.cell = plan->draw.cell, .words = plan->words}};
    p.plan.draw.layout.count = 0;
    for (int64_t i = 0; i < parts.count; i++) {
        const iso_random_plan part = iso_shard_part(&parts, i);
        if (part.first - p.end >= LONG_GAP)
            ISO_TRY(cross_gap(stream, rng, &p, part.first - p.end));
        p.plan.draw = part;
        p.end = part.first + parts.reach;
    }
    if (whole - p.end >= LONG_GAP)
        ISO_TRY(cross_gap(stream, rng, &p, whole - p.end));
    plan->draw = p.plan.draw;
    plan->segments[0] = (iso_twister_segment){p.passed, whole - p.passed, whole - p.passed};
    return ISO_OK;
}

/* If the groups of normals do not come out even, one more is drawn over the last values. For the
 * 16-bit types, torch takes no words for the incomplete group before that. */
static iso_status draw_cpu(iso_stream *stream, const iso_rng *rng, const iso_random_plan *draw,
                           int64_t whole)
{
    iso_twister_plan plan = {*draw, rng->words, {{0, whole, whole}}};
    if (whole - draw->layout.count >= LONG_GAP)
        ISO_TRY(cross_gaps(stream, rng, &plan, whole));
    const iso_distribution *d = &draw->distribution;
    if (d->formula == FORMULA_twister_normal && whole % TWISTER_GROUP) {
        plan.segments[0].kept -= TWISTER_GROUP;
        plan.segments[0].drawn -= iso_is_half(d->dtype) ? whole % TWISTER_GROUP : 0;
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
