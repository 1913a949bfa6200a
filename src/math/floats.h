/* Both float formats. These operations of f32.h and f64.h are chosen by type, as in by_type.h. */
#pragma once

#include "math/f32.h"
#include "math/f64.h"
#include "math/half.h"

// clang-format off
V_DECLARE(V_FLOATS, canonical) V_DECLARE(V_FLOATS, not_finite) V_DECLARE(V_FLOATS, log_split)
V_DECLARE(V_FLOATS, rounded) V_DECLARE(V_INTEGERS_TO_FLOATS, one_and)
V_DECLARE(V_INTEGERS_TO_FLOATS, half_turns)

#define v_canonical(x) V_ONE(V_FLOATS, canonical, x)
#define v_not_finite(x) V_ONE(V_FLOATS, not_finite, x)
#define v_log_split(x, ...) V_CALL(V_FLOATS, log_split, x, x, __VA_ARGS__)
#define v_rounded(dtype, x) V_CALL(V_FLOATS, rounded, x, dtype, x)
#define v_one_and(bits) V_ONE(V_INTEGERS_TO_FLOATS, one_and, bits)
#define v_half_turns(turn) V_ONE(V_INTEGERS_TO_FLOATS, half_turns, turn)
    // clang-format on
