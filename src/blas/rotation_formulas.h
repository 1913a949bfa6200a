/* rotg and rotmg, for the host and for one thread of a GPU. Vendors' versions overflow, or loop
 * for ever on an infinite weight. These work in float64, keep exponents apart so that only a result
 * can overflow or vanish, and use only operations that IEEE 754 rounds correctly. So all devices
 * give the same numbers. The includer supplies the lanes. */
#pragma once

#include "blas/values.h"

typedef struct blas_rotation_args {
    iso_dtype dtype;
    void *a, *b, *c, *result; /* as in iso_blas_call */
    const void *y1;           /* NULL for rotg */
} blas_rotation_args;

/* The number significand * 2^exponent. */
typedef struct blas_split {
    double significand;
    int exponent;
} blas_split;

/* x * 2^exponent, in steps that float64 can hold. */
ISO_MATH double times_power_of_two(double x, int exponent)
{
    for (int i = 0; i < 3; i++) {
        const int step = exponent > 1000 ? 1000 : exponent < -1000 ? -1000 : exponent;
        x *= v_float((uint64_t)(1023 + step) << 52);
        exponent -= step;
    }
    return x;
}

/* The significand is from 1 up to 2, or for a subnormal x at least 2^-51. A zero, an infinity and a
 * NaN are their own significands. */
ISO_MATH blas_split split(double x)
{
    const int exponent = (int)(v_bits(x) >> 52 & 0x7ff) - 1023;
    const blas_split parts = {times_power_of_two(x, -exponent), exponent};
    return parts;
}

ISO_MATH double larger_size(double a, double b)
{
    return __builtin_fabs(a) > __builtin_fabs(b) ? __builtin_fabs(a) : __builtin_fabs(b);
}

ISO_MATH bool is_finite(double x) { return __builtin_fabs(x) <= __DBL_MAX__; }

/* sqrt(a^2 + b^2). One step of Newton's method takes back what the squares and the root lost. */
ISO_MATH double hypotenuse(double a, double b)
{
    const int exponent = split(larger_size(a, b)).exponent;
    const bool ordered = __builtin_fabs(a) > __builtin_fabs(b);
    const double x = times_power_of_two(ordered ? a : b, -exponent);
    const double y = times_power_of_two(ordered ? b : a, -exponent);
    const double h = v_sqrt(v_fma(x, x, y * y));
    if (h == 0 || !is_finite(h))
        return h;
    const double excess =
        v_fma(-y, y, h * h - x * x) + (v_fma(h, h, -(h * h)) - v_fma(x, x, -(x * x)));
    return times_power_of_two(h - excess / (2 * h), exponent);
}

ISO_MATH blas_value scaled(blas_value x, int exponent)
{
    return value_of(times_power_of_two(x.real, exponent), times_power_of_two(x.imag, exponent));
}

/* r has the sign of the larger input. b becomes z, from which BLAS can recover c and s. */
ISO_MATH void real_rotg(const blas_rotation_args *args)
{
    const iso_dtype dtype = args->dtype;
    const double a = load_part(dtype, args->a, 0);
    const double b = load_part(dtype, args->b, 0);
    const bool a_is_larger = __builtin_fabs(a) > __builtin_fabs(b);
    const int exponent = split(larger_size(a, b)).exponent;
    const double x = times_power_of_two(a, -exponent);
    const double y = times_power_of_two(b, -exponent);
    const double r = (a_is_larger ? a : b) < 0 ? -hypotenuse(x, y) : hypotenuse(x, y);
    const double c = b == 0 ? 1 : a == 0 ? 0 : x / r;
    const double s = b == 0 ? 0 : a == 0 ? 1 : y / r;
    store_part(dtype, args->a, 0, b == 0 ? a : times_power_of_two(r, exponent));
    store_part(dtype, args->b, 0, a_is_larger || b == 0 ? s : c != 0 ? 1 / c : 1);
    store_part(dtype, args->c, 0, c);
    store_part(dtype, args->result, 0, s);
}

/* With u = a / |a|: r = u |(a, b)|, c = |a| / |(a, b)| and s = u conj(b) / |(a, b)|. If a is 0,
 * they are b, 0 and 1. */
ISO_MATH void complex_rotg(const blas_rotation_args *args)
{
    const iso_dtype dtype = args->dtype;
    const blas_value a = load_value(dtype, args->a);
    const blas_value b = load_value(dtype, args->b);
    if (is_zero(a) || is_zero(b)) {
        store_value(dtype, args->a, is_zero(a) ? b : a);
        store_part(dtype, args->c, 0, !is_zero(a));
        store_value(dtype, args->result, value_of(is_zero(a), 0));
        return;
    }
    const double largest_of_a = larger_size(a.real, a.imag);
    const int own = split(largest_of_a).exponent;
    const int common = split(larger_size(largest_of_a, larger_size(b.real, b.imag))).exponent;
    const blas_value x = scaled(a, -own);
    const blas_value y = scaled(b, -common);
    const double size = hypotenuse(x.real, x.imag);
    const double size_beside_y = times_power_of_two(size, own - common);
    const double norm = hypotenuse(size_beside_y, hypotenuse(y.real, y.imag));
    const blas_value u = value_of(x.real / size, x.imag / size);
    store_value(dtype, args->a, scaled(value_of(u.real * norm, u.imag * norm), common));
    store_part(dtype, args->c, 0, size_beside_y / norm);
    store_value(dtype, args->result, product(u, value_of(y.real / norm, -y.imag / norm)));
}

