#include "reference.h"

#include "ops/elementwise/list.h"

/* ---- The definitions. y starts as NaN, and the x after the inputs are spare. ---- */

#define NEAREST MPFR_RNDN
#define BY_MPFR(name, function)                                                                    \
    static void name##_of(mpfr_t y, mpfr_t *x) { function(y, x[0], NEAREST); }
#define BY_MPFR_2(name, function)                                                                  \
    static void name##_of(mpfr_t y, mpfr_t *x) { function(y, x[0], x[1], NEAREST); }

// clang-format off
BY_MPFR_2(add, mpfr_add) BY_MPFR_2(subtract, mpfr_sub) BY_MPFR_2(multiply, mpfr_mul)
BY_MPFR_2(divide, mpfr_div) BY_MPFR_2(power, mpfr_pow) BY_MPFR(sqrt, mpfr_sqrt)
BY_MPFR(exp, mpfr_exp) BY_MPFR(exp2, mpfr_exp2) BY_MPFR(expm1, mpfr_expm1) BY_MPFR(log, mpfr_log)
BY_MPFR(log2, mpfr_log2) BY_MPFR(log1p, mpfr_log1p) BY_MPFR(sin, mpfr_sin) BY_MPFR(cos, mpfr_cos)
BY_MPFR(tanh, mpfr_tanh) BY_MPFR(erf, mpfr_erf)

static void fma_of(mpfr_t y, mpfr_t *x) { mpfr_fma(y, x[0], x[1], x[2], NEAREST); }
// clang-format on
static void reciprocal_of(mpfr_t y, mpfr_t *x) { mpfr_ui_div(y, 1, x[0], NEAREST); }

static void rsqrt_of(mpfr_t y, mpfr_t *x)
{
    mpfr_sqrt(y, x[0], NEAREST); /* mpfr_rec_sqrt takes -0 to +inf, unlike IEEE 754 */
    mpfr_ui_div(y, 1, y, NEAREST);
}

static void maximum_of(mpfr_t y, mpfr_t *x)
{
    if (!mpfr_unordered_p(x[0], x[1]))
        mpfr_max(y, x[0], x[1], NEAREST);
}

static void minimum_of(mpfr_t y, mpfr_t *x)
{
    if (!mpfr_unordered_p(x[0], x[1]))
        mpfr_min(y, x[0], x[1], NEAREST);
}

/* y may be x. */
static void sigmoid_of(mpfr_t y, mpfr_t *x)
{
    mpfr_neg(y, x[0], NEAREST);
    mpfr_exp(y, y, NEAREST);
    mpfr_add_ui(y, y, 1, NEAREST);
    mpfr_ui_div(y, 1, y, NEAREST);
}

static void softplus_of(mpfr_t y, mpfr_t *x)
{
    mpfr_exp(y, x[0], NEAREST);
    mpfr_log1p(y, y, NEAREST);
    if (mpfr_inf_p(y)) /* past even MPFR's range */
        mpfr_set(y, x[0], NEAREST);
}

static void normal_cdf(mpfr_t y, mpfr_t x)
{
    mpfr_sqrt_ui(y, 2, NEAREST);
    mpfr_div(y, x, y, NEAREST);
    mpfr_neg(y, y, NEAREST);
    mpfr_erfc(y, y, NEAREST);
    mpfr_div_2ui(y, y, 1, NEAREST);
}

/* sqrt(8 / pi) (x + cubic x^3), with `cubic` in millionths. */
static void gelu_cubic(mpfr_t y, mpfr_t x, unsigned long cubic, mpfr_t spare)
{
    mpfr_pow_ui(y, x, 3, NEAREST);
    mpfr_mul_ui(y, y, cubic, NEAREST);
    mpfr_div_ui(y, y, 1000000, NEAREST);
    mpfr_add(y, y, x, NEAREST);
    mpfr_const_pi(spare, NEAREST);
    mpfr_ui_div(spare, 8, spare, NEAREST);
    mpfr_sqrt(spare, spare, NEAREST);
    mpfr_mul(y, y, spare, NEAREST);
}

/* Infinity gives the limit. */
static void times(mpfr_t y, mpfr_t x)
{
    if (mpfr_zero_p(y))
        mpfr_copysign(y, y, x, NEAREST);
    else
        mpfr_mul(y, y, x, NEAREST);
}

