/* Reads the arguments of operators. A value of Python's own type is read here. Any other goes to
 * isobit._checks, which converts it without changing it, or says what is wrong. */
#include "call.h"

static PyObject *checks;

bool an_array(const char *Py_UNUSED(name), argument *a)
{
    a->is_array = true;
    return true;
}

bool an_array_or_none(const char *Py_UNUSED(name), argument *a)
{
    a->is_array = a->object != Py_None;
    return true;
}

bool an_object(const char *Py_UNUSED(name), argument *Py_UNUSED(a)) { return true; }

static bool is_within(PyObject *object, int64_t low, int64_t high, int64_t *value)
{
    int overflow = 0;
    if (!PyLong_CheckExact(object))
        return false;
    *value = PyLong_AsLongLongAndOverflow(object, &overflow);
    return !overflow && low <= *value && *value <= high;
}

/* Takes over an int that a check gave. */
static bool take_integer(PyObject *checked, argument *a)
{
    if (!checked)
        return false;
    a->integer = PyLong_AsLongLong(checked);
    Py_DECREF(checked);
    return true;
}

static bool read_integer(const char *name, argument *a, long long low, long long high)
{
    return is_within(a->object, low, high, &a->integer) ||
           take_integer(PyObject_CallMethod(checks, "integer", "sOLL", name, a->object, low, high),
                        a);
}

bool an_int32(const char *name, argument *a) { return read_integer(name, a, INT32_MIN, INT32_MAX); }

bool an_int64(const char *name, argument *a) { return read_integer(name, a, INT64_MIN, INT64_MAX); }

bool a_count(const char *name, argument *a) { return read_integer(name, a, 1, INT32_MAX); }

bool a_flag(const char *name, argument *a)
{
    a->integer = a->object == Py_True;
    return PyBool_Check(a->object) ||
           take_integer(PyObject_CallMethod(checks, "flag", "sO", name, a->object), a);
}

bool a_real(const char *name, argument *a)
{
    const int64_t largest_exact = (int64_t)1 << 53;
    int64_t whole = 0;
    if (is_within(a->object, -largest_exact, largest_exact, &whole)) {
        a->real = (double)whole;
        return true;
    }
    PyObject *number = PyFloat_CheckExact(a->object)
                           ? Py_NewRef(a->object)
                           : PyObject_CallMethod(checks, "real", "sO", name, a->object);
    if (!number)
        return false;
    a->real = PyFloat_AsDouble(number);
    Py_DECREF(number);
    return true;
}

bool a_real_or_none(const char *name, argument *a)
{
    return a->object == Py_None || a_real(name, a);
}

bool an_order(const char *Py_UNUSED(name), argument *a)
{
    static const char *const names[] = {
        [ISO_ORDER_FMA] = "fma", [ISO_ORDER_TENSOR_CORE] = "tensor-core"};
    for (a->integer = ISO_ORDER_TENSOR_CORE; a->integer >= 0; a->integer--)
        if (PyUnicode_CheckExact(a->object) &&
            !PyUnicode_CompareWithASCIIString(a->object, names[a->integer]))
            return true;
    return a->object == Py_None ||
           take_integer(PyObject_CallMethod(checks, "order", "(O)", a->object), a);
}

/* A number becomes a tensor without dimensions, in the argument's own memory. */
bool an_array_or_number(const char *name, argument *a)
{
    const bool is_integer = PyLong_Check(a->object);
    if (!is_integer && !PyFloat_CheckExact(a->object))
        return an_array(name, a);
    int overflow = 0;
    if (is_integer)
        a->integer = PyLong_AsLongLongAndOverflow(a->object, &overflow);
    const iso_dtype dtype = is_integer && !overflow ? ISO_I64 : ISO_F64;
    a->tensor = (iso_tensor){.data = &a->integer, .dtype = dtype};
    return dtype == ISO_I64 || a_real(name, a);
}

static bool is_plain_number(PyObject *object)
{
    return PyLong_CheckExact(object) || PyFloat_CheckExact(object);
}

bool a_real_parameter(const char *name, argument *a)
{
    a->tensor = (iso_tensor){.data = &a->real, .dtype = ISO_F64};
    return is_plain_number(a->object) ? a_real(name, a) : an_array(name, a);
}

