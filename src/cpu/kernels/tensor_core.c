/* The quick way of math/tensor_core.h, with a column in each lane. Exponents here are biased as a
 * float32's are: b's by 127, and a's not at all, so that their sum is too. */
#include "cpu/kernels/tensor_core.h"

#include "cpu/kernels/matrix.h"
#include "cpu/kernels/prefetch.h"
#include "lanes/shorts.h"
#include "runtime/dtype.h"
#include "runtime/sizes.h"

#include <stdlib.h>

enum {
    STEP = TENSOR_CORE_STEP,
    TWO_STEPS = 2 * STEP,
    BIAS = 127,
    LEAST = TENSOR_CORE_LEAST_ORDINARY + BIAS,
    MOST = TENSOR_CORE_MOST_ORDINARY + BIAS,
    STEP_VECTORS = STEP / LANES, /* of a row */
    BUFFERED = 256,              /* vectors that are read before they are packed */
    ROWS = 8                     /* whose chains take turns, so that none waits for itself */
};

/* Of pairs of values of `dtype`, which are `stored` as that or as the upper halves of float32s. */
ISO_MATH vi16 exponents_of_pairs(iso_dtype dtype, iso_dtype stored, vu32 pairs)
{
    const vi16 sizes = (vi16)(pairs & 0x7fff7fffU);
    const vi16 field = stored == ISO_F16 ? (sizes >> 10) + (BIAS - 15) : sizes >> 7;
    const vi16 special = v_splat_i16(stored == ISO_F16 ? BIAS + 16 : 255);
    vi16 exponents = v_max_i16(field, v_splat_i16(dtype == ISO_F16 ? BIAS - 14 : 1));
    exponents = v_where_equal_i16(field, special, v_splat_i16(TENSOR_CORE_SPECIAL), exponents);
    return v_where_equal_i16(sizes, v_splat_i16(0), v_splat_i16(TENSOR_CORE_ZERO), exponents);
}

/* Of two vectors, in the low and the high halves of the lanes. */
ISO_MATH vi16 biased_exponents(iso_dtype dtype, vf32 low, vf32 high)
{
    return exponents_of_pairs(dtype, ISO_F32, v_bits(low) >> 16 | (v_bits(high) & 0xffff0000U));
}

ISO_MATH void pack_row(tensor_core_row *to, iso_dtype dtype, const vf32 *values)
{
    typedef int16_t half_vector __attribute__((vector_size(2 * LANES)));
    UNROLL
    for (int64_t v = 0; v < STEP_VECTORS; v++) {
        const vi16 exponents = biased_exponents(dtype, values[v], values[v]) - BIAS;
        const half_vector low = __builtin_convertvector((vi32)exponents, half_vector);
        v_store(to->values + v * LANES, values[v]);
        memcpy(to->exponents + v * LANES, &low, sizeof low);
    }
}

ISO_MATH void pack_columns(tensor_core_columns *to, iso_dtype dtype, const vf32 *values)
{
    UNROLL
    for (int k = 0; k < STEP; k += 2) {
        const vf32 low = values[k];
        const vf32 high = values[k + 1];
        to->values[k] = low;
        to->values[k + 1] = high;
        to->exponents[k / 2] = (vu32)biased_exponents(dtype, low, high);
    }
}

void PER_ISA(iso_tensor_core_pack_rows)(tensor_core_row *to, iso_dtype dtype, iso_dtype stored,
                                        const void *from, int64_t stride, int64_t k_stride,
                                        int64_t rows, int64_t depth)
{
    enum { HEIGHT = 2 * LANES, PITCH = BUFFERED / HEIGHT, DEPTH = PITCH * LANES };
    const int64_t steps = ceil_div(depth, STEP);
    const strided_matrix all = {from, stored, stride, k_stride, rows, depth};
    vf32 buffer[HEIGHT][PITCH];
    for (int64_t row = 0; row < rows; row += HEIGHT) {
        for (int64_t k = 0; k < depth; k += DEPTH) {
            const strided_matrix x = matrix_piece(&all, row, HEIGHT, k, DEPTH);
            PER_ISA(iso_cpu_read_matrix)(buffer[0], PITCH, 1, &x);
            for (int64_t i = 0; i < x.rows; i++) {
                for (int64_t v = ceil_div(x.columns, LANES); v % STEP_VECTORS; v++)
                    buffer[i][v] = v_splat_f32(0);
                for (int64_t at = 0; at < x.columns; at += STEP)
                    pack_row(to + (row + i) * steps + (k + at) / STEP, dtype,
                             buffer[i] + at / LANES);
            }
        }
    }
}

