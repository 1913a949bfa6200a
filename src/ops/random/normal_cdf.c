#include "ops/random/normal_cdf.h"

#include "lanes/host.h"

#include "ops/random/formulas/gauss.h"
#include "runtime/status.h"

#include <math.h>

static double logarithm(double x) { return -0.5 * minus_two_log_f64(x, 0, 0); }

/* Taylor's series, after taking out a multiple of ln 2. */
double iso_portable_exp(double x)
{
    if (x < -700)
        return 0;
    const double k = rint(x * 0x1.71547652b82fep0);
    const double r = fma(k, -0x1.abc9e3b39803fp-56, fma(k, -0x1.62e42fefa39efp-1, x));
    double sum = 1;
    for (int n = 14; n > 0; n--)
        sum = 1 + sum * (r / n);
    return ldexp(sum, (int)k);
}

/* Q(x) exp(x^2 / 2), for x >= 0. */
static double scaled_tail(double x)
{
    return POLYNOMIAL(mills_terms_f64, (x - 5) / (x + 5)) / (x + 5);
}

static double tail(double x) { return scaled_tail(x) * iso_portable_exp(-0.5 * x * x); }

double iso_log_upper_mass(double x)
{
    return x < 0 ? logarithm(1 - tail(-x)) : fma(-0.5 * x, x, logarithm(scaled_tail(x)));
}

double iso_central_mass(double x)
{
    if (fabs(x) >= 1)
        return copysign(1 - 2 * tail(fabs(x)), x);
    double sum = 1; /* of x^2n / (1 * 3 * ... * (2n + 1)) */
    for (int n = 16; n > 0; n--)
        sum = 1 + sum * (x * x / (2 * n + 1));
    return 0x1.9884533d43651p-1 * x * sum * iso_portable_exp(-0.5 * x * x); /* sqrt(2 / pi) */
}