bool an_integer_parameter(const char *name, argument *a)
{
    if (!is_plain_number(a->object))
        return an_array(name, a);
    a->tensor = (iso_tensor){.data = &a->integer, .dtype = ISO_I64};
    if (is_within(a->object, INT64_MIN, INT64_MAX, &a->integer))
        return true;
    PyObject *checked = PyObject_CallMethod(checks, "integer", "sOLK", name, a->object,
                                            (long long)INT64_MIN, (unsigned long long)UINT64_MAX);
    if (!checked)
        return false;
    a->tensor.dtype = ISO_U64;
    a->integer = (int64_t)PyLong_AsUnsignedLongLong(checked);
    Py_DECREF(checked);
    return true;
}

bool a_generator(const char *Py_UNUSED(name), argument *a) { return to_rng(a->object, &a->rng); }

bool check_ndim(const char *name, Py_ssize_t ndim)
{
    if (ndim > ISO_MAX_DIMS)
        PyErr_Format(PyExc_ValueError, "%s has %zd dimensions; isobit takes at most %d", name, ndim,
                     ISO_MAX_DIMS);
    return ndim <= ISO_MAX_DIMS;
}

static bool is_shape(PyObject *object, int32_t *ndim, int64_t *extents)
{
    *ndim = 1;
    if (!PyTuple_Check(object))
        return is_within(object, 0, INT64_MAX, extents);
    if (PyTuple_Size(object) > ISO_MAX_DIMS)
        return false;
    *ndim = (int32_t)PyTuple_Size(object);
    for (int d = 0; d < *ndim; d++)
        if (!is_within(PyTuple_GetItem(object, d), 0, INT64_MAX, &extents[d]))
            return false;
    return true;
}

bool a_shape(const char *name, argument *a)
{
    iso_tensor *t = &a->tensor;
    t->ndim = -1;
    if (a->object == Py_None || is_shape(a->object, &t->ndim, t->shape))
        return true;
    PyObject *shape = PyObject_CallMethod(checks, "extents", "(O)", a->object);
    const bool read =
        shape && check_ndim(name, PyTuple_Size(shape)) && is_shape(shape, &t->ndim, t->shape);
    Py_XDECREF(shape);
    return read;
}

bool a_shard(const char *name, argument *a)
{
    if (a->object == Py_None)
        return true;
    iso_shard *s = &a->shard;
    PyObject *pair = PyObject_CallMethod(checks, "shard", "(O)", a->object);
    const bool read = pair && check_ndim(name, PyTuple_Size(PyTuple_GetItem(pair, 0))) &&
                      is_shape(PyTuple_GetItem(pair, 0), &s->ndim, s->shape) &&
                      is_shape(PyTuple_GetItem(pair, 1), &s->ndim, s->offset);
    Py_XDECREF(pair);
    return read;
}

bool read_axes(argument *a, int ndim)
{
    int64_t axis = 0;
    if (a->object == Py_None)
        a->integer = (1 << ndim) - 1;
    else if (ndim && is_within(a->object, -ndim, ndim - 1, &axis))
        a->integer = 1 << (axis + ndim) % ndim;
    else
        return take_integer(PyObject_CallMethod(checks, "axis_mask", "Oi", a->object, ndim), a);
    return true;
}

bool read_dtype(PyObject *spelling, iso_dtype *dtype)
{
    static PyObject *dtype_name;
    if (!dtype_name && !(dtype_name = PyObject_GetAttrString(checks, "dtype_name")))
        return false;
    PyObject *name = PyObject_CallFunctionObjArgs(dtype_name, spelling, NULL);
    const char *text = name ? PyUnicode_AsUTF8AndSize(name, NULL) : NULL;
    for (*dtype = ISO_BOOL; text && iso_dtype_name(*dtype); ++*dtype)
        if (!strcmp(text, iso_dtype_name(*dtype)))
            break;
    Py_XDECREF(name);
    return text != NULL;
}

PyObject *shape_of(const iso_tensor *tensor)
{
    PyObject *shape = PyTuple_New(tensor->ndim);
    for (int d = 0; shape && d < tensor->ndim; d++) {
        PyObject *extent = PyLong_FromLongLong(tensor->shape[d]);
        if (!extent || PyTuple_SetItem(shape, d, extent))
            Py_CLEAR(shape);
    }
    return shape;
}

static PyObject *set_checks(PyObject *Py_UNUSED(module), PyObject *module_of_checks)
{
    checks = Py_NewRef(module_of_checks);
    Py_RETURN_NONE;
}

PyMethodDef argument_methods[] = {{"set_checks", set_checks, METH_O, NULL}, {0}};
