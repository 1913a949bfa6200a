/* Values are first widened to 64 bits, so there is a loop for each dtype and not for each pair. */
#include "cpu/kernels/convert.h"

#include "lanes/host.h"
#include "math/convert.h"
#include "runtime/sizes.h"

enum { PIECE = 256 };

#define INTEGER_DTYPES(X)                                                                          \
    X(ISO_BOOL, 8)                                                                                 \
    X(ISO_I8, 8)                                                                                   \
    X(ISO_U8, 8)                                                                                   \
    X(ISO_I16, 16) X(ISO_U16, 16) X(ISO_I32, 32) X(ISO_U32, 32) X(ISO_I64, 64) X(ISO_U64, 64)
#define FLOAT_DTYPES(X) X(ISO_F16, 16) X(ISO_BF16, 16) X(ISO_F32, 32) X(ISO_F64, 64)

#define EACH(dtype, statement)                                                                     \
    case dtype:                                                                                    \
        for (int64_t i = 0; i < count; i++)                                                        \
            (statement);                                                                           \
        break;

#define READ(bits) ((const uint##bits##_t *)from)[i]
#define WRITE(bits, value) ((uint##bits##_t *)to)[i] = (uint##bits##_t)(value)

#define WIDEN_INTEGER(dtype, bits) EACH(dtype, WRITE(64, integer_of(dtype, READ(bits))))
#define WIDEN_FLOAT(dtype, bits) EACH(dtype, WRITE(64, v_bits(double_of(dtype, READ(bits)))))
#define FROM_DOUBLE(dtype, bits)                                                                   \
    EACH(dtype, WRITE(bits, bits_from_double(dtype, v_float(READ(64)))))
#define FROM_INT64(dtype, bits) EACH(dtype, WRITE(bits, bits_from_integer(dtype, READ(64), true)))
#define FROM_UINT64(dtype, bits) EACH(dtype, WRITE(bits, bits_from_integer(dtype, READ(64), false)))

/* Defines a function that has a loop for each real dtype. */
#define LOOPS(name, INTEGER, FLOAT)                                                                \
    static void name(void *restrict to, const void *restrict from, iso_dtype dtype, int64_t count) \
    {                                                                                              \
        switch (dtype) {                                                                           \
            INTEGER_DTYPES(INTEGER)                                                                \
            FLOAT_DTYPES(FLOAT)                                                                    \
        default:                                                                                   \
            __builtin_unreachable();                                                               \
        }                                                                                          \
    }

LOOPS(widen, WIDEN_INTEGER, WIDEN_FLOAT)
LOOPS(from_doubles, FROM_DOUBLE, FROM_DOUBLE)
LOOPS(from_signed, FROM_INT64, FROM_INT64)
LOOPS(from_unsigned, FROM_UINT64, FROM_UINT64)

void PER_ISA(iso_cpu_convert_each)(void *to, iso_dtype to_dtype, const void *from,
                                   iso_dtype from_dtype, int64_t count)
{
    if (!iso_is_float(from_dtype) && (to_dtype == ISO_I64 || to_dtype == ISO_U64)) {
        widen(to, from, from_dtype, count);
        return;
    }
    for (int64_t at = 0; at < count; at += PIECE) {
        uint64_t wide[PIECE];
        const int64_t piece = min_i64(PIECE, count - at);
        widen(wide, (const char *)from + at * dtype_bytes(from_dtype), from_dtype, piece);
        (iso_is_float(from_dtype) ? from_doubles
         : from_dtype == ISO_U64
             ? from_unsigned
             : from_signed)((char *)to + at * dtype_bytes(to_dtype), wide, to_dtype, piece);
    }
}
