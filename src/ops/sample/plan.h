/* The plans for sample and topk. GPU kernels take them as they are. */
#pragma once

#include "runtime/layout.h"

/* How a dtype's bits become a key: an unsigned integer that is greater for a higher rank. */
typedef struct iso_ranking {
    uint64_t sign;     /* the top bit */
    uint64_t infinity; /* its bits, or 0 for an integer dtype */
    uint64_t flip;     /* the bits to invert at the end */
} iso_ranking;

ISO_INLINE iso_ranking ranking_of(iso_dtype dtype, bool smallest)
{
    const int bits = 8 * dtype_bytes(dtype);
    const int fraction = dtype == ISO_F16 ? 10 : dtype == ISO_BF16 ? 7 : dtype == ISO_F32 ? 23 : 52;
    iso_ranking ranking;
    ranking.sign = UINT64_C(1) << (bits - 1);
    ranking.infinity = iso_is_float(dtype) ? ranking.sign - (UINT64_C(1) << fraction) : 0;
    ranking.flip =
        (iso_is_signed(dtype) ? ranking.sign : 0) ^ (smallest ? 2 * ranking.sign - 1 : 0);
    return ranking;
}

/* The rows that an operator reads. */
typedef struct iso_row_form {
    int64_t length, stride;
    iso_dtype dtype;
} iso_row_form;

/* ---- topk ---- */

enum { TOPK_VALUES, TOPK_X, TOPK_INDICES, TOPK_OPERANDS };

typedef struct iso_topk_plan {
    iso_layout rows; /* an output that is not wanted has no data */
    iso_row_form form;
    iso_ranking ranking;
    int64_t k, value_stride, index_stride; /* k is at least 1 */
    bool indices_are_64_bits;
} iso_topk_plan;

/* ---- sample ---- */

/* A plan has two layouts, because one holds only five operands. The tokens shape both. */
enum { SAMPLE_TOKENS, SAMPLE_LOGITS, SAMPLE_LOGPROBS, SAMPLE_KEYS, SAMPLE_POSITIONS };
enum { SAMPLE_TEMPERATURE = 1, SAMPLE_TOP_K, SAMPLE_TOP_P, SAMPLE_MIN_P };

typedef struct iso_sample_operands {
    iso_layout layout;
    iso_dtype dtypes[ISO_MAX_OPERANDS];
    uint64_t scalars[ISO_MAX_OPERANDS]; /* the bits of an input that has no data */
} iso_sample_operands;

typedef struct iso_sample_plan {
    iso_sample_operands rows, cuts;
    iso_row_form form;
    bool may_rank; /* whether some row may have a top-k or a top-p */
} iso_sample_plan;

/* The weights of a row this long add up to at most 2^63. */
enum { SAMPLE_MOST_LOGITS = 1 << 23 };

/* A row's parameters, as the kernels use them. */
typedef struct iso_sample_settings {
    uint64_t draw;     /* in units of 2^-64 */
    uint64_t fraction; /* of the weight that top-p must exceed, in those units; 0 for no cut */
    uint64_t least;    /* the least weight that min-p keeps, and at least 1 */
    float rate;        /* 1 / temperature */
    uint32_t top_k;    /* 0, or from 2 to the row's length less 1 */
    bool valid, greedy;
} iso_sample_settings;

ISO_INLINE uint64_t fraction_of(uint64_t fraction, uint64_t total)
{
    return (uint64_t)((__uint128_t)fraction * total >> 64);
}

/* An operand's address in one row. */
ISO_INLINE char *operand_at(const iso_layout *rows, int operand, iso_dtype dtype, int64_t offset)
{
    return (char *)rows->data[operand] + offset * dtype_bytes(dtype);
}
