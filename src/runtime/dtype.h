#pragma once

#include <isobit/runtime.h>

/* iso_dtype_size for the real types, in a form that a kernel's compiler can fold. */
ISO_MATH int dtype_bytes(iso_dtype dtype)
{
    if (dtype == ISO_I64 || dtype == ISO_U64 || dtype == ISO_F64)
        return 8;
    if (dtype == ISO_I32 || dtype == ISO_U32 || dtype == ISO_F32)
        return 4;
    return dtype <= ISO_U8 ? 1 : 2;
}
