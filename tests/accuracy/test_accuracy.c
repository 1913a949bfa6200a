/* The elementwise functions against MPFR. ISOBIT_SAMPLES sets the number of random inputs. */
#include "judge.h"
#include "values.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>

static const iso_dtype floats[] = {ISO_F16, ISO_BF16, ISO_F32, ISO_F64};

/* The inputs lie one after another. */
static void *results_of(const target *t, const reference *f, iso_dtype dtype, int64_t count,
                        const void *x)
{
    const size_t bytes = (size_t)count * iso_dtype_size(dtype);
    void *y = test_memory(cpu, bytes);
    const iso_tensor work = {.data = test_memory(t->device, (size_t)(f->inputs + 1) * bytes),
                             .device = t->device,
                             .dtype = dtype};
    OK(evaluate(f, t->stream, work, count, x, y));
    return y;
}

static bool is_gradient(const reference *f) { return strstr(f->name, "_gradient") != NULL; }

/* In ulps, as docs/elementwise.md states it. 0 means correctly rounded. */
static double bound_of(const reference *f, iso_dtype dtype)
{
    if (is_gradient(f))
        return iso_dtype_size(dtype) == 2 ? 1 : 8;
    if (!strcmp(f->name, "power"))
        return 1;
    if (dtype == ISO_F32 && is_activation(f))
        return 2;
    if (dtype != ISO_F64 || f->inputs > 1 || !strcmp(f->name, "sqrt") ||
        !strcmp(f->name, "reciprocal"))
        return 0;
    return 1;
}

/* The slopes of silu and gelu cross zero, and no relative bound holds there. */
static double least_size(const reference *f, const double *x)
{
    const bool gated = strstr(f->name, "silu_") || strstr(f->name, "gelu_");
    return is_gradient(f) && gated && x[1] > -2 && x[1] < 0 ? 0.25 * fabs(x[0]) : 0;
}

static void expect_accurate(const target *t, const reference *f, iso_dtype dtype, int64_t count,
                            const void *inputs)
{
    const void *y = results_of(t, f, dtype, count, inputs);
    screen *const rough = dtype == ISO_F64 ? NULL : screen_of(f);
    const double bound = bound_of(f, dtype);
    double worst = 0;
    for (int64_t i = 0; i < count; i++) {
        double x[REFERENCE_VARIABLES] = {0};
        for (int k = 0; k < f->inputs; k++)
            x[k] = value_of(dtype, bits_at(inputs, dtype, k * count + i));
        const uint64_t got = bits_at(y, dtype, i);
        uint64_t want = 0;
        if (!bound && !(rough && passes_screen(dtype, rough(x[0]), &want)))
            want = correct_bits(f, dtype, x);
        const double error = bound ? ulp_error(f, dtype, x, got, least_size(f, x)) : 0;
        worst = fmax(worst, error);
        if (bound ? !(error < bound) : got != want)
            test_fail(__FILE__, __LINE__, "%s %s of %a, %a, %a gave %a, off by %.3g ulp",
                      iso_dtype_name(dtype), f->name, x[0], x[1], x[2], value_of(dtype, got),
                      ulp_error(f, dtype, x, got, least_size(f, x)));
    }
    if (bound && getenv("ISOBIT_SAMPLES"))
        printf("%s %s: %.3f ulp\n", iso_dtype_name(dtype), f->name, worst);
    test_free_all();
}

TEST(every_16_bit_input_is_correctly_rounded)
{
    static uint16_t all[1 << 16];
    for (size_t i = 0; i < COUNT(all); i++) /* neighbours differ, as in real data */
        all[i] = (uint16_t)(i * 40503);
    for (const reference *f = references; f < references + reference_count; f++)
        for (int d = 0; f->inputs == 1 && d < 2; d++)
            expect_accurate(t, f, floats[d], COUNT(all), all);
}

TEST(float32_inputs_nearest_to_a_tie_are_correctly_rounded)
{
    FILE *file = fopen(VECTORS "/near-ties.txt", "r");
    EXPECT(file);
    static char text[1 << 15];
    const size_t length = fread(text, 1, sizeof text - 1, file);
    EXPECT(!fclose(file) && length > 1000 && length < sizeof text - 1);
    text[length] = 0;
    char *rest = text;
    for (char *line; (line = strsep(&rest, "\n")) && *line;) {
        const reference *f = reference_named(strsep(&line, " "));
        uint32_t x[512];
        int64_t count = 0;
        while (line && count < (int64_t)COUNT(x))
            x[count++] = (uint32_t)strtoul(strsep(&line, " "), NULL, 16);
        EXPECT(f && count && !line);
        expect_accurate(t, f, ISO_F32, count, x);
    }
}

static double uniform(void) { return (double)(test_random() >> 11) * 0x1p-53; }

