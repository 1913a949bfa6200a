/* Exports HIP's names for the runtime that hip.py writes in Python. Each is an indirect function,
 * so dlsym gives the address of its Python callback. */
#include "gpu/hip.h"

#include <isobit/runtime.h>

typedef void call(void);

/* Set before libisobit opens this file. */
ISO_API call *(*find_call)(const char *name);

#define EXPORT(name)                                                                               \
    __attribute__((used)) static call *find_##name(void) { return find_call(#name); }              \
    ISO_API call name __attribute__((ifunc("find_" #name)));

#define X(field, cuda, hip, parameters) EXPORT(hip)
GPU_CALLS(X)
#define OWN(field, name, result, parameters) EXPORT(name)
HIP_CALLS(OWN)
