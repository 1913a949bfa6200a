/* From random words to floats, for one float type (see names.h). Two neighbouring words of the
 * type's size make two neighbouring values. `p` holds the distribution's parameters. */
#include "math/real.h"
#include "ops/random/formulas/names.h"

ISO_MATH vreal scaled(vreal z, const real *p) { return v_fma(z, p[REAL_SCALE], p[REAL_SHIFT]); }

ISO_MATH vreal bounded(vreal y, const real *p)
{
    return v_at_most(v_at_least(y, p[REAL_BOTTOM]), p[REAL_TOP]);
}

/* ---- philox ---- */

/* The word's top 24 or 53 bits, spread over [shift, top]. Only a 16-bit type has a higher bottom.
 */
ISO_MATH vreal philox_uniform(iso_dtype dtype, vuint word, const real *p)
{
    const vreal u = v_from_digits(word >> (REAL_BITS - REAL_DIGITS));
    const vreal y = scaled(u * p[REAL_UNIT], p);
    return dtype_bytes(dtype) == 2 ? bounded(y, p) : v_at_most(y, p[REAL_TOP]);
}

/* The radius comes from u = (word + 1/2) / 2^bits, and the addend stands in for its logarithm when
 * u has rounded to 1. The low bits of `angle` place it in [-pi/2, pi/2), and its top bit adds pi.
 */
ISO_MATH vreal_pair philox_normals(vuint radius, vuint angle)
{
    const real least = (real)0.5 / (real)REAL(SIGN);
    const vreal square = minus_two_log(v_from_uint(radius) + (real)0.5, REAL_BITS, least);
    return box_muller(square, angle, v_one_and(angle) - (real)1.5);
}

ISO_MATH vreal on_line(vreal u, const real *line) { return v_fma(u, line[1], line[0]); }

/* The quantiles of probabilities spread evenly between those of the bounds. The masses below and
 * above each come as a share of the most that they can be, so that no tail underflows. */
ISO_MATH vreal_pair philox_truncated(vuint first, vuint second, const real *p)
{
    vreal x[2];
    vreal v[2];
    UNROLL
    for (int i = 0; i < 2; i++) {
        const vuint word = i ? second : first;
        const vreal u = v_from_uint(word);
        const vreal masses =
            on_line(u, p + REAL_BELOW) * on_line(v_from_uint(~word), p + REAL_ABOVE);
        x[i] = on_line(u, p + REAL_ERF);
        v[i] = minus_two_log(masses, 0, p[REAL_LOG]);
    }
    return quantiles(x, v);
}

/* ---- tensorflow ---- */

/* The word's low `digits` bits, as a fraction. */
ISO_MATH vreal tf_unit(vuint word, int digits)
{
    return v_one_and(word << (REAL_DIGITS - 1 - digits)) - 1;
}

ISO_MATH vreal_pair tf_normals(vuint radius, vuint angle)
{
    const vreal u = v_at_least(tf_unit(radius, REAL_DIGITS - 1), (real)1e-7);
    return box_muller_phase(u, angle << (REAL_BITS - REAL_DIGITS + 1), 0);
}

/* Each step rounds to the dtype; storing the result rounds the last. */
ISO_MATH vreal tf_scaled(iso_dtype dtype, vreal z, const real *p)
{
    return v_rounded(dtype, v_rounded(dtype, z) * p[REAL_SCALE]) + p[REAL_SHIFT];
}

/* ---- jax ---- */

/* The top digits of the word's low 8, 16, 32 or 64 bits, as a fraction. */
ISO_MATH vreal jax_unit(iso_dtype dtype, vuint word)
{
    const vuint fraction = dtype == ISO_F16    ? (word & 0xffc0) << 7
                           : dtype == ISO_BF16 ? (word & 0xfe) << 15
                                               : word >> (REAL_BITS - REAL_DIGITS + 1);
    return v_float(fraction + REAL(ONE)) - 1;
}

