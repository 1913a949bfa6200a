#include "ops/random/source.h"

#include "ops/random/generator.h"
#include "runtime/tensor.h"

iso_status iso_check_shard(const iso_tensor *y, const iso_shard *shard, int64_t *whole)
{
    *whole = iso_element_count(y);
    if (!shard)
        return ISO_OK;
    if (shard->ndim != y->ndim)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "the shard has %d dimensions but y has shape %s",
                        shard->ndim, iso_shape_text(y).text);
    bool overflow = false;
    bool empty = false;
    *whole = 1;
    for (int d = 0; d < y->ndim; d++) {
        if (shard->offset[d] < 0 || shard->shape[d] < y->shape[d] ||
            shard->offset[d] > shard->shape[d] - y->shape[d])
            return ISO_FAIL(ISO_ERR_ARGUMENT,
                            "a shard of shape %s at offset %s does not lie within %s",
                            iso_shape_text(y).text, iso_list_text(y->ndim, shard->offset).text,
                            iso_list_text(y->ndim, shard->shape).text);
        overflow |= __builtin_mul_overflow(*whole, shard->shape[d], whole);
        empty |= shard->shape[d] == 0;
    }
    if (overflow && !empty)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "the whole has shape %s; its size overflows the limit of 2^63 - 1",
                        iso_list_text(y->ndim, shard->shape).text);
    return ISO_OK;
}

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

iso_status iso_check_source(const iso_stream *stream, const iso_tensor *y, const iso_source *source,
                            int64_t *whole)
{
    ISO_REQUIRE(stream);
    if (!source->is_keyed)
        ISO_TRY(iso_check_generator(stream, source->rng));
    ISO_TRY(iso_check_view(stream, "y", y));
    ISO_TRY(iso_check_shard(y, source->shard, whole));
    ISO_TRY(iso_check_output("y", y));
    if (source->is_keyed)
        ISO_TRY(check_words(stream, "keys", source->keys, y));
    return source->positions ? check_words(stream, "positions", source->positions, y) : ISO_OK;
}

iso_tensor iso_place(iso_random_plan *plan, const iso_tensor *y, const iso_source *source)
{
    const iso_shard *shard = source->shard;
    iso_tensor indices =
        iso_tensor_dense(NULL, y->device, y->dtype, y->ndim, shard ? shard->shape : y->shape);
    for (int d = 0; shard && d < y->ndim; d++)
        plan->first += shard->offset[d] * indices.strides[d];
    if (!source->is_keyed)
        return indices;
    /* Rows lie further apart than they are long, so their axis merges with no other. */
    const uint32_t row_bits = 64 - (uint32_t)__builtin_clzll((uint64_t)indices.strides[0] | 3);
    indices.strides[0] = INT64_C(1) << row_bits;
    const iso_tensor *keys = source->keys;
    const iso_tensor *positions = source->positions;
    plan->keyed = (iso_keys){keys->data, positions ? positions->data : NULL, keys->strides[0],
                             positions ? positions->strides[0] : 0, row_bits};
    return indices;
}
