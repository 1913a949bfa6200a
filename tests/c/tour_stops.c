#include "../../cli/operators.h"
#include "tour.h"

#include <err.h>

/* All the bytes of x or y, as a vector of any dtype. */
static iso_tensor as(const iso_tensor *whole, iso_dtype dtype)
{
    const int64_t count = whole->shape[0] * 4 / (int64_t)iso_dtype_size(dtype);
    return iso_tensor_dense(whole->data, whole->device, dtype, 1, &count);
}

static iso_tensor matrix(const iso_tensor *whole, iso_dtype dtype, int64_t rows, int64_t columns)
{
    return iso_tensor_dense(whole->data, whole->device, dtype, 2, (int64_t[]){rows, columns});
}

/* Values of x that are not subnormal, in strides that a BLAS has to pack. */
static iso_tensor factor(const tour *t, iso_dtype dtype, int64_t rows, int64_t columns)
{
    return (iso_tensor){
        (float *)t->x.data + SUBNORMALS, t->x.device, dtype, 2, {rows, columns}, {1, 1}};
}

/* ---- Generators ---- */

static iso_status draw(tour *t, const draw_call *with)
{
    iso_tensor y = as(&t->y, with->dtype);
    y.shape[0] = y.shape[0] < t->y.shape[0] ? y.shape[0] : t->y.shape[0];
    return run_draw(t->stream, &y, t->rng, with, NULL);
}

static iso_status draw_shard(tour *t, const draw_call *with)
{
    const iso_tensor y = matrix(&t->y, with->dtype, 5, 7);
    return run_draw(t->stream, &y, t->rng, with, &(iso_shard){2, {9, 11}, {3, 2}});
}

static iso_status create(tour *t, const draw_call *with)
{
    return iso_rng_create(&t->rng, t->y.device, t->engine, (uint64_t)with->min,
                          any_options(t->engine));
}

/* The tour goes on with a child. */
static iso_status spawn(tour *t, const draw_call *with)
{
    (void)with;
    iso_rng *children[2] = {0};
    const iso_status status = iso_rng_spawn(t->stream, t->rng, children, COUNT(children));
    if (status == ISO_OK) {
        iso_rng_destroy(children[0]);
        iso_rng_destroy(t->rng);
        t->rng = children[1];
    }
    return status;
}

static iso_status seed(tour *t, const draw_call *with)
{
    return iso_rng_seed(t->stream, t->rng, (uint64_t)with->min, NULL);
}

static iso_status skip(tour *t, const draw_call *with)
{
    return iso_rng_skip(t->stream, t->rng, (uint64_t)with->min);
}

static iso_status fold_in(tour *t, const draw_call *with)
{
    return iso_rng_fold_in(t->stream, t->rng, (uint32_t)with->min);
}

static iso_status save(tour *t, const draw_call *with)
{
    (void)with;
    t->state_bytes = MOST_STATE_BYTES;
    return iso_rng_save(t->stream, t->rng, t->state, &t->state_bytes);
}

static iso_status restore(tour *t, const draw_call *with)
{
    (void)with;
    return iso_rng_restore(t->stream, t->rng, t->state, t->state_bytes);
}

