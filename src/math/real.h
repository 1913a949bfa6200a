/* Names for a header that is included once for each float type. Define REAL_BITS as 32 or 64,
 * and include this before each such inclusion.
 *
 *   R(name)  name_f32 or name_f64: a function or table of that header
 *   F(name)  f32_name or f64_name: from f32.h or f64.h
 *   V(name)  v_name or v_name64: a lane operation */
#undef real
#undef vreal
#undef vuint
#undef v_from_uint
#undef R
#undef F
#undef V
#undef REAL_SIGN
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
#define REAL_SIGN F32_SIGN
#define REAL_DIGITS 24
#else
#define real double
#define vreal vf64
#define vuint vu64
#define v_from_uint v_from_u64
#define R(name) name##_f64
#define F(name) f64_##name
#define V(name) v_##name##64
#define REAL_SIGN F64_SIGN
#define REAL_DIGITS 53
#endif
