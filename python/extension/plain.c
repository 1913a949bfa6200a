/* The short way for plain arrays: those of NumPy's or PyTorch's own class that need no conversion.
 * Checking them in Python would cost several times what a small call does. Whatever is declined
 * here goes through isobit/_arrays, which converts it or says what is wrong. */
#include "dlpack.h"

typedef struct framework {
    PyObject *type, *empty_like, *new_empty;
    PyObject *written;
    const dl_exchange *exchange;
} framework;

static framework numpy, torch;
static PyObject *wrapper; /* gives the stream for (device, native handle) */
static PyObject *cpu_stream;
static PyObject *dlpack_name, *requires_grad_name, *is_neg_name, *is_conj_name;

static const framework *framework_of(PyObject *array)
{
    PyObject *type = (PyObject *)Py_TYPE(array);
    return type == torch.type ? &torch : type == numpy.type ? &numpy : NULL;
}

static bool is_false(PyObject *result)
{
    Py_XDECREF(result);
    return result == Py_False;
}

/* Without a version, NumPy exports only what is writable and in this machine's byte order. */
static bool read_view(const framework *owner, PyObject *array, iso_tensor *tensor)
{
    if (owner->exchange)
        return read_exchanged(owner->exchange, array, tensor);
    PyObject *capsule = PyObject_CallMethodObjArgs(array, dlpack_name, NULL);
    const bool read = capsule && read_capsule(capsule, tensor);
    Py_XDECREF(capsule);
    return read;
}

int to_tensor(PyObject *source, void *tensor)
{
    const framework *owner = framework_of(source);
    if (owner)
        return read_view(owner, source, tensor);
    if (!PyTuple_Check(source))
        return read_capsule(source, tensor);
    PyObject *capsule = PyTuple_GetItem(source, 0);
    const bool read = capsule && read_capsule(capsule, tensor);
    ((iso_tensor *)tensor)->dtype = ISO_BF16;
    return read;
}

/* DLPack shows none of these. */
static bool hides_nothing(PyObject *argument)
{
    return framework_of(argument) != &torch ||
           (is_false(PyObject_GetAttr(argument, requires_grad_name)) &&
            is_false(PyObject_CallMethodObjArgs(argument, is_neg_name, NULL)) &&
            is_false(PyObject_CallMethodObjArgs(argument, is_conj_name, NULL)));
}

static PyObject *current_stream(const framework *owner, iso_device device)
{
    if (device.kind == ISO_CPU && cpu_stream)
        return Py_NewRef(cpu_stream);
    void *native = NULL;
    if (device.kind != ISO_CPU &&
        !(owner->exchange && exchange_stream(owner->exchange, device, &native)))
        return NULL;
    PyObject *stream = PyObject_CallFunction(wrapper, "(si)k", iso_device_kind_name(device.kind),
                                             device.index, (uintptr_t)native);
    if (device.kind == ISO_CPU)
        cpu_stream = Py_XNewRef(stream);
    return stream;
}

/* Unless `out` is the model, it is the shape of a new output, or None for one like the model. */
static PyObject *output(const framework *owner, PyObject *out, PyObject *model, iso_dtype dtype)
{
    if (out == model)
        return Py_NewRef(out);
    if (out != Py_None)
        return PyObject_CallFunctionObjArgs(owner->new_empty, model, out, NULL);
    return dtype < ISO_F16 ? NULL : PyObject_CallFunctionObjArgs(owner->empty_like, model, NULL);
}

/* Gives NULL, with or without an exception, unless the call was made. */
static PyObject *call_plainly(PyObject *const *args, Py_ssize_t count, bool makes)
{
    PyObject *out = args[1];
    PyObject *model = makes ? args[2] : out;
    const framework *owner = framework_of(model);
    iso_tensor view;
    for (Py_ssize_t i = 1; i < count; i++)
        if (!hides_nothing(args[i]))
            return NULL;
    if (!owner || !read_view(owner, model, &view))
        return NULL;
    PyObject *stream = current_stream(owner, view.device);
    PyObject *y = stream ? output(owner, out, model, view.dtype) : NULL;
    PyObject *all = y ? PyTuple_New(count) : NULL;
    for (Py_ssize_t i = 0; all && i < count; i++)
        PyTuple_SetItem(all, i, Py_NewRef(i == 0 ? stream : i == 1 ? y : args[i]));
    PyObject *result = all ? PyObject_CallObject(args[0], all) : NULL;
    if (result && y == out && owner->written) {
        Py_DECREF(result);
        result = PyObject_CallFunctionObjArgs(owner->written, y, NULL);
    }
    if (!result)
        Py_CLEAR(y);
    Py_XDECREF(result);
    Py_XDECREF(all);
    Py_XDECREF(stream);
    return y;
}

/* A refused call changes nothing, so the long way may make it again. */
static PyObject *or_none(PyObject *y)
{
    if (y || (PyErr_Occurred() &&
              (PyErr_ExceptionMatches(error_type) || !PyErr_ExceptionMatches(PyExc_Exception))))
        return y;
    PyErr_Clear();
    Py_RETURN_NONE;
}

/* attempt(function, out, x, ...) calls function(stream, y, x, ...) and gives y, or else None. If
 * `out` is None and x holds floats, y is a new array like x. */
static PyObject *attempt(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count)
{
    return or_none(count > 2 ? call_plainly(args, count, args[1] == Py_None) : NULL);
}

/* The same, with a new y of the shape that stands for `out`. */
static PyObject *attempt_new(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count)
{
    return or_none(count > 2 ? call_plainly(args, count, true) : NULL);
}

/* What these two are given is kept for good. */

static PyObject *set_numpy(PyObject *Py_UNUSED(module), PyObject *args)
{
    return none_if((dlpack_name = PyUnicode_InternFromString("__dlpack__")) &&
                   PyArg_ParseTuple(Py_NewRef(args), "OOOO", &numpy.type, &numpy.empty_like,
                                    &numpy.new_empty, &wrapper));
}

static PyObject *set_torch(PyObject *Py_UNUSED(module), PyObject *args)
{
    framework f;
    PyObject *table = NULL;
    if ((requires_grad_name = PyUnicode_InternFromString("requires_grad")) &&
        (is_neg_name = PyUnicode_InternFromString("is_neg")) &&
        (is_conj_name = PyUnicode_InternFromString("is_conj")) &&
        PyArg_ParseTuple(Py_NewRef(args), "OOOOO", &f.type, &f.empty_like, &f.new_empty, &f.written,
                         &table) &&
        (f.exchange = open_exchange(table)))
        torch = f;
    return none_if(!PyErr_Occurred());
}

PyMethodDef plain_methods[] = {
    {"attempt", (PyCFunction)(void (*)(void))attempt, METH_FASTCALL, NULL},
    {"attempt_new", (PyCFunction)(void (*)(void))attempt_new, METH_FASTCALL, NULL},
    {"set_numpy", set_numpy, METH_VARARGS, NULL},
    {"set_torch", set_torch, METH_VARARGS, NULL},
    {0},
};
