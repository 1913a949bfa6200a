#include "matmul_cases.h"

#include "floats.h"
#include "matmul_reference.h"
#include "values.h"

enum { PRODUCTS_TO_CHECK = 400000 };

static double random_value(iso_dtype dtype, matmul_values kind)
{
    const int bias = exponent_bias(dtype);
    const double value = (double)(int64_t)test_random() * 0x1p-63;
    if (kind == SPECIAL && !random_below(200))
        return (double[]){INFINITY, -INFINITY, -NAN, -0.0, ldexp(1, bias)}[random_below(5)];
    if (kind == WIDE)
        return random_below(4) ? value * 0
                               : ldexp(value, (int)random_below(3 * bias / 2 + 8) - bias - 8);
    return kind == TINY ? ldexp(value, -(bias + fraction_bits(dtype)) / 2) : value;
}

/* Gives the values as the view then holds them. A large view takes its values from a pool. */
static double *fill(array *x, matmul_values kind)
{
    enum { POOL = 1 << 14 };
    const iso_dtype dtype = x->view.dtype;
    const size_t size = iso_dtype_size(dtype);
    char *bytes = test_memory(cpu, (size_t)x->count * size);
    double *values = test_memory(cpu, (size_t)x->count * sizeof *values);
    for (int64_t i = 0; i < x->count; i++) {
        const int64_t other = i < POOL ? i : (int64_t)(test_random() % POOL);
        if (other == i) {
            set_bits_at(bytes, dtype, i, nearest_bits(dtype, random_value(dtype, kind)));
            values[i] = value_of(dtype, bits_at(bytes, dtype, i));
        } else {
            copy_value(bytes + i * size, bytes + other * size, size);
            values[i] = values[other];
        }
    }
    array_write(x, bytes);
    bool repeats = false;
    for (int d = 0; d < x->view.ndim; d++)
        repeats |= !x->view.strides[d];
    bytes = repeats ? array_values(x) : NULL;
    for (int64_t i = 0; bytes && i < x->count; i++)
        values[i] = value_of(dtype, bits_at(bytes, dtype, i));
    return values;
}

/* Which of x's matrices goes with c's number `index`. */
static int64_t matrix_of(const iso_tensor *x, const iso_tensor *c, int64_t index)
{
    int64_t matrix = 0;
    for (int64_t back = 3, count = 1; back <= x->ndim; count *= x->shape[x->ndim - back++]) {
        matrix += index % c->shape[c->ndim - back] % x->shape[x->ndim - back] * count;
        index /= c->shape[c->ndim - back];
    }
    return matrix;
}

/* Where a group starts, on an axis of this size. The group after the last has what is left. */
static int64_t start_of(const matmul_case *x, int64_t group, int64_t size)
{
    int64_t start = 0;
    for (int64_t g = 0; g < group; g++)
        start = x->ends[g] > start ? x->ends[g] : start;
    return start < size ? start : size;
}

static double defined_element(const matmul_case *x, const double *a, const double *b, int64_t i)
{
    const iso_tensor *c = &x->c.view;
    const int64_t m = c->shape[c->ndim - 2];
    const int64_t n = c->shape[c->ndim - 1];
    const int64_t k = x->a.view.shape[x->a.view.ndim - 1];
    const int64_t matrix = i / n / m;
    const int64_t row = i / n % m;
    matmul_terms terms = {x->a.view.dtype, x->order,
                          a + (matrix_of(&x->a.view, c, matrix) * m + row) * k, b + i % n, n};
    if (x->ends && c->ndim == 3)
        return defined_product(&terms, start_of(x, matrix, k), start_of(x, matrix + 1, k), 1);
    int64_t source = x->ends ? 0 : matrix_of(&x->b.view, c, matrix);
    for (; x->ends && (source == x->groups || row >= start_of(x, source + 1, m)); source++)
        if (source == x->groups)
            return 0;
    terms.b += source * k * n;
    return defined_product(&terms, 0, k, x->parts ? x->parts : 1);
}

static array ends_on(const target *t, const matmul_case *x)
{
    bool narrow = random_below(2);
    for (int64_t g = 0; g < x->groups; g++)
        narrow &= x->ends[g] == (int32_t)x->ends[g];
    array ends = random_array_of(t, narrow ? ISO_I32 : ISO_I64, 1, &x->groups, false);
    void *values = test_memory(cpu, (size_t)x->groups * sizeof *x->ends);
    for (int64_t g = 0; g < x->groups; g++)
        set_bits_at(values, ends.view.dtype, g, (uint64_t)x->ends[g]);
    array_write(&ends, values);
    return ends;
}

/* With just the scratch that it asks for. */
static const char *result_of(const target *t, matmul_case *x)
{
    const array ends = x->ends ? ends_on(t, x) : (array){0};
    const iso_matmul_options options = {sizeof options, x->order, x->parts,
                                        x->bias.stream ? &x->bias.view : NULL,
                                        x->ends ? &ends.view : NULL};
    size_t bytes = 0;
    OK(iso_matmul_with_workspace_size(t->stream, &x->c.view, &x->a.view, &x->b.view, &options,
                                      &bytes));
    OK(iso_stream_set_workspace(t->stream, test_memory(t->device, bytes), bytes));
    OK(iso_matmul_with(t->stream, &x->c.view, &x->a.view, &x->b.view, &options));
    return array_values(&x->c);
}

static const char *result_on_cpu(matmul_case x)
{
    const target host = {cpu, test_stream(cpu), false};
    array *const arrays[] = {&x.c, &x.a, &x.b, &x.bias};
    for (size_t i = 0; i < COUNT(arrays) && arrays[i]->stream; i++) {
        const iso_tensor view = arrays[i]->view;
        const void *values = i ? array_values(arrays[i]) : NULL;
        *arrays[i] = dense_array_of(&host, view.dtype, view.ndim, view.shape, 0);
        if (values)
            array_write(arrays[i], values);
    }
    OK(iso_set_num_threads(8));
    return result_of(&host, &x);
}

void check_product(const target *t, matmul_case *x)
{
    const iso_tensor *c = &x->c.view;
    test_case("c %s = a %s b %s + %s, order %d, %d parts, %" PRId64 " groups, values %d",
              describe_view(c), describe_view(&x->a.view), describe_view(&x->b.view),
              x->bias.stream ? describe_view(&x->bias.view) : "nothing", x->order, x->parts,
              x->groups, x->values);
    const double *a = fill(&x->a, x->values);
    const double *b = fill(&x->b, x->values);
    const double *bias = x->bias.stream ? fill(&x->bias, x->values) : NULL;
    OK(iso_set_num_threads(1 + (int)random_below(5)));
    const char *got = result_of(t, x);
    const size_t size = iso_dtype_size(c->dtype);
    const int64_t gap = x->c.count * x->a.view.shape[x->a.view.ndim - 1] * 2 / PRODUCTS_TO_CHECK;
    for (int64_t i = 0; i < x->c.count; i += 1 + random_below(1 + gap)) {
        double sum = defined_element(x, a, b, i);
        if (bias)
            sum += bias[broadcast_index(&x->bias.view, c, i)];
        const uint64_t want = nearest_bits(c->dtype, size == 8 ? sum : (float)sum);
        EXPECT_SAME(got + i * size, &want, 1, size);
    }
    if (gap && t->device.kind != ISO_CPU)
        EXPECT_SAME(got, result_on_cpu(*x), x->c.count, size);
    test_free_all();
}
