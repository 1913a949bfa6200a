/* Reads DLPack's structs, of the first version and of the one before versions. Each function gives
 * false with an exception set. */
#pragma once

#include "extension.h"

/* The capsule is only borrowed: it still frees its tensor itself. */
bool read_capsule(PyObject *capsule, iso_tensor *tensor);

/* A framework's table of C functions, which spare the capsule. */
typedef struct dl_exchange dl_exchange;

/* NULL if the table has no version that can be used. */
const dl_exchange *open_exchange(PyObject *capsule);
bool read_exchanged(const dl_exchange *exchange, PyObject *array, iso_tensor *tensor);
bool exchange_stream(const dl_exchange *exchange, iso_device gpu, void **native);
