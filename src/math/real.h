/* Names for a header that is included once for each float type. Define REAL_BITS as 32 or 64,
 * and include this before each such inclusion.
 *
 *   R(name)  name_f32 or name_f64: a function or table of that header
 *   F(name)  f32_name or f64_name: from f32.h or f64.h
 *   V(name)  v_name or v_name64: a lane operation
 *   U(name)  v_name_u32 or v_name_u64: one on unsigned lanes
 *   REAL(X)  F32_X or F64_X
 *
 * Adding REAL_ROUNDER rounds a small number to an integer, which the low bits then count. */
#undef real
#undef vreal
#undef vuint
#undef v_from_uint
#undef R
#undef F
#undef V
#undef U
#undef REAL
#undef REAL_ROUNDER
#undef REAL_DIGITS

#include "math/f32.h"
#include "math/half.h"

#include "math/f64.h"

#if REAL_BITS == 32
#define real float
#define vreal vf32
#define vuint vu32
#define v_from_uint v_from_u32
#define R(name) name##_f32
#define F(name) f32_##name
#define V(name) v_##name
#define U(name) v_##name##_u32
#define REAL(name) F32_##name
#define REAL_ROUNDER 0x1.8p23F
#define REAL_DIGITS 24
#else
#define real double
#define vreal vf64
#define vuint vu64
#define v_from_uint v_from_u64
#define R(name) name##_f64
#define F(name) f64_##name
#define V(name) v_##name##64
#define U(name) v_##name##_u64
#define REAL(name) F64_##name
#define REAL_ROUNDER 0x1.8p52
#define REAL_DIGITS 53
#endif
