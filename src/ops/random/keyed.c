/* Draws without a generator, where each row has a seed and a position of its own. */
#include "ops/random/distribution.h"
#include "runtime/layout.h"
#include "runtime/stream.h"
#include "runtime/tensor.h"

static iso_status check_words(const iso_stream *stream, const char *name, const iso_tensor *words,
                              const iso_tensor *y)
{
    ISO_TRY(iso_check_view(stream, name, words));
    if (words->dtype != ISO_I64 && words->dtype != ISO_U64)
        return ISO_FAIL(ISO_ERR_DTYPE, "%s is %s; it must be int64 or uint64", name,
                        iso_dtype_name(words->dtype));
    if (!y->ndim || words->ndim != 1 || words->shape[0] != y->shape[0])
        return ISO_FAIL(
            ISO_ERR_ARGUMENT,
            "%s has shape %s and y has %s; it must be a vector as long as y's first axis", name,
            iso_shape_text(words).text, iso_shape_text(y).text);
    ISO_TRY(iso_check_input(name, words));
    return iso_check_apart("y", y, name, words);
}

static iso_status draw(iso_stream *stream, const iso_tensor *y, const iso_tensor *keys,
                       const iso_tensor *positions, const iso_request *request)
{
    ISO_REQUIRE(stream);
    ISO_TRY(iso_check_view(stream, "y", y));
    iso_random_plan plan = {0};
    ISO_TRY(iso_prepare_distribution(&plan.distribution, ISO_PHILOX, y->dtype, request));
    ISO_TRY(iso_check_output("y", y));
    ISO_TRY(check_words(stream, "keys", keys, y));
    if (positions)
        ISO_TRY(check_words(stream, "positions", positions, y));
    if (!iso_element_count(y))
        return ISO_OK;
    /* Rows lie further apart than they are long, so their axis merges with no other. */
    iso_tensor indices = iso_tensor_dense(NULL, y->device, y->dtype, y->ndim, y->shape);
    const uint32_t row_bits = 64 - (uint32_t)__builtin_clzll((uint64_t)indices.strides[0] | 3);
    indices.strides[0] = INT64_C(1) << row_bits;
    plan.layout = iso_layout_by_index(2, (const iso_tensor *[]){y, &indices}, ISO_ALL_AXES);
    plan.keyed = (iso_keys){keys->data, positions ? positions->data : NULL, keys->strides[0],
                            positions ? positions->strides[0] : 0, row_bits};
    return ISO_BACKEND(iso_random_backend, stream->device)->draw(stream, &plan);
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
