/* Errors, devices, streams and tensor views. */
#include "dlpack.h"

static const char stream_name[] = "isobit.stream";
PyObject *error_type;

bool succeeded(iso_status status)
{
    if (status == ISO_OK)
        return true;
    PyObject *type = status == ISO_ERR_ARGUMENT ? PyExc_ValueError
                     : status == ISO_ERR_DTYPE  ? PyExc_TypeError
                     : status == ISO_ERR_MEMORY ? PyExc_MemoryError
                                                : error_type;
    PyErr_Format(type, "%s", iso_last_error()); /* which, unlike SetString, takes broken UTF-8 */
    return false;
}

int to_device(PyObject *pair, void *device)
{
    const char *kind = NULL;
    int index = 0;
    if (!PyArg_ParseTuple(pair, "si", &kind, &index) || !succeeded(iso_device_parse(kind, device)))
        return false;
    ((iso_device *)device)->index = index;
    return true;
}

int to_stream(PyObject *capsule, void *stream)
{
    return (*(iso_stream **)stream = PyCapsule_GetPointer(capsule, stream_name)) != NULL;
}

int to_tensor(PyObject *view, void *tensor)
{
    iso_tensor *t = tensor;
    PyObject *capsule = NULL;
    iso_device device;
    int is_bfloat16 = 0;
    if (!PyArg_ParseTuple(view, "OO&p", &capsule, to_device, &device, &is_bfloat16) ||
        !read_capsule(capsule, t))
        return false;
    t->device = device;
    t->dtype = is_bfloat16 ? ISO_BF16 : t->dtype;
    return true;
}

static void destroy_stream(PyObject *capsule)
{
    iso_stream_destroy(PyCapsule_GetPointer(capsule, stream_name));
}

static PyObject *wrap_stream(PyObject *Py_UNUSED(module), PyObject *args)
{
    iso_device device;
    unsigned long long native = 0;
    iso_stream *stream = NULL;
    if (!PyArg_ParseTuple(args, "O&K", to_device, &device, &native) ||
        !CALL(iso_stream_wrap(&stream, device, (void *)(uintptr_t)native)))
        return NULL;
    PyObject *capsule = PyCapsule_New(stream, stream_name, destroy_stream);
    if (!capsule)
        iso_stream_destroy(stream);
    return capsule;
}

static PyObject *synchronize(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    iso_stream *stream = NULL;
    return none_if(to_stream(capsule, &stream) && CALL(iso_stream_synchronize(stream)));
}

static PyObject *from_device(iso_device device)
{
    return Py_BuildValue("si", iso_device_kind_name(device.kind), device.index);
}

static PyObject *device_of(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    iso_tensor tensor;
    return read_capsule(capsule, &tensor) ? from_device(tensor.device) : NULL;
}

static PyObject *parse_device(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char *name = NULL;
    iso_device device;
    if (!PyArg_ParseTuple(args, "s", &name) || !succeeded(iso_device_parse(name, &device)))
        return NULL;
    return from_device(device);
}

static PyObject *device_count(PyObject *Py_UNUSED(module), PyObject *args)
{
    iso_device device;
    int count = 0;
    if (!PyArg_ParseTuple(args, "O&", to_device, &device) ||
        !CALL(iso_device_count(device.kind, &count)))
        return NULL;
    return PyLong_FromLong(count);
}

static PyObject *is_usable(PyObject *Py_UNUSED(module), PyObject *args)
{
    iso_device device;
    iso_device_info info = {.size = sizeof info};
    if (!PyArg_ParseTuple(args, "O&", to_device, &device))
        return NULL;
    return PyBool_FromLong(iso_device_describe(device, &info) == ISO_OK);
}

static PyObject *set_num_threads(PyObject *Py_UNUSED(module), PyObject *args)
{
    int count = 0;
    return none_if(PyArg_ParseTuple(args, "i", &count) && succeeded(iso_set_num_threads(count)));
}

static PyObject *get_num_threads(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    return PyLong_FromLong(iso_get_num_threads());
}

PyMethodDef runtime_methods[] = {
    {"wrap_stream", wrap_stream, METH_VARARGS, NULL},
    {"synchronize", synchronize, METH_O, NULL},
    {"device_of", device_of, METH_O, NULL},
    {"parse_device", parse_device, METH_VARARGS, NULL},
    {"device_count", device_count, METH_VARARGS, NULL},
    {"is_usable", is_usable, METH_VARARGS, NULL},
    {"set_num_threads", set_num_threads, METH_VARARGS, NULL},
    {"get_num_threads", get_num_threads, METH_NOARGS, NULL},
    {0},
};
