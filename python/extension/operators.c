#include "extension.h"

static PyObject *cumsum(PyObject *Py_UNUSED(module), PyObject *args)
{
    iso_stream *stream = NULL;
    iso_tensor y;
    iso_tensor x;
    int axis = 0;
    int exclusive = 0;
    int reverse = 0;
    return none_if(
        PyArg_ParseTuple(args, "O&O&O&ipp", to_stream, &stream, to_tensor, &y, to_tensor, &x, &axis,
                         &exclusive, &reverse) &&
        CALL(iso_cumsum(stream, &y, &x, axis,
                        (exclusive ? ISO_SCAN_EXCLUSIVE : 0) | (reverse ? ISO_SCAN_REVERSE : 0))));
}

static PyObject *powc(PyObject *Py_UNUSED(module), PyObject *args)
{
    iso_stream *stream = NULL;
    iso_tensor y;
    iso_tensor x;
    double exponent = 0;
    return none_if(PyArg_ParseTuple(args, "O&O&O&d", to_stream, &stream, to_tensor, &y, to_tensor,
                                    &x, &exponent) &&
                   CALL(iso_powc(stream, &y, &x, exponent)));
}

static PyObject *matmul(PyObject *Py_UNUSED(module), PyObject *args)
{
    iso_stream *stream = NULL;
    iso_tensor c;
    iso_tensor a;
    iso_tensor b;
    return none_if(PyArg_ParseTuple(args, "O&O&O&O&", to_stream, &stream, to_tensor, &c, to_tensor,
                                    &a, to_tensor, &b) &&
                   CALL(iso_matmul(stream, &c, &a, &b)));
}

PyMethodDef operator_methods[] = {
    {"cumsum", cumsum, METH_VARARGS, NULL},
    {"powc", powc, METH_VARARGS, NULL},
    {"matmul", matmul, METH_VARARGS, NULL},
    {0},
};
