/* Draws without a generator, where each row has a seed and a position of its own. */
#include "ops/random/random.h"

static iso_status draw(iso_stream *stream, const iso_tensor *y, const iso_tensor *keys,
                       const iso_tensor *positions, iso_request *request)
{
    return iso_draw_recipe(stream, y, &(iso_source){true, .keys = keys, positions}, request);
}

iso_status iso_random_keyed_bits(iso_stream *stream, const iso_tensor *y, const iso_tensor *keys,
                                 const iso_tensor *positions)
{
    iso_begin(__func__);
    return draw(stream, y, keys, positions, &(iso_request){.formula = FORMULA_bits});
}

iso_status iso_random_keyed_uniform(iso_stream *stream, const iso_tensor *y, const iso_tensor *keys,
                                    const iso_tensor *positions, double low, double high)
{
    iso_begin(__func__);
    return draw(stream, y, keys, positions,
                &(iso_request){.formula = FORMULA_uniform, .low = low, .high = high});
}

iso_status iso_random_keyed_normal(iso_stream *stream, const iso_tensor *y, const iso_tensor *keys,
                                   const iso_tensor *positions, double mean, double std)
{
    iso_begin(__func__);
    return draw(stream, y, keys, positions,
                &(iso_request){.formula = FORMULA_normal, .mean = mean, .std = std});
}
