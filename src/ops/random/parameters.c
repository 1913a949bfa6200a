#include "ops/random/parameters.h"

#include "lanes/host.h"

#include "math/convert.h"
#include "math/float_format.h"
#include "ops/random/engine.h"
#include "ops/random/formulas/cuts.h"
#include "runtime/fpmode.h"
#include "runtime/tensor.h"

#include <string.h>

typedef enum domain {
    ANY_NUMBER,
    FINITE,
    SIZE,
    POSITIVE,
    PROBABILITY,
    RATE,
    INTEGER,
    TRIALS
} domain;

enum { NO_RECIPE = FORMULA_bits };

static const struct law {
    const char *values;
    unsigned dtypes;
    int recipe;
    struct {
        const char *name;
        domain domain;
    } parameters[DRAW_PARAMETERS + 1];
} laws[] = {
    // clang-format off
    [ISO_DIST_UNIFORM] = {"uniforms", ISO_FLOAT_TYPES, FORMULA_uniform, {{"low", FINITE}, {"high", FINITE}}},
    [ISO_DIST_NORMAL] = {"normals", ISO_FLOAT_TYPES, FORMULA_normal, {{"mean", FINITE}, {"std", SIZE}}},
    [ISO_DIST_TRUNCATED_NORMAL] = {"truncated normals", ISO_FLOAT_TYPES, FORMULA_truncated,
        {{"mean", FINITE}, {"std", SIZE}, {"the lower cut", ANY_NUMBER}, {"the upper cut", ANY_NUMBER}}},
    [ISO_DIST_INTEGERS] = {"integers in a range", ISO_INTEGER_TYPES, FORMULA_integers,
        {{"min", INTEGER}, {"max", INTEGER}}},
    [ISO_DIST_INTEGERS_BELOW] = {"integers in a range", ISO_INTEGER_TYPES, FORMULA_integers,
        {{"low", INTEGER}, {"high", INTEGER}}},
    [ISO_DIST_BERNOULLI] = {"Bernoulli masks", ISO_MASK_TYPES, FORMULA_bernoulli, {{"p", PROBABILITY}}},
    [ISO_DIST_EXPONENTIAL] = {"exponentials", ISO_FLOAT_TYPES, NO_RECIPE, {{"scale", SIZE}}},
    [ISO_DIST_LOGNORMAL] = {"lognormals", ISO_FLOAT_TYPES, NO_RECIPE, {{"mean", FINITE}, {"sigma", SIZE}}},
    [ISO_DIST_GAMMA] = {"gammas", ISO_FLOAT_TYPES, NO_RECIPE, {{"alpha", SIZE}, {"scale", SIZE}}},
    [ISO_DIST_BETA] = {"betas", ISO_FLOAT_TYPES, NO_RECIPE, {{"a", POSITIVE}, {"b", POSITIVE}}},
    [ISO_DIST_POISSON] = {"Poisson counts", ISO_TYPE(I64), NO_RECIPE, {{"lam", RATE}}},
    [ISO_DIST_BINOMIAL] = {"binomial counts", ISO_TYPE(I64), NO_RECIPE, {{"n", TRIALS}, {"p", PROBABILITY}}},
    [ISO_DIST_PERMUTATION] = {"permutations", ISO_INDEX_TYPES, NO_RECIPE, {{0}}},
    [ISO_DIST_CHOICE] = {"weighted choices", ISO_INDEX_TYPES, NO_RECIPE, {{"p", ANY_NUMBER}}},
    // clang-format on
};

static bool is_number(const iso_tensor *x)
{
    return !x->ndim && iso_same_device(x->device, (iso_device){ISO_CPU, 0});
}

