/* Reads ordinary arrays without running Python code, which would cost several times what a small
 * call does. An array is ordinary if it is a numpy.ndarray, a torch.Tensor or a torch.nn.Parameter,
 * the library can use its memory as it is, and PyTorch is not tracking it. */
#include "call.h"
#include "dlpack.h"

#include "runtime/dtype.h"

typedef struct framework {
    PyObject *empty; /* empty(model, shape or None, dtype name or None) */
} framework;

static struct {
    framework base;
    PyObject *type;
} numpy;

static struct {
    framework base;
    PyObject *type, *parameter_type;
    PyObject *empty_like, *new_empty, *increment_version, *is_grad_enabled;
    PyObject *forward_ad; /* the module */
    PyObject *modes;      /* functions that give true while some tracer or transform may be on */
    const dl_exchange *exchange;
} torch;

static PyObject *wrapper; /* gives the stream for (device, native handle) */

/* An attribute's name, made once. */
#define INTERNED(text)                                                                             \
    __extension__({                                                                                \
        static PyObject *interned;                                                                 \
        interned ? interned : (interned = PyUnicode_InternFromString(text));                       \
    })

/* Takes the result of a call over. A failed call is not false. */
static bool is_false(PyObject *result)
{
    const bool answer = result && !PyObject_IsTrue(result);
    Py_XDECREF(result);
    return answer;
}

/* ---- NumPy ---- */

/* What __array_struct__ holds. Unlike DLPack, it is quick for a read-only array too. */
typedef struct array_interface {
    int two, ndim;
    char kind;
    int item_size, flags;
    const intptr_t *shape, *strides;
    void *data;
} array_interface;

enum { NUMPY_ALIGNED = 0x100, NUMPY_NATIVE_ORDER = 0x200, NUMPY_WRITABLE = 0x400 };

static bool holds_bfloat16(PyObject *array)
{
    PyObject *dtype = PyObject_GetAttr(array, INTERNED("dtype"));
    PyObject *type = dtype ? PyObject_GetAttr(dtype, INTERNED("type")) : NULL;
    PyObject *name = type ? PyObject_GetAttr(type, INTERNED("__name__")) : NULL;
    const bool holds = name && !PyUnicode_CompareWithASCIIString(name, "bfloat16");
    Py_XDECREF(name);
    Py_XDECREF(type);
    Py_XDECREF(dtype);
    return holds;
}

static int code_of_kind(char kind, PyObject *array)
{
    switch (kind) {
    case 'b':
        return DL_BOOL;
    case 'i':
        return DL_INT;
    case 'u':
        return DL_UINT;
    case 'f':
        return DL_FLOAT;
    case 'c':
        return DL_COMPLEX;
    default:
        return holds_bfloat16(array) ? DL_BFLOAT : -1;
    }
}

static bool read_interface(const array_interface *from, argument *a, bool output)
{
    const int needed = NUMPY_ALIGNED | NUMPY_NATIVE_ORDER | (output ? NUMPY_WRITABLE : 0);
    iso_tensor *to = &a->tensor;
    *to = (iso_tensor){
        from->data, .ndim = from->ndim,
        .dtype = dtype_of_code(code_of_kind(from->kind, a->object), 8 * (size_t)from->item_size)};
    if (!to->dtype || (from->flags & needed) != needed || from->ndim > ISO_MAX_DIMS)
        return false;
    for (int d = 0; d < from->ndim; d++) {
        to->shape[d] = from->shape[d];
        to->strides[d] = from->strides[d] / from->item_size;
        if (from->strides[d] % from->item_size)
            return false;
    }
    return true;
}

static bool read_numpy(argument *a, bool output)
{
    PyObject *capsule = PyObject_GetAttr(a->object, INTERNED("__array_struct__"));
    const array_interface *from = capsule ? PyCapsule_GetPointer(capsule, NULL) : NULL;
    const bool read = from && read_interface(from, a, output);
    Py_XDECREF(capsule);
    return read;
}

/* ---- PyTorch ---- */

static bool torch_is_eager(void)
{
    for (Py_ssize_t i = 0; i < PyTuple_Size(torch.modes); i++)
        if (!is_false(PyObject_CallNoArgs(PyTuple_GetItem(torch.modes, i))))
            return false;
    PyObject *level = PyObject_GetAttr(torch.forward_ad, INTERNED("_current_level"));
    const bool may_have_tangents = !level || PyLong_AsLong(level) >= 0;
    Py_XDECREF(level);
    return !may_have_tangents;
}

static bool is_empty(const iso_tensor *tensor)
{
    for (int d = 0; d < tensor->ndim; d++)
        if (!tensor->shape[d])
            return true;
    return false;
}

/* A tensor of lazy zeros has no data. One that is mapped from a file may be unaligned. */
static bool read_memory(argument *a)
{
    return read_exchanged(torch.exchange, a->object, &a->tensor) &&
           (a->tensor.data || is_empty(&a->tensor)) &&
           !((uintptr_t)a->tensor.data & (iso_dtype_size(iso_real_part(a->tensor.dtype)) - 1));
}

