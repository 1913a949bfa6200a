#include "extension.h"

static const char rng_name[] = "isobit.rng";

static int to_rng(PyObject *capsule, void *rng)
{
    return (*(iso_rng **)rng = PyCapsule_GetPointer(capsule, rng_name)) != NULL;
}

static void destroy_rng(PyObject *capsule)
{
    iso_rng_destroy(PyCapsule_GetPointer(capsule, rng_name));
}

/* Takes the generator over, even if it fails. */
static PyObject *own_rng(iso_rng *rng)
{
    PyObject *capsule = PyCapsule_New(rng, rng_name, destroy_rng);
    if (!capsule)
        iso_rng_destroy(rng);
    return capsule;
}

static PyObject *rng_create(PyObject *Py_UNUSED(module), PyObject *args)
{
    iso_device device;
    const char *engine = NULL;
    unsigned long long seed = 0;
    iso_rng *rng = NULL;
    if (!PyArg_ParseTuple(args, "O&sK", to_device, &device, &engine, &seed) ||
        !CALL(iso_rng_create(&rng, device, engine, seed)))
        return NULL;
    return own_rng(rng);
}

static PyObject *change(__typeof__(iso_rng_seed) *function, PyObject *args)
{
    iso_stream *stream = NULL;
    iso_rng *rng = NULL;
    unsigned long long value = 0;
    return none_if(PyArg_ParseTuple(args, "O&O&K", to_stream, &stream, to_rng, &rng, &value) &&
                   CALL(function(stream, rng, value)));
}

static PyObject *rng_seed(PyObject *Py_UNUSED(module), PyObject *args)
{
    return change(iso_rng_seed, args);
}
static PyObject *rng_skip(PyObject *Py_UNUSED(module), PyObject *args)
{
    return change(iso_rng_skip, args);
}

static PyObject *own_all(iso_rng **children, Py_ssize_t count)
{
    PyObject *list = PyList_New(count);
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!list) {
            iso_rng_destroy(children[i]);
            continue;
        }
        PyObject *child = own_rng(children[i]);
        if (!child || PyList_SetItem(list, i, child))
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *rng_spawn(PyObject *Py_UNUSED(module), PyObject *args)
{
    iso_stream *stream = NULL;
    iso_rng *rng = NULL;
    Py_ssize_t count = 0;
    if (!PyArg_ParseTuple(args, "O&O&n", to_stream, &stream, to_rng, &rng, &count))
        return NULL;
    iso_rng **children = PyMem_Calloc((size_t)count, sizeof(iso_rng *));
    if (!children)
        return PyErr_Format(PyExc_MemoryError, "out of memory for %zd generators", count);
    PyObject *list =
        CALL(iso_rng_spawn(stream, rng, children, (size_t)count)) ? own_all(children, count) : NULL;
    PyMem_Free(children);
    return list;
}

static PyObject *rng_save(PyObject *Py_UNUSED(module), PyObject *args)
{
    iso_stream *stream = NULL;
    iso_rng *rng = NULL;
    size_t size = 0;
    if (!PyArg_ParseTuple(args, "O&O&", to_stream, &stream, to_rng, &rng) ||
        !succeeded(iso_rng_save(stream, rng, NULL, &size)))
        return NULL;
    PyObject *state = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)size);
    char *bytes = state ? PyBytes_AsString(state) : NULL;
    if (bytes && !CALL(iso_rng_save(stream, rng, bytes, &size)))
        Py_CLEAR(state);
    return state;
}

static PyObject *rng_restore(PyObject *Py_UNUSED(module), PyObject *args)
{
    iso_stream *stream = NULL;
    iso_rng *rng = NULL;
    const char *state = NULL;
    Py_ssize_t size = 0;
    return none_if(
        PyArg_ParseTuple(args, "O&O&y#", to_stream, &stream, to_rng, &rng, &state, &size) &&
        CALL(iso_rng_restore(stream, rng, state, (size_t)size)));
}

/* From a tuple of (extent, offset) for each axis. One that is too long is left to the library to
 * refuse. */
static bool read_shard(PyObject *axes, iso_shard *shard)
{
    shard->ndim = (int32_t)PyTuple_Size(axes);
    for (int d = 0; d < shard->ndim && d < ISO_MAX_DIMS; d++)
        if (!PyArg_ParseTuple(PyTuple_GetItem(axes, d), "ll", &shard->shape[d], &shard->offset[d]))
            return false;
    return shard->ndim >= 0;
}

static PyObject *draw(__typeof__(iso_random_uniform) *function, PyObject *args)
{
    iso_stream *stream = NULL;
    iso_tensor y;
    iso_rng *rng = NULL;
    double first = 0;
    double second = 0;
    PyObject *axes = NULL;
    iso_shard shard;
    return none_if(PyArg_ParseTuple(args, "O&O&O&ddO", to_stream, &stream, to_tensor, &y, to_rng,
                                    &rng, &first, &second, &axes) &&
                   (axes == Py_None || read_shard(axes, &shard)) &&
                   CALL(function(stream, &y, rng, first, second, axes == Py_None ? NULL : &shard)));
}

static PyObject *uniform(PyObject *Py_UNUSED(module), PyObject *args)
{
    return draw(iso_random_uniform, args);
}
static PyObject *normal(PyObject *Py_UNUSED(module), PyObject *args)
{
    return draw(iso_random_normal, args);
}

PyMethodDef generator_methods[] = {
    {"rng_create", rng_create, METH_VARARGS, NULL},
    {"rng_seed", rng_seed, METH_VARARGS, NULL},
    {"rng_skip", rng_skip, METH_VARARGS, NULL},
    {"rng_spawn", rng_spawn, METH_VARARGS, NULL},
    {"rng_save", rng_save, METH_VARARGS, NULL},
    {"rng_restore", rng_restore, METH_VARARGS, NULL},
    {"uniform", uniform, METH_VARARGS, NULL},
    {"normal", normal, METH_VARARGS, NULL},
    {0},
};
