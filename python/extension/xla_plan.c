/* Checks a call whose arrays have only shapes and dtypes, and plans it. */
#include "xla.h"

/* From (source, dtype, shape). The tensor has no data. */
static bool read_outline(const char *name, argument *a, xla_planned *planned)
{
    int source = 0;
    PyObject *spelling = NULL;
    argument shape = {0};
    iso_dtype dtype = 0;
    if (!PyTuple_Check(a->object)) {
        PyErr_Format(PyExc_TypeError, "%s is %R; it must be an array", name, a->object);
        return false;
    }
    if (!PyArg_ParseTuple(a->object, "iOO!", &source, &spelling, &PyTuple_Type, &shape.object) ||
        !read_dtype(spelling, &dtype) || !a_shape(name, &shape))
        return false;
    a->tensor = iso_tensor_dense(NULL, (iso_device){ISO_CPU, 0}, dtype, shape.tensor.ndim,
                                 shape.tensor.shape);
    if (source == FROM_TRANSPOSED)
        swap_last_axes(&a->tensor);
    planned->source = source;
    return true;
}

static bool read_arguments(call *c, PyObject *arguments, xla_planned *plan)
{
    c->count = parameter_count(c->row);
    if (PyTuple_Size(arguments) != c->count) {
        PyErr_Format(PyExc_TypeError, "%s takes %d inputs, but got %zd", c->row->method.ml_name,
                     c->count, PyTuple_Size(arguments));
        return false;
    }
    for (int i = 0; i < c->count; i++) {
        const char *name = c->row->parameters[i].name;
        argument *a = &c->arguments[i];
        a->object = PyTuple_GetItem(arguments, i);
        if (!c->row->parameters[i].read(name, a))
            return false;
        plan[i] = (xla_planned){a->object == Py_None ? FROM_NONE : FROM_PLAN, a->tensor.dtype, 0};
        if (a->is_array && !read_outline(name, a, &plan[i]))
            return false;
    }
    return true;
}

/* Makes the call with no data. The library checks the arguments, and refuses the first tensor that
 * has elements. That refusal is the only one that the real call would not meet. */
static bool rehearse(call *c)
{
    const iso_device cpu = {ISO_CPU, 0};
    c->out.tensor = iso_tensor_dense(NULL, cpu, c->result.dtype, c->result.ndim, c->result.shape);
    if (!succeeded(iso_stream_wrap(&c->stream, cpu, NULL)))
        return false;
    const iso_status status = c->row->run(c);
    const bool passed =
        (status == ISO_ERR_ARGUMENT && strstr(iso_last_error(), "but its data is null")) ||
        succeeded(status);
    iso_stream_destroy(c->stream);
    return passed;
}

/* xla_plan(name, dtype, arguments) gives the result's shape and dtype, and the plan. */
static PyObject *xla_plan(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char *name = NULL;
    PyObject *dtype = NULL;
    PyObject *arguments = NULL;
    if (!PyArg_ParseTuple(args, "sOO!", &name, &dtype, &PyTuple_Type, &arguments))
        return NULL;
    call c = {.row = row_named(name, strlen(name))};
    if (!c.row)
        return PyErr_Format(PyExc_ValueError, "there is no operator %s", name);
    xla_planned plan[MAX_ARGUMENTS];
    if ((dtype != Py_None && !read_dtype(dtype, &c.result.dtype)) ||
        !read_arguments(&c, arguments, plan) || !c.row->result(&c) || !rehearse(&c))
        return NULL;
    for (int i = 0; i < c.count; i++) /* only now, since a result's rule reads the axes */
        plan[i].bits = c.arguments[i].integer;
    return Py_BuildValue("Nsy#", shape_of(&c.result), iso_dtype_name(c.result.dtype), plan,
                         (Py_ssize_t)(c.count * sizeof *plan));
}

PyMethodDef xla_plan_methods[] = {{"xla_plan", xla_plan, METH_VARARGS, NULL}, {0}};