const stop generator_stops[] = {
    {"create", create, {.min = 1}},
    {"bits", draw, {.kind = BITS, ISO_U32}},
    {"long bits", draw, {.kind = BITS, ISO_U64}},
    {"subnormal uniforms", draw, {UNIFORM, ISO_F32, .a = 1e-41, 3.3e-39}},
    {"save", save, {0}},
    {"uniforms", draw, {UNIFORM, ISO_F64, .b = 1}},
    {"short uniforms", draw, {UNIFORM, ISO_BF16, .a = -0.3, 2.45}},
    {"skip", skip, {.min = 1000}},
    {"standard normals", draw, {NORMAL, ISO_F32, .b = 1}},
    {"normals", draw, {NORMAL, ISO_F64, .a = 0.7, 0.9}},
    {"restore", restore, {0}},
    {"short normals", draw, {NORMAL, ISO_F16, .a = 0.7, 0.9}},
    {"a shard", draw_shard, {UNIFORM, ISO_F32, .b = 1}},
    {"spawn", spawn, {0}},
    {"normals cut at 2", draw, {TRUNCATED, ISO_F32, .b = 1, {-2, 2}}},
    {"truncated normals", draw, {TRUNCATED, ISO_F64, .b = 1, {-0.3, 4.1}}},
    {"fold_in", fold_in, {.min = 5}},
    {"integers", draw, {INTEGERS, ISO_I32, .min = -3, 1500000000}},
    {"a mask", draw, {BERNOULLI, ISO_U8, .a = 0.3}},
    {"subnormal exponentials", draw_shard, {EXPONENTIAL, ISO_F32, .a = 1e-41}},
    {"lognormals", draw_shard, {LOGNORMAL, ISO_BF16, .a = 0.7, 0.9}},
    {"gammas", draw, {GAMMA, ISO_F32, .a = 0.01, 0.9}},
    {"betas", draw_shard, {BETA, ISO_F64, .a = 0.7, 3.1}},
    {"Poisson counts", draw_shard, {POISSON, ISO_I64, .a = 33.3}},
    {"binomial counts", draw_shard, {BINOMIAL, ISO_I64, .a = 0.9, .max = 50}},
    {"a permutation", draw, {.kind = PERMUTATION, ISO_I32}},
    {"seed", seed, {.min = 2}},
    {"a shard after seed", draw_shard, {NORMAL, ISO_F32, .b = 1}},
    {0},
};

/* ---- Operators and the runtime ---- */

static iso_status cumsum(tour *t, const draw_call *with)
{
    const iso_tensor x = as(&t->x, with->dtype);
    const iso_tensor y = as(&t->y, with->dtype);
    return iso_cumsum(t->stream, &y, &x, 0, 0);
}

static iso_status cumsum_columns(tour *t, const draw_call *with)
{
    const iso_tensor x = matrix(&t->x, with->dtype, t->x.shape[0] / 16, 16);
    const iso_tensor y = matrix(&t->y, with->dtype, t->y.shape[0] / 16, 16);
    return iso_cumsum(t->stream, &y, &x, 0, ISO_SCAN_EXCLUSIVE);
}

/* Row `min` of the table, along the axes in `max`. Each input starts an element after the last. */
static iso_status listed_operator(tour *t, const draw_call *with)
{
    const operator_row *op = &operators[with->min];
    const int64_t shape[2] = {16, as(&t->x, with->dtype).shape[0] / 16 - 1};
    operator_arguments a = {.axis = with->max > 1, .axes = (unsigned)with->max, .reals = {with->a}};
    shape_views(op, &a, t->y.device, with->dtype, with->dtype, shape);
    a.views[0].data = t->y.data;
    for (int i = 1; i < operator_view_count(op); i++)
        a.views[i].data = (char *)t->x.data + (size_t)(i - 1) * iso_dtype_size(a.views[i].dtype);
    return op->run(t->stream, &a);
}

/* Any byte is one of 256 classes. With `min`, it gives the gradient. */
static iso_status cross_entropy(tour *t, const draw_call *with)
{
    const int64_t rows = t->x.shape[0] / 256;
    const iso_tensor x = matrix(&t->x, with->dtype, rows, 256);
    const iso_tensor targets = matrix(&t->x, ISO_U8, rows, 1);
    const iso_tensor dloss = factor(t, with->dtype, rows, 1);
    const iso_tensor y = matrix(&t->y, with->dtype, rows, with->min ? 256 : 1);
    return with->min ? iso_cross_entropy_backward(t->stream, &y, &dloss, &x, &targets, 1, -1)
                     : iso_cross_entropy(t->stream, &y, &x, &targets, 1, -1);
}

/* In rows of `min` columns. */
static iso_status index_add(tour *t, const draw_call *with)
{
    iso_tensor index = t->index;
    index.shape[0] /= with->min;
    const iso_tensor values = matrix(&t->x, with->dtype, index.shape[0], with->min);
    const iso_tensor x = matrix(&t->y, with->dtype, TOUR_SLOTS, with->min);
    return iso_index_add(t->stream, &x, &index, &values, 0, NULL);
}

