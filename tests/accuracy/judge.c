#include "judge.h"

iso_status evaluate(const reference *f, iso_stream *stream, iso_tensor work, int64_t count,
                    const void *x, void *y)
{
    const iso_device host = {ISO_CPU, 0};
    const size_t bytes = (size_t)count * iso_dtype_size(work.dtype);
    iso_tensor views[REFERENCE_VARIABLES];
    iso_status status = ISO_OK;
    for (int k = 0; k <= f->inputs; k++) {
        views[k] =
            iso_tensor_dense((char *)work.data + k * bytes, work.device, work.dtype, 1, &count);
        if (k == f->inputs || status)
            continue;
        const iso_tensor from =
            iso_tensor_dense((char *)x + k * bytes, host, work.dtype, 1, &count);
        status = iso_copy(stream, &views[k], &from);
    }
    const iso_tensor to = iso_tensor_dense(y, host, work.dtype, 1, &count);
    status = status ? status : f->call(stream, &views[f->inputs], views);
    status = status ? status : iso_copy(stream, &to, &views[f->inputs]);
    return status ? status : iso_stream_synchronize(stream);
}

/* Initializes y. */
static void true_value(mpfr_t y, const reference *f, const double *x, mpfr_prec_t precision)
{
    mpfr_t variables[REFERENCE_VARIABLES];
    mpfr_init2(y, precision);
    for (int k = 0; k < REFERENCE_VARIABLES; k++) {
        mpfr_init2(variables[k], precision);
        mpfr_set_d(variables[k], k < f->inputs ? x[k] : 0, MPFR_RNDN);
    }
    f->exact(y, variables);
    for (int k = 0; k < REFERENCE_VARIABLES; k++)
        mpfr_clear(variables[k]);
}

/* 192 bits tell silu(2^-133) from a tie, and 3,200 hold any fma of float64 exactly. */
uint64_t correct_bits(const reference *f, iso_dtype dtype, const double *x)
{
    mpfr_t y;
    true_value(y, f, x, f->inputs == 1 ? 192 : 3200);
    double value = mpfr_get_d(y, dtype == ISO_F64 ? MPFR_RNDN : MPFR_RNDZ);
    if (dtype != ISO_F64 && isfinite(value) && mpfr_cmp_d(y, value)) /* round to odd */
        value = value_of(ISO_F64, nearest_bits(ISO_F64, value) | 1);
    mpfr_clear(y);
    return nearest_bits(dtype, value);
}

double ulp_error(const reference *f, iso_dtype dtype, const double *x, uint64_t bits, double least)
{
    mpfr_t y;
    true_value(y, f, x, 128);
    const double got = value_of(dtype, bits);
    const double near = mpfr_get_d(y, MPFR_RNDN);
    const double size = fmax(fabs(mpfr_get_d(y, MPFR_RNDZ)), least);
    const double place = fmax(logb(size), 1 - exponent_bias(dtype)) - fraction_bits(dtype);
    double error = bits == nearest_bits(dtype, near) ? 0 : INFINITY;
    if (isfinite(got) && isfinite(near) && (got || near || !error)) {
        mpfr_sub_d(y, y, got, MPFR_RNDN);
        mpfr_mul_2si(y, y, -(long)place, MPFR_RNDN);
        error = fabs(mpfr_get_d(y, MPFR_RNDN));
    }
    mpfr_clear(y);
    return error;
}

/* These stay within libm's quick paths, and give the limits. */
static double exp_screen(double x) { return x < -200 ? 0 : x > 200 ? 0x1p300 : exp(x); }
static double exp2_screen(double x) { return x < -200 ? 0 : x > 200 ? 0x1p300 : exp2(x); }
static double log_screen(double x) { return x < 0 ? NAN : log(x); }
static double log2_screen(double x) { return x < 0 ? NAN : log2(x); }
static double reciprocal_screen(double x) { return 1 / x; }
static double rsqrt_screen(double x) { return 1 / sqrt(x); }
static double sigmoid_screen(double x) { return 1 / (1 + exp_screen(-x)); }
static double softplus_screen(double x) { return x > 200 ? x : log1p(exp_screen(x)); }
static double silu_screen(double x) { return x < -200 ? -0.0 : x * sigmoid_screen(x); }
static double gelu_screen(double x) { return x < -16 ? -0.0 : x * erfc(-x * M_SQRT1_2) / 2; }

static double gelu_tanh_screen(double x)
{
    return x < -12 ? -0.0 : x * sigmoid_screen(sqrt(8 / M_PI) * (x + 0.044715 * x * x * x));
}

screen *screen_of(const reference *f)
{
    static const struct {
        const char *name;
        screen *function;
    } screens[] = {{"sqrt", sqrt},
                   {"reciprocal", reciprocal_screen},
                   {"rsqrt", rsqrt_screen},
                   {"exp", exp_screen},
                   {"exp2", exp2_screen},
                   {"expm1", expm1},
                   {"log", log_screen},
                   {"log2", log2_screen},
                   {"log1p", log1p},
                   {"sin", sin},
                   {"cos", cos},
                   {"tanh", tanh},
                   {"erf", erf},
                   {"sigmoid", sigmoid_screen},
                   {"silu", silu_screen},
                   {"softplus", softplus_screen},
                   {"gelu", gelu_screen},
                   {"gelu_tanh", gelu_tanh_screen}};
    for (size_t i = 0; i < COUNT(screens); i++)
        if (!strcmp(screens[i].name, f->name))
            return screens[i].function;
    return NULL;
}
