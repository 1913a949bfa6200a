/* The table of operators. Each row becomes _core.NAME(out, dtype, *arguments). */
#include "call.h"

#include "ops/elementwise/list.h"
#include "ops/reduce/list.h"
#include "runtime/dtype.h"

#include <math.h>

/* What a row's call passes to the library. The number is an argument's place in the row. */
#define OUTPUT c->stream, &c->out.tensor
#define TENSOR(i) (&c->arguments[i].tensor)
#define TENSOR_OR_NULL(i) (c->arguments[i].is_array ? TENSOR(i) : NULL)
#define INTEGER(i) c->arguments[i].integer
#define REAL(i) c->arguments[i].real
#define FLAG(i, bit) (INTEGER(i) ? (bit) : 0)

static void insert_axis(iso_tensor *tensor, int axis)
{
    for (int d = tensor->ndim++; d > axis; d--) {
        tensor->shape[d] = tensor->shape[d - 1];
        tensor->strides[d] = tensor->strides[d - 1];
    }
    tensor->shape[axis] = tensor->strides[axis] = 1;
}

/* The library multiplies matrices. A vector is a row on the left, and a column on the right. */
static iso_status multiply_vectors_too(call *c)
{
    iso_tensor *a = TENSOR(0);
    iso_tensor *b = TENSOR(1);
    iso_tensor *bias = TENSOR_OR_NULL(2);
    iso_tensor *out = &c->out.tensor;
    if (b->ndim == 1) {
        insert_axis(b, 1);
        insert_axis(out, out->ndim);
        if (bias)
            insert_axis(bias, bias->ndim);
    }
    if (a->ndim == 1) {
        insert_axis(a, 0);
        insert_axis(out, out->ndim - 1);
        if (bias && bias->ndim)
            insert_axis(bias, bias->ndim - 1);
    }
    const iso_matmul_options options = {.size = sizeof options,
                                        .order = INTEGER(4) < 0 ? ISO_ORDER_FMA : INTEGER(4),
                                        .parts = (int32_t)INTEGER(5),
                                        .bias = bias,
                                        .group_ends = TENSOR_OR_NULL(3)};
    return iso_matmul_with(OUTPUT, a, b, &options);
}

/* Both of attention's rows start with the parameters in ATTENDING. */
static iso_status attend(call *c, bool backward)
{
    const iso_tensor *q = TENSOR(0);
    const iso_order usual = iso_is_half(q->dtype) ? ISO_ORDER_TENSOR_CORE : ISO_ORDER_FMA;
    const iso_attention_options options = {.size = sizeof options,
                                           .mask = TENSOR_OR_NULL(3),
                                           .causal = (int32_t)INTEGER(4),
                                           .window = INTEGER(5),
                                           .starts = TENSOR_OR_NULL(7),
                                           .lengths = TENSOR_OR_NULL(8),
                                           .pages = TENSOR_OR_NULL(9),
                                           .order = INTEGER(10) < 0 ? usual : INTEGER(10)};
    const double size = q->ndim == 4 ? (double)q->shape[3] : 1;
    const double scale = c->arguments[6].object == Py_None ? 1 / sqrt(size) : REAL(6);
    if (!backward)
        return iso_attention(OUTPUT, TENSOR_OR_NULL(11), q, TENSOR(1), TENSOR(2), scale, &options);
    const iso_attention_gradients gradients = {.size = sizeof gradients,
                                               .dy = TENSOR(13),
                                               .dlse = TENSOR_OR_NULL(14),
                                               .dq = &c->out.tensor,
                                               .dk = TENSOR_OR_NULL(15),
                                               .dv = TENSOR_OR_NULL(16),
                                               .dmask = TENSOR_OR_NULL(17)};
    return iso_attention_backward(c->stream, &gradients, TENSOR(12), TENSOR_OR_NULL(11), q,
                                  TENSOR(1), TENSOR(2), scale, &options);
}

// clang-format off
#define ATTENDING {"q", an_array}, {"k", an_array}, {"v", an_array}, {"mask", an_array_or_none},   \
    {"causal", a_flag}, {"window", an_int64}, {"scale", a_real_or_none},                           \
    {"starts", an_array_or_none}, {"lengths", an_array_or_none}, {"pages", an_array_or_none},      \
    {"order", an_order}, {"lse", an_array_or_none}
