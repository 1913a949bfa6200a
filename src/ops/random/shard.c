#include "ops/random/shard.h"

#include "runtime/status.h"

/* Some seconds of a CPU's work. No shard of a whole of this size is refused. */
enum { MOST_STEPS_LOG2 = 35 };

/* A slower axis never has shorter gaps than a faster one. */
iso_status iso_cut_shard(iso_shard_parts *parts, const iso_random_plan *draw, int64_t long_gap)
{
    const iso_layout *layout = &draw->layout;
    *parts = (iso_shard_parts){draw, .elements = 1, .reach = 1};
    if (!layout->count)
        return ISO_OK;
    for (; parts->ndim < layout->ndim; parts->ndim++) {
        const iso_dim *dim = &layout->dims[parts->ndim];
        if (dim->x - parts->reach >= long_gap)
            break;
        parts->elements *= dim->size;
        parts->reach += (dim->size - 1) * dim->x;
    }
    parts->count = layout->count / parts->elements;
    const int64_t steps =
        parts->count * (parts->reach - parts->elements) + (parts->count - 1) * long_gap;
    if (steps > INT64_C(1) << MOST_STEPS_LOG2)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "the gaps between the shard's values take %" PRId64 " steps to pass; this "
                        "engine's limit is 2^%d. Shard along the first axis, or use philox",
                        steps, MOST_STEPS_LOG2);
    return ISO_OK;
}

iso_random_plan iso_shard_part(const iso_shard_parts *parts, int64_t number)
{
    iso_random_plan part = *parts->draw;
    const iso_dim at = iso_layout_offsets(&part.layout, 2, number * parts->elements);
    part.first += at.x;
    part.layout.y = (char *)part.layout.y + at.y * dtype_bytes(part.distribution.dtype);
    part.layout.count = parts->elements;
    part.layout.ndim = parts->ndim ? parts->ndim : 1;
    if (!parts->ndim)
        part.layout.dims[0] = iso_dim_of(1, 1, 1);
    return part;
}
