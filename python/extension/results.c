/* The rules for a result's shape and dtype. Each keeps a dtype that the caller has asked for. */
#include "call.h"

#include "runtime/dtype.h"

static bool default_to(call *c, iso_dtype dtype)
{
    if (!c->result.dtype)
        c->result.dtype = dtype;
    return true;
}

static void take_shape(call *c, const iso_tensor *from)
{
    c->result.ndim = from->ndim;
    memcpy(c->result.shape, from->shape, (size_t)from->ndim * sizeof *from->shape);
}

/* Raises ValueError: "the shapes are a (2, 3), b (4,); they must ...". */
static bool refuse_shapes(const call *c, const char *requirement)
{
    PyObject *text = PyUnicode_FromString("the shapes are");
    for (int i = 0; text && i < c->count; i++) {
        if (!c->arguments[i].is_array)
            continue;
        PyObject *shape = shape_of(&c->arguments[i].tensor);
        PyObject *longer =
            shape ? PyUnicode_FromFormat("%U %s %R,", text, c->row->parameters[i].name, shape)
                  : NULL;
        Py_XDECREF(shape);
        Py_DECREF(text);
        text = longer;
    }
    if (text)
        PyErr_Format(PyExc_ValueError, "%U but they must %s", text, requirement);
    Py_XDECREF(text);
    return false;
}

/* Widens `result` so that the first `ndim` axes of `input` broadcast to it, if they can. */
static bool broadcast(iso_tensor *result, const iso_tensor *input, int ndim)
{
    const int added = ndim - result->ndim;
    if (added > 0) {
        memmove(result->shape + added, result->shape, (size_t)result->ndim * sizeof(int64_t));
        memcpy(result->shape, input->shape, (size_t)added * sizeof(int64_t));
        result->ndim = ndim;
    }
    int64_t *extents = result->shape + result->ndim - ndim;
    for (int d = 0; d < ndim; d++) {
        if (extents[d] == 1)
            extents[d] = input->shape[d];
        else if (input->shape[d] != 1 && input->shape[d] != extents[d])
            return false;
    }
    return true;
}

bool like_input(call *c)
{
    c->model = &c->arguments[0];
    c->same_order = true;
    take_shape(c, &c->model->tensor);
    return default_to(c, c->model->tensor.dtype);
}

/* NumPy sums integers and bools in 64 bits. */
static iso_dtype sum_dtype(iso_dtype input)
{
    return iso_is_unsigned(input) ? ISO_U64 : iso_is_integer_or_bool(input) ? ISO_I64 : input;
}

bool scanned(call *c)
{
    return default_to(c, sum_dtype(c->arguments[0].tensor.dtype)) && like_input(c);
}

/* As in PyTorch, arrays with dimensions decide first, then those without, and then numbers. */
static iso_dtype promoted_float(const call *c)
{
    enum { WITH_DIMENSIONS, WITHOUT_DIMENSIONS, NUMBERS };
    iso_dtype widest[NUMBERS + 1] = {0};
    for (const argument *a = c->arguments; a < c->arguments + c->count; a++) {
        const iso_dtype dtype = a->is_array ? a->tensor.dtype : ISO_F32;
        if (!iso_is_float(a->tensor.dtype))
            continue;
        iso_dtype *w = &widest[!a->is_array     ? NUMBERS
                               : a->tensor.ndim ? WITH_DIMENSIONS
                                                : WITHOUT_DIMENSIONS];
        *w = !*w || *w == dtype ? dtype : *w == ISO_F64 || dtype == ISO_F64 ? ISO_F64 : ISO_F32;
    }
    for (int group = 0; group < NUMBERS; group++)
        if (widest[group])
            return widest[group];
    return widest[NUMBERS];
}

bool promoted(call *c)
{
    iso_tensor *result = &c->result;
    result->ndim = 0;
    for (const argument *a = c->arguments; a < c->arguments + c->count; a++)
        if (!broadcast(result, &a->tensor, a->tensor.ndim))
            return refuse_shapes(c, "broadcast together");
    c->same_order = c->model && c->model->tensor.ndim == result->ndim &&
                    !memcmp(c->model->tensor.shape, result->shape,
                            (size_t)result->ndim * sizeof *result->shape);
    default_to(c, promoted_float(c));
    if (!result->dtype)
        PyErr_Format(PyExc_TypeError,
                     "%s gives real floats, but no input is one; convert one with astype",
                     c->row->method.ml_name);
    return result->dtype != 0;
}

