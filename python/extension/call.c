/* The one way from Python to an operator. Ordinary arrays are read in C. If a call has any other,
 * all of its arrays go to isobit._arrays.operand, which converts each or says what is wrong. */
#include "call.h"

static PyObject *make_operand; /* operand(name, array, output) */

/* Takes the operand over. */
static bool read_operand(argument *a, PyObject *operand)
{
    a->operand = operand;
    PyObject *view = operand ? PyObject_GetAttrString(operand, "view") : NULL;
    const bool read = view && to_tensor(view, &a->tensor);
    Py_XDECREF(view);
    return read;
}

static bool read_array(const char *name, argument *a, bool ordinary, bool output)
{
    if (!a->is_array)
        return true;
    return (ordinary || read_operand(a, PyObject_CallFunction(make_operand, "sOO", name, a->object,
                                                              output ? Py_True : Py_False))) &&
           check_ndim(name, a->tensor.ndim);
}

static bool read_arguments(call *c)
{
    for (int i = 0; i < c->count; i++)
        if (!c->row->parameters[i].read(c->row->parameters[i].name, &c->arguments[i]))
            return false;
    const bool ordinary = read_ordinary_arrays(c);
    for (int i = 0; i < c->count; i++)
        if (!read_array(c->row->parameters[i].name, &c->arguments[i], ordinary, false))
            return false;
    return read_array("out", &c->out, ordinary, true);
}

/* The first array on a GPU, or else the first with dimensions, or else the first. */
static const argument *choose_model(const call *c)
{
    const argument *model = NULL;
    int best = -1;
    for (const argument *a = c->arguments; a < c->arguments + c->count; a++) {
        const int rank =
            a->is_array ? 2 * (a->tensor.device.kind != ISO_CPU) + (a->tensor.ndim > 0) : -1;
        if (rank > best) {
            best = rank;
            model = a;
        }
    }
    return model;
}

static bool check_out(call *c)
{
    const iso_tensor *out = &c->out.tensor;
    if (c->result.dtype && c->result.dtype != out->dtype) {
        PyErr_Format(PyExc_TypeError, "dtype is %s but out is %s", iso_dtype_name(c->result.dtype),
                     iso_dtype_name(out->dtype));
        return false;
    }
    c->result.dtype = out->dtype;
    if (!c->row->result(c))
        return false;
    if (out->ndim == c->result.ndim &&
        !memcmp(out->shape, c->result.shape, (size_t)out->ndim * sizeof *out->shape))
        return true;
    PyObject *shapes[] = {shape_of(out), shape_of(&c->result)};
    if (shapes[0] && shapes[1])
        PyErr_Format(PyExc_ValueError, "out has shape %R, but the result has shape %R", shapes[0],
                     shapes[1]);
    Py_XDECREF(shapes[0]);
    Py_XDECREF(shapes[1]);
    return false;
}

/* Gives the new array, or its operand. */
static PyObject *new_result(call *c)
{
    if (!c->model)
        return PyErr_Format(PyExc_TypeError, "%s needs an array among its inputs, or as out",
                            c->row->method.ml_name);
    if (!c->row->result(c))
        return NULL;
    PyObject *shape = c->same_order ? Py_NewRef(Py_None) : shape_of(&c->result);
    PyObject *result = NULL;
    if (shape && !c->model->operand)
        result = new_ordinary_array(c, shape);
    else if (shape &&
             read_operand(&c->out, PyObject_CallMethod(c->model->operand, "new", "Os", shape,
                                                       iso_dtype_name(c->result.dtype))))
        result = Py_NewRef(c->out.operand);
    Py_XDECREF(shape);
    return result;
}

static PyObject *operand_stream(const call *c)
{
    PyObject *inputs = PyTuple_New(c->count);
    for (int i = 0; inputs && i < c->count; i++) {
        PyObject *operand = c->arguments[i].operand;
        PyTuple_SetItem(inputs, i, Py_NewRef(operand ? operand : Py_None));
    }
    return PyObject_CallMethod(c->out.operand, "stream_for", "(N)", inputs);
}

static bool run(call *c)
{
    PyObject *stream = c->out.operand ? operand_stream(c) : ordinary_stream(&c->out);
    const bool ran = stream && to_stream(stream, &c->stream) && CALL(c->row->run(c));
    Py_XDECREF(stream);
    return ran;
}

static PyObject *make_call(call *c, PyObject *dtype)
{
    if ((dtype != Py_None && !read_dtype(dtype, &c->result.dtype)) || !read_arguments(c))
        return NULL;
    c->model = choose_model(c);
    const bool has_out = c->out.is_array;
    PyObject *result = !has_out ? new_result(c) : check_out(c) ? Py_NewRef(c->out.object) : NULL;
    const bool marks = has_out && !c->out.operand && !c->is_kernel;
    if (!result || !run(c) || (marks && !mark_ordinary_written(&c->out))) {
        Py_XDECREF(result);
        return NULL;
    }
    if (!c->out.operand)
        return result;
    Py_DECREF(result);
    return PyObject_CallMethod(c->out.operand, "written", NULL);
}

static void start_argument(argument *a, PyObject *object, bool is_array)
{
    a->object = object;
    a->operand = NULL;
    a->is_array = is_array;
}

PyObject *call_operator(PyObject *self, PyObject *const *args, Py_ssize_t count)
{
    call c; /* too large to clear for each small call */
    c.row = PyCapsule_GetPointer(self, NULL);
    c.is_kernel = PyCapsule_GetContext(self) != NULL;
    c.result.dtype = 0;
    c.same_order = false;
    c.count = parameter_count(c.row);
    if (count != 2 + c.count)
        return PyErr_Format(PyExc_TypeError, "%s takes %d inputs, but got %zd",
                            c.row->method.ml_name, c.count, count - 2);
    start_argument(&c.out, args[0], args[0] != Py_None);
    for (int i = 0; i < c.count; i++)
        start_argument(&c.arguments[i], args[2 + i], false);
    PyObject *result = make_call(&c, args[1]);
    Py_XDECREF(c.out.operand);
    for (int i = 0; i < c.count; i++)
        Py_XDECREF(c.arguments[i].operand);
    return result;
}

static PyObject *set_operand(PyObject *Py_UNUSED(module), PyObject *function)
{
    make_operand = Py_NewRef(function);
    Py_RETURN_NONE;
}

PyMethodDef call_methods[] = {{"set_operand", set_operand, METH_O, NULL}, {0}};
