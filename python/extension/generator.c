#include "extension.h"

static const char rng_name[] = "isobit.rng";

int to_rng(PyObject *capsule, void *rng)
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

/* From None, which leaves the size 0, or from a tuple of the fields. */
static int to_options(PyObject *words, void *options)
{
    iso_rng_options *o = options;
    *o = (iso_rng_options){.size = words == Py_None ? 0 : sizeof *o};
    return !o->size ||
           PyArg_ParseTuple(words, "kkkkkkkz", &o->counter_lo, &o->counter_hi, &o->key, &o->offset,
                            &o->sm_count, &o->threads_per_sm, &o->reuse, &o->card);
}

static PyObject *rng_create(PyObject *Py_UNUSED(module), PyObject *args)
{
    iso_device device;
    const char *engine = NULL;
    uint64_t seed = 0;
    iso_rng_options options;
    iso_rng *rng = NULL;
    if (!PyArg_ParseTuple(args, "O&skO&", to_device, &device, &engine, &seed, to_options,
                          &options) ||
        !CALL(iso_rng_create(&rng, device, engine, seed, options.size ? &options : NULL)))
        return NULL;
    return own_rng(rng);
}

static PyObject *rng_seed(PyObject *Py_UNUSED(module), PyObject *args)
{
    iso_stream *stream = NULL;
    iso_rng *rng = NULL;
    uint64_t seed = 0;
    iso_rng_options options;
    return none_if(PyArg_ParseTuple(args, "O&O&kO&", to_stream, &stream, to_rng, &rng, &seed,
                                    to_options, &options) &&
                   CALL(iso_rng_seed(stream, rng, seed, options.size ? &options : NULL)));
}

static PyObject *rng_skip(PyObject *Py_UNUSED(module), PyObject *args)
{
    iso_stream *stream = NULL;
    iso_rng *rng = NULL;
    uint64_t delta = 0;
    return none_if(PyArg_ParseTuple(args, "O&O&k", to_stream, &stream, to_rng, &rng, &delta) &&
                   CALL(iso_rng_skip(stream, rng, delta)));
}

static PyObject *rng_fold_in(PyObject *Py_UNUSED(module), PyObject *args)
{
    iso_stream *stream = NULL;
    iso_rng *rng = NULL;
    uint32_t data = 0;
    return none_if(PyArg_ParseTuple(args, "O&O&I", to_stream, &stream, to_rng, &rng, &data) &&
                   CALL(iso_rng_fold_in(stream, rng, data)));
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

PyMethodDef generator_methods[] = {
    {"rng_create", rng_create, METH_VARARGS, NULL},
    {"rng_seed", rng_seed, METH_VARARGS, NULL},
    {"rng_skip", rng_skip, METH_VARARGS, NULL},
    {"rng_fold_in", rng_fold_in, METH_VARARGS, NULL},
    {"rng_spawn", rng_spawn, METH_VARARGS, NULL},
    {"rng_save", rng_save, METH_VARARGS, NULL},
    {"rng_restore", rng_restore, METH_VARARGS, NULL},
    {0},
};
