#include "matmul_reference.h"

#include "floats.h"

#include <stdlib.h>

enum { STEP = 16, RUN = 256, PANEL = 64 * RUN, KEPT_BITS = 25, LEAST_TOP = -133 };

/* A subnormal has the least exponent of its dtype. For a value that is finite and not 0. */
static int exponent_in(iso_dtype dtype, double x)
{
    uint64_t bits = 0;
    memcpy(&bits, &x, sizeof bits);
    const int exponent = (int)(bits >> 52 & 0x7ff) - 1023;
    return exponent < 1 - exponent_bias(dtype) ? 1 - exponent_bias(dtype) : exponent;
}

/* A double holds each term, and the sum of the whole numbers that they are cut to. */
float defined_step(const matmul_terms *terms, int64_t start, int64_t end, float c)
{
    double plain = c;
    int top = c != 0 && exponent_in(ISO_F32, c) > LEAST_TOP ? exponent_in(ISO_F32, c) : LEAST_TOP;
    for (int64_t k = start; k < end; k++) {
        const double a = terms->a[k];
        const double b = terms->b[k * terms->b_stride];
        const int exponent = exponent_in(terms->dtype, a) + exponent_in(terms->dtype, b);
        top = a * b != 0 && exponent > top ? exponent : top;
        plain += a * b;
    }
    if (!isfinite(plain))
        return (float)plain;

    const double scale = ldexp(1, KEPT_BITS - top);
    int64_t total = (int64_t)(c * scale);
    for (int64_t k = start; k < end; k++)
        total += (int64_t)(terms->a[k] * terms->b[k * terms->b_stride] * scale);

    const double size = (double)llabs(total) / scale;
    if (size >= 0x1p128)
        return total < 0 ? -INFINITY : INFINITY;
    const float cut = (float)size > size ? nextafterf((float)size, 0) : (float)size;
    return total < 0 && cut != 0 ? -cut : cut;
}

/* A double's sum of two floats rounds as a float's would. */
static double added(const matmul_terms *terms, double x, double y)
{
    return terms->dtype == ISO_F64 ? x + y : (float)(x + y);
}

static double of_panel(const matmul_terms *terms, int64_t start, int64_t end)
{
    double panel = 0;
    if (terms->order == ISO_ORDER_TENSOR_CORE) {
        for (int64_t k = start; k < end; k += STEP)
            panel = defined_step(terms, k, k + STEP < end ? k + STEP : end, (float)panel);
        return panel;
    }
    for (int64_t first = start; first < end; first += RUN) {
        double run = 0;
        for (int64_t k = first; k < first + RUN && k < end; k++) {
            const double a = terms->a[k];
            const double b = terms->b[k * terms->b_stride];
            run = terms->dtype == ISO_F64 ? fma(a, b, run) : fmaf((float)a, (float)b, (float)run);
        }
        panel = first > start ? added(terms, panel, run) : run;
    }
    return panel;
}

// NOLINTNEXTLINE(misc-no-recursion)
double defined_product(const matmul_terms *terms, int64_t start, int64_t end, int64_t parts)
{
    if (parts == 1 && end - start <= PANEL)
        return of_panel(terms, start, end);
    int64_t half = parts > 1 ? (end - start) / 2 : PANEL;
    while (2 * half < end - start)
        half *= 2;
    return added(terms, defined_product(terms, start, start + half, (parts + 1) / 2),
                 defined_product(terms, start + half, end, (parts + 1) / 2));
}
