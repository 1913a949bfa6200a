/* Sums in parts. A partial sum is a bytes object, which is written only while it is new. */
#include "extension.h"

static PyObject *new_partial(bool wide, int64_t stop, int64_t columns, size_t *size)
{
    if (!succeeded(iso_partial_size(wide ? ISO_F64 : ISO_F32, stop, columns, size)))
        return NULL;
    return PyBytes_FromStringAndSize(NULL, (Py_ssize_t)*size);
}

static PyObject *partial_sum(PyObject *Py_UNUSED(module), PyObject *args)
{
    iso_stream *stream = NULL;
    iso_tensor x;
    int axis = 0;
    int wide = 0;
    int64_t start = 0;
    int64_t stop = 0;
    int64_t columns = 0;
    size_t size = 0;
    if (!PyArg_ParseTuple(args, "O&O&illlp", to_stream, &stream, to_tensor, &x, &axis, &start,
                          &stop, &columns, &wide))
        return NULL;
    PyObject *partial = new_partial(wide, stop, columns, &size);
    char *data = partial ? PyBytes_AsString(partial) : NULL;
    if (data &&
        !CALL(iso_partial_sum(stream, data, size, wide ? ISO_F64 : ISO_F32, &x, axis, start)))
        Py_CLEAR(partial);
    return partial;
}

/* The buffer that reaches further has room for both. */
static PyObject *partial_merge(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char *first = NULL;
    const char *second = NULL;
    Py_ssize_t first_size = 0;
    Py_ssize_t second_size = 0;
    if (!PyArg_ParseTuple(args, "y#y#", &first, &first_size, &second, &second_size))
        return NULL;
    const Py_ssize_t size = Py_MAX(first_size, second_size);
    PyObject *merged = PyBytes_FromStringAndSize(NULL, size);
    if (!merged)
        return NULL;
    char *data = memset(PyBytes_AsString(merged), 0, (size_t)size);
    memcpy(data, first, (size_t)first_size);
    if (!CALL(iso_partial_merge(data, (size_t)size, second, (size_t)second_size)))
        Py_CLEAR(merged);
    return merged;
}

static PyObject *partial_finish(PyObject *Py_UNUSED(module), PyObject *args)
{
    iso_stream *stream = NULL;
    iso_tensor y;
    const char *partial = NULL;
    Py_ssize_t size = 0;
    int64_t length = 0;
    return none_if(PyArg_ParseTuple(args, "O&O&y#l", to_stream, &stream, to_tensor, &y, &partial,
                                    &size, &length) &&
                   CALL(iso_partial_finish(stream, &y, partial, (size_t)size, length)));
}

static PyObject *cumsum_resume(PyObject *Py_UNUSED(module), PyObject *args)
{
    iso_stream *stream = NULL;
    iso_tensor y;
    iso_tensor x;
    int axis = 0;
    int exclusive = 0;
    const char *partial = NULL;
    Py_ssize_t size = 0;
    return none_if(PyArg_ParseTuple(args, "O&O&O&ipy#", to_stream, &stream, to_tensor, &y,
                                    to_tensor, &x, &axis, &exclusive, &partial, &size) &&
                   CALL(iso_cumsum_resume(stream, &y, &x, axis, exclusive ? ISO_SCAN_EXCLUSIVE : 0,
                                          partial, (size_t)size)));
}

PyMethodDef partial_methods[] = {{"partial_sum", partial_sum, METH_VARARGS, NULL},
                                 {"partial_merge", partial_merge, METH_VARARGS, NULL},
                                 {"partial_finish", partial_finish, METH_VARARGS, NULL},
                                 {"cumsum_resume", cumsum_resume, METH_VARARGS, NULL},
                                 {0}};