/* The weights of a choice have one more axis, their last. */
static iso_status check_parameter(const iso_stream *stream, const iso_tensor *y, iso_dist dist,
                                  int k, const iso_tensor *x)
{
    const char *name = laws[dist].parameters[k].name;
    ISO_TRY(iso_check_descriptor(name, x));
    if (!is_number(x))
        ISO_TRY(iso_check_view(stream, name, x));
    const bool takes_integer = iso_takes_integer(dist, k);
    if (takes_integer ? !iso_is_integer(x->dtype) : iso_is_complex(x->dtype))
        return ISO_FAIL(ISO_ERR_DTYPE, "%s is %s; it must be %s", name, iso_dtype_name(x->dtype),
                        takes_integer ? "an integer" : "real");
    const bool is_weights = dist == ISO_DIST_CHOICE;
    if (is_weights && (!x->ndim || !x->shape[x->ndim - 1]))
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "p has shape %s; its last axis must have a weight or more",
                        iso_shape_text(x).text);
    const int ndim = x->ndim - is_weights;
    bool broadcasts = ndim <= y->ndim;
    for (int d = 0; broadcasts && d < ndim; d++)
        broadcasts = x->shape[d] == 1 || x->shape[d] == y->shape[y->ndim - ndim + d];
    if (!broadcasts)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "%s has shape %s, which%s does not broadcast to the output's shape %s",
                        name, iso_shape_text(x).text, is_weights ? ", without its last axis," : "",
                        iso_shape_text(y).text);
    return ISO_OK;
}

iso_status iso_check_call(const iso_stream *stream, const iso_tensor *y, iso_engine engine,
                          const iso_draw_call *call)
{
    const iso_dist dist = call->dist;
    const iso_tensor *parameters = call->parameters;
    if ((size_t)dist >= ISO_COUNT(laws) || !laws[dist].values)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "dist is %d, which is no iso_dist", (int)dist);
    const struct law *law = laws + dist;
    int count = 0;
    while (law->parameters[count].name)
        count++;
    if (call->count != count)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "count is %d, but %s take %d parameters", call->count,
                        law->values, count);
    if (count)
        ISO_REQUIRE(parameters);
    const bool is_offered =
        engine == ISO_PHILOX || (iso_is_torch(engine) && dist == ISO_DIST_PERMUTATION);
    if (!is_offered && law->recipe == NO_RECIPE)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "%s does not draw %s; philox does",
                        iso_engine_name(engine), law->values);
    for (int k = 0; k < count; k++) {
        ISO_TRY(check_parameter(stream, y, dist, k, parameters + k));
        if (!is_offered && !is_number(parameters + k))
            return ISO_FAIL(ISO_ERR_ARGUMENT,
                            "%s is an array, but %s takes only numbers; philox takes arrays",
                            law->parameters[k].name, iso_engine_name(engine));
    }
    return is_offered ? iso_check_drawn_dtype(engine, law->values, law->dtypes, y->dtype) : ISO_OK;
}

static iso_parameter read_number(const iso_tensor *x, bool takes_integer)
{
    uint64_t bits = 0;
    memcpy(&bits, x->data, iso_dtype_size(x->dtype));
    const iso_dtype dtype = !takes_integer ? ISO_F64 : x->dtype == ISO_U64 ? ISO_U64 : ISO_I64;
    return (iso_parameter){dtype, false, converted(dtype, x->dtype, bits)};
}

static iso_integer integer_in(const iso_parameter *p)
{
    return p->dtype == ISO_U64 ? (iso_integer)p->bits : (int64_t)p->bits;
}

static iso_status check_integer(const iso_draw_plan *plan, const char *name, int k)
{
    const bool is_trials = plan->dist == ISO_DIST_BINOMIAL;
    const int past = plan->dist == ISO_DIST_INTEGERS_BELOW && k == 1;
    const iso_integer least = (is_trials ? 0 : iso_least_integer(plan->dtype)) + past;
    const iso_integer greatest = iso_greatest_integer(plan->dtype) + past;
    const iso_integer value = integer_in(plan->parameters + k);
    if (value < least || value > greatest)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "%s is %s; for %s it must be from %s to %s", name,
                        iso_integer_text(value).text, iso_dtype_name(plan->dtype),
                        iso_integer_text(least).text,
                        iso_integer_text(greatest > UINT64_MAX ? UINT64_MAX : greatest).text);
    return ISO_OK;
}