/* To the dtype in `min`, which is no wider. */
static iso_status convert(tour *t, const draw_call *with)
{
    const iso_tensor x = as(&t->x, with->dtype);
    const iso_tensor y = iso_tensor_dense(t->y.data, x.device, (iso_dtype)with->min, 1, x.shape);
    return iso_copy(t->stream, &y, &x);
}

static iso_status matmul(tour *t, const draw_call *with)
{
    const int64_t rows = 1 + t->y.shape[0] / SHORT_TOUR;
    const iso_tensor a = matrix(&t->x, with->dtype, rows, 257);
    const iso_tensor b = factor(t, with->dtype, 257, with->min);
    const iso_tensor c = matrix(&t->y, with->dtype, rows, with->min);
    return iso_matmul(t->stream, &c, &a, &b);
}

static iso_status matmul_in_parts(tour *t, const draw_call *with)
{
    const int64_t rows = 1 + t->y.shape[0] / SHORT_TOUR;
    const iso_tensor a = matrix(&t->x, with->dtype, rows, 66);
    const iso_tensor b = factor(t, with->dtype, 66, 9);
    const iso_tensor bias = matrix(&t->x, with->dtype, 1, 9);
    const iso_tensor c = matrix(&t->y, ISO_F32, rows, 9);
    const iso_matmul_options options = {sizeof options, ISO_ORDER_TENSOR_CORE, 2, &bias, NULL};
    return iso_matmul_with(t->stream, &c, &a, &b, &options);
}

/* Two queries over the keys that x holds. With `min`, it gives all three gradients. */
static iso_status attention(tour *t, const draw_call *with)
{
    const iso_device device = t->x.device;
    const int64_t slots = t->x.shape[0] / 32;
    const int64_t shapes[][4] = {{1, 2, 1, 8}, {1, 1, slots, 8}};
    const iso_tensor q =
        iso_tensor_dense((float *)t->x.data + SUBNORMALS, device, with->dtype, 4, shapes[0]);
    const iso_tensor k = iso_tensor_dense(t->x.data, device, with->dtype, 4, shapes[1]);
    const iso_tensor lse = iso_tensor_dense(q.data, device, ISO_F32, 3, shapes[0]);
    const iso_tensor mask = iso_tensor_dense(t->x.data, device, ISO_F32, 1, &slots);
    iso_tensor outputs[3];
    for (int i = 0; i < 3; i++)
        outputs[i] =
            iso_tensor_dense((float *)t->y.data + i * slots * 8, device, ISO_F32, 4, shapes[i > 0]);
    const iso_attention_options options = {
        sizeof options, with->dtype == ISO_F32 ? ISO_ORDER_FMA : ISO_ORDER_TENSOR_CORE,
        .mask = &mask};
    const iso_attention_gradients all = {sizeof all, &q, .dq = outputs, outputs + 1, outputs + 2};
    return with->min ? iso_attention_backward(t->stream, &all, &q, &lse, &q, &k, &k, 0.3, &options)
                     : iso_attention(t->stream, outputs, NULL, &q, &k, &k, 0.3, &options);
}

static iso_status keyed_normal(tour *t, const draw_call *with)
{
    const iso_tensor y = matrix(&t->y, with->dtype, 8, t->y.shape[0] / 8);
    const iso_tensor keys = iso_tensor_dense(t->x.data, t->x.device, ISO_U64, 1, y.shape);
    return iso_random_keyed_normal(t->stream, &y, &keys, &keys, with->a, with->b);
}

/* With parameters from x, of the distribution in `min`. */
static iso_status keyed_draw(tour *t, const draw_call *with)
{
    const iso_tensor y = matrix(&t->y, with->dtype, 8, 60);
    const iso_tensor keys = iso_tensor_dense(t->x.data, t->x.device, ISO_U64, 1, y.shape);
    const iso_tensor parameters[] = {matrix(&t->x, ISO_F32, 1, 60), factor(t, ISO_F32, 8, 1)};
    return iso_random_keyed_draw(t->stream, &y, &keys, NULL, (iso_dist)with->min, parameters,
                                 with->min == ISO_DIST_CHOICE ? 1 : 2);
}

