#include "operators.h"

#include "../src/ops/elementwise/list.h"
#include "../src/ops/reduce/list.h"
#include "attention_views.h"
#include "matmul_views.h"
#include "norm_views.h"
#include "sample_views.h"

#include <string.h>

#define V1 a->views
#define V2 V1, a->views + 1
#define V3 V2, a->views + 2
#define DRAW V1, a->rng
#define KEYED V2, a->flags ? NULL : a->views + 2
/* `flags` picks the distribution, and its parameters are the views from number `first` on. */
#define ANY_DIST(first)                                                                            \
    (iso_dist)(a->flags % 16), a->views + (first), parameter_count(a->flags % 16, first)
#define REALS a->reals[0], a->reals[1]

/* ROW(name, family, scratch, patterns, the arguments after the stream). With QUERY, the same
 * arguments go to iso_NAME_workspace_size. With OWN, this file has a size_NAME. */
// clang-format off
#define OPERATORS                                                                                  \
    ROW(copy, copy, NONE, "O* *", V2)                                                              \
    ROW(random_bits, random, NONE, "*", DRAW, a->shard)                                            \
    ROW(random_uniform, random, NONE, "*", DRAW, REALS, a->shard)                                  \
    ROW(random_normal, random, NONE, "*", DRAW, REALS, a->shard)                                   \
    ROW(random_truncated_normal, random, NONE, "*", DRAW, a->reals[2], a->reals[3], REALS,         \
        a->shard)                                                                                  \
    ROW(random_integers, random, NONE, "*", DRAW, a->min, a->max, a->shard)                        \
    ROW(random_bernoulli, random, NONE, "*", DRAW, a->reals[0], a->shard)                          \
    ROW(random_exponential, random, NONE, "*", DRAW, a->reals[0], a->shard)                        \
    ROW(random_lognormal, random, NONE, "*", DRAW, REALS, a->shard)                                \
    ROW(random_gamma, random, NONE, "*", DRAW, REALS, a->shard)                                    \
    ROW(random_beta, random, NONE, "*", DRAW, REALS, a->shard)                                     \
    ROW(random_poisson, random, NONE, "I*", DRAW, a->reals[0], a->shard)                           \
    ROW(random_binomial, random, NONE, "I*", DRAW, a->min, a->reals[1], a->shard)                  \
    ROW(random_permutation, random, OWN, "*", DRAW, a->shard)                                      \
    ROW(random_choice, random, OWN, "I* k", DRAW, a->views + 1, a->shard)                          \
    ROW(random_draw, random, OWN, "O* * * * *", DRAW, ANY_DIST(1), a->shard)                       \
    ROW(random_keyed_draw, random, OWN, "Om* Im Im m* m*", V3, ANY_DIST(3))                        \
    ROW(random_keyed_bits, random, NONE, "m* Im Im", KEYED)                                        \
    ROW(random_keyed_uniform, random, NONE, "m* Im Im", KEYED, REALS)                              \
    ROW(random_keyed_normal, random, NONE, "m* Im Im", KEYED, REALS)                               \
    ROW(cumsum, scan, QUERY, "O* *", V2, a->axis, a->flags)                                        \
    ROW(powc, pow, NONE, "* *", V2, a->reals[0])                                                   \
    ROW(powc_gradient, pow, NONE, "* * *", V3, a->reals[0], 1)                                     \
    ISO_ELEMENTWISE(ELEMENTWISE_ROW)                                                               \
    ISO_REDUCTIONS(REDUCTION_ROW)                                                                  \
    ROW(argmax, reduce, QUERY, "I- *", V2, a->axes)                                                \
    ROW(argmin, reduce, QUERY, "I- *", V2, a->axes)                                                \
    ROW(var, reduce, QUERY, "O- *", V2, a->axes, a->reals[1])                                      \
    ROW(std, reduce, QUERY, "O- *", V2, a->axes, a->reals[1])                                      \
    ROW(layer_norm, norm, QUERY, "O*k *k k k", V3, a->views + 3, a->reals[1])                      \
    ROW(rms_norm, norm, QUERY, "O*k *k k", V3, a->reals[1])                                        \
    ROW(layer_norm_backward, norm, QUERY, "O*k *k *k k", LAYER_NORM_GRADIENT, a->reals[1])         \
    ROW(rms_norm_backward, norm, QUERY, "O*k *k *k k", RMS_NORM_GRADIENT, a->reals[1])             \
    ROW(softmax, softmax, QUERY, "O* *", V2, a->axis)                                              \
    ROW(log_softmax, softmax, QUERY, "O* *", V2, a->axis)                                          \
    ROW(logsumexp, softmax, QUERY, "O- *", V2, a->axes)                                            \
    ROW(cross_entropy, softmax, QUERY, "O* *k I*", V3, -1, a->min)                                 \
    ROW(softmax_backward, softmax, QUERY, "O* * *", V3, a->axis)                                   \
    ROW(log_softmax_backward, softmax, QUERY, "O* * *", V3, a->axis)                               \
    ROW(cross_entropy_backward, softmax, QUERY, "O*k *k I* *", V1, a->views + 3, a->views + 1,     \
        a->views + 2, -1, a->min)                                                                  \
    ROW(sample, sample, QUERY, "I* *k I*", SAMPLE_ARGUMENTS)                                       \
    ROW(topk, sample, QUERY, "O*k *k", TOPK_ARGUMENTS)                                             \
    ROW(index_add, index, QUERY, "nk Im mk", V3, a->axis, NULL)                                    \
    ROW(attention, attention, QUERY, "O*k *k *k *k I*", ATTENTION_ARGUMENTS)                       \
    ROW(attention_backward, attention, QUERY, "O*k *k *k *k W*", ATTENTION_GRADIENT)               \
    ROW(matmul_with, matmul, QUERY, "O*mn *mk *kn n I*", PRODUCT)                                  \
    ROW(matmul, matmul, QUERY, "O*mn *mk *kn", V3)