/* Any bits, or a value where some function changes most. */
static double random_value(iso_dtype dtype)
{
    const double sign = random_below(2) ? 1 : -1;
    switch (random_below(8)) {
    case 0:
        return value_of(dtype, test_random() >> (64 - 8 * iso_dtype_size(dtype)));
    case 1:
        return sign * exp2(-60 * uniform());
    case 2:
        return sign * (1 + (uniform() - 0.5) * exp2(-30 * uniform()));
    case 3:
        return sign * uniform() * (dtype == ISO_F64 ? 1100 : 160);
    case 4:
        return sign * M_PI_2 * rint(exp2(45 * uniform()));
    case 5:
        return sign * uniform() * 40;
    default:
        return sign * uniform() * 3;
    }
}

static void random_inputs(const reference *f, iso_dtype dtype, double *x)
{
    for (int k = 0; k < f->inputs; k++)
        x[k] = value_of(dtype, nearest_bits(dtype, random_value(dtype)));
    if (is_gradient(f))
        x[0] = iso_dtype_size(dtype) == 2 ? 8 * uniform() - 4 : 1;
    if (!strcmp(f->name, "power") && random_below(4)) { /* a result in range, or nearly */
        x[1] = (2.2 * uniform() - 1.1) * exponent_bias(dtype) / log2(fabs(x[0]));
        x[1] = x[0] < 0 ? rint(x[1]) : x[1];
    }
}

TEST(random_inputs_are_within_the_stated_bounds)
{
    const char *asked = getenv("ISOBIT_SAMPLES");
    const int64_t count = asked ? strtoll(asked, NULL, 10) : 1500;
    for (const reference *f = references; f < references + reference_count; f++) {
        for (size_t d = f->inputs == 1 ? 2 : 0; d < COUNT(floats); d++) {
            void *inputs = test_memory(cpu, (size_t)(f->inputs * count) * sizeof(double));
            for (int64_t i = 0; i < count; i++) {
                double x[REFERENCE_VARIABLES] = {0};
                random_inputs(f, floats[d], x);
                for (int k = 0; k < f->inputs; k++)
                    set_bits_at(inputs, floats[d], k * count + i, nearest_bits(floats[d], x[k]));
            }
            expect_accurate(t, f, floats[d], count, inputs);
        }
    }
}

/* Each combination of these, and of their negatives. */
static void expect_special_values(const target *t, const reference *f, iso_dtype dtype)
{
    const int m = fraction_bits(dtype);
    const uint64_t infinity = nearest_bits(dtype, INFINITY);
    const uint64_t one = nearest_bits(dtype, 1);
    const uint64_t sizes[] = {
        0, 1, one, infinity, infinity + 1, infinity - 1, nearest_bits(dtype, 3),
        nearest_bits(dtype, 0.5), 3, UINT64_C(1) << m, one - 1, one + 1, nearest_bits(dtype, 2),
        nearest_bits(dtype, ldexp(1, m) + 1), nearest_bits(dtype, ldexp(2, m)),
        /* the float64 that is nearest to a multiple of pi / 2 */
        nearest_bits(dtype, ldexp(6381956970095103, 797))};
    const int bits = f->inputs > 2 ? 4 : 5;
    const int varied = f->inputs - is_gradient(f);
    const int64_t count = INT64_C(1) << bits * varied;
    void *inputs = test_memory(cpu, (size_t)(f->inputs * count) * sizeof(double));
    for (int64_t i = 0; i < count; i++) {
        for (int k = 0; k < f->inputs; k++) {
            const int64_t pick = i >> bits * (f->inputs - 1 - k) & ((1 << bits) - 1);
            const uint64_t sign = (uint64_t)(pick % 2) << (8 * iso_dtype_size(dtype) - 1);
            set_bits_at(inputs, dtype, k * count + i,
                        is_gradient(f) && !k ? one : sizes[pick / 2] | sign);
        }
    }
    expect_accurate(t, f, dtype, count, inputs);
}

TEST(special_values_follow_annex_f_and_the_limits)
{
    for (const reference *f = references; f < references + reference_count; f++)
        for (size_t d = 0; d < COUNT(floats); d++)
            expect_special_values(t, f, floats[d]);
}

/* The product is often a tie, and c so small that only it decides. */
TEST(a_16_bit_fma_rounds_once)
{
    enum { CASES = 20000 };
    static uint16_t x[3][CASES];
    for (int d = 0; d < 2; d++) {
        for (int i = 0; i < CASES; i++) {
            for (int k = 0; k < 3; k++)
                x[k][i] = (uint16_t)test_random();
            x[1][i] &= (uint16_t)(0xffff << (fraction_bits(floats[d]) - 1 - i % 4));
        }
        expect_accurate(t, reference_named("fma"), floats[d], CASES, x);
    }
}