static iso_status transpose(tour *t, const draw_call *with)
{
    const int64_t rows = t->y.shape[0] / 32;
    const iso_tensor y = matrix(&t->y, with->dtype, rows, 32);
    const iso_tensor x = {t->x.data, t->x.device, with->dtype, 2, {rows, 32}, {1, rows}};
    return iso_copy(t->stream, &y, &x);
}

static iso_status iamin(tour *t, const draw_call *with)
{
    const iso_tensor x = as(&t->x, with->dtype);
    const iso_tensor index = matrix(&t->y, ISO_I64, 1, 1);
    return iso_blas_iamin(t->stream, &index, &x);
}

static iso_status use_memory(tour *t, const draw_call *with)
{
    void *data = NULL;
    const iso_memory_kind kind = (iso_memory_kind)with->min;
    const iso_status status = iso_malloc(&data, t->y.device, kind, 100);
    return status ? status : iso_free(data, t->y.device, kind);
}

static iso_status wait_on_another_stream(tour *t, const draw_call *with)
{
    (void)with;
    iso_stream *stream = NULL;
    iso_event *event = NULL;
    iso_status status = iso_stream_create(&stream, t->y.device);
    status = status ? status : iso_event_create(&event, t->y.device);
    status = status ? status : iso_event_record(event, t->stream);
    status = status ? status : iso_stream_wait(stream, event);
    status = status ? status : iso_stream_synchronize(stream);
    iso_event_destroy(event);
    iso_stream_destroy(stream);
    return status;
}

/* Shapes and calls that the table's rows do not give. */
static const stop special_stops[] = {
    {"cumsum", cumsum, {.dtype = ISO_F32}},
    {"long cumsum", cumsum, {.dtype = ISO_F64}},
    {"short cumsum", cumsum, {.dtype = ISO_BF16}},
    {"cumsum of columns", cumsum_columns, {.dtype = ISO_F32}},
    {"matmul", matmul, {.dtype = ISO_F32, .min = 64}},
    {"long matmul", matmul, {.dtype = ISO_F64, .min = 3}},
    {"short matmul", matmul, {.dtype = ISO_BF16, .min = 3}},
    {"tensor-core matmul", matmul_in_parts, {.dtype = ISO_BF16}},
    {"attention", attention, {.dtype = ISO_BF16}},
    {"its gradients", attention, {.dtype = ISO_F32, .min = 1}},
    {"cross entropy", cross_entropy, {.dtype = ISO_F32}},
    {"its gradient", cross_entropy, {.dtype = ISO_F32, .min = 1}},
    {"index_add", index_add, {.dtype = ISO_F32, .min = 1}},
    {"index_add of rows", index_add, {.dtype = ISO_BF16, .min = 16}},
    {"keyed normals", keyed_normal, {.dtype = ISO_F32, .a = 0.7, 0.9}},
    {"keyed uniforms", keyed_draw, {.dtype = ISO_F32, .min = ISO_DIST_UNIFORM}},
    {"keyed choices", keyed_draw, {.dtype = ISO_I32, .min = ISO_DIST_CHOICE}},
    {"copy", transpose, {.dtype = ISO_F32}},
    {"copy to float32", convert, {.dtype = ISO_F64, .min = ISO_F32}},
    {"copy to bfloat16", convert, {.dtype = ISO_F32, .min = ISO_BF16}},
    {"copy to int32", convert, {.dtype = ISO_F32, .min = ISO_I32}},
    {"iamin", iamin, {.dtype = ISO_F32}},
    {"memory", use_memory, {.min = ISO_MEMORY_DEVICE}},
    {"pinned memory", use_memory, {.min = ISO_MEMORY_PINNED}},
    {"a stream and an event", wait_on_another_stream, {0}},
};

stop operator_stops[MOST_STOPS];

