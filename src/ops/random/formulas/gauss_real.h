/* The functions behind normal values, for one float type (see names.h). */
#include "math/real.h"
#include "ops/random/formulas/names.h"

typedef struct vreal_pair {
    vreal first, second;
} vreal_pair;

/* addend - 2 ln(x / 2^exponent), for a normal x > 0. */
ISO_MATH vreal minus_two_log(vreal x, int exponent, real addend)
{
    vreal m;
    const vreal octaves = v_log_split(x, exponent, addend, &m);
    return v_fma(v_fma(POLYNOMIAL(log_terms, m), m, -2), m, octaves);
}

/* (r sin(pi t), r cos(pi t)) for |t| <= 1/2, where r^2 = square > 0 and r has the sign of
 * `side`. */
ISO_MATH vreal_pair box_muller(vreal square, vuint side, vreal t)
{
    const vreal r = v_float(v_bits(v_sqrt_normal(square)) ^ (side & REAL(SIGN)));
    const vreal t2 = t * t;
    const vreal sine = POLYNOMIAL(sine_terms, t2) * t;
    const vreal cosine = v_fma(POLYNOMIAL(cosine_terms, t2), t2, 1);
    const vreal_pair z = {r * sine, r * cosine};
    return z;
}

/* The libraries' pair from u in (0, 1] and an angle, which is `phase` / 2^bits of the circle and
 * `more` times pi. The addend only keeps u = 1 within the square root's range. */
ISO_MATH vreal_pair box_muller_phase(vreal u, vuint phase, real more)
{
    const vreal t = v_half_turns(phase);
    const real least = (real)(REAL_BITS == 32 ? 0x1p-100 : 0x1p-200);
    return box_muller(minus_two_log(u, 0, least), phase + REAL(SIGN) / 2, more != 0 ? t + more : t);
}

/* The normal quantile z of a probability p comes from x = 2 p - 1 and v = -2 ln(4 p (1 - p)).
 * Each has its full precision where the other has lost it. This is z for v < QUANTILE_TAIL. */
ISO_MATH vreal quantile_centre(vreal x, vreal v)
{
    return POLYNOMIAL(centre_terms, v - (real)(QUANTILE_TAIL / 2.0)) * x;
}

/* And this for any greater v up to 2^60: an asymptotic series, with its rest fitted. */
ISO_MATH_COLD vreal quantile_tail(vreal x, vreal v)
{
    const vuint sign = v_bits(x) & REAL(SIGN);
    const vreal size = v_float(v_bits(x) ^ sign);
    const vreal w = v - minus_two_log(size + 1, -1, 0); /* -2 ln of the tail's mass */
    const vreal log_w = minus_two_log(w, 0, 0) * (real)-0.5;
    const vreal rest = POLYNOMIAL(tail_terms, log_w) / w - (log_w + (real)0x1.d67f1c864beb5p0);
    return v_float(v_bits(v_sqrt_normal(w + rest)) ^ sign);
}

/* Two quantiles, from the x and v of each. */
ISO_MATH vreal_pair quantiles(const vreal *x, const vreal *v)
{
    vreal_pair z = {quantile_centre(x[0], v[0]), quantile_centre(x[1], v[1])};
    const vreal tail = v_real(QUANTILE_TAIL);
    if (v_rare(v_less(tail, v[0]) | v_less(tail, v[1]))) {
        z.first = v_select(v_less(tail, v[0]), quantile_tail(x[0], v[0]), z.first);
        z.second = v_select(v_less(tail, v[1]), quantile_tail(x[1], v[1]), z.second);
    }
    return z;
}
