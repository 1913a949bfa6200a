/* Names for a header that is included once for each float type. Define REAL_BITS as 32 or 64,
 * and include this before each such inclusion.
 *
 *   R(name)  name_f32 or name_f64: a function or table of that header
 *   REAL(X)  F32_X or F64_X
 *   v_real(number), v_uint(number)  the number in every lane
 *
 * Adding REAL_ROUNDER rounds a small number to an integer, which the low bits then count. */
#undef real
#undef vreal
#undef vuint
#undef v_real
#undef v_uint
#undef R
#undef REAL
#undef REAL_ROUNDER
#undef REAL_DIGITS

#include "math/floats.h"

#if REAL_BITS == 32
#define real float
#define vreal vf32
#define vuint vu32
#define R(name) name##_f32
#define v_real v_splat_f32
#define v_uint v_splat_u32
#define REAL(name) F32_##name
#define REAL_ROUNDER 0x1.8p23F
#define REAL_DIGITS 24
#else
#define real double
#define vreal vf64
#define vuint vu64
#define R(name) name##_f64
#define v_real v_splat_f64
#define v_uint v_splat_u64
#define REAL(name) F64_##name
#define REAL_ROUNDER 0x1.8p52
#define REAL_DIGITS 53
#endif