/* One row of a modified rotation, and the weight that goes with it. */
typedef struct blas_weighted_row {
    double first, second, weight;
} blas_weighted_row;

/* The rows take (x1, y1) to (x, 0). The flag says which of their entries are implied. */
typedef struct blas_modified_rotation {
    double flag, x;
    blas_weighted_row top, bottom;
} blas_modified_rotation;

/* With p1 = d1 x1 and p2 = d2 y1, the larger of p1 x1 and p2 y1 chooses between two forms. */
ISO_MATH blas_modified_rotation modified_rotation(double d1, double d2, double x1, double y1)
{
    const blas_modified_rotation none = {-1, 0, {0, 0, 0}, {0, 0, 0}};
    const blas_modified_rotation identity = {-2, x1, {1, 0, d1}, {0, 1, d2}};
    if (d1 < 0)
        return none;
    if (d2 == 0 || y1 == 0)
        return identity;
    const double x = split(x1).significand;
    const double y = split(y1).significand;
    const double p1 = split(d1).significand * x;
    const double p2 = split(d2).significand * y;
    const int y_over_x = split(y1).exponent - split(x1).exponent;
    const int p2_over_p1 = split(d2).exponent - split(d1).exponent + y_over_x;
    const int both = p2_over_p1 + y_over_x;
    const double u = 1 + times_power_of_two(p2 / p1 * (y / x), both);
    if (__builtin_fabs(p1 * x) > __builtin_fabs(times_power_of_two(p2 * y, both)) && u > 0) {
        const blas_modified_rotation r = {
            0, x1 * u, {1, times_power_of_two(p2 / p1, p2_over_p1), d1 / u}, {-y1 / x1, 1, d2 / u}};
        return r;
    }
    const double v = 1 + times_power_of_two(p1 / p2 * (x / y), -both);
    const blas_modified_rotation r = {
        1, y1 * v, {times_power_of_two(p1 / p2, -p2_over_p1), 1, d2 / v}, {-1, x1 / y1, d1 / v}};
    return d2 < 0 ? none : r;
}

/* Brings a finite weight between 2^-24 and 2^24, in at most 44 steps. Gives the power of two by
 * which the row grew. */
ISO_MATH int rescale(blas_weighted_row *row)
{
    int exponent = 0;
    while (is_finite(row->weight) && row->weight != 0 &&
           (__builtin_fabs(row->weight) <= 0x1p-24 || __builtin_fabs(row->weight) >= 0x1p24)) {
        const bool large = __builtin_fabs(row->weight) > 1;
        row->weight *= large ? 0x1p-24 : 0x1p24;
        exponent += large ? 12 : -12;
    }
    row->first = times_power_of_two(row->first, exponent);
    row->second = times_power_of_two(row->second, exponent);
    return exponent;
}

ISO_MATH void rotmg(const blas_rotation_args *args)
{
    const iso_dtype dtype = args->dtype;
    blas_modified_rotation r =
        modified_rotation(load_part(dtype, args->a, 0), load_part(dtype, args->b, 0),
                          load_part(dtype, args->c, 0), load_part(dtype, args->y1, 0));
    if (r.flag != -2) {
        const int top = rescale(&r.top);
        const int bottom = rescale(&r.bottom);
        r.x = times_power_of_two(r.x, top);
        r.flag = top || bottom ? -1 : r.flag;
    }
    store_part(dtype, args->a, 0, r.top.weight);
    store_part(dtype, args->b, 0, r.bottom.weight);
    store_part(dtype, args->c, 0, r.x);
    store_part(dtype, args->result, 0, r.flag);
    if (r.flag == -1 || r.flag == 1) {
        store_part(dtype, args->result, 1, r.top.first);
        store_part(dtype, args->result, 4, r.bottom.second);
    }
    if (r.flag == -1 || r.flag == 0) {
        store_part(dtype, args->result, 2, r.bottom.first);
        store_part(dtype, args->result, 3, r.top.second);
    }
}

ISO_MATH void construct_rotation(const blas_rotation_args *args)
{
    if (args->y1)
        rotmg(args);
    else if (iso_is_complex(args->dtype))
        complex_rotg(args);
    else
        real_rotg(args);
}