/* DLPack shows neither a gradient nor a lazy sign. */
static bool read_torch(argument *a)
{
    PyObject *tensor = a->object;
    return read_memory(a) &&
           (is_false(PyObject_GetAttr(tensor, INTERNED("requires_grad"))) ||
            is_false(PyObject_CallNoArgs(torch.is_grad_enabled))) &&
           is_false(PyObject_CallMethodObjArgs(tensor, INTERNED("is_neg"), NULL)) &&
           (!iso_is_complex(a->tensor.dtype) ||
            is_false(PyObject_CallMethodObjArgs(tensor, INTERNED("is_conj"), NULL)));
}

/* ---- Both ---- */

static bool read_ordinary(const call *c, argument *a, bool output, bool *is_eager)
{
    if (!a->is_array)
        return true;
    const PyObject *type = (PyObject *)Py_TYPE(a->object);
    a->framework = type == numpy.type ? &numpy.base : &torch.base;
    if (type == numpy.type)
        return read_numpy(a, output);
    if (c->is_kernel) /* DTensor plans with fake tensors, which warn if their data is asked for */
        return torch.type && PyObject_TypeCheck(a->object, (PyTypeObject *)torch.type) &&
               (type == torch.type || type == torch.parameter_type ||
                is_false(PyObject_GetAttr(a->object, INTERNED("is_meta")))) &&
               read_memory(a);
    if (type != torch.type && type != torch.parameter_type)
        return false;
    *is_eager = *is_eager || torch_is_eager();
    return *is_eager && read_torch(a);
}

bool read_ordinary_arrays(call *c)
{
    bool is_eager = false; /* asked once for the call */
    bool ordinary = read_ordinary(c, &c->out, true, &is_eager);
    for (int i = 0; ordinary && i < c->count; i++)
        ordinary = read_ordinary(c, &c->arguments[i], false, &is_eager);
    if (!ordinary)
        PyErr_Clear();
    return ordinary;
}

static PyObject *name_of(iso_dtype dtype)
{
    static PyObject *names[ISO_DTYPE_ROWS];
    if (!names[dtype])
        names[dtype] = PyUnicode_InternFromString(iso_dtype_name(dtype));
    return names[dtype];
}

/* Calls PyTorch itself. It reads extents one by one more quickly than as a tuple. */
static PyObject *empty_tensor(PyObject *model, PyObject *shape)
{
    if (shape == Py_None)
        return PyObject_CallFunctionObjArgs(torch.empty_like, model, NULL);
    PyObject *first = PyTuple_Pack(1, model);
    PyObject *all = first ? PySequence_Concat(first, shape) : NULL;
    PyObject *result = all ? PyObject_CallObject(torch.new_empty, all) : NULL;
    Py_XDECREF(all);
    Py_XDECREF(first);
    return result;
}

static PyObject *empty_array(const argument *model, PyObject *shape, const iso_tensor *result)
{
    const bool same_dtype = result->dtype == model->tensor.dtype;
    if (same_dtype && result->ndim && model->framework == &torch.base)
        return empty_tensor(model->object, shape);
    PyObject *dtype = same_dtype ? Py_None : name_of(result->dtype);
    return dtype ? PyObject_CallFunctionObjArgs(model->framework->empty, model->object, shape,
                                                dtype, NULL)
                 : NULL;
}

PyObject *new_ordinary_array(call *c, PyObject *shape)
{
    argument *out = &c->out;
    out->framework = c->model->framework;
    out->object = empty_array(c->model, shape, &c->result);
    if (out->object && !(out->framework == &numpy.base
                             ? read_numpy(out, true)
                             : read_exchanged(torch.exchange, out->object, &out->tensor)))
        Py_CLEAR(out->object);
    return out->object;
}

PyObject *ordinary_stream(const argument *out)
{
    static PyObject *cpu_stream;
    const iso_device device = out->tensor.device;
    if (device.kind == ISO_CPU && cpu_stream)
        return Py_NewRef(cpu_stream);
    void *native = NULL;
    if (device.kind != ISO_CPU && !exchange_stream(torch.exchange, device, &native))
        return NULL;
    PyObject *stream = PyObject_CallFunction(wrapper, "(si)k", iso_device_kind_name(device.kind),
                                             device.index, (uintptr_t)native);
    if (device.kind == ISO_CPU)
        cpu_stream = Py_XNewRef(stream);
    return stream;
}

bool mark_ordinary_written(const argument *out)
{
    return out->framework == &numpy.base ||
           is_false(PyObject_CallFunction(torch.increment_version, "((O))", out->object));
}

/* What these two are given is kept for good. */

static PyObject *set_numpy(PyObject *Py_UNUSED(module), PyObject *args)
{
    return none_if(
        PyArg_ParseTuple(Py_NewRef(args), "OOO", &numpy.type, &numpy.base.empty, &wrapper));
}

static PyObject *set_torch(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *type = NULL;
    PyObject *parameter_type = NULL;
    PyObject *table = NULL;
    if (PyArg_ParseTuple(Py_NewRef(args), "OOOOOOOOO!O", &type, &parameter_type, &torch.base.empty,
                         &torch.empty_like, &torch.new_empty, &torch.increment_version,
                         &torch.is_grad_enabled, &torch.forward_ad, &PyTuple_Type, &torch.modes,
                         &table) &&
        (torch.exchange = open_exchange(table))) {
        torch.type = type;
        torch.parameter_type = parameter_type;
    }
    return none_if(!PyErr_Occurred());
}

PyMethodDef ordinary_methods[] = {
    {"set_numpy", set_numpy, METH_VARARGS, NULL},
    {"set_torch", set_torch, METH_VARARGS, NULL},
    {0},
};
