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

/* A call in the making. The model is the array whose framework and device it takes. */
typedef struct call {
    PyObject *function, *model;
    PyObject *const *arguments; /* after the stream and the output */
    Py_ssize_t count;
    const framework *owner;
    iso_tensor view;
} call;

static bool read_model(call *c)
{
    for (Py_ssize_t i = 0; i < c->count; i++)
        if (!hides_nothing(c->arguments[i]))
            return false;
    c->owner = framework_of(c->model);
    return c->owner && read_view(c->owner, c->model, &c->view);
}

/* Takes y over, and gives it or None. A refused call changes nothing, so the long way may make it
 * again. */
static PyObject *finish(const call *c, PyObject *y)
{
    PyObject *stream = y ? current_stream(c->owner, c->view.device) : NULL;
    PyObject *all = stream ? PyTuple_New(2 + c->count) : NULL;
    for (Py_ssize_t i = 0; all && i < 2 + c->count; i++)
        PyTuple_SetItem(all, i, Py_NewRef(i == 0 ? stream : i == 1 ? y : c->arguments[i - 2]));
    PyObject *result = all ? PyObject_CallObject(c->function, all) : NULL;
    if (result && y == c->model && c->owner->written) {
        Py_DECREF(result);
        result = PyObject_CallFunctionObjArgs(c->owner->written, y, NULL);
    }
    Py_XDECREF(all);
    Py_XDECREF(stream);
    if (result) {
        Py_DECREF(result);
        return y;
    }
    Py_XDECREF(y);
    if (PyErr_Occurred() &&
        (PyErr_ExceptionMatches(error_type) || !PyErr_ExceptionMatches(PyExc_Exception)))
        return NULL;
    PyErr_Clear();
    Py_RETURN_NONE;
}

/* Each of these three gives y after calling function(stream, y, ...), or else None. */

/* attempt(function, out, x, ...). If `out` is None and x holds floats, y is a new array like x. */
static PyObject *attempt(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count)
{
    PyObject *out = args[1];
    call c = {args[0], out == Py_None ? args[2] : out, args + 2, .count = count - 2};
    if (!hides_nothing(out) || !read_model(&c) || (out == Py_None && c.view.dtype < ISO_F16))
        return finish(&c, NULL);
    return finish(&c, out == Py_None
                          ? PyObject_CallFunctionObjArgs(c.owner->empty_like, c.model, NULL)
                          : Py_NewRef(out));
}

/* attempt_new(function, model, shape, ...) */
static PyObject *attempt_new(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count)
{
    call c = {args[0], args[1], args + 3, .count = count - 3};
    return finish(&c, read_model(&c)
                          ? PyObject_CallFunctionObjArgs(c.owner->new_empty, c.model, args[2], NULL)
                          : NULL);
}

/* attempt_product(function, a, b), for two matrices. */
static PyObject *attempt_product(PyObject *Py_UNUSED(module), PyObject *const *args,
                                 Py_ssize_t count)
{
    call c = {args[0], args[1], args + 1, .count = count - 1};
    iso_tensor b;
    const bool matrices =
        read_model(&c) && c.view.ndim == 2 && to_tensor(args[2], &b) && b.ndim == 2;
    return finish(&c, matrices ? PyObject_CallFunction(c.owner->new_empty, "Oll", c.model,
                                                       c.view.shape[0], b.shape[1])
                               : NULL);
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

#define FAST(name)                                                                                 \
    {                                                                                              \
#name, (PyCFunction)(void (*)(void))(name), METH_FASTCALL, NULL                            \
    }

PyMethodDef plain_methods[] = {
    FAST(attempt),
    FAST(attempt_new),
    FAST(attempt_product),
    {"set_numpy", set_numpy, METH_VARARGS, NULL},
    {"set_torch", set_torch, METH_VARARGS, NULL},
    {0},
};