static iso_status check_number(const iso_draw_plan *plan, int k)
{
    const char *name = laws[plan->dist].parameters[k].name;
    const domain kind = laws[plan->dist].parameters[k].domain;
    if (kind == INTEGER || kind == TRIALS)
        return check_integer(plan, name, k);
    /* A recipe's parameters are in the units of its values. */
    const iso_dtype dtype =
        laws[plan->dist].recipe != NO_RECIPE ? plan->dtype : iso_working_dtype(plan->dtype);
    const double max = format_of(dtype).max;
    const double tiny = dtype == ISO_F64 ? 0x1p-1074 : 0x1p-149;
    const double ranges[][2] = {[ANY_NUMBER] = {-INFINITY, INFINITY},
                                [FINITE] = {-max, max},
                                [SIZE] = {0, max},
                                [POSITIVE] = {tiny, max},
                                [PROBABILITY] = {0, 1},
                                [RATE] = {0, 0x1p62}};
    const double value = v_float(plan->parameters[k].bits);
    if (!(value >= ranges[kind][0] && value <= ranges[kind][1]))
        return ISO_FAIL(ISO_ERR_ARGUMENT, "%s is %.17g; it must be from %g to %g", name, value,
                        ranges[kind][0], ranges[kind][1]);
    return ISO_OK;
}

/* Cuts that are numbers are prepared once. */
static iso_status prepare_cuts(iso_draw_plan *plan)
{
    const iso_parameter *cuts = plan->parameters + 2;
    double *p = plan->base.distribution.f64;
    p[REAL_SCALE] = 1;
    if (cuts[0].is_array || cuts[1].is_array)
        return ISO_OK;
    const double a = v_float(cuts[0].bits);
    const double b = v_float(cuts[1].bits);
    if (a > b)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "the cuts are at %.17g and %.17g std; the lower must be first", a, b);
    if (a < b)
        set_cuts(p, plan->dtype, a, b);
    return ISO_OK;
}

static iso_request request_of(const iso_draw_plan *plan)
{
    const iso_parameter *p = plan->parameters;
    const iso_parameter *bounds = plan->dist == ISO_DIST_UNIFORM ? p : p + 2;
    const bool is_normal = plan->dist == ISO_DIST_NORMAL || plan->dist == ISO_DIST_TRUNCATED_NORMAL;
    return (iso_request){.formula = (iso_formula)laws[plan->dist].recipe,
                         .mean = is_normal ? v_float(p[0].bits) : 0,
                         .std = is_normal ? v_float(p[1].bits) : 0,
                         .low = v_float(bounds[0].bits),
                         .high = v_float(bounds[1].bits),
                         .p = v_float(p[0].bits),
                         .min = integer_in(p),
                         .max = integer_in(p + 1) - (plan->dist == ISO_DIST_INTEGERS_BELOW)};
}

ISO_OPAQUE static iso_status read_all(iso_draw_plan *plan, iso_request *request,
                                      const iso_tensor *y, const iso_draw_call *call)
{
    const struct law *law = laws + call->dist;
    bool has_recipe = law->recipe != NO_RECIPE;
    for (int k = 0; k < call->count; k++) {
        const iso_tensor *x = call->parameters + k;
        const char *name = law->parameters[k].name;
        ISO_TRY(iso_check_input(name, x));
        if (call->dist == ISO_DIST_CHOICE)
            return iso_check_apart("y", y, name, x);
        if (!is_number(x))
            ISO_TRY(iso_check_same_or_apart(y, name, x));
        plan->parameters[k] = is_number(x) ? read_number(x, iso_takes_integer(call->dist, k))
                                           : (iso_parameter){x->dtype, true, 0};
        has_recipe &= is_number(x);
    }
    if (has_recipe) {
        *request = request_of(plan);
        plan->dist = 0;
        return ISO_OK;
    }
    for (int k = 0; k < call->count; k++)
        if (!plan->parameters[k].is_array)
            ISO_TRY(check_number(plan, k));
    return call->dist == ISO_DIST_TRUNCATED_NORMAL ? prepare_cuts(plan) : ISO_OK;
}

iso_status iso_read_parameters(iso_draw_plan *plan, iso_request *request, const iso_tensor *y,
                               const iso_draw_call *call)
{
    plan->dist = call->dist;
    plan->dtype = y->dtype;
    const iso_fpmode saved = iso_fpmode_standard();
    const iso_status status = read_all(plan, request, y, call);
    iso_fpmode_set(saved);
    return status;
}
