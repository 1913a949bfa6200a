/* The draws. Each takes a stream, y, two arguments that say where from, and its parameters. */
#include "extension.h"

typedef struct draw {
    iso_stream *stream;
    iso_tensor y;
    iso_rng *rng;
    iso_shard given;
    const iso_shard *shard;
} draw;

/* From None, or a tuple of (extent, offset) for each axis. One that is too long is left to the
 * library to refuse. */
static int to_shard(PyObject *axes, void *result)
{
    draw *d = result;
    d->shard = axes == Py_None ? NULL : &d->given;
    d->given.ndim = d->shard ? (int32_t)PyTuple_Size(axes) : 0;
    for (int i = 0; i < d->given.ndim && i < ISO_MAX_DIMS; i++)
        if (!PyArg_ParseTuple(PyTuple_GetItem(axes, i), "ll", d->given.shape + i,
                              d->given.offset + i))
            return false;
    return d->given.ndim >= 0;
}

#define PARSE_DRAW(d, format, ...)                                                                 \
    PyArg_ParseTuple(args, "O&O&O&O&" format, to_stream, &(d).stream, to_tensor, &(d).y, to_rng,   \
                     &(d).rng, to_shard, &(d), ##__VA_ARGS__)

typedef struct keyed {
    iso_stream *stream;
    iso_tensor y, keys, given;
    const iso_tensor *positions;
} keyed;

static int to_positions(PyObject *capsule, void *result)
{
    keyed *k = result;
    k->positions = capsule == Py_None ? NULL : &k->given;
    return !k->positions || to_tensor(capsule, &k->given);
}

#define PARSE_KEYED(k, format, ...)                                                                \
    PyArg_ParseTuple(args, "O&O&O&O&" format, to_stream, &(k).stream, to_tensor, &(k).y,           \
                     to_tensor, &(k).keys, to_positions, &(k), ##__VA_ARGS__)

static PyObject *bits(PyObject *Py_UNUSED(module), PyObject *args)
{
    draw d;
    return none_if(PARSE_DRAW(d, "") && CALL(iso_random_bits(d.stream, &d.y, d.rng, d.shard)));
}

static PyObject *uniform(PyObject *Py_UNUSED(module), PyObject *args)
{
    draw d;
    double low = 0;
    double high = 0;
    return none_if(PARSE_DRAW(d, "dd", &low, &high) &&
                   CALL(iso_random_uniform(d.stream, &d.y, d.rng, low, high, d.shard)));
}

static PyObject *normal(PyObject *Py_UNUSED(module), PyObject *args)
{
    draw d;
    double mean = 0;
    double std = 0;
    return none_if(PARSE_DRAW(d, "dd", &mean, &std) &&
                   CALL(iso_random_normal(d.stream, &d.y, d.rng, mean, std, d.shard)));
}

static PyObject *truncated_normal(PyObject *Py_UNUSED(module), PyObject *args)
{
    draw d;
    double mean = 0;
    double std = 0;
    double low = 0;
    double high = 0;
    return none_if(
        PARSE_DRAW(d, "dddd", &mean, &std, &low, &high) &&
        CALL(iso_random_truncated_normal(d.stream, &d.y, d.rng, mean, std, low, high, d.shard)));
}

static PyObject *integers(PyObject *Py_UNUSED(module), PyObject *args)
{
    draw d;
    int64_t min = 0;
    int64_t max = 0;
    return none_if(PARSE_DRAW(d, "ll", &min, &max) &&
                   CALL(iso_random_integers(d.stream, &d.y, d.rng, min, max, d.shard)));
}

static PyObject *bernoulli(PyObject *Py_UNUSED(module), PyObject *args)
{
    draw d;
    double p = 0;
    return none_if(PARSE_DRAW(d, "d", &p) &&
                   CALL(iso_random_bernoulli(d.stream, &d.y, d.rng, p, d.shard)));
}

static PyObject *keyed_bits(PyObject *Py_UNUSED(module), PyObject *args)
{
    keyed k;
    return none_if(PARSE_KEYED(k, "") &&
                   CALL(iso_random_keyed_bits(k.stream, &k.y, &k.keys, k.positions)));
}

static PyObject *keyed_uniform(PyObject *Py_UNUSED(module), PyObject *args)
{
    keyed k;
    double low = 0;
    double high = 0;
    return none_if(PARSE_KEYED(k, "dd", &low, &high) &&
                   CALL(iso_random_keyed_uniform(k.stream, &k.y, &k.keys, k.positions, low, high)));
}

static PyObject *keyed_normal(PyObject *Py_UNUSED(module), PyObject *args)
{
    keyed k;
    double mean = 0;
    double std = 0;
    return none_if(PARSE_KEYED(k, "dd", &mean, &std) &&
                   CALL(iso_random_keyed_normal(k.stream, &k.y, &k.keys, k.positions, mean, std)));
}

PyMethodDef draw_methods[] = {
    {"bits", bits, METH_VARARGS, NULL},
    {"uniform", uniform, METH_VARARGS, NULL},
    {"normal", normal, METH_VARARGS, NULL},
    {"truncated_normal", truncated_normal, METH_VARARGS, NULL},
    {"integers", integers, METH_VARARGS, NULL},
    {"bernoulli", bernoulli, METH_VARARGS, NULL},
    {"keyed_bits", keyed_bits, METH_VARARGS, NULL},
    {"keyed_uniform", keyed_uniform, METH_VARARGS, NULL},
    {"keyed_normal", keyed_normal, METH_VARARGS, NULL},
    {0},
};