/* The first that the library takes of: a sum's dtype, the input's, an index's and a mean's. */
iso_dtype reduced_dtype(const row *reduction, iso_dtype input)
{
    static iso_stream *cpu;
    if (!cpu && iso_stream_wrap(&cpu, (iso_device){ISO_CPU, 0}, NULL) != ISO_OK)
        return sum_dtype(input);
    const iso_dtype choices[] = {sum_dtype(input), input, ISO_I64, ISO_F64};
    for (size_t i = 0; i < sizeof choices / sizeof *choices; i++) {
        const iso_tensor x = {.dtype = input, .ndim = 1, .shape = {1}, .strides = {1}};
        const iso_tensor y = {.dtype = choices[i]};
        size_t bytes = 0;
        if (reduction->query(cpu, &y, &x, 1, &bytes) == ISO_OK)
            return choices[i];
    }
    return choices[0];
}

/* For the arguments x, axis and keepdims. */
bool reduced(call *c)
{
    const iso_tensor *x = &c->arguments[0].tensor;
    argument *axes = &c->arguments[1];
    if (!read_axes(axes, x->ndim))
        return false;
    c->result.ndim = 0;
    for (int d = 0; d < x->ndim; d++) {
        const bool is_reduced = axes->integer >> d & 1;
        if (!is_reduced || c->arguments[2].integer)
            c->result.shape[c->result.ndim++] = is_reduced ? 1 : x->shape[d];
    }
    return c->result.dtype || default_to(c, reduced_dtype(c->row, x->dtype));
}

bool reduced_alike(call *c) { return default_to(c, c->arguments[0].tensor.dtype) && reduced(c); }

bool reduced_to_index(call *c) { return default_to(c, ISO_I64) && reduced(c); }

bool reduced_to_float(call *c)
{
    const iso_dtype input = c->arguments[0].tensor.dtype;
    return default_to(c, iso_is_float(input) ? input : ISO_F64) && reduced(c);
}

/* One result for each row of the first argument. */
bool sampled(call *c)
{
    take_shape(c, &c->arguments[0].tensor);
    if (!c->result.ndim--)
        return refuse_shapes(c, "give logits a last axis");
    return default_to(c, ISO_I64);
}

bool sampled_logprobs(call *c) { return default_to(c, ISO_F32) && sampled(c); }

/* For the arguments x, k and axis. */
bool top_values(call *c)
{
    const iso_tensor *x = &c->arguments[0].tensor;
    const long long k = c->arguments[1].integer;
    const int axis = (int)c->arguments[2].integer;
    if (axis < -x->ndim || axis >= x->ndim) {
        PyErr_Format(PyExc_ValueError, "axis is %d, but x has %d axes", axis, x->ndim);
        return false;
    }
    take_shape(c, x);
    int64_t *extent = &c->result.shape[(axis + x->ndim) % x->ndim];
    if (k < 0 || k > *extent) {
        PyErr_Format(PyExc_ValueError, "k is %lld; it must be from 0 to the axis's length, %lld", k,
                     (long long)*extent);
        return false;
    }
    *extent = k;
    return default_to(c, x->dtype);
}

bool top_indices(call *c) { return default_to(c, ISO_I64) && top_values(c); }

/* For the arguments logits and targets. */
bool like_targets(call *c)
{
    take_shape(c, &c->arguments[1].tensor);
    return default_to(c, c->arguments[0].tensor.dtype);
}

