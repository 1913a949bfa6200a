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
    return none_if(PyArg_ParseTuple(args, "O&O&O&O&", to_stream, &stream, to_tensor, &c, to_tensor, &a, to_tensor, &b) &&
                   CALL(iso_matmul(stream, &c, &a, &b)));
}

/* A complex number, or the capsule of one element that the caller has checked. */
static int to_scalar(PyObject *value, void *scalar)
{
    if (PyComplex_Check(value)) {
        *(iso_scalar *)scalar =
            (iso_scalar){PyComplex_RealAsDouble(value), PyComplex_ImagAsDouble(value), NULL};
        return true;
    }
    iso_tensor element;
    if (!to_tensor(value, &element))
        return false;
    *(iso_scalar *)scalar = iso_scalar_at(element.data);
    return true;
}

static PyObject *product(__typeof__(iso_blas_gemm) *routine, PyObject *args)
{
    iso_stream *stream = NULL;
    iso_tensor out;
    iso_tensor left;
    iso_tensor right;
    iso_scalar alpha;
    iso_scalar beta;
    return none_if(PyArg_ParseTuple(args, "O&O&O&O&O&O&", to_stream, &stream, to_tensor, &out,
                                    to_tensor, &left, to_tensor, &right, to_scalar, &alpha,
                                    to_scalar, &beta) &&
                   CALL(routine(stream, &out, &left, &right, alpha, beta)));
}

static PyObject *gemm(PyObject *Py_UNUSED(module), PyObject *args)
{
    return product(iso_blas_gemm, args);
}
static PyObject *gemv(PyObject *Py_UNUSED(module), PyObject *args)
{
    return product(iso_blas_gemv, args);
}

PyMethodDef operator_methods[] = {
    {"cumsum", cumsum, METH_VARARGS, NULL},
    {"powc", powc, METH_VARARGS, NULL},
    {"matmul", matmul, METH_VARARGS, NULL},
    {"gemm", gemm, METH_VARARGS, NULL},
    {"gemv", gemv, METH_VARARGS, NULL},
    {0},
};