// clang-format on

#define ELEMENTWISE_ROW(name, inputs) INPUTS_##inputs(name)
#define INPUTS_1(name) ROW(name, elementwise, NONE, "O* *", V2)
#define INPUTS_2(name) ROW(name, elementwise, NONE, "O* * *", V3)
#define INPUTS_3(name) ROW(name, elementwise, NONE, "O* * * *", V3, a->views + 3)
#define INPUTS_4(name) ROW(name, elementwise, NONE, "O* * * * *", V3, a->views + 3, a->views + 4)
#define REDUCTION_ROW(name) ROW(name, reduce, QUERY, "O- *", V2, a->axes)

static int parameter_count(unsigned dist, int first_view)
{
    if (dist == ISO_DIST_TRUNCATED_NORMAL)
        return MOST_VIEWS - first_view;
    const bool has_one = dist == ISO_DIST_BERNOULLI || dist == ISO_DIST_EXPONENTIAL ||
                         dist == ISO_DIST_POISSON || dist == ISO_DIST_CHOICE;
    return dist == ISO_DIST_PERMUTATION ? 0 : has_one ? 1 : 2;
}

/* One query serves all the draws that take scratch. */
#define DEFINE_DRAW_SIZE(name, ...)                                                                \
    static iso_status size_##name(iso_stream *stream, const operator_arguments *a, size_t *bytes)  \
    {                                                                                              \
        return iso_random_draw_workspace_size(stream, V1, __VA_ARGS__, bytes);                     \
    }
DEFINE_DRAW_SIZE(random_permutation, ISO_DIST_PERMUTATION, NULL, 0, a->shard)
DEFINE_DRAW_SIZE(random_choice, ISO_DIST_CHOICE, a->views + 1, 1, a->shard)
DEFINE_DRAW_SIZE(random_draw, ANY_DIST(1), a->shard)
DEFINE_DRAW_SIZE(random_keyed_draw, ANY_DIST(3), NULL)

#define DEFINE_OWN(name, ...)
#define DEFINE_NONE(name, ...)
#define DEFINE_QUERY(name, ...)                                                                    \
    static iso_status size_##name(iso_stream *stream, const operator_arguments *a, size_t *bytes)  \
    {                                                                                              \
        return iso_##name##_workspace_size(stream, __VA_ARGS__, bytes);                            \
    }
#define ROW(name, family, scratch, patterns, ...)                                                  \
    DEFINE_##scratch(name, __VA_ARGS__) static iso_status run_##name(iso_stream *stream,           \
                                                                     const operator_arguments *a)  \
    {                                                                                              \
        return iso_##name(stream, __VA_ARGS__);                                                    \
    }
OPERATORS
#undef ROW

#define SIZE_NONE(name) NULL
#define SIZE_OWN(name) size_##name
#define SIZE_QUERY(name) size_##name
#define ROW(name, family, scratch, patterns, ...)                                                  \
    {#name, #family, patterns, run_##name, SIZE_##scratch(name)},
const operator_row operators[] = {OPERATORS};
const size_t operator_count = sizeof operators / sizeof *operators;

const operator_row *operator_named(const char *name)
{
    for (size_t i = 0; i < operator_count; i++)
        if (strcmp(operators[i].name, name) == 0)
            return operators + i;
    return NULL;
}

bool is_in_family(const operator_row *op, const char *family)
{
    return strcmp(op->family, family) == 0;
}

int operator_view_count(const operator_row *op)
{
    int count = 1;
    for (const char *at = op->patterns; *at; at++)
        count += *at == ' ';
    return count;
}

/* The batch has those axes of the matrix that the first input's letters do not name. */
static int batch_axes(const operator_row *op)
{
    int axes = 2;
    for (const char *at = strchr(op->patterns, ' '); at && *++at > ' ';)
        axes -= strchr("mnk", *at) != NULL;
    return axes;
}

void shape_views(const operator_row *op, operator_arguments *a, iso_device device, iso_dtype dtype,
                 iso_dtype out_dtype, const int64_t shape[2])
{
    const char *at = op->patterns;
    for (int i = 0; i < operator_view_count(op); i++, at++) {
        const iso_dtype work = dtype == ISO_F64 ? ISO_F64 : ISO_F32;
        const iso_dtype own = *at == 'I'   ? ISO_I64
                              : *at == 'O' ? out_dtype
                              : *at == 'W' ? work
                                           : dtype;
        int64_t extents[ISO_MAX_DIMS];
        int ndim = 0;
        for (at += strspn(at, "IOW"); *at > ' '; at++) {
            if (*at != '*' && *at != '-')
                extents[ndim++] = shape[*at == 'k'];
            else
                for (int d = 0; d < batch_axes(op); d++)
                    extents[ndim++] = *at == '-' && a->axes >> d & 1 ? 1 : shape[d];
        }
        a->views[i] = iso_tensor_dense(NULL, device, own, ndim, extents);
    }
}

int64_t element_count(const iso_tensor *view)
{
    int64_t count = 1;
    for (int d = 0; d < view->ndim; d++)
        count *= view->shape[d];
    return count;
}

size_t byte_count(const iso_tensor *view)
{
    return (size_t)element_count(view) * iso_dtype_size(view->dtype);
}