/* x is (depth, columns). Each vector of columns has `steps` in `to`. */
static void pack_any_columns(tensor_core_columns *to, int64_t steps, iso_dtype dtype,
                             const strided_matrix *x)
{
    /* The buffer is long in the direction of memory. */
    const bool deep = llabs(x->down) < llabs(x->across) || x->columns <= LANES;
    const int64_t height = deep ? BUFFERED : STEP;
    const int64_t width = deep ? LANES : BUFFERED / STEP * LANES;
    vf32 buffer[BUFFERED];
    for (int64_t column = 0; column < x->columns; column += width) {
        for (int64_t k = 0; k < x->rows; k += height) {
            const strided_matrix piece = matrix_piece(x, k, height, column, width);
            PER_ISA(iso_cpu_read_matrix)(buffer, 1, height, &piece);
            for (int64_t j = 0; j < piece.columns; j += LANES) {
                vf32 *values = buffer + j / LANES * height;
                for (int64_t at = piece.rows; at % STEP; at++)
                    values[at] = v_splat_f32(0);
                for (int64_t at = 0; at < piece.rows; at += STEP)
                    pack_columns(to + (column + j) / LANES * steps + (k + at) / STEP, dtype,
                                 values + at);
            }
        }
    }
}

ISO_MATH void pack_pair(tensor_core_columns *to, int64_t pair, iso_dtype dtype, vu32 bits,
                        vf32 first, vf32 second)
{
    to->values[2 * pair] = first;
    to->values[2 * pair + 1] = second;
    to->exponents[pair] = (vu32)exponents_of_pairs(dtype, dtype, bits);
}

/* With few rows, packing takes longer than multiplying. So 16-bit values that follow each other
 * skip the buffer. This takes whole vectors of columns, and whole pairs of steps. */
ISO_MATH void pack_transposed(tensor_core_columns *to, int64_t steps, iso_dtype dtype,
                              strided_matrix x)
{
    const int64_t stride = 2 * x.across;
    const int64_t line = x.columns > LANES ? 2 * x.rows : INT32_MAX;
    for (int64_t j = 0; j < x.columns; j += LANES, to += steps) {
        for (int64_t k = 0; k < x.rows; k += TWO_STEPS) {
            UNROLL
            for (int64_t first = 0; first < STEP; first += LANES) {
                const char *from = (const char *)x.data + j * stride + 2 * k + 4 * first;
                vf32 square[LANES];
                load_square(square, dtype, from, stride, LANES, sizeof(vf32),
                            square_ahead(2 * k, line, LANES * stride));
                UNROLL
                for (int i = 0; i < LANES; i++) {
                    const vu32 bits = v_bits(square[i]);
                    pack_pair(to + k / STEP + (first + i) / (STEP / 2), (first + i) % (STEP / 2),
                              dtype, bits, half_first(dtype, bits), half_second(dtype, bits));
                }
            }
        }
    }
}

/* The same, for whole steps. */
ISO_MATH void pack_untransposed(tensor_core_columns *to, int64_t steps, iso_dtype dtype,
                                strided_matrix x)
{
    const int64_t stride = 2 * x.down;
    for (int64_t k = 0; k < x.rows; k += STEP) {
        for (int64_t j = 0; j < x.columns; j += LANES) {
            const char *from = (const char *)x.data + k * stride + 2 * j;
            UNROLL
            for (int64_t pair = 0; pair < STEP / 2; pair++) {
                const char *first = from + 2 * pair * stride;
                prefetch_bytes(first, (STEP + j / LANES % 2) * stride, 1);
                pack_pair(to + j / LANES * steps + k / STEP, pair, dtype,
                          v_load_u16(first) | v_load_u16(first + stride) << 16,
                          load_widened(dtype, first), load_widened(dtype, first + stride));
            }
        }
    }
}

void PER_ISA(iso_tensor_core_pack_columns)(tensor_core_columns *to, iso_dtype dtype,
                                           iso_dtype stored, const void *from, int64_t stride,
                                           int64_t k_stride, int64_t columns, int64_t depth)
{
    const int64_t steps = ceil_div(depth, STEP);
    const strided_matrix x = {from, stored, k_stride, stride, depth, columns};
    strided_matrix whole = x;
    whole.rows -= depth % (stride == 1 ? STEP : TWO_STEPS);
    whole.columns =
        stored == dtype && (stride == 1 || k_stride == 1) ? columns - columns % LANES : 0;
    if (stride == 1)
        dtype == ISO_F16 ? pack_untransposed(to, steps, ISO_F16, whole)
                         : pack_untransposed(to, steps, ISO_BF16, whole);
    else
        dtype == ISO_F16 ? pack_transposed(to, steps, ISO_F16, whole)
                         : pack_transposed(to, steps, ISO_BF16, whole);
    if (whole.rows < depth) {
        const strided_matrix below = matrix_piece(&x, whole.rows, depth, 0, whole.columns);
        pack_any_columns(to + whole.rows / STEP, steps, dtype, &below);
    }
    if (whole.columns < columns) {
        const strided_matrix beside = matrix_piece(&x, 0, depth, whole.columns, columns);
        pack_any_columns(to + whole.columns / LANES * steps, steps, dtype, &beside);
    }
}

