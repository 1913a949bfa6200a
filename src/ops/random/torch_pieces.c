#include "ops/random/torch_pieces.h"

#include "ops/random/shard.h"
#include "runtime/layout.h"
#include "runtime/sizes.h"

static int64_t threads_for(const iso_torch_cuda_plan *plan, int64_t count)
{
    return min_i64(ceil_div(count, TORCH_BLOCK) * TORCH_BLOCK, plan->capacity);
}

static uint64_t rounds_for(const iso_torch_cuda_plan *plan, int64_t count)
{
    return (uint64_t)ceil_div(count,
                              threads_for(plan, count) * iso_torch_rows(&plan->draw.distribution));
}

bool iso_torch_next_piece(const iso_torch_cuda_plan *plan, iso_torch_piece *piece)
{
    const iso_random_plan *draw = &plan->draw;
    const int64_t most = (INT64_C(1) << 31) / (int64_t)iso_dtype_size(draw->distribution.dtype);
    const int64_t end = draw->first + iso_layout_reach(&draw->layout);
    do {
        /* Before it halves, torch has already moved its offset as for one launch. */
        if (piece->count || plan->whole > most)
            piece->rounds += rounds_for(plan, piece->count ? piece->count : plan->whole);
        piece->begin += piece->count;
        if (piece->begin == plan->whole)
            return false;
        int64_t count = plan->whole;
        for (int64_t at = piece->begin; count > most;) {
            const int64_t half = count / 2;
            count = at < half ? half : count - half;
            at -= at < half ? 0 : half;
        }
        piece->count = (uint32_t)count;
        piece->first_element = piece->end_element;
        piece->end_element = iso_elements_before(draw, (uint64_t)(piece->begin + count));
    } while (piece->first_element == piece->end_element);
    piece->threads = (uint32_t)threads_for(plan, piece->count);
    piece->first = (uint32_t)(draw->first > piece->begin ? draw->first - piece->begin : 0);
    piece->end = (uint32_t)min_i64(end - piece->begin, piece->count);
    return true;
}
