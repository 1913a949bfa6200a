#include "ops/sample/host.h"

#include "lanes/host.h"
#include "ops/sample/scalars.h"

iso_sample_settings iso_sample_settings_of(const iso_sample_plan *plan, int64_t row)
{
    return settings_of(plan, row);
}

void iso_sample_store(const iso_sample_plan *plan, int64_t row, int32_t token, bool greedy,
                      float log_weight, uint64_t total)
{
    store_token(plan, row, token, greedy, log_weight, total);
}

void iso_topk_store(const iso_topk_plan *restrict plan, const iso_dim *restrict at,
                    const uint32_t *indices)
{
    for (int64_t rank = 0; rank < plan->k; rank++)
        store_ranked(plan, at, rank, indices[rank]);
}
