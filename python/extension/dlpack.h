/* Reads DLPack's structs, of the first version and of the one before versions. Each function gives
 * false with an exception set. */
#pragma once

#include "extension.h"

enum { DL_INT = 0, DL_UINT = 1, DL_FLOAT = 2, DL_BFLOAT = 4, DL_COMPLEX = 5, DL_BOOL = 6 };

/* The dtype with one of those codes and this size. 0, with no exception, if there is none. */
iso_dtype dtype_of_code(int code, size_t bits);

/* The capsule is only borrowed: it still frees its tensor itself. */
bool read_capsule(PyObject *capsule, iso_tensor *tensor);

/* A framework's table of C functions, which spare the capsule. */
typedef struct dl_exchange dl_exchange;

/* NULL if the table has no version that can be used. */
const dl_exchange *open_exchange(PyObject *capsule);
bool read_exchanged(const dl_exchange *exchange, PyObject *array, iso_tensor *tensor);
bool exchange_stream(const dl_exchange *exchange, iso_device gpu, void **native);