__attribute__((constructor)) static void list_operator_stops(void)
{
    static const draw_call variants[] = {{.dtype = ISO_F32, .a = 0.9, .max = 3},
                                         {.dtype = ISO_F64, .a = 1.0 / 3, .max = 2},
                                         {.dtype = ISO_F16, .a = -1, .max = 1}};
    if (COUNT(special_stops) + operator_count * COUNT(variants) >= MOST_STOPS)
        errx(1, "the tour has more than MOST_STOPS stops");
    stop *next = mempcpy(operator_stops, special_stops, sizeof special_stops);
    for (size_t i = 0; i < operator_count; i++) {
        if (is_in_family(operators + i, "index")) /* x holds no indices */
            continue;
        for (size_t v = 0; v < COUNT(variants) && !is_in_family(operators + i, "random"); v++) {
            *next = (stop){operators[i].name, listed_operator, variants[v]};
            next++->with.min = (int64_t)i;
        }
    }
}

/* ---- BLAS, on problems too small for a library to share among threads ---- */

static iso_tensor head(const iso_tensor *whole, iso_dtype dtype)
{
    return iso_tensor_dense(whole->data, whole->device, dtype, 1, &(int64_t){12});
}

static iso_status blas_copy(tour *t, const draw_call *with)
{
    const iso_tensor x = as(&t->x, with->dtype);
    const iso_tensor y = as(&t->y, with->dtype);
    return iso_blas_copy(t->stream, &y, &x);
}

static iso_status scal(tour *t, const draw_call *with)
{
    const iso_tensor y = head(&t->y, with->dtype);
    return iso_blas_scal(t->stream, &y, iso_complex(with->a, with->b));
}

/* Of one subnormal, which is exact: OpenBLAS uses the x87, whose rounding stays the caller's. */
static iso_status nrm2(tour *t, const draw_call *with)
{
    const iso_tensor x = iso_tensor_dense(t->x.data, t->x.device, with->dtype, 1, &(int64_t){1});
    const iso_tensor norm = matrix(&t->y, with->dtype, 1, 1);
    return iso_blas_nrm2(t->stream, &norm, &x);
}

static iso_status gemv(tour *t, const draw_call *with)
{
    const iso_tensor a = factor(t, with->dtype, 12, 12);
    const iso_tensor x = head(&t->x, with->dtype);
    const iso_tensor y = head(&t->y, with->dtype);
    return iso_blas_gemv(t->stream, &y, &a, &x, iso_real(with->a), iso_real(0), ISO_BLAS_CONJUGATE);
}

static iso_status trsv(tour *t, const draw_call *with)
{
    const iso_tensor a = factor(t, with->dtype, 12, 12);
    const iso_tensor x = head(&t->x, with->dtype);
    const iso_tensor y = head(&t->y, with->dtype);
    return iso_blas_trsv(t->stream, &y, &a, &x, ISO_BLAS_LOWER);
}

static iso_status gemm(tour *t, const draw_call *with)
{
    const iso_tensor a = matrix(&t->x, with->dtype, 12, 8);
    const iso_tensor b = factor(t, with->dtype, 8, 12);
    const iso_tensor c = matrix(&t->y, with->dtype, 12, 12);
    return iso_blas_gemm(t->stream, &c, &a, &b, iso_real(with->a), iso_real(0), NULL);
}

static iso_status list_algorithms(tour *t, const draw_call *with)
{
    const iso_tensor a = matrix(&t->x, with->dtype, 8, 8);
    const iso_tensor c = matrix(&t->y, with->dtype, 8, 8);
    iso_gemm_algorithm list[4];
    return iso_blas_gemm_algorithms(t->stream, &c, &a, &a, NULL, list, &(size_t){COUNT(list)});
}

const stop blas_stops[] = {
    {"copy", blas_copy, {.dtype = ISO_F32}},
    {"scal", scal, {.dtype = ISO_F32, .a = 0.7}},
    {"scal by a subnormal", scal, {.dtype = ISO_C128, .a = 1.3, 1e-310}},
    {"nrm2", nrm2, {.dtype = ISO_F32}},
    {"gemv", gemv, {.dtype = ISO_C64, .a = 0.7}},
    {"trsv", trsv, {.dtype = ISO_F32}},
    {"gemm", gemm, {.dtype = ISO_F64, .a = 0.7}},
    {"short gemm", gemm, {.dtype = ISO_BF16, .a = 0.7}},
    {"algorithms", list_algorithms, {.dtype = ISO_F32}},
    {0},
};
