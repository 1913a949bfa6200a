#include "extension.h"

PyMODINIT_FUNC PyInit__core(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "isobit._core", .m_size = -1};
    PyMethodDef *tables[] = {argument_methods,    bit_generator_methods, blas_methods,
                             call_methods,        generator_methods,     operator_methods,
                             ordinary_methods,    partial_methods,       runtime_methods,
                             xla_handler_methods, xla_plan_methods};
    error_type = PyErr_NewExceptionWithDoc(
        "isobit.Error", "A device or library is unavailable, or its driver failed.",
        PyExc_RuntimeError, NULL);
    PyObject *module = error_type ? PyModule_Create(&definition) : NULL;
    for (size_t i = 0; module && i < sizeof tables / sizeof(PyMethodDef *); i++)
        if (PyModule_AddFunctions(module, tables[i]))
            Py_CLEAR(module);
    if (module && (add_operators(module) || PyModule_AddObjectRef(module, "Error", error_type) ||
                   PyModule_AddStringConstant(module, "version", iso_version())))
        Py_CLEAR(module);
    return module;
}