/* Both as the dtype holds them. */
ISO_MATH vreal_pair both_rounded(iso_dtype dtype, vreal first, vreal second)
{
    vreal_pair y = {first, second};
#if REAL_BITS == 32
    if (dtype != ISO_F32) {
        y.first = half_first(dtype, half_pack(dtype, first, second));
        y.second = half_second(dtype, half_pack(dtype, first, second));
    }
#endif
    (void)dtype;
    return y;
}

/* A 16-bit type rounds the product, and leaves the sum to be rounded. */
ISO_MATH vreal_pair jax_uniforms(iso_dtype dtype, vuint a, vuint b, const real *p)
{
    const vreal u[] = {jax_unit(dtype, a), jax_unit(dtype, b)};
    vreal_pair y = {scaled(u[0], p), scaled(u[1], p)};
    if (dtype_bytes(dtype) == 2) {
        y = both_rounded(dtype, u[0] * p[REAL_SCALE], u[1] * p[REAL_SCALE]);
        y.first += p[REAL_SHIFT];
        y.second += p[REAL_SHIFT];
    }
    return y;
}

/* The quantile z of x, where `mass` is 1 - x^2. A 16-bit type rounds erfinv's value first. */
ISO_MATH vreal jax_finish(iso_dtype dtype, vreal x, vreal mass, vreal z, const real *p)
{
    if (dtype_bytes(dtype) == 2)
        z = v_rounded(dtype, z * (real)0x1.6a09e667f3bcdp-1) * (real)0x1.6ap0;
    return bounded(v_select(v_greater(mass, 0), z, x * (real)__builtin_inf()), p);
}

ISO_MATH vreal_pair jax_normals(iso_dtype dtype, vuint a, vuint b, const real *p)
{
    vreal_pair z = jax_uniforms(dtype, a, b, p);
    z = both_rounded(dtype, z.first, z.second);
    const vreal x[] = {z.first, z.second};
    vreal mass[2];
    vreal v[2];
    UNROLL
    for (int i = 0; i < 2; i++) {
        mass[i] = v_fma(-x[i], x[i], 1);
        v[i] = minus_two_log(mass[i], 0, 0);
    }
    z = quantiles(x, v);
    z.first = jax_finish(dtype, x[0], mass[0], z.first, p);
    z.second = jax_finish(dtype, x[1], mass[1], z.second, p);
    return z;
}

/* ---- All three ---- */

/* For FORMULA_tf_truncated, the words are the bits of the normals that were kept. */
ISO_MATH vreal_pair random_floats(iso_formula formula, iso_dtype dtype, vuint a, vuint b,
                                  const real *p)
{
    vreal_pair y = {v_float(a), v_float(b)};
    if (formula == FORMULA_uniform) {
        y.first = philox_uniform(dtype, a, p);
        y.second = philox_uniform(dtype, b, p);
    } else if (formula == FORMULA_normal) {
        y = philox_normals(a, b);
        y.first = scaled(y.first, p);
        y.second = scaled(y.second, p);
    } else if (formula == FORMULA_truncated) {
        y = philox_truncated(a, b, p);
        y.first = bounded(scaled(y.first, p), p);
        y.second = bounded(scaled(y.second, p), p);
    } else if (formula == FORMULA_jax_uniform) {
        y = jax_uniforms(dtype, a, b, p);
    } else if (formula == FORMULA_jax_normal) {
        y = jax_normals(dtype, a, b, p);
    } else {
        if (formula == FORMULA_tf_uniform) {
            const int digits = dtype == ISO_F16 ? 10 : dtype == ISO_BF16 ? 7 : REAL_DIGITS - 1;
            y.first = tf_unit(a, digits);
            y.second = tf_unit(b, digits);
        } else if (formula == FORMULA_tf_normal) {
            y = tf_normals(a, b);
        }
        y.first = tf_scaled(dtype, y.first, p);
        y.second = tf_scaled(dtype, y.second, p);
    }
    return y;
}
