/* What kind of number a dtype is. A dtype's place in the enum means nothing, so ask here. */
#pragma once

#include "runtime/inline.h"

#include <isobit/runtime.h>
#include <stdbool.h>

/* The length of a table that has a row for each dtype. */
enum { ISO_DTYPE_ROWS = 16 };

#define ISO_FLOAT_DTYPES(X) X(F16) X(BF16) X(F32) X(F64)

ISO_INLINE bool iso_is_signed(iso_dtype t)
{
    return t == ISO_I8 || t == ISO_I16 || t == ISO_I32 || t == ISO_I64;
}

ISO_INLINE bool iso_is_unsigned(iso_dtype t)
{
    return t == ISO_U8 || t == ISO_U16 || t == ISO_U32 || t == ISO_U64;
}

ISO_INLINE bool iso_is_integer(iso_dtype t) { return iso_is_signed(t) || iso_is_unsigned(t); }
ISO_INLINE bool iso_is_integer_or_bool(iso_dtype t) { return iso_is_integer(t) || t == ISO_BOOL; }
ISO_INLINE bool iso_is_half(iso_dtype t) { return t == ISO_F16 || t == ISO_BF16; }
ISO_INLINE bool iso_is_complex(iso_dtype t) { return t == ISO_C64 || t == ISO_C128; }

/* A real float. */
ISO_INLINE bool iso_is_float(iso_dtype t) { return iso_is_half(t) || t == ISO_F32 || t == ISO_F64; }

/* 16-bit floats are worked on in float32. */
ISO_INLINE iso_dtype iso_working_dtype(iso_dtype t) { return iso_is_half(t) ? ISO_F32 : t; }

ISO_INLINE iso_dtype iso_real_part(iso_dtype t)
{
    return t == ISO_C64 ? ISO_F32 : t == ISO_C128 ? ISO_F64 : t;
}

/* iso_dtype_size for a valid dtype, in a form that a kernel's compiler can fold. */
ISO_INLINE int dtype_bytes(iso_dtype t)
{
    if (t == ISO_I32 || t == ISO_U32 || t == ISO_F32)
        return 4;
    if (t == ISO_I64 || t == ISO_U64 || t == ISO_F64 || t == ISO_C64)
        return 8;
    if (t == ISO_I16 || t == ISO_U16 || iso_is_half(t))
        return 2;
    return t == ISO_C128 ? 16 : 1;
}

ISO_INLINE iso_dtype iso_unsigned_of(int bytes)
{
    return bytes == 1 ? ISO_U8 : bytes == 2 ? ISO_U16 : bytes == 4 ? ISO_U32 : ISO_U64;
}