/* The groups cut the rows of a if b has a matrix for each, and otherwise k. */
static bool multiplied_in_groups(call *c)
{
    const iso_tensor *a = &c->arguments[0].tensor;
    const iso_tensor *b = &c->arguments[1].tensor;
    const iso_tensor *ends = &c->arguments[3].tensor;
    if (a->ndim != 2 || ends->ndim != 1 ||
        (b->ndim != 2 && (b->ndim != 3 || b->shape[0] != ends->shape[0])) ||
        a->shape[1] != b->shape[b->ndim - 2])
        return refuse_shapes(c, "be (m, k), then (groups, k, n) or (k, n), and (groups,)");
    iso_tensor *result = &c->result;
    result->ndim = 0;
    if (b->ndim == 2)
        result->shape[result->ndim++] = ends->shape[0];
    result->shape[result->ndim++] = a->shape[0];
    result->shape[result->ndim++] = b->shape[b->ndim - 1];
    return default_to(c, a->dtype);
}

static bool broadcasts_to(const iso_tensor *x, const iso_tensor *y)
{
    bool fits = x->ndim <= y->ndim;
    for (int d = 0; fits && d < x->ndim; d++)
        fits = x->shape[d] == 1 || x->shape[d] == y->shape[y->ndim - x->ndim + d];
    return fits;
}

/* For the arguments a, b, bias and group_ends. As in NumPy, a vector adds no axis to the result. */
bool multiplied(call *c)
{
    if (c->arguments[3].is_array)
        return multiplied_in_groups(c);
    const iso_tensor *a = &c->arguments[0].tensor;
    const iso_tensor *b = &c->arguments[1].tensor;
    const int a_batch = a->ndim > 2 ? a->ndim - 2 : 0;
    const int b_batch = b->ndim > 2 ? b->ndim - 2 : 0;
    iso_tensor *result = &c->result;
    result->ndim = 0;
    if (!a->ndim || !b->ndim || a->shape[a->ndim - 1] != b->shape[b_batch] ||
        !broadcast(result, a, a_batch) || !broadcast(result, b, b_batch))
        return refuse_shapes(c, "be (..., m, k) and (..., k, n), with leading axes that broadcast");
    if (a->ndim > 1)
        result->shape[result->ndim++] = a->shape[a_batch];
    if (b->ndim > 1)
        result->shape[result->ndim++] = b->shape[b_batch + 1];
    if (c->arguments[2].is_array && !broadcasts_to(&c->arguments[2].tensor, result))
        return refuse_shapes(c, "give a product that the bias broadcasts to");
    return default_to(c, a->dtype);
}

/* It transposes b, which must be a matrix. A view from PyTorch would cost a microsecond. */
bool multiplied_by_transpose(call *c)
{
    iso_tensor *b = &c->arguments[1].tensor;
    if (b->ndim != 2)
        return refuse_shapes(c, "have a matrix as b");
    *b = (iso_tensor){.data = b->data,
                      .device = b->device,
                      .dtype = b->dtype,
                      .ndim = 2,
                      .shape = {b->shape[1], b->shape[0]},
                      .strides = {b->strides[1], b->strides[0]}};
    return multiplied(c);
}

/* For the arguments q, k and v. The library checks their shapes. */
bool attended(call *c)
{
    const iso_tensor *q = &c->arguments[0].tensor;
    const iso_tensor *v = &c->arguments[2].tensor;
    if (q->ndim != 4 || v->ndim != 4)
        return refuse_shapes(c, "have q, k and v as (batch, heads, length, size)");
    like_input(c);
    c->same_order = v->shape[3] == q->shape[3];
    c->result.shape[3] = v->shape[3];
    return true;
}

/* A draw's first argument is its shape, which `out` may stand in for. */
static bool drawn(call *c, iso_dtype dtype)
{
    const iso_tensor *shape = &c->arguments[0].tensor;
    if (shape->ndim < 0 && !c->out.is_array) {
        PyErr_SetString(PyExc_TypeError, "give a shape, or an array as out");
        return false;
    }
    take_shape(c, shape->ndim < 0 ? &c->out.tensor : shape);
    return default_to(c, dtype);
}

bool drawn_words(call *c) { return drawn(c, ISO_U32); }

bool drawn_floats(call *c) { return drawn(c, ISO_F32); }

bool drawn_integers(call *c) { return drawn(c, ISO_I64); }

bool drawn_mask(call *c) { return drawn(c, ISO_BOOL); }