/* The largest exponent of the products. */
ISO_MATH vi32 top_of_products(const tensor_core_row *a, const tensor_core_columns *b)
{
    vi16 most;
    UNROLL
    for (int k = 0; k < STEP; k += 2) {
        uint32_t pair = 0;
        memcpy(&pair, a->exponents + k, sizeof pair);
        const vi16 sums = (vi16)v_splat_u32(pair) + (vi16)b->exponents[k / 2];
        most = k ? v_max_i16(most, sums) : sums;
    }
    return (vi32)v_max_i16(most, (vi16)((vu32)most << 16)) >> 16;
}

/* Puts the exact step in the lanes of `sums` where `wanted` is negative. */
ISO_MATH_COLD vf32 step_exactly(iso_dtype dtype, const tensor_core_row *a,
                                const tensor_core_columns *b, vf32 c, vi32 wanted, vf32 sums)
{
    /* A chain keeps its NaN, and keeps its infinity until a product is not finite. */
    const vmask finite = v_is_negative_i32(top_of_products(a, b) - TENSOR_CORE_SPECIAL / 4);
    const vmask kept = v_is_nan(c) | (v_equal(v_bits(v_abs(c)), F32_EXPONENT) & finite);
    sums = v_select(kept, v_canonical(c), sums);
    wanted = (vi32)v_select(kept, v_splat_u32(0), (vu32)wanted);
    if (!v_any(v_is_negative_i32(wanted)))
        return sums;
    uint16_t row[2 * STEP];
    uint16_t columns[STEP][2 * LANES];
    for (int64_t k = 0; k < STEP; k += LANES)
        v_store(row + 2 * k, v_float(half_pack_canonical(dtype, v_load(a->values + k), c)));
    for (int k = 0; k < STEP; k++)
        v_store(columns[k], v_float(half_pack_canonical(dtype, b->values[k], c)));
    for (int64_t j = 0; j < LANES; j++)
        if (wanted[j] < 0)
            sums[j] =
                tensor_core_step(dtype, row, 2, (const uint16_t *)columns + 2 * j, 2 * LANES, c[j]);
    return sums;
}

ISO_MATH vu32 cut(vf32 x) { return (vu32) __builtin_convertvector(x, vi32); }

ISO_MATH vf32 step(iso_dtype dtype, const tensor_core_row *a, const tensor_core_columns *b, vf32 c)
{
    const vi32 most = top_of_products(a, b);
    const vu32 c_size = v_bits(c) << 1;
    const vi32 top = v_max_i32(most, (vi32)(c_size >> 24));
    const vu32 power = (vu32)v_max_i32(top, (vi32)v_splat_u32(LEAST)) << 23;
    const vf32 scale = v_float((uint32_t)(2 * BIAS + TENSOR_CORE_KEPT) * (1U << 23) - power);
    const vf32 unit = v_float(power - (TENSOR_CORE_KEPT << 23));

    vu32 products = {0};
    UNROLL
    for (int k = 0; k < STEP; k++)
        products += cut(a->values[k] * b->values[k] * scale);
    const vu32 addend = cut(c * scale);
    const vu32 sum = products + addend;
    const vf32 result = v_from_i32_toward_zero((vi32)sum) * unit;

    /* Each of these is negative where it holds. With c, the sum can just pass 2^31. */
    const vi32 wrapped = (vi32)((sum ^ products) & (sum ^ addend));
    const vi32 tiny = top - LEAST;
    const vi32 huge = MOST - top;
    if (!v_rare(v_is_negative_i32(wrapped | tiny | huge)))
        return result;
    const vi32 not_all_zeros = (TENSOR_CORE_ZERO / 2 - most) | (vi32)(0 - (c_size >> 1));
    const vi32 wanted = wrapped | (tiny & not_all_zeros) | huge;
    return v_rare(v_is_negative_i32(wanted)) ? step_exactly(dtype, a, b, c, wanted, result)
                                             : result;
}

void PER_ISA(iso_tensor_core_multiply)(float *sums, int64_t pitch, iso_dtype dtype,
                                       const tensor_core_row *a, int64_t rows,
                                       const tensor_core_columns *b, int64_t columns, int64_t steps)
{
    for (int64_t j = 0; j < columns; j += LANES, b += steps)
        for (int64_t first = 0; first < rows; first += ROWS)
            for (int64_t at = 0; at < steps; at++)
                for (int64_t i = first; i < min_i64(first + ROWS, rows); i++) {
                    float *sum = sums + i * pitch + j;
                    v_store(sum, step(dtype, a + i * steps + at, b + at, v_load(sum)));
                }
}
