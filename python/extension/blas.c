/* iso_blas_*, under the same names. Each takes the stream, and then C's arguments in C's order. */
#include "extension.h"

typedef struct arguments {
    iso_stream *stream;
    iso_tensor tensors[5];
    iso_scalar scalars[2];
    long long numbers[3];
    iso_gemm_options options;
} arguments;

/* A complex number, or the capsule of one element on the stream's device. */
static int to_scalar(PyObject *value, iso_scalar *scalar)
{
    if (PyComplex_Check(value)) {
        *scalar = iso_complex(PyComplex_RealAsDouble(value), PyComplex_ImagAsDouble(value));
        return true;
    }
    iso_tensor element;
    if (!to_tensor(value, &element))
        return false;
    *scalar = iso_scalar_at(element.data, element.dtype);
    return true;
}

/* From (flags, compute, the algorithm's bytes). */
static int to_options(PyObject *value, iso_gemm_options *options)
{
    const char *bytes = NULL;
    Py_ssize_t length = 0;
    *options = (iso_gemm_options){.size = sizeof *options};
    if (!PyArg_ParseTuple(value, "Iiy#", &options->flags, &options->compute, &bytes, &length))
        return false;
    if (length && length != sizeof options->algorithm) {
        PyErr_SetString(PyExc_ValueError, "algorithm must come from gemm_algorithms or tune_gemm");
        return false;
    }
    memcpy(&options->algorithm, bytes, (size_t)length);
    return true;
}

/* A letter for each: t for a tensor, s for a scalar, n for a number and o for options. */
static bool parse(PyObject *args, const char *kinds, arguments *v)
{
    iso_tensor *tensor = v->tensors;
    iso_scalar *scalar = v->scalars;
    long long *number = v->numbers;
    PyObject *item = PyTuple_GetItem(args, 0);
    bool good = item && to_stream(item, &v->stream);
    for (Py_ssize_t i = 0; good && kinds[i]; i++) {
        item = PyTuple_GetItem(args, i + 1);
        good = item && (kinds[i] == 't'   ? to_tensor(item, tensor++)
                        : kinds[i] == 's' ? to_scalar(item, scalar++)
                        : kinds[i] == 'o'
                            ? to_options(item, &v->options)
                            : (*number++ = PyLong_AsLongLong(item)) != -1 || !PyErr_Occurred());
    }
    return good;
}

#define T1 &v.tensors[0]
#define T2 T1, &v.tensors[1]
#define T3 T2, &v.tensors[2]
#define T4 T3, &v.tensors[3]
#define S1 v.scalars[0]
#define S2 S1, v.scalars[1]
#define FLAGS(index) (unsigned)v.numbers[index]

