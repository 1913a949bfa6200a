/* isobit._core: the C interface, nearly as it is. python/isobit/_core.pyi lists it. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <isobit/isobit.h>
#include <stdbool.h>

/* Makes a library call without the GIL. False, with an exception set, if it failed. */
#define CALL(call)                                                                                 \
    __extension__({                                                                                \
        PyThreadState *thread = PyEval_SaveThread();                                               \
        const iso_status call_status = (call);                                                     \
        PyEval_RestoreThread(thread);                                                              \
        succeeded(call_status);                                                                    \
    })

extern PyObject *error_type;

bool succeeded(iso_status status);

static inline PyObject *none_if(bool success) { return success ? Py_NewRef(Py_None) : NULL; }

/* Converters for PyArg_ParseTuple's "O&". */
int to_device(PyObject *pair, void *device);
int to_stream(PyObject *capsule, void *stream);
int to_rng(PyObject *capsule, void *rng);
/* From the `view` of an isobit._arrays.Operand: (DLPack capsule, device, is it bfloat16). The last
 * two overrule the capsule. NumPy exports bfloat16 only as uint16, and DLPack gives managed memory
 * the device number 0, whatever its card. */
int to_tensor(PyObject *view, void *tensor);

/* Gives nonzero if it fails. */
int add_operators(PyObject *module);

extern PyMethodDef argument_methods[], bit_generator_methods[], blas_methods[], call_methods[],
    generator_methods[], operator_methods[], ordinary_methods[], partial_methods[],
    runtime_methods[], xla_handler_methods[], xla_plan_methods[];