/* A generator's draw has an empty array of its device as a model for the result. */
#define DRAW {"shape", a_shape}, {"model", an_array_or_none}, {"rng", a_generator}, {"shard", a_shard}
#define RNG c->arguments[2].rng
#define SHARD (c->arguments[3].object == Py_None ? NULL : &c->arguments[3].shard)
#define KEYED_DRAW {"shape", a_shape}, {"keys", an_array}, {"positions", an_array_or_none}
#define KEYS TENSOR(1), TENSOR_OR_NULL(2)
#define P(name) {name, a_real_parameter}
#define N(name) {name, an_integer_parameter}
#define DIST(X, name, dist, rule, ...)                                                             \
    X(name, rule, draw(c, ISO_DIST_##dist, false), DRAW, __VA_ARGS__)                              \
    X(keyed_##name, rule, draw(c, ISO_DIST_##dist, true), KEYED_DRAW, __VA_ARGS__)
#define REDUCED {"x", an_array}, {"axis", an_object}, {"keepdims", a_flag}
#define AXES TENSOR(0), (unsigned)INTEGER(1)
#define FACTORS {"a", an_array}, {"b", an_array}, {"bias", an_array_or_none},                      \
    {"group_ends", an_array_or_none}, {"order", an_order}, {"parts", a_count}
#define NORMED {"x", an_array}, {"weight", an_array_or_none}, {"eps", a_real}
#define TOP {"x", an_array}, {"k", an_int64}, {"axis", an_int32}
/* For a row that only makes or checks an output, which another row then writes. */
#define SECOND_RESULT ((void)c, ISO_OK)
#define LOSS {"logits", an_array}, {"targets", an_array}, {"axis", an_int32}, {"ignore_index", an_int64}
#define LOSS_ARGUMENTS TENSOR(0), TENSOR(1), (int)INTEGER(2), INTEGER(3)

/* X(name, the rule for its result, the library's call, its parameters...) */
#define OPERATORS(X)                                                                               \
    X(astype, like_input, iso_copy(OUTPUT, TENSOR(0)), {"x", an_array})                            \
    X(cumsum, scanned,                                                                             \
      iso_cumsum(OUTPUT, TENSOR(0), (int)INTEGER(1),                                               \
                 FLAG(2, ISO_SCAN_EXCLUSIVE) | FLAG(3, ISO_SCAN_REVERSE)),                         \
      {"x", an_array}, {"axis", an_int32}, {"exclusive", a_flag}, {"reverse", a_flag})             \
    X(powc, like_input, iso_powc(OUTPUT, TENSOR(0), REAL(1)),                                      \
      {"x", an_array}, {"exponent", a_real})                                                       \
    X(powc_gradient, like_input,                                                                   \
      iso_powc_gradient(OUTPUT, TENSOR(0), TENSOR(1), REAL(2), (int)INTEGER(3)),                   \
      {"dy", an_array}, {"x", an_array}, {"exponent", a_real}, {"order", an_int32})                \
    X(index_add, like_input,                                                                       \
      iso_index_add(OUTPUT, TENSOR(1), TENSOR(2), (int)INTEGER(3), TENSOR_OR_NULL(4)),             \
      {"x", an_array}, {"index", an_array}, {"values", an_array}, {"axis", an_int32},              \
      {"status", an_array_or_none})                                                                \
    X(attention, attended, attend(c, false), ATTENDING)                                            \
    X(attention_backward, like_input, attend(c, true), ATTENDING, {"y", an_array},                 \
      {"dy", an_array}, {"dlse", an_array_or_none}, {"dk", an_array_or_none},                      \
      {"dv", an_array_or_none}, {"dmask", an_array_or_none})                                       \
    X(matmul, multiplied, multiply_vectors_too(c), FACTORS)                                        \
    X(linear, multiplied_by_transpose, multiply_vectors_too(c), FACTORS)                           \
    X(sample, sampled,                                                                             \
      iso_sample(OUTPUT, TENSOR_OR_NULL(1), TENSOR(0), TENSOR(2), TENSOR(3), TENSOR(4), TENSOR(5), \
                 TENSOR(6), TENSOR(7)),                                                            \
      {"logits", an_array}, {"logprobs", an_array_or_none}, {"keys", an_array_or_number},          \
      {"positions", an_array_or_number}, {"temperature", an_array_or_number},                      \
      {"top_k", an_array_or_number}, {"top_p", an_array_or_number}, {"min_p", an_array_or_number}) \
    X(sample_logprobs, sampled_logprobs, SECOND_RESULT, {"logits", an_array})                      \
    X(topk, top_values,                                                                            \
      iso_topk(OUTPUT, TENSOR(4), TENSOR(0), (int)INTEGER(2), INTEGER(3) ? 0 : ISO_TOPK_SMALLEST), \
      TOP, {"largest", a_flag}, {"indices", an_array})                                             \
    X(topk_indices, top_indices, SECOND_RESULT, TOP)                                               \
    X(argmax, reduced_to_index, iso_argmax(OUTPUT, AXES), REDUCED)                                 \
    X(argmin, reduced_to_index, iso_argmin(OUTPUT, AXES), REDUCED)                                 \
    X(var, reduced_to_float, iso_var(OUTPUT, AXES, REAL(3)), REDUCED, {"ddof", a_real})            \
    X(std, reduced_to_float, iso_std(OUTPUT, AXES, REAL(3)), REDUCED, {"ddof", a_real})            \
    X(layer_norm, like_input,                                                                      \
      iso_layer_norm(OUTPUT, TENSOR(0), TENSOR_OR_NULL(1), TENSOR_OR_NULL(3), REAL(2)),            \
      NORMED, {"bias", an_array_or_none})                                                          \
    X(rms_norm, like_input, iso_rms_norm(OUTPUT, TENSOR(0), TENSOR_OR_NULL(1), REAL(2)), NORMED)   \
    X(layer_norm_backward, like_input,                                                             \
      iso_layer_norm_backward(OUTPUT, TENSOR_OR_NULL(4), TENSOR_OR_NULL(5), TENSOR(3), TENSOR(0),  \
                              TENSOR_OR_NULL(1), REAL(2)),                                         \
      NORMED, {"dy", an_array}, {"dweight", an_array_or_none}, {"dbias", an_array_or_none})        \
    X(rms_norm_backward, like_input,                                                               \
      iso_rms_norm_backward(OUTPUT, TENSOR_OR_NULL(4), TENSOR(3), TENSOR(0), TENSOR_OR_NULL(1),    \
                            REAL(2)),                                                              \
      NORMED, {"dy", an_array}, {"dweight", an_array_or_none})                                     \
    X(softmax, like_input, iso_softmax(OUTPUT, TENSOR(0), (int)INTEGER(1)),                        \
      {"x", an_array}, {"axis", an_int32})                                                         \
    X(log_softmax, like_input, iso_log_softmax(OUTPUT, TENSOR(0), (int)INTEGER(1)),                \
      {"x", an_array}, {"axis", an_int32})                                                         \
    X(logsumexp, reduced_alike, iso_logsumexp(OUTPUT, TENSOR(0), (unsigned)INTEGER(1)),            \
      {"x", an_array}, {"axis", an_object}, {"keepdims", a_flag})                                  \
    X(cross_entropy, like_targets, iso_cross_entropy(OUTPUT, LOSS_ARGUMENTS), LOSS)                \
    X(softmax_backward, like_input,                                                                \
      iso_softmax_backward(OUTPUT, TENSOR(1), TENSOR(0), (int)INTEGER(2)),                         \
      {"y", an_array}, {"dy", an_array}, {"axis", an_int32})                                       \
    X(log_softmax_backward, like_input,                                                            \
      iso_log_softmax_backward(OUTPUT, TENSOR(1), TENSOR(0), (int)INTEGER(2)),                     \
      {"y", an_array}, {"dy", an_array}, {"axis", an_int32})                                       \
    X(cross_entropy_backward, like_input,                                                          \
      iso_cross_entropy_backward(OUTPUT, TENSOR(4), LOSS_ARGUMENTS), LOSS, {"dloss", an_array})    \
    X(bits, drawn_words, iso_random_bits(OUTPUT, RNG, SHARD), DRAW)                                \
    X(keyed_bits, drawn_words, iso_random_keyed_bits(OUTPUT, KEYS), KEYED_DRAW)                    \
    DIST(X, uniform, UNIFORM, drawn_floats, P("low"), P("high"))                                   \
    DIST(X, normal, NORMAL, drawn_floats, P("mean"), P("std"))                                     \
    DIST(X, truncated_normal, TRUNCATED_NORMAL, drawn_floats, P("mean"), P("std"),                 \
         P("sigmas[0]"), P("sigmas[1]"))                                                           \
    DIST(X, integers, INTEGERS, drawn_integers, N("low"), N("high"))                               \
    DIST(X, integers_below, INTEGERS_BELOW, drawn_integers, N("low"), N("high"))                   \
    DIST(X, bernoulli, BERNOULLI, drawn_mask, P("p"))                                              \
    DIST(X, exponential, EXPONENTIAL, drawn_floats, P("scale"))                                    \
    DIST(X, lognormal, LOGNORMAL, drawn_floats, P("mean"), P("sigma"))                             \
    DIST(X, gamma, GAMMA, drawn_floats, P("alpha"), P("scale"))                                    \
    DIST(X, beta, BETA, drawn_floats, P("a"), P("b"))                                              \
    DIST(X, poisson, POISSON, drawn_integers, P("lam"))                                            \
    DIST(X, binomial, BINOMIAL, drawn_integers, N("n"), P("p"))                                    \
    DIST(X, permutation, PERMUTATION, drawn_integers, {0})                                         \
    DIST(X, choice, CHOICE, drawn_integers, P("p"))

/* The distribution's parameters follow the arguments of DRAW or KEYED_DRAW. */
static iso_status draw(call *c, iso_dist dist, bool keyed)
{
    iso_tensor parameters[MAX_ARGUMENTS];
    int count = 0;
    for (int i = keyed ? 3 : 4; i < c->count; i++)
        parameters[count++] = *TENSOR(i);
    return keyed ? iso_random_keyed_draw(OUTPUT, KEYS, dist, parameters, count)
                 : iso_random_draw(OUTPUT, RNG, dist, parameters, count, SHARD);
}

/* The elementwise functions and the reductions get their rows from the library's own lists. */
#define TENSORS_1 TENSOR(0)
#define TENSORS_2 TENSORS_1, TENSOR(1)
#define TENSORS_3 TENSORS_2, TENSOR(2)
#define TENSORS_4 TENSORS_3, TENSOR(3)
#define INPUTS_1 {"x", an_array_or_number}
#define INPUTS_2 {"a", an_array_or_number}, {"b", an_array_or_number}
#define INPUTS_3 INPUTS_2, {"c", an_array_or_number}
#define INPUTS_4 INPUTS_3, {"d", an_array_or_number}

#define DEFINE_RUN(name, rule, library_call, ...)                                                  \
    static iso_status run_##name(call *c) { return library_call; }
#define DEFINE_ELEMENTWISE(name, inputs) DEFINE_RUN(name, , iso_##name(OUTPUT, TENSORS_##inputs), )
#define DEFINE_REDUCTION(name)                                                                     \
    DEFINE_RUN(name, , iso_##name(OUTPUT, TENSOR(0), (unsigned)INTEGER(1)), )
OPERATORS(DEFINE_RUN)
ISO_ELEMENTWISE(DEFINE_ELEMENTWISE)
ISO_REDUCTIONS(DEFINE_REDUCTION)

#define METHOD(name) {#name, (PyCFunction)(void (*)(void))call_operator, METH_FASTCALL, NULL}
#define ROW(name, rule, library_call, ...) {METHOD(name), rule, run_##name, NULL, {__VA_ARGS__}},
#define ELEMENTWISE_ROW(name, inputs) ROW(name, promoted, , INPUTS_##inputs)
#define REDUCTION_ROW(name)                                                                        \
    {METHOD(name), reduced, run_##name, iso_##name##_workspace_size,                               \
     {{"x", an_array}, {"axis", an_object}, {"keepdims", a_flag}}},
static row rows[] = {
    OPERATORS(ROW) ISO_ELEMENTWISE(ELEMENTWISE_ROW) ISO_REDUCTIONS(REDUCTION_ROW) {.run = NULL}};
// clang-format on

const row *row_named(const char *name, size_t length)
{
    for (const row *r = rows; r->run; r++)
        if (strlen(r->method.ml_name) == length && !memcmp(r->method.ml_name, name, length))
            return r;
    return NULL;
}

#define PAIR_FORMAT(name, inputs) "si"
#define PAIR(name, inputs) , #name, inputs
#define NAME_FORMAT(name) "s"
#define NAME(name) , #name

/* Takes the value over. */
static int add_value(PyObject *module, const char *name, PyObject *value)
{
    const int failed = PyModule_AddObjectRef(module, name, value);
    Py_XDECREF(value);
    return failed;
}

static int add_functions(PyObject *module, bool as_kernels)
{
    for (row *r = rows; r->run; r++) {
        PyObject *self = PyCapsule_New(r, NULL, NULL);
        if (self && as_kernels)
            PyCapsule_SetContext(self, r);
        PyObject *function = self ? PyCFunction_New(&r->method, self) : NULL;
        Py_XDECREF(self);
        if (add_value(module, r->method.ml_name, function))
            return -1;
    }
    return 0;
}

int add_operators(PyObject *module)
{
    PyObject *kernels = PyModule_New("isobit._core.kernels");
    return add_value(module, "kernels", kernels) || add_functions(kernels, true) ||
           add_functions(module, false) ||
           add_value(module, "elementwise",
                     Py_BuildValue("{" ISO_ELEMENTWISE(PAIR_FORMAT) "}" ISO_ELEMENTWISE(PAIR))) ||
           add_value(module, "reductions",
                     Py_BuildValue("(" ISO_REDUCTIONS(NAME_FORMAT) ")" ISO_REDUCTIONS(NAME)));
}

static PyObject *reduction_dtype(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char *name = NULL;
    PyObject *spelling = NULL;
    iso_dtype input = ISO_F32;
    if (!PyArg_ParseTuple(args, "sO", &name, &spelling) || !read_dtype(spelling, &input))
        return NULL;
    const row *r = row_named(name, strlen(name));
    if (r && r->query)
        return PyUnicode_FromString(iso_dtype_name(reduced_dtype(r, input)));
    return PyErr_Format(PyExc_ValueError, "there is no reduction %s", name);
}

PyMethodDef operator_methods[] = {{"reduction_dtype", reduction_dtype, METH_VARARGS, NULL}, {0}};