static void silu_of(mpfr_t y, mpfr_t *x)
{
    sigmoid_of(y, x);
    times(y, x[0]);
}

static void gelu_of(mpfr_t y, mpfr_t *x)
{
    normal_cdf(y, x[0]);
    times(y, x[0]);
}

static void gelu_tanh_of(mpfr_t y, mpfr_t *x)
{
    gelu_cubic(x[1], x[0], 44715, y);
    sigmoid_of(y, x + 1);
    times(y, x[0]);
}

/* sigmoid'(u) = sech(u / 2)^2 / 4 */
static void logistic_density(mpfr_t y, mpfr_t u)
{
    mpfr_div_2ui(y, u, 1, NEAREST);
    mpfr_cosh(y, y, NEAREST);
    mpfr_pow_si(y, y, -2, NEAREST);
    mpfr_div_2ui(y, y, 2, NEAREST);
}

static void tanh_gradient_of(mpfr_t y, mpfr_t *x)
{
    mpfr_cosh(y, x[1], NEAREST);
    mpfr_pow_si(y, y, -2, NEAREST);
    mpfr_mul(y, y, x[0], NEAREST);
}

static void sigmoid_gradient_of(mpfr_t y, mpfr_t *x)
{
    logistic_density(y, x[1]);
    mpfr_mul(y, y, x[0], NEAREST);
}

static void softplus_gradient_of(mpfr_t y, mpfr_t *x)
{
    sigmoid_of(y, x + 1);
    mpfr_mul(y, y, x[0], NEAREST);
}

/* dy (gate + growth density). A slope that vanishes does so from below. */
static void gated_gradient(mpfr_t y, mpfr_t dy, mpfr_t gate, mpfr_t growth, mpfr_t density)
{
    times(density, growth);
    if (mpfr_zero_p(gate))
        mpfr_set_zero(y, -1);
    else
        mpfr_add(y, gate, density, NEAREST);
    mpfr_mul(y, y, dy, NEAREST);
}

static void silu_gradient_of(mpfr_t y, mpfr_t *x)
{
    sigmoid_of(x[2], x + 1);
    logistic_density(x[3], x[1]);
    gated_gradient(y, x[0], x[2], x[1], x[3]);
}

static void gelu_gradient_of(mpfr_t y, mpfr_t *x)
{
    normal_cdf(x[2], x[1]);
    mpfr_sqr(x[3], x[1], NEAREST);
    mpfr_div_si(x[3], x[3], -2, NEAREST);
    mpfr_exp(x[3], x[3], NEAREST);
    mpfr_const_pi(y, NEAREST);
    mpfr_mul_2ui(y, y, 1, NEAREST);
    mpfr_sqrt(y, y, NEAREST);
    mpfr_div(x[3], x[3], y, NEAREST);
    gated_gradient(y, x[0], x[2], x[1], x[3]);
}

static void gelu_tanh_gradient_of(mpfr_t y, mpfr_t *x)
{
    gelu_cubic(x[2], x[1], 44715, y);
    logistic_density(x[3], x[2]);
    sigmoid_of(x[2], x + 2);
    gelu_cubic(x[4], x[1], 3 * 44715UL, y);
    gated_gradient(y, x[0], x[2], x[4], x[3]);
}

/* ---- The table ---- */

#define VIEWS_1 x
#define VIEWS_2 x, x + 1
#define VIEWS_3 x, x + 1, x + 2
#define VIEWS_4 x, x + 1, x + 2, x + 3
#define CALL(name, inputs)                                                                         \
    static iso_status call_##name(iso_stream *stream, const iso_tensor *y, const iso_tensor *x)    \
    {                                                                                              \
        return iso_##name(stream, y, VIEWS_##inputs);                                              \
    }
#define ROW(name, inputs) {#name, inputs, call_##name, name##_of},

ISO_ELEMENTWISE(CALL)
const reference references[] = {ISO_ELEMENTWISE(ROW)};
const int reference_count = COUNT(references);

const reference *reference_named(const char *name)
{
    for (int i = 0; i < reference_count; i++)
        if (!strcmp(references[i].name, name))
            return &references[i];
    return NULL;
}

bool is_activation(const reference *f)
{
#define OR_IS(name, inputs) || f->exact == name##_of
    return false ISO_ACTIVATIONS(OR_IS);
}
