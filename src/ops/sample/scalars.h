/* What is done once for a row of sample, or for a value of topk. It is written for one lane. */
#pragma once

#include "math/convert.h"
#include "ops/random/formulas/philox.h"
#include "ops/sample/formulas.h"

ISO_MATH uint64_t element_bits(const void *from, iso_dtype dtype)
{
    const int size = dtype_bytes(dtype);
    if (size >= 4)
        return size == 4 ? *(const uint32_t *)from : *(const uint64_t *)from;
    return size == 2 ? *(const uint16_t *)from : *(const uint8_t *)from;
}

ISO_MATH uint64_t operand_bits(const iso_sample_operands *operands, int k, int64_t offset)
{
    const iso_dtype dtype = operands->dtypes[k];
    return operands->layout.data[k]
               ? element_bits(operand_at(&operands->layout, k, dtype, offset), dtype)
               : operands->scalars[k];
}

ISO_MATH uint64_t integer_operand(const iso_sample_operands *operands, int k, int64_t offset)
{
    return integer_of(operands->dtypes[k], operand_bits(operands, k, offset));
}

ISO_MATH float real_operand(const iso_sample_operands *operands, int k, int64_t offset)
{
    const iso_dtype dtype = operands->dtypes[k];
    const uint64_t bits = operand_bits(operands, k, offset);
    return v_float((uint32_t)(dtype == ISO_F32 ? bits : converted(ISO_F32, dtype, bits)));
}

ISO_MATH bool is_temperature(float value) { return value >= 0 && value <= 0x1.fffffep127F; }
ISO_MATH bool is_probability(float value) { return value >= 0 && value <= 1; }

ISO_MATH bool is_top_k(iso_dtype dtype, uint64_t value)
{
    return !iso_is_signed(dtype) || (int64_t)value >= 0;
}

/* A row that can only give its first greatest logit is greedy. Its other logits get no weight. */
ISO_MATH iso_sample_settings settings_of(const iso_sample_plan *plan, int64_t row)
{
    const iso_dim at = iso_layout_offsets(&plan->rows.layout, ISO_MAX_OPERANDS, row);
    const iso_dim cut_at = iso_layout_offsets(&plan->cuts.layout, ISO_MAX_OPERANDS, row);
    const uint64_t key = integer_operand(&plan->rows, SAMPLE_KEYS, at.strides[SAMPLE_KEYS]);
    const uint64_t position =
        integer_operand(&plan->rows, SAMPLE_POSITIONS, at.strides[SAMPLE_POSITIONS]);
    const float temperature =
        real_operand(&plan->cuts, SAMPLE_TEMPERATURE, cut_at.strides[SAMPLE_TEMPERATURE]);
    const uint64_t top_k = integer_operand(&plan->cuts, SAMPLE_TOP_K, cut_at.strides[SAMPLE_TOP_K]);
    const float top_p = real_operand(&plan->cuts, SAMPLE_TOP_P, cut_at.strides[SAMPLE_TOP_P]);
    const float min_p = real_operand(&plan->cuts, SAMPLE_MIN_P, cut_at.strides[SAMPLE_MIN_P]);

    iso_sample_settings s = {0, 0, 1, v_float(F32_EXPONENT), 0, false, false};
    s.valid = is_temperature(temperature) && is_top_k(plan->cuts.dtypes[SAMPLE_TOP_K], top_k) &&
              is_probability(top_p) && is_probability(min_p);
    s.greedy = temperature == 0 || top_k == 1 || top_p < 0x1p-30F;
    if (!s.valid || s.greedy)
        return s;
    s.draw = philox_half(philox(philox_counter(position, 0), key), 0);
    s.fraction = top_p < 1 ? (uint64_t)(v_float(v_bits(top_p) - 1) * 0x1p64F) : 0;
    const uint64_t least = (uint64_t)(min_p * 0x1p40F);
    s.least = least + ((float)least < min_p * 0x1p40F || !least);
    s.rate = 1 / temperature;
    s.top_k = top_k < (uint64_t)plan->form.length ? (uint32_t)top_k : 0;
    return s;
}

/* `total` is the weight of the kept tokens. With a token of -1, it and log_weight are ignored. */
ISO_MATH void store_token(const iso_sample_plan *plan, int64_t row, int32_t token, bool greedy,
                          float log_weight, uint64_t total)
{
    const iso_layout *rows = &plan->rows.layout;
    const iso_dim at = iso_layout_offsets(rows, SAMPLE_LOGPROBS + 1, row);
    if (plan->rows.dtypes[SAMPLE_TOKENS] == ISO_I64)
        ((int64_t *)rows->y)[at.y] = token;
    else
        ((int32_t *)rows->y)[at.y] = token;
    if (!rows->data[SAMPLE_LOGPROBS])
        return;
    const float log_total = v_log_of_weights_f32((float)total * (0x1p-40F / F32_WEIGHT_UNIT));
    ((float *)rows->data[SAMPLE_LOGPROBS])[at.strides[SAMPLE_LOGPROBS]] =
        token < 0 ? v_float(F32_NAN)
        : greedy  ? 0
                  : (log_weight + 0) - log_total;
}

/* Writes place `rank` of the row at these offsets. The value is read again, for a zero's sign. */
ISO_MATH void store_ranked(const iso_topk_plan *plan, const iso_dim *at, int64_t rank,
                           uint32_t index)
{
    const iso_layout *rows = &plan->rows;
    const int64_t index_offset = at->strides[TOPK_INDICES] + rank * plan->index_stride;
    if (rows->data[TOPK_INDICES] && plan->indices_are_64_bits)
        ((int64_t *)rows->data[TOPK_INDICES])[index_offset] = index;
    else if (rows->data[TOPK_INDICES])
        ((uint32_t *)rows->data[TOPK_INDICES])[index_offset] = index;
    if (!rows->y)
        return;
    const iso_dtype dtype = plan->form.dtype;
    const uint64_t infinity = plan->ranking.infinity;
    uint64_t bits =
        element_bits(operand_at(rows, TOPK_X, dtype, at->x + index * plan->form.stride), dtype);
    if (infinity && (bits & (plan->ranking.sign - 1)) > infinity)
        bits = infinity | infinity >> 1;
    void *to = operand_at(rows, TOPK_VALUES, dtype, at->y + rank * plan->value_stride);
    if (dtype_bytes(dtype) == 4)
        *(uint32_t *)to = (uint32_t)bits;
    else if (dtype_bytes(dtype) == 2)
        *(uint16_t *)to = (uint16_t)bits;
    else if (dtype_bytes(dtype) == 8)
        *(uint64_t *)to = bits;
    else
        *(uint8_t *)to = (uint8_t)bits;
}