// clang-format off
#define PRODUCT(X, name) X(name, "tttssn", T3, S2, FLAGS(0))
#define ROUTINES(X)                                                                                \
    X(asum, "tt", T2) X(nrm2, "tt", T2) X(iamax, "tt", T2) X(iamin, "tt", T2)                      \
    X(dot, "ttt", T3) X(dotu, "ttt", T3) X(dotc, "ttt", T3)                                        \
    X(axpy, "tts", T2, S1) X(scal, "ts", T1, S1) X(copy, "tt", T2) X(swap, "tt", T2)               \
    X(rot, "ttss", T2, S2) X(rotm, "ttt", T3)                                                      \
    X(rotg, "tttt", T4) X(rotmg, "ttttt", T4, &v.tensors[4])                                       \
    PRODUCT(X, gemv) PRODUCT(X, hemv) PRODUCT(X, symv) PRODUCT(X, hpmv) PRODUCT(X, spmv)           \
    X(gbmv, "tttssnnn", T3, S2, v.numbers[0], v.numbers[1], FLAGS(2))                              \
    X(hbmv, "tttssnn", T3, S2, v.numbers[0], FLAGS(1))                                             \
    X(sbmv, "tttssnn", T3, S2, v.numbers[0], FLAGS(1))                                             \
    X(trmv, "tttn", T3, FLAGS(0)) X(trsv, "tttn", T3, FLAGS(0))                                    \
    X(tpmv, "tttn", T3, FLAGS(0)) X(tpsv, "tttn", T3, FLAGS(0))                                    \
    X(tbmv, "tttnn", T3, v.numbers[0], FLAGS(1)) X(tbsv, "tttnn", T3, v.numbers[0], FLAGS(1))      \
    X(ger, "ttts", T3, S1) X(geru, "ttts", T3, S1) X(gerc, "ttts", T3, S1)                         \
    X(her, "ttsn", T2, S1, FLAGS(0)) X(syr, "ttsn", T2, S1, FLAGS(0))                              \
    X(hpr, "ttsn", T2, S1, FLAGS(0)) X(spr, "ttsn", T2, S1, FLAGS(0))                              \
    X(her2, "tttsn", T3, S1, FLAGS(0)) X(syr2, "tttsn", T3, S1, FLAGS(0))                          \
    X(hpr2, "tttsn", T3, S1, FLAGS(0)) X(spr2, "tttsn", T3, S1, FLAGS(0))                          \
    PRODUCT(X, hemm) PRODUCT(X, symm) PRODUCT(X, her2k) PRODUCT(X, syr2k)                          \
    X(herk, "ttssn", T2, S2, FLAGS(0)) X(syrk, "ttssn", T2, S2, FLAGS(0))                          \
    X(trmm, "tttsn", T3, S1, FLAGS(0)) X(trsm, "tttsn", T3, S1, FLAGS(0))                          \
    X(gemm, "tttsso", T3, S2, &v.options) X(gemm_pointers, "ttttsso", T4, S2, &v.options)
// clang-format on

#define DEFINE(name, kinds, ...)                                                                   \
    static PyObject *blas_##name(PyObject *Py_UNUSED(module), PyObject *args)                      \
    {                                                                                              \
        arguments v = {0};                                                                         \
        return none_if(parse(args, kinds, &v) && CALL(iso_blas_##name(v.stream, __VA_ARGS__)));    \
    }
ROUTINES(DEFINE)

/* Gives the algorithms' bytes, joined. */
static PyObject *blas_gemm_algorithms(PyObject *Py_UNUSED(module), PyObject *args)
{
    arguments v;
    iso_gemm_algorithm list[1024];
    size_t count = sizeof list / sizeof *list;
    if (!parse(args, "ttto", &v) ||
        !CALL(iso_blas_gemm_algorithms(v.stream, T3, &v.options, list, &count)))
        return NULL;
    return Py_BuildValue("y#", list, (Py_ssize_t)(count * sizeof *list));
}

static PyObject *blas_gemm_tune(PyObject *Py_UNUSED(module), PyObject *args)
{
    arguments v;
    iso_gemm_algorithm best;
    if (!parse(args, "ttto", &v) || !CALL(iso_blas_gemm_tune(v.stream, T3, &v.options, &best)))
        return NULL;
    return Py_BuildValue("y#", &best, (Py_ssize_t)sizeof best);
}

/* Gives None if the algorithm cannot run. */
static PyObject *blas_gemm_time(PyObject *Py_UNUSED(module), PyObject *args)
{
    arguments v;
    double seconds = 0;
    iso_status status = ISO_OK;
    if (!parse(args, "ttto", &v))
        return NULL;
    if (CALL(status = iso_blas_gemm_time(v.stream, T3, &v.options, &seconds)))
        return PyFloat_FromDouble(seconds);
    if (status == ISO_ERR_UNSUPPORTED)
        PyErr_Clear();
    return none_if(status == ISO_ERR_UNSUPPORTED);
}

static PyObject *blas_gemv_time(PyObject *Py_UNUSED(module), PyObject *args)
{
    arguments v = {0};
    double seconds = 0;
    if (!parse(args, "tttn", &v) || !CALL(iso_blas_gemv_time(v.stream, T3, FLAGS(0), &seconds)))
        return NULL;
    return PyFloat_FromDouble(seconds);
}

#define METHOD(name, ...) {"blas_" #name, blas_##name, METH_VARARGS, NULL},
PyMethodDef blas_methods[] = {ROUTINES(METHOD) METHOD(gemm_algorithms) METHOD(gemm_tune)
                                  METHOD(gemm_time) METHOD(gemv_time){0}};
